// Compiles the loops_*.hpp files once for each instruction set, and chooses among the results.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>
#include <span>

#include "core/random.hpp"
#include "kernels/common/targets.hpp"
#include "kernels/unique/codec.hpp"
#include "kernels/unique/primitives.hpp"
#include "machine/dispatch.hpp"
#include "opgauge/buffer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/unique/primitives_simd.cpp"
#include <hwy/foreach_target.h>
// After foreach_target.h, which must come first.
#include "kernels/common/vectors-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace opgauge::kernels::HWY_NAMESPACE {
namespace {

#include "kernels/unique/loops_hash.hpp"
#include "kernels/unique/loops_scan.hpp"
// Each may use those before it.
#include "kernels/unique/loops_bin.hpp"
#include "kernels/unique/loops_bitonic.hpp"
#include "kernels/unique/loops_dense.hpp"
#include "kernels/unique/loops_few.hpp"
#include "kernels/unique/loops_settle.hpp"
// And after those.
#include "kernels/unique/loops_piles.hpp"
#include "kernels/unique/loops_sort.hpp"
// And last.
#include "kernels/unique/loops_rank.hpp"
#include "kernels/unique/loops_sample.hpp"
#include "kernels/unique/loops_sieve.hpp"

template <class Key>
constexpr Primitives<Key> loops = {
    .most_for_network = most_for_network,
    .encode = encode_keys<Key>,
    .decode = decode_keys<Key>,
    .bounds = bounds_of<Key>,
    .find = find_key<Key>,
    .count_rises = count_rises<Key>,
    .copy_changes = copy_changes<Key>,
    .choose_binning = choose_binning<Key, true>,
    .bin = bin_keys<true, Key>,
    .sort = sort_keys<Key>,
    .rank = rank_keys<Key>,
    .add_few = add_few<Key>,
    .match_few = match_few<Key>,
    .fill_sieve = fill_sieve<Key>,
    .sift = sift_keys<Key>,
    .all_marked = all_marked<Key>,
    .count_present = count_present,
    .list_present = list_present<Key>,
    .rank_in_range = rank_in_range<Key>,
    .widen_ranks = widen_ranks,
    .count_repeats = count_repeats<Key>,
    .pack = {pack_keys<Key, uint32_t>, pack_keys<Key, uint64_t>},
};

const Primitives<int32_t>* narrow_loops() {
  return &loops<int32_t>;
}

const Primitives<int64_t>* wide_loops() {
  return &loops<int64_t>;
}

}  // namespace
}  // namespace opgauge::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opgauge::kernels {

HWY_EXPORT(narrow_loops);
HWY_EXPORT(wide_loops);
HWY_EXPORT(find_difference);

template <>
const Primitives<int32_t>& primitives() {
  apply_cpu_mask_to_dispatch();
  return *HWY_DYNAMIC_DISPATCH(narrow_loops)();
}

template <>
const Primitives<int64_t>& primitives() {
  apply_cpu_mask_to_dispatch();
  return *HWY_DYNAMIC_DISPATCH(wide_loops)();
}

size_t first_difference(const std::byte* a, const std::byte* b, size_t count) {
  return HWY_DYNAMIC_DISPATCH(find_difference)(a, b, count);
}

}  // namespace opgauge::kernels
#endif

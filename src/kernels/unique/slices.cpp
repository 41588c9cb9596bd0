#include "kernels/unique/slices.hpp"

namespace opgauge::kernels {
namespace {

// Packing again reads every slice, so it must have many to tell apart, and happens few times.
constexpr int most_packing_rounds = 4;
constexpr size_t fewest_repacked = 256;

struct Disagreement {
  size_t slices = 0;
  size_t position;  // the first of any
};

Disagreement summarise(const Array<int64_t>& mismatches, size_t length) {
  Disagreement result{.position = length};
  for (const size_t mismatch : std::span(mismatches.data(), mismatches.size())) {
    result.slices += mismatch < length;
    result.position = std::min(result.position, mismatch);
  }
  return result;
}

}  // namespace

SliceGroups group_slices(const Slices& slices, const Request& request) {
  const size_t length = slices.length();
  const int threads = request.threads;
  SliceGroups result;
  Groups& groups = result;
  size_t begin = 0;
  size_t unresolved = SIZE_MAX / 4;
  for (int round = 0;; ++round) {
    PackedSlices packed = pack_slices(slices, begin, round ? &groups : nullptr, threads);
    groups = {};
    const bool whole = packed.end == length;
    const bool unpack = whole && round == 0 && !request.index && !request.index_if_unordered &&
                        !is_floating(slices.dtype) && slices.dtype != DType::boolean;
    std::visit(
        [&]<class Key>(Array<Key>& owner) {
          Array<Key> keys = std::move(owner);
          KeyGroups<Key> found =
              group_keys(Keys<Key>::of(keys.data(), keys.size()),
                         {!unpack, request.inverse || !whole, request.counts, threads});
          keys = {};
          if (unpack) result.values = unpack_slices(slices, packed.fields, found.keys, threads);
          groups = std::move(found);
        },
        packed.keys);
    if (whole || groups.size == slices.count()) return result;

    const Array<int64_t> mismatches = find_mismatches(slices, groups, packed.end, threads);
    const Disagreement disagreement = summarise(mismatches, length);
    if (disagreement.slices == 0) return result;
    const bool stalled =
        4 * disagreement.slices > 3 * std::exchange(unresolved, disagreement.slices);
    if (round + 1 == most_packing_rounds || stalled ||
        disagreement.slices < std::max(slices.count() / 8, fewest_repacked)) {
      groups.counts = {};
      split_ties(slices, groups, mismatches, threads);
      recount(groups, {.index = true, .counts = request.counts});
      return result;
    }
    begin = disagreement.position;
  }
}

}  // namespace opgauge::kernels

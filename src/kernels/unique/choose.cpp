// Chooses the method. A sample can only cost time: each method checks its own guess on every key.
#include <array>
#include <cmath>

#include "core/random.hpp"
#include "kernels/unique/groups.hpp"

namespace opgauge::kernels {
namespace {

constexpr size_t smallest_sampled = 128;
constexpr size_t glance_size = 32;
// Beyond this the table misses the cache as often as sorting does, and each miss costs more.
constexpr size_t most_hashed = size_t{1} << 19;

// One key from each of `count` equal stretches; at an uneven place, so that no period hides keys.
template <class Key>
void take_sample(const Keys<Key>& keys, size_t count, Key* sample) {
  const size_t stretch = keys.size / count;
  with_codec(keys.dtype, [&]<class Codec>(Codec) {
    for (size_t i = 0; i < count; ++i) {
      const size_t place = i * stretch + ((mix_bits(i + 1) >> 48) * stretch >> 16);
      sample[i] =
          static_cast<Key>(Codec::encode(load_stored<typename Codec::Stored>(keys.address(place))));
    }
  });
}

// Chao and Lin's estimate for a sample without replacement, from the keys seen once and twice.
template <class Key>
size_t estimate_distinct(const Keys<Key>& keys, size_t count) {
  const Array<Key> sample(2 * count + sort_workspace_bytes(count) / sizeof(Key) + 1);
  Key* const sorted = sample.data() + count;
  take_sample(keys, count, sample.data());
  keys.loops.sort(sample.data(), count, sorted, sorted + count);
  // Pairs of equal keys one, two and three places apart tell how many runs have each length.
  std::array<size_t, 4> pairs = {count};
  for (size_t gap = 1; gap < pairs.size(); ++gap) {
    for (size_t i = gap; i < count; ++i) pairs[gap] += sorted[i] == sorted[i - gap];
  }
  const double seen = pairs[0] - pairs[1];
  const double once = seen - (pairs[1] - pairs[2]);
  const double twice = (pairs[1] - pairs[2]) - (pairs[2] - pairs[3]);
  if (once == 0) return seen;
  return seen + once * once / (2 * twice + once * count / (keys.size - count));
}

}  // namespace

template <class Key>
KeyGroups<Key> group_keys(const Keys<Key>& keys, const Request& request) {
  const size_t size = keys.size;
  if (size < smallest_sampled) return group_by_sorting(keys, request);

  std::array<Key, glance_size> glance;
  take_sample(keys, glance_size, glance.data());
  const Bounds<Key> sampled = keys.loops.bounds(glance.data(), glance_size);
  const bool tiny_span = sampled.span() < std::min<size_t>(size / 2, 8192);
  std::optional<KeyGroups<Key>> groups;
  if (keys.loops.count_rises(glance.data(), glance_size) > 0 && (request.any() || !tiny_span)) {
    groups = group_ascending(keys, request);
  }
  if (!groups && tiny_span) groups = group_dense(keys, request, sampled);
  if (groups) return std::move(*groups);

  size_t expected = estimate_distinct(keys, glance_size);
  if (expected > glance_size) {
    expected = estimate_distinct(keys, std::min<size_t>(3 * std::sqrt(size), 8192));
  }
  if (!tiny_span && sampled.span() < std::min(widest_dense_span(size), 64 * expected)) {
    groups = group_dense(keys, request, sampled);
  }
  if (!groups && expected <= std::min(size / 6, most_hashed)) {
    groups = group_hashed(keys, request, expected);
  }
  return groups ? std::move(*groups) : group_by_sorting(keys, request);
}

template KeyGroups<int32_t> group_keys(const Keys<int32_t>&, const Request&);
template KeyGroups<int64_t> group_keys(const Keys<int64_t>&, const Request&);

}  // namespace opgauge::kernels

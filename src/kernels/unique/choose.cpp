// Chooses the method. A sample can only cost time: each method checks its own guess on every key.
#include <array>
#include <cmath>

#include "kernels/unique/groups.hpp"

namespace opgauge::kernels {
namespace {

constexpr size_t smallest_sampled = 128;
constexpr size_t glance_size = 32;
// The share of the input that a sieve may let through and still pay.
constexpr double longest_sifted_tail = 0.7;

struct Estimate {
  size_t seen;
  size_t distinct;
  double unseen;  // the share of the input whose keys the sample lacks
  bool skewed;    // a few keys are frequent, and a long tail makes `distinct` far too low
};

// Chao and Lin's estimate for a sample without replacement, from the keys seen once and twice.
template <class Key>
Estimate estimate_from(const Keys<Key>& keys, const Key* sample, size_t count) {
  const Repeats repeats = keys.loops.count_repeats(sample, count);
  const double seen = count - repeats[0];
  const double once = seen - (repeats[0] - repeats[1]);
  const double twice = (repeats[0] - repeats[1]) - (repeats[1] - repeats[2]);
  const double missed =
      once == 0 ? 0 : once * once / (2 * twice + once * count / (keys.size - count));
  // One or two repeats may be chance, and it is dearer to expect too many than too few.
  const size_t distinct = repeats[0] < 3 ? keys.size : static_cast<size_t>(seen + missed);
  // Of equally frequent keys that are mostly seen once, fewer are seen thrice than twice.
  const bool has_head = repeats[2] > count / 8 || repeats[1] > std::max(twice, 2.0);
  const bool has_tail = once > 2.5 * twice && once > 0.03 * count;
  return {count - repeats[0], distinct, once / count, has_head && has_tail};
}

// Beyond so many keys the threads' sieves outgrow the caches, and it pays to partition first.
size_t most_held(const Request& request, bool skewed) {
  const auto near = std::max<size_t>(host().l2_bytes / (request.any() ? 32 : 16), 1 << 15);
  // A tail passes through every bucket, so only a small table stays cached.
  if (skewed) return near / 4;
  // A last cache that very many cores share is too far away to count.
  if (host().last_level_bytes > size_t{32} << 20) return near;
  const size_t share = host().last_level_bytes / 104 / request.threads;
  return std::clamp<size_t>(share, 1 << 15, 1 << 18);
}

}  // namespace

template <class Key>
KeyGroups<Key> group_keys(const Keys<Key>& keys, Request request) {
  const size_t size = keys.size;
  const Request if_ascending = request;
  request.index |= request.index_if_unordered;
  if (size < smallest_sampled) return group_by_sorting(keys, request);

  std::array<Key, glance_size> words, glance;
  keys.as_words().sample(glance_size, words.data());
  keys.of_words(words.data(), glance_size).copy(0, glance_size, glance.data());
  const Bounds<Key> sampled = keys.loops.bounds(glance.data(), glance_size);
  const bool tiny_span = sampled.span() < std::min<size_t>(size / 2, 8192);
  std::optional<KeyGroups<Key>> groups;
  const bool surely_few = sampled.span() < FewKeys<Key>::most;
  if (surely_few) groups = group_few<Key>(keys, request, words);
  if (!groups && keys.loops.count_rises(glance.data(), glance_size) > 0 &&
      (request.any() || !tiny_span)) {
    groups = group_ascending(keys, if_ascending);
  }
  if (groups) return std::move(*groups);

  Estimate estimate = estimate_from(keys, glance.data(), glance_size);
  if (!surely_few && estimate.seen <= FewKeys<Key>::most)
    groups = group_few<Key>(keys, request, words);
  if (!groups && tiny_span) groups = group_dense(keys, request, sampled);
  if (groups) return std::move(*groups);

  // A second sample would cost a short input more than a poor guess does.
  if (estimate.unseen > 0.1 && size > (estimate.unseen < 1 ? 1024 : 2048)) {
    const Array<Key> sample(
        std::min<size_t>((size < 65536 ? 1.5 : 2) * std::sqrt(size), largest_sample));
    keys.sample(sample.size(), sample.data());
    estimate = estimate_from(keys, sample.data(), sample.size());
  }
  const size_t expected = estimate.distinct;
  if (!tiny_span && sampled.span() < std::min(widest_dense_span(size), 64 * expected)) {
    groups = group_dense(keys, request, sampled);
  }
  if (groups) return std::move(*groups);
  // A short input is one stretch, which is sifted at less fixed cost.
  const size_t most = most_held(request, estimate.skewed);
  if (size > 2048 && estimate.skewed && estimate.unseen < longest_sifted_tail) {
    const size_t held = std::min(size / 16, most);
    const auto kept = static_cast<size_t>(size * estimate.unseen) / request.threads;
    return group_sifted(keys, request, {held, held, kept, true});
  }
  if (size > 2048 && !estimate.skewed && expected <= std::min(size / 6, most))
    return group_sifted(keys, request, {expected, most, 2 * expected, false});
  // Skewed keys crowd piles and bins unless they are sifted, but do not slow a short network.
  const float if_skewed = size <= keys.loops.most_for_network / 4 ? 1 : 0.125F;
  return group_by_sorting(keys, request,
                          estimate.skewed ? if_skewed : static_cast<float>(expected) / size);
}

template KeyGroups<int32_t> group_keys(const Keys<int32_t>&, Request);
template KeyGroups<int64_t> group_keys(const Keys<int64_t>&, Request);

}  // namespace opgauge::kernels

// Sorting in cache, after sifting out repeats where they are many.
#pragma once

#include "kernels/unique/keys.hpp"

namespace opgauge::kernels {

// Groups one stretch of keys after another on one thread, and learns from each whether to sift.
template <class Key>
class alignas(64) StretchSorter {
 public:
  explicit StretchSorter(float distinct_share) : distinct_share_(distinct_share) {}

  // As Primitives::rank, but it overwrites `keys`, which `distinct` may overlap. `ranks` may be
  // null too.
  size_t group(Key* keys, size_t size, Key* distinct, uint32_t* ranks, int64_t* counts);

 private:
  size_t sort(Key* keys, size_t size, Key* distinct, uint32_t* ranks, int64_t* counts);
  size_t sift_and_sort(const Key* keys, size_t size, Key* distinct, uint32_t* ranks,
                       int64_t* counts);

  const Primitives<Key>& loops_ = primitives<Key>();
  float distinct_share_;
  Buffer sort_space_;
  Buffer sift_space_;
};

}  // namespace opgauge::kernels

// Dealing keys into partitions by value, each small enough to be sorted in cache.
#pragma once

#include <functional>

#include "kernels/unique/keys.hpp"

namespace opgauge::kernels {

// As far as a sample shows, on any scale.
template <class Key>
bool spread_evenly(const Keys<Key>& keys);

// Has one bin if all keys are equal. Its bounds are a sample's unless they must be `exact`: only
// then is each partition's range sure to be a small part of the whole.
template <class Key>
Binning<Key> partition_binning(const Keys<Key>& keys, int threads, bool exact);

// Each key's partition is noted once, so the places hold even if another thread writes the keys.
class Partitions {
 public:
  // Counts keys in fine bins, joins bins into partitions of even size, and deals the keys to
  // `dealt`, in their order within each partition. None is empty. `room`, if not null, has 8
  // bytes for each key and takes the notes; fetch_back frees it block by block.
  template <class Key>
  Partitions(const Keys<Key>& keys, const Binning<Key>& binning, int threads, Key* dealt,
             int64_t* room);

  size_t count() const { return starts_.size() - 1; }
  size_t begin(size_t partition) const { return starts_[partition]; }
  size_t size(size_t partition) const { return starts_[partition + 1] - starts_[partition]; }

  // For each block of keys, on several threads: their partitions, and what `values` holds at the
  // places to which they were dealt.
  using UseBlock = std::function<void(size_t begin, size_t count, const uint16_t* partition_of,
                                      const uint32_t* found)>;
  void fetch_back(const uint32_t* values, const UseBlock& use) const;

 private:
  // How bins become partitions: by a table, or where the keys spread evenly by a shift.
  struct Joining {
    std::vector<uint16_t> partition_of_bin;
    int shift = -1;

    void apply(uint16_t* bins, size_t count) const;
  };

  // `tallies` holds each chunk's count of each bin.
  Joining join_bins(const Array<uint32_t>& tallies, size_t bins);
  std::vector<size_t> cursors_of(Chunk chunk) const;
  // The partition of the key at `place`.
  uint16_t* note_of(size_t place, Chunk chunk) const;

  Chunks chunks_;
  int64_t* room_;
  Array<uint16_t> own_notes_;
  std::vector<size_t> starts_;
  std::vector<size_t> cursors_;  // for each chunk, its first place in each partition
};

}  // namespace opgauge::kernels

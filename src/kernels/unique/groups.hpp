// Grouping equal keys: the result, and the methods that give it.
#pragma once

#include <functional>
#include <optional>

#include "kernels/unique/keys.hpp"

namespace opgauge::kernels {

struct Request {
  bool index = false;
  bool inverse = false;
  bool counts = false;
  int threads = 1;
  bool index_if_unordered = false;  // like `index`, unless the groups appear in ascending order
  bool is_nested = false;           // the keys are one partition of the input
  bool omits_input = false;  // no `keys` are wanted if they would be the input's, one for one

  bool any() const { return index || inverse || counts; }
};

// Each array is there if it was requested.
struct Groups {
  size_t size = 0;
  Array<int64_t> index;
  Array<int64_t> inverse;
  Array<int64_t> counts;

  // Allocates the requested arrays.
  void reserve(size_t groups, size_t elements, const Request& request) {
    size = groups;
    if (request.index) index = Array<int64_t>(groups);
    if (request.inverse) inverse = Array<int64_t>(elements);
    if (request.counts) counts = Array<int64_t>(groups);
  }
};

template <class Key>
struct KeyGroups : Groups {
  Array<Key> keys;
  bool input_ascends = false;  // known to
};

// Chooses a method from a sample of the keys, of which there is at least one.
// Like every method, it gives the groups in ascending order.
template <class Key>
KeyGroups<Key> group_keys(const Keys<Key>& keys, Request request);

// The methods. Those that rest on a guess give nothing, and soon, when it proves false.

template <class Key>
std::optional<KeyGroups<Key>> group_ascending(const Keys<Key>& keys, const Request& request);

// Guesses that the keys span little more than `sampled`.
template <class Key>
std::optional<KeyGroups<Key>> group_dense(const Keys<Key>& keys, const Request& request,
                                          Bounds<Key> sampled);
// The widest span that group_dense takes.
inline uint64_t widest_dense_span(size_t size) {
  return std::min<uint64_t>(4 * size + 256, uint64_t{1} << 26) - 1;
}

// Guesses that there are at most eight words, nearly all of them in the sample.
template <class Key>
std::optional<KeyGroups<Key>> group_few(const Keys<Key>& keys, const Request& request,
                                        std::span<const Key> sampled_words);

// Guesses about keys that repeat.
struct Repetition {
  size_t frequent;   // so many make up most of the input
  size_t most_held;  // more are not worth a place in the table
  size_t kept;       // so many will pass it, on each thread
  bool has_tail;     // of rare keys
};
template <class Key>
KeyGroups<Key> group_sifted(const Keys<Key>& keys, const Request& request, Repetition repetition);

// Guesses what share of the keys is distinct.
template <class Key>
KeyGroups<Key> group_by_sorting(const Keys<Key>& keys, const Request& request,
                                float distinct_share = 1);

// Makes the requested outputs of `groups`, whose size is set, from a way to rank a block of keys.
template <class Key>
using RankBlock = std::function<void(const Key* keys, size_t count, uint32_t* ranks)>;
template <class Key>
void fill_from_ranks(const Keys<Key>& keys, const Request& request, const RankBlock<Key>& rank,
                     Groups& groups);

// Renumbers groups that have an index by first appearance. False if none moved.
bool order_by_appearance(Groups& groups, int threads);

// Gives each member of a marked group a group of its own. Needs the inverse and the counts, and
// updates only the inverse.
void split_groups(Groups& groups, const std::vector<bool>& marked);

// The lengths of runs that begin at `starts`.
Array<int64_t> gaps_between(const Array<int64_t>& starts, size_t end);

// Sets the requested index and counts from the inverse.
void recount(Groups& groups, const Request& request);

}  // namespace opgauge::kernels

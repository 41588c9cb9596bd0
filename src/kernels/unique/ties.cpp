// Orders slices whose keys tie. Each is described by how it first departs from one of them, the
// pivot: where, in which direction, and with what value. That orders them without reading any
// common prefix twice, and only slices that depart alike need another round.
#include <numeric>
#include <tuple>

#include "kernels/unique/slices.hpp"

namespace opgauge::kernels {
namespace {

struct TiedSlice {
  // The positions left after the mismatch, plus one; negative below the pivot, 0 if equal to it.
  // Once the slice is placed: 1 if it differs from the one before, else 0.
  int64_t departure;
  int64_t key;
  size_t slice;
};

struct Tie {
  TiedSlice* begin;
  TiedSlice* end;
  size_t position;  // they are equal before it
};

// `mismatch_of(slice)` is against the first member. Appends the ties that remain.
template <class Mismatch>
void split_tie(const Slices& slices, Tie tie, const Mismatch& mismatch_of, std::vector<Tie>& ties) {
  const size_t length = slices.length();
  const size_t pivot = tie.begin->slice;
  for (TiedSlice& member : std::span(tie.begin, tie.end)) {
    const size_t position = member.slice == pivot ? length : mismatch_of(member.slice);
    member.departure = length - position;
    member.key = 0;
    if (position == length) continue;
    member.key = key_at(slices.dtype, slices.address(member.slice, position));
    if (member.key < key_at(slices.dtype, slices.address(pivot, position))) member.departure *= -1;
  }
  std::sort(tie.begin, tie.end, [](const TiedSlice& a, const TiedSlice& b) {
    return std::tie(a.departure, a.key) < std::tie(b.departure, b.key);
  });
  for (TiedSlice *begin = tie.begin, *end = begin; begin < tie.end; begin = end) {
    const auto [departure, key, slice] = *begin;
    for (; end < tie.end && end->departure == departure && end->key == key; ++end) {
      end->departure = end == begin;
    }
    const size_t left = std::abs(departure);
    if (end - begin > 1 && left > 1) ties.push_back({begin, end, length - left + 1});
  }
}

// Puts the members in order, and returns how many are distinct.
size_t order_members(const Slices& slices, std::span<TiedSlice> members,
                     const Array<int64_t>& mismatches, std::vector<Tie>& ties) {
  split_tie(
      slices, {members.data(), members.data() + members.size(), 0},
      [&](size_t slice) { return mismatches[slice]; }, ties);
  while (!ties.empty()) {
    const Tie tie = ties.back();
    ties.pop_back();
    const size_t pivot = tie.begin->slice;
    split_tie(
        slices, tie,
        [&](size_t slice) { return find_mismatch(slices, slice, pivot, tie.position); }, ties);
  }
  size_t distinct = 0;
  for (TiedSlice& member : members) member.key = (distinct += member.departure) - 1;
  return distinct;
}

}  // namespace

void split_ties(const Slices& slices, Groups& groups, const Array<int64_t>& mismatches,
                int threads) {
  const Array<int64_t>& inverse = groups.inverse;
  std::vector<bool> mixed(groups.size);
  for (size_t slice = 0; slice < slices.count(); ++slice) {
    if (static_cast<size_t>(mismatches[slice]) < slices.length()) mixed[inverse[slice]] = true;
  }
  // The members of the mixed groups, group by group. Each group's end moves up as it fills.
  const Array<int64_t> ends(groups.size + 1, 0);
  for (size_t slice = 0; slice < slices.count(); ++slice) {
    ends[inverse[slice] + 1] += mixed[inverse[slice]];
  }
  std::partial_sum(ends.data(), ends.data() + ends.size(), ends.data());
  const Array<TiedSlice> members(ends[groups.size]);
  for (size_t slice = 0; slice < slices.count(); ++slice) {
    if (mixed[inverse[slice]]) members[ends[inverse[slice]]++].slice = slice;
  }

  const Array<int64_t> firsts = std::move(groups.index);
  Chunks(groups.size, 1, members.size() < 1024 ? 1 : threads, 16).each([&](Chunk chunk) {
    std::vector<Tie> ties;
    for (size_t group = chunk.begin; group < chunk.end; ++group) {
      const std::span own(members.data() + (group ? ends[group - 1] : 0),
                          members.data() + ends[group]);
      firsts[group] = own.empty() ? 1 : order_members(slices, own, mismatches, ties);
    }
  });
  size_t size = 0;
  for (size_t group = 0; group < groups.size; ++group) size += std::exchange(firsts[group], size);
  groups.size = size;
  for (size_t slice = 0; slice < slices.count(); ++slice) inverse[slice] = firsts[inverse[slice]];
  for (size_t i = 0; i < members.size(); ++i) inverse[members[i].slice] += members[i].key;
}

}  // namespace opgauge::kernels

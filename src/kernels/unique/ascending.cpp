// Keys that are in order already: each rise starts a group.
#include <atomic>
#include <numeric>

#include "kernels/unique/groups.hpp"

namespace opgauge::kernels {

Array<int64_t> gaps_between(const Array<int64_t>& starts, size_t end) {
  Array<int64_t> gaps(starts.size());
  std::transform(starts.data() + 1, starts.data() + starts.size(), starts.data(), gaps.data(),
                 std::minus());
  gaps[starts.size() - 1] = end - starts[starts.size() - 1];
  return gaps;
}

template <class Key>
std::optional<KeyGroups<Key>> group_ascending(const Keys<Key>& keys, const Request& request) {
  const Chunks chunks(keys.size, request.any() ? lookup_grain : scan_grain, request.threads, 2);
  const auto key_before = [&](Chunk chunk) { return keys[chunk.begin - (chunk.begin > 0)]; };
  std::vector<size_t> rises_before(chunks.count + 1);
  std::atomic<bool> ascending = true;
  chunks.each([&](Chunk chunk) {
    Key previous = key_before(chunk);
    size_t total = 0;
    keys.each_block(chunk.begin, chunk.end, [&](size_t, const Key* block, size_t count) {
      const int64_t rises = keys.loops.count_rises(block, count);
      if (rises < 0 || block[0] < previous) ascending = false;
      total += rises + (block[0] > previous);
      previous = block[count - 1];
      return ascending.load();
    });
    rises_before[chunk.number + 1] = total;
  });
  if (!ascending) return std::nullopt;
  std::partial_sum(rises_before.begin(), rises_before.end(), rises_before.begin());

  KeyGroups<Key> groups;
  const bool all_differ = rises_before.back() + 1 == keys.size;
  groups.reserve(rises_before.back() + 1, keys.size,
                 {.index = request.index || (request.counts && !all_differ),
                  .inverse = request.inverse,
                  .counts = request.counts && all_differ});
  if (!all_differ || !request.omits_input) (groups.keys = Array<Key>(groups.size))[0] = keys[0];
  groups.input_ascends = true;
  int64_t* const index = groups.index.data();
  int64_t* const inverse = groups.inverse.data();
  if (index) index[0] = 0;
  if (!groups.keys && !request.any()) return groups;
  chunks.each([&](Chunk chunk) {
    Key previous = key_before(chunk);
    size_t group = rises_before[chunk.number];
    if (all_differ) {
      if (groups.counts) std::fill_n(&groups.counts[chunk.begin], chunk.end - chunk.begin, 1);
      if (groups.keys) keys.copy(chunk.begin, chunk.end - chunk.begin, &groups.keys[chunk.begin]);
      for (int64_t* const output : {index, inverse}) {
        if (output) std::iota(output + chunk.begin, output + chunk.end, chunk.begin);
      }
      return;
    }
    keys.each_block(chunk.begin, chunk.end, [&](size_t begin, const Key* block, size_t count) {
      const size_t room = rises_before[chunk.number + 1] - group;
      Key spare[block_size];
      Key* const to = room < count ? spare : &groups.keys[group] + 1;
      size_t changes = 0;
      if (block[0] != previous) to[changes++] = block[0];
      changes += keys.loops.copy_changes(block, count, to + changes);
      require_steady(changes <= room);
      if (to == spare) std::copy_n(spare, changes, &groups.keys[group] + 1);
      if (request.any()) {
        int64_t starts[block_size + 1];
        size_t risen = 0;
        Key last = previous;
        for (size_t i = 0; i < count; last = block[i++]) {
          starts[risen] = begin + i;
          risen += block[i] != last;
          if (inverse) inverse[begin + i] = group + risen;
        }
        require_steady(risen == changes);
        if (index) std::copy_n(starts, risen, index + group + 1);
      }
      group += changes;
      previous = block[count - 1];
      return true;
    });
    require_steady(group == rises_before[chunk.number + 1]);
  });
  if (request.counts && !all_differ) groups.counts = gaps_between(groups.index, keys.size);
  if (!request.index) groups.index = {};
  return groups;
}

template std::optional<KeyGroups<int32_t>> group_ascending(const Keys<int32_t>&, const Request&);
template std::optional<KeyGroups<int64_t>> group_ascending(const Keys<int64_t>&, const Request&);

}  // namespace opgauge::kernels

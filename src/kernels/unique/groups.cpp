#include "kernels/unique/groups.hpp"

#include <numeric>

namespace opgauge::kernels {
namespace {

// A key that has changed since the groups were found may be given any rank.
template <class Key>
void check_and_widen(const Keys<Key>& keys, const uint32_t* ranks, size_t count, size_t groups,
                     int64_t* wide) {
  require_steady(keys.loops.widen_ranks(ranks, count, 0, wide) < groups);
}

// Stops as soon as every group has appeared.
template <class Key>
void find_first_places(const Keys<Key>& keys, const RankBlock<Key>& rank, Groups& groups) {
  constexpr int64_t unseen = std::numeric_limits<int64_t>::max();
  int64_t* const index = groups.index.data();
  std::fill_n(index, groups.size, unseen);
  size_t settled = 0;
  const bool rarely_new = groups.size < keys.size / 16;
  keys.each_block(0, keys.size, [&](size_t begin, const Key* block, size_t count) {
    constexpr size_t step = 128;
    for (size_t done = 0; done < count && settled < groups.size; done += step) {
      uint32_t ranks[step];
      const size_t length = std::min(step, count - done), first = begin + done;
      rank(block + done, length, ranks);
      check_and_widen(keys, ranks, length, groups.size, nullptr);
      if (rarely_new) {
        for (size_t i = 0; i < length; ++i) {
          if (index[ranks[i]] == unseen) index[ranks[i]] = first + i;
        }
      } else {
        in_batches(
            length, [&](size_t i) -> size_t { return ranks[i]; },
            [=](size_t i, size_t group) {
              index[group] = std::min<int64_t>(index[group], first + i);
            });
      }
      while (settled < groups.size && index[settled] != unseen) ++settled;
    }

    return settled < groups.size;
  });
  require_steady(settled == groups.size);
}

}  // namespace

template <class Key>
void fill_from_ranks(const Keys<Key>& keys, const Request& request, const RankBlock<Key>& rank,
                     Groups& groups) {
  groups.reserve(groups.size, keys.size, {.index = request.index, .inverse = request.inverse});
  if (request.index) find_first_places(keys, rank, groups);
  if (!request.inverse && !request.counts) return;

  // Each thread counts apart, and its counters must be worth their memory.
  const Chunks chunks(keys.size, std::max(lookup_grain, request.counts ? groups.size / 2 : 0),
                      request.threads);
  // Adding to one counter again and again waits on memory, so few groups get several each.
  constexpr uint32_t copies = 4;
  const bool several = groups.size <= 256 && keys.size >= 64 * groups.size;
  std::vector<Array<int64_t>> counts(chunks.threads);
  chunks.each([&](Chunk chunk) {
    Array<int64_t>& own = counts[chunk.worker];
    if (request.counts && !own) own = Array<int64_t>(groups.size * (several ? copies : 1), 0);
    keys.each_block(chunk.begin, chunk.end, [&](size_t begin, const Key* block, size_t count) {
      uint32_t ranks[block_size];
      rank(block, count, ranks);
      check_and_widen(keys, ranks, count, groups.size,
                      request.inverse ? &groups.inverse[begin] : nullptr);
      if (!request.counts) return true;
      for (uint32_t i = 0; several && i < count; ++i) ranks[i] = ranks[i] * copies + i % copies;
      tally(ranks, count, own.data());
      return true;
    });
  });
  std::erase_if(counts, [](const Array<int64_t>& own) { return !own; });
  if (counts.empty()) return;
  for (size_t part = 0; several && part < counts.size(); ++part) {
    int64_t* const own = counts[part].data();
    for (size_t i = 0; i < groups.size; ++i)
      own[i] = std::reduce(own + i * copies, own + (i + 1) * copies);
  }
  Chunks(groups.size, scan_grain, request.threads).each([&](Chunk chunk) {
    int64_t* const total = counts[0].data();
    for (size_t other = 1; other < counts.size(); ++other) {
      const int64_t* const part = counts[other].data();
      for (size_t i = chunk.begin; i < chunk.end; ++i) total[i] += part[i];
    }
  });
  groups.counts = std::move(counts[0]);
  groups.counts.shrink(groups.size);
}

template void fill_from_ranks(const Keys<int32_t>&, const Request&, const RankBlock<int32_t>&,
                              Groups&);
template void fill_from_ranks(const Keys<int64_t>&, const Request&, const RankBlock<int64_t>&,
                              Groups&);

bool order_by_appearance(Groups& groups, int threads) {
  if (std::is_sorted(groups.index.data(), groups.index.data() + groups.size)) return false;
  KeyGroups<int64_t> order = group_keys(Keys<int64_t>::of(groups.index.data(), groups.size),
                                        {.inverse = true, .threads = threads});
  require_steady(order.size == groups.size);
  const int64_t* const renumbered = order.inverse.data();
  groups.index = std::move(order.keys);
  if (groups.counts) {
    Array<int64_t> counts(groups.size);
    for (size_t i = 0; i < groups.size; ++i) counts[renumbered[i]] = groups.counts[i];
    groups.counts = std::move(counts);
  }
  int64_t* const inverse = groups.inverse.data();
  Chunks(groups.inverse.size(), scan_grain, threads).each([=](Chunk chunk) {
    for (size_t i = chunk.begin; i < chunk.end; ++i) inverse[i] = renumbered[inverse[i]];
  });
  return true;
}

void split_groups(Groups& groups, const std::vector<bool>& marked) {
  const Array<int64_t> next(groups.size);
  size_t size = 0;
  for (size_t group = 0; group < groups.size; ++group) {
    next[group] = size;
    size += marked[group] ? groups.counts[group] : 1;
  }
  for (size_t i = 0; i < groups.inverse.size(); ++i) {
    const int64_t group = groups.inverse[i];
    groups.inverse[i] = next[group];
    next[group] += marked[group];
  }
  groups.size = size;
}

void recount(Groups& groups, const Request& request) {
  const Array<int64_t>& inverse = groups.inverse;
  groups.index = {};
  groups.counts = {};
  if (request.index) {
    groups.index = Array<int64_t>(groups.size, 0);
    for (size_t i = inverse.size(); i-- > 0;) groups.index[inverse[i]] = i;
  }
  if (request.counts) {
    groups.counts = Array<int64_t>(groups.size, 0);
    tally(inverse.data(), inverse.size(), groups.counts.data());
  }
}

}  // namespace opgauge::kernels

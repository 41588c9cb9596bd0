// Up to eight distinct keys, which the sample names: one pass checks, ranks and counts them.
#include <atomic>

#include "kernels/unique/groups.hpp"

namespace opgauge::kernels {
namespace {

constexpr size_t most_few = FewKeys<int32_t>::most;

// Of each member.
struct Occurrences {
  static constexpr int64_t nowhere = std::numeric_limits<int64_t>::max();
  std::array<int64_t, most_few> counts{};
  std::array<int64_t, most_few> firsts;

  Occurrences() { firsts.fill(nowhere); }
};

// Members are elements as they are stored, so several may share a rank. Returns how many differ.
template <class Key>
size_t rank_members(const Keys<Key>& members, FewKeys<Key>& few, Key* distinct) {
  Key keys[most_few];
  members.copy(0, few.size, keys);
  // Without branches, which a sort of so few would mostly spend its time on.
  uint32_t is_first[most_few];
  size_t size = 0;
  for (size_t i = 0; i < few.size; ++i)
    size += is_first[i] = std::count(keys, keys + i, keys[i]) == 0;
  for (size_t i = 0; i < few.size; ++i) {
    uint32_t rank = 0;
    for (size_t j = 0; j < few.size; ++j) rank += is_first[j] & (keys[j] < keys[i]);
    distinct[few.ranks[i] = rank] = keys[i];
  }
  return size;
}

// Returns where a block with a stranger begins, or the number of keys.
template <class Key>
size_t match_all(const Keys<Key>& words, const FewKeys<Key>& few, const Request& request,
                 int64_t* inverse, Occurrences& total) {
  const Chunks chunks(words.size, inverse ? scan_grain / 2 : scan_grain, request.threads, 2);
  std::vector<Occurrences> parts(request.index || request.counts ? chunks.count : 0);
  std::atomic<size_t> stranger = words.size;
  chunks.each([&](Chunk chunk) {
    Occurrences own;
    size_t unplaced = request.index ? few.size : 0;
    words.each_block(chunk.begin, chunk.end, [&](size_t begin, const Key* block, size_t count) {
      if (!words.loops.match_few(few, block, count, inverse ? inverse + begin : nullptr,
                                 request.counts || unplaced ? own.counts.data() : nullptr)) {
        stranger = begin;
      }
      if (stranger < words.size) return false;
      for (size_t i = 0; i < few.size && unplaced; ++i) {
        if (own.counts[i] == 0 || own.firsts[i] != own.nowhere) continue;
        own.firsts[i] = begin + words.loops.find(block, count, few.members[i]);
        --unplaced;
      }
      return true;
    });
    if (!parts.empty()) parts[chunk.number] = own;
  });
  total = {};
  for (const Occurrences& part : parts) {
    for (size_t i = 0; i < few.size; ++i) {
      total.counts[i] += part.counts[i];
      total.firsts[i] = std::min(total.firsts[i], part.firsts[i]);
    }
  }
  return stranger;
}

}  // namespace

template <class Key>
std::optional<KeyGroups<Key>> group_few(const Keys<Key>& keys, const Request& request,
                                        std::span<const Key> sampled_words) {
  FewKeys<Key> few;
  if (!keys.loops.add_few(few, sampled_words.data(), sampled_words.size())) return std::nullopt;
  const Keys<Key> words = keys.as_words();
  KeyGroups<Key> groups;
  groups.reserve(0, keys.size, {.inverse = request.inverse});
  Key distinct[most_few];
  Occurrences found;
  // A stranger changes the ranks, so the pass starts again, until that has cost a whole one.
  for (size_t wasted = 0;;) {
    groups.size = rank_members(keys.of_words(few.members, few.size), few, distinct);
    const size_t stranger = match_all(words, few, request, groups.inverse.data(), found);
    if (stranger == keys.size) break;
    wasted += stranger + block_size;
    const auto add_block = [&](size_t, const Key* block, size_t count) {
      return keys.loops.add_few(few, block, count);
    };
    if (wasted > keys.size + 2 * block_size ||
        !words.each_block(stranger, std::min(stranger + block_size, keys.size), add_block)) {
      return std::nullopt;
    }
  }

  groups.keys = Array<Key>(groups.size);
  std::copy_n(distinct, groups.size, groups.keys.data());
  if (request.counts) groups.counts = Array<int64_t>(groups.size, 0);
  if (request.index) groups.index = Array<int64_t>(groups.size, found.nowhere);
  for (size_t i = 0; i < few.size; ++i) {
    const size_t rank = few.ranks[i];
    if (request.counts) {
      require_steady(found.counts[i] > 0);
      groups.counts[rank] += found.counts[i];
    }
    if (request.index) {
      require_steady(static_cast<size_t>(found.firsts[i]) < keys.size);
      groups.index[rank] = std::min(groups.index[rank], found.firsts[i]);
    }
  }
  return groups;
}

template std::optional<KeyGroups<int32_t>> group_few(const Keys<int32_t>&, const Request&,
                                                     std::span<const int32_t>);
template std::optional<KeyGroups<int64_t>> group_few(const Keys<int64_t>&, const Request&,
                                                     std::span<const int64_t>);

}  // namespace opgauge::kernels

#include "core/large_memory.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace opgauge {
namespace {

struct SpareBlocks {
  std::mutex mutex;
  std::multimap<std::size_t, void*> by_size;
  int users = 0;

  void unmap_all() {
    for (const auto& [bytes, start] : by_size) munmap(start, bytes);
    by_size.clear();
  }
};

SpareBlocks& spare_blocks() {
  // Never destroyed, since a tensor may be freed while the process exits.
  static auto& blocks = *new SpareBlocks;
  return blocks;
}

void give_back(void* start, std::size_t bytes) {
  SpareBlocks& spare = spare_blocks();
  const std::scoped_lock lock(spare.mutex);
  spare.by_size.emplace(bytes, start);
  if (spare.users == 0) spare.unmap_all();
}

}  // namespace

std::shared_ptr<void> allocate_large(std::size_t bytes, bool zeroed) {
  SpareBlocks& spare = spare_blocks();
  std::unique_lock lock(spare.mutex);
  void* start = nullptr;
  if (const auto block = spare.by_size.find(bytes); !zeroed && block != spare.by_size.end()) {
    start = spare.by_size.extract(block).mapped();
  } else {
    spare.unmap_all();  // so that waiting blocks never raise the peak
    start = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return nullptr;
    madvise(start, bytes, MADV_HUGEPAGE);
  }
  lock.unlock();
  return {start, [bytes](void* block) { give_back(block, bytes); }};
}

bool has_large_tensor(const Tensors& tensors) {
  return std::ranges::any_of(
      tensors, [](const auto& tensor) { return tensor && tensor->bytes() >= large_memory_bytes; });
}

void free_spare_large_memory() {
  const std::scoped_lock lock(spare_blocks().mutex);
  spare_blocks().unmap_all();
}

LargeMemoryReuse::LargeMemoryReuse() {
  const std::scoped_lock lock(spare_blocks().mutex);
  ++spare_blocks().users;
}

LargeMemoryReuse::~LargeMemoryReuse() {
  const std::scoped_lock lock(spare_blocks().mutex);
  if (--spare_blocks().users == 0) spare_blocks().unmap_all();
}

}  // namespace opgauge

#include "opgauge/buffer.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <new>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace opgauge {
namespace {

constexpr std::size_t buffer_alignment = 64;
constexpr std::size_t huge_page_bytes = std::size_t{2} << 20;

constexpr std::size_t most_thread_cached = std::size_t{128} << 10;
#ifdef __SANITIZE_ADDRESS__
constexpr bool is_caching = false;  // reuse would hide faults
#else
constexpr bool is_caching = true;
#endif

// Lies just before the data.
struct BlockHeader {
  void* allocation;
  std::size_t capacity;
};

BlockHeader& header_of(void* data) {
  return static_cast<BlockHeader*>(data)[-1];
}

// Null on failure.
void* allocate_block(std::size_t bytes) {
  if (bytes > PTRDIFF_MAX - 2 * huge_page_bytes) return nullptr;
  const bool huge = bytes >= huge_page_bytes;
  const std::size_t alignment = huge ? huge_page_bytes : buffer_alignment;

  void* const allocation = std::malloc(sizeof(BlockHeader) + alignment + bytes);
  if (!allocation) return nullptr;
  void* data = static_cast<BlockHeader*>(allocation) + 1;
  const std::size_t gap = -reinterpret_cast<std::uintptr_t>(data) % alignment;
  data = static_cast<std::byte*>(data) + gap;
  header_of(data) = {allocation, bytes};
#ifdef __SANITIZE_ADDRESS__
  ASAN_POISON_MEMORY_REGION(static_cast<std::byte*>(data) + bytes, alignment - gap);
#endif
#ifdef MADV_HUGEPAGE
  // Only advice: without it, the first touch of each page is several times dearer.
  if (huge) madvise(data, bytes, MADV_HUGEPAGE);
#endif
  return data;
}

void free_block(void* data) {
  std::free(header_of(data).allocation);
}

// malloc gives large blocks back to the system, and touching fresh pages can cost more than a
// whole kernel. So the latest are kept. Nobody waits for the lock, which makes fork harmless.
class BlockCache {
 public:
  static bool suits(std::size_t bytes) {
    return is_caching && bytes > most_thread_cached && bytes <= budget / 2;
  }

  void* take(std::size_t bytes) {
    if (locked_.test_and_set(std::memory_order_acquire)) return nullptr;
    std::size_t best = count_;
    std::size_t best_capacity = bytes + bytes / 2;
    for (std::size_t i = 0; i < count_; ++i) {
      const std::size_t capacity = header_of(blocks_[i]).capacity;
      if (capacity < bytes || capacity > best_capacity) continue;
      best = i;
      best_capacity = capacity;
    }
    void* const data = best < count_ ? remove(best) : nullptr;
    locked_.clear(std::memory_order_release);
    return data;
  }

  void keep(void* data) {
    if (locked_.test_and_set(std::memory_order_acquire)) return free_block(data);
    bytes_ += header_of(data).capacity;
    while (count_ == blocks_.size() || bytes_ > budget) free_block(remove(0));
    blocks_[count_++] = data;
    locked_.clear(std::memory_order_release);
  }

  void clear() {
    if (locked_.test_and_set(std::memory_order_acquire)) return;
    while (count_ > 0) free_block(remove(0));
    locked_.clear(std::memory_order_release);
  }

 private:
  static constexpr std::size_t budget = std::size_t{128} << 20;

  void* remove(std::size_t place) {
    void* const data = blocks_[place];
    bytes_ -= header_of(data).capacity;
    std::copy(blocks_.begin() + place + 1, blocks_.begin() + count_--, blocks_.begin() + place);
    return data;
  }

  std::atomic_flag locked_;
  std::array<void*, 32> blocks_{};  // oldest first
  std::size_t count_ = 0;
  std::size_t bytes_ = 0;
};

constinit BlockCache block_cache;

// malloc shows in a short call's time, since its own cache ends at 1 KiB. So each thread keeps a
// few small blocks of each power of two.
class ThreadCache {
 public:
  static bool suits(std::size_t bytes) { return is_caching && bytes <= most_thread_cached; }
  static std::size_t capacity_for(std::size_t bytes) {
    return std::bit_ceil(std::max(bytes, buffer_alignment));
  }

  void* take(std::size_t capacity) {
    Shelf& shelf = shelves_[std::countr_zero(capacity)];
    return shelf.count > 0 ? shelf.blocks[--shelf.count] : allocate_block(capacity);
  }

  void keep(void* data) {
    Shelf& shelf = shelves_[std::countr_zero(header_of(data).capacity)];
    if (is_closed_ || shelf.count == shelf.blocks.size()) return free_block(data);
    if (!std::exchange(will_close_, true)) close_with_thread();
    shelf.blocks[shelf.count++] = data;
  }

 private:
  struct Shelf {
    std::array<void*, 3> blocks;
    std::size_t count;
  };

  // Other destructors may still use buffers afterwards, so the cache itself has none.
  void close_with_thread() {
    const auto close = [](ThreadCache* cache) {
      cache->is_closed_ = true;
      for (Shelf& shelf : cache->shelves_) {
        while (shelf.count > 0) free_block(shelf.blocks[--shelf.count]);
      }
    };
    thread_local const std::unique_ptr<ThreadCache, decltype(close)> closer(this);
  }

  std::array<Shelf, std::bit_width(most_thread_cached)> shelves_{};
  bool will_close_ = false;
  bool is_closed_ = false;
};

constinit thread_local ThreadCache thread_cache;

}  // namespace

Buffer::Buffer(std::size_t bytes) : bytes_(bytes) {
  if (ThreadCache::suits(bytes)) {
    data_ = thread_cache.take(ThreadCache::capacity_for(bytes));
    if (!data_) throw std::bad_alloc();
    return;
  }
  if (BlockCache::suits(bytes)) data_ = block_cache.take(bytes);
  if (!data_) data_ = allocate_block(bytes);
  if (data_) return;
  block_cache.clear();
  data_ = allocate_block(bytes);
  if (!data_) throw std::bad_alloc();
}

void Buffer::shrink(std::size_t bytes) {
  if (bytes < bytes_ / 2) {
    Buffer smaller(bytes);
    std::memcpy(smaller.data_, data_, bytes);
    *this = std::move(smaller);
  }
  bytes_ = bytes;
}

void Buffer::deallocate(void* data) noexcept {
  if (!data) return;
  if (ThreadCache::suits(header_of(data).capacity)) return thread_cache.keep(data);
  if (BlockCache::suits(header_of(data).capacity)) return block_cache.keep(data);
  free_block(data);
}

}  // namespace opgauge

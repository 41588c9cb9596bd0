// Memory for large tensors. Fresh pages cost several times what it takes to fill them.
#pragma once

#include <cstddef>
#include <memory>

#include "core/tensor.hpp"

namespace opgauge {

// From this size on, malloc maps fresh memory too.
inline constexpr std::size_t large_memory_bytes = 32 << 20;

// In huge pages; null if there is none.
std::shared_ptr<void> allocate_large(std::size_t bytes, bool zeroed);

bool has_large_tensor(const Tensors& tensors);

// For when the blocks that wait will not be asked for soon.
void free_spare_large_memory();

// While one exists, large blocks that are freed wait for the next request of their size.
class LargeMemoryReuse {
 public:
  LargeMemoryReuse();
  LargeMemoryReuse(const LargeMemoryReuse&) = delete;
  LargeMemoryReuse& operator=(const LargeMemoryReuse&) = delete;
  ~LargeMemoryReuse();
};

}  // namespace opgauge

#include "opgauge/buffer.hpp"

#include <cstdlib>
#include <cstring>
#include <new>

namespace opgauge {

Buffer::Buffer(std::size_t bytes) : bytes_(bytes) {
  if (posix_memalign(&data_, 64, bytes + (bytes == 0)) != 0) throw std::bad_alloc();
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
  std::free(data);
}

}  // namespace opgauge

// Memory that a kernel allocates for a result whose size depends on the data.
#pragma once

#include <cstddef>
#include <span>
#include <utility>

namespace opgauge {

class Buffer {
 public:
  Buffer() = default;
  // Uninitialised, 64-byte aligned, and not null even for no bytes. Throws std::bad_alloc.
  explicit Buffer(std::size_t bytes);
  Buffer(Buffer&& other) noexcept
      : data_(std::exchange(other.data_, nullptr)), bytes_(std::exchange(other.bytes_, 0)) {}
  Buffer& operator=(Buffer&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Buffer() { deallocate(data_); }

  void* data() const { return data_; }
  std::size_t bytes() const { return bytes_; }
  template <class T>
  std::span<T> as() const {
    return {static_cast<T*>(data_), bytes_ / sizeof(T)};
  }

  // Keeps the first `bytes` bytes. They move if that gives much memory back.
  void shrink(std::size_t bytes);

  // Hands the memory over without a copy. Its new owner passes it to deallocate, on any thread.
  [[nodiscard]] void* release() noexcept {
    bytes_ = 0;
    return std::exchange(data_, nullptr);
  }
  static void deallocate(void* data) noexcept;

 private:
  void* data_ = nullptr;
  std::size_t bytes_ = 0;
};

}  // namespace opgauge

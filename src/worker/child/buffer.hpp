// The memory of one tensor, fenced by guard bytes and, on the host, by guard pages.
#pragma once

#include <memory>

#include "core/sparse_layout.hpp"
#include "device/device.hpp"
#include "worker/link/settings.hpp"

namespace opgauge {

// An opgauge_tensor together with the lists that it points to.
class AbiTensor {
 public:
  AbiTensor(const Layout& layout, opgauge_location location);
  AbiTensor(const AbiTensor&) = delete;
  AbiTensor& operator=(const AbiTensor&) = delete;

  const Layout& layout() const { return layout_; }
  const opgauge_tensor* get() const { return &tensor_; }
  // Element [0, ..., 0] lies `offset` bytes into `memory`.
  void point_at(void* memory, std::size_t offset, bool is_handle);

 private:
  Layout layout_;
  Shape shape_;  // copies, so that an engine that writes to them cannot mislead the checks
  Shape strides_;
  opgauge_tensor tensor_{};
};

opgauge_location location_of(const Device& device);

// Below this, to move memory between host and device costs less than to launch a kernel on it.
inline constexpr std::size_t least_bytes_kept_on_device = 256 << 10;

// Whether it lies in memory as a Tensor does, and is so large that a copy is worth sparing.
bool is_large_and_plain(const Layout& layout);

// What a variant needs of its tensors' memory.
struct MemoryRules {
  std::size_t alignment = 0;  // of element [0, ..., 0]; 0 if the element's size will do
  Packing packing = Packing::packed;

  // The least number of bytes that aligns what lies at this offset of the memory.
  std::size_t padding_at(const Device& device, const void* memory, std::size_t offset) const;
};

class GuardedBuffer {
 public:
  // Buffers of different slots start at different offsets within a page, against 4K aliasing.
  GuardedBuffer(Device& device, const Layout& layout, std::size_t slot, MemoryRules rules = {});

  const Layout& layout() const { return tensor_.layout(); }
  const opgauge_tensor* tensor() const { return tensor_.get(); }

  void place(Placement placement);
  // Fills all of it, gaps and guard bytes too.
  void fill(std::uint8_t byte);
  // Writes all of it again, with the last fill or as it is. The caches cannot tell which.
  void rewrite(bool spoils);
  void load(const Tensor& values, std::uint8_t surroundings);
  // All of it, guard bytes too, as of the last load or refresh; and a write to a part of
  // that.
  std::span<const std::byte> image() const { return {image_.get(), image_bytes_}; }
  // The parts of the image that count. Between those of a sparse layout it can only be read.
  const std::vector<ByteRange>& parts() const { return parts_; }
  void overwrite(std::size_t offset, std::span<const std::byte> bytes);
  DeviceAddress on_device(std::size_t offset) const {
    return {device_memory_.get(), static_cast<std::int64_t>(offset)};
  }
  bool is_on_host() const { return device_.is_host(); }
  // Tells the report of a crash where it lies now.
  void name_for_crash(const std::string& label) const;
  // Whether the other tensor begins in this memory.
  bool holds(const opgauge_tensor& other) const;

  // Of all of it, guard bytes too, as it is now. Empty unless it is so large that the device should
  // make that, and can.
  std::optional<std::uint64_t> digest_on_device() const;
  // Zeroes it on a device that has an accelerator. Gives what queues the old contents' return.
  std::function<void()> set_aside();

  // Brings what the device holds to the host, for the functions below.
  void refresh();
  // Enough of that for stray_write, if it is dense.
  void refresh_margins();
  Tensor values() const;
  // Shares its memory, where it is placed now. Empty unless is_large_and_plain.
  std::optional<Tensor> large_values_in_place() const;
  // Of all of it, guard bytes too.
  std::uint64_t digest() const;
  // Of a few lines spread over it: fast enough to see a write that comes just after a return.
  // It reads the device itself.
  std::uint64_t sparse_digest() const;
  // Where a byte outside the elements differs from the last fill; empty if none does.
  std::string stray_write() const;

 private:
  std::shared_ptr<std::byte> map_image() const;
  void fill_image(std::uint8_t byte);
  void upload_image();
  std::byte* origin() const { return image_.get() + start_ + origin_bytes_; }

  Device& device_;
  AbiTensor tensor_;
  MemoryRules rules_;
  std::size_t slot_;
  std::size_t span_bytes_;
  std::size_t origin_bytes_;
  std::size_t image_bytes_;
  std::vector<ByteRange> parts_;
  std::shared_ptr<std::byte> image_;  // the memory itself on the host, else its mirror
  std::shared_ptr<void> device_memory_;
  std::size_t start_ = 0;
  std::uint8_t fill_ = first_poison;
};

}  // namespace opgauge

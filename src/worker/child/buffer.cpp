#include "worker/child/buffer.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/error.hpp"
#include "core/large_memory.hpp"
#include "core/text.hpp"
#include "worker/digest.hpp"
#include "worker/link/crash_report.hpp"
#include "worker/link/failure.hpp"

namespace opgauge {
namespace {

constexpr std::size_t guard_bytes = 256;
constexpr std::size_t staggered_slots = 7;
constexpr std::size_t guard_page_bytes = 64 << 10;    // a multiple of every page size in use
constexpr std::size_t huge_page_threshold = 4 << 20;  // as NumPy's allocator

// The islands, wherever a placement moves them, and a page more on each side.
std::vector<ByteRange> parts_of_image(const Layout& layout, std::size_t span_bytes,
                                      std::size_t image_bytes) {
  const std::size_t page = getpagesize();
  const std::size_t slack = image_bytes - span_bytes;
  std::vector<ByteRange> parts = {{0, 0}};
  for (const ByteRange& island : islands_of(layout)) {
    const std::size_t begin = (std::max(island.begin, page) / page - 1) * page;
    if (begin > parts.back().end) parts.push_back({begin, begin});
    parts.back().end = std::min(image_bytes, ((island.end + slack) / page + 2) * page);
  }
  parts.back().end = image_bytes;
  return parts;
}

bool all_bytes_are(const std::byte* data, std::size_t bytes, std::uint8_t value) {
  return bytes == 0 || (data[0] == std::byte{value} && std::memcmp(data, data + 1, bytes - 1) == 0);
}

}  // namespace

AbiTensor::AbiTensor(const Layout& layout, opgauge_location location)
    : layout_(layout), shape_(layout.shape), strides_(layout.explicit_strides()) {
  // Rank 0 too has lists that are not null.
  shape_.reserve(1);
  strides_.reserve(1);
  tensor_.device = location;
  tensor_.ndim = static_cast<std::int32_t>(shape_.size());
  tensor_.dtype = to_abi(layout.dtype);
  tensor_.shape = shape_.data();
  tensor_.strides = strides_.data();
}

void AbiTensor::point_at(void* memory, std::size_t offset, bool is_handle) {
  tensor_.data = is_handle ? memory : static_cast<std::byte*>(memory) + offset;
  tensor_.byte_offset = is_handle ? offset : 0;
}

opgauge_location location_of(const Device& device) {
  return {device.info().device_type, 0};
}

bool is_large_and_plain(const Layout& layout) {
  return layout.is_dense() && !is_sub_byte(layout.dtype) &&
         element_count(layout.shape) * size_of(layout.dtype) >= large_memory_bytes;
}

std::size_t MemoryRules::padding_at(const Device& device, const void* memory,
                                    std::size_t offset) const {
  if (alignment == 0) return 0;
  const bool is_address = device.info().opaque_handles == 0;
  return -((is_address ? reinterpret_cast<std::uintptr_t>(memory) : 0) + offset) % alignment;
}

GuardedBuffer::GuardedBuffer(Device& device, const Layout& layout, std::size_t slot,
                             MemoryRules rules)
    : device_(device),
      tensor_(layout, location_of(device)),
      rules_(rules),
      slot_(slot % staggered_slots) {
  const ByteSpan span = byte_span_of(layout, rules.packing);
  span_bytes_ = span.bytes;
  origin_bytes_ = span.origin;
  const std::size_t page = getpagesize();
  const std::size_t around = (2 * slot_ + 3) * guard_bytes + 2 * rules.alignment;
  image_bytes_ = (span_bytes_ + around + page - 1) / page * page;
  parts_ = parts_of_image(layout, span_bytes_, image_bytes_);
  image_ = map_image();
  try {
    if (!device.is_host()) device_memory_ = device.allocate(image_bytes_);
  } catch (const Error& error) {
    if (parts_.size() == 1) throw;
    fail_as(Status::skipped, "its strides span {}, which the device cannot allocate: {}",
            format_bytes(static_cast<double>(span_bytes_)), error.what());
  }
  place(Placement::aligned);
}

std::shared_ptr<std::byte> GuardedBuffer::map_image() const {
  // An offset that wraps round lands within one span of the tensor, and so traps. The gaps stay
  // readable, as those of any real view are, but take no memory.
  const bool is_sparse = parts_.size() > 1;
  const std::size_t fence = is_sparse ? image_bytes_ : guard_page_bytes;
  const std::size_t total = image_bytes_ + 2 * fence;
  void* mapping = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping != MAP_FAILED) {
    std::shared_ptr<std::byte> memory(static_cast<std::byte*>(mapping) + fence,
                                      [mapping, total](std::byte*) { munmap(mapping, total); });
    const auto open = [&](const ByteRange& part) {
      std::byte* first = memory.get() + part.begin;
      if (part.size() >= huge_page_threshold) madvise(first, part.size(), MADV_HUGEPAGE);
      return mprotect(first, part.size(), PROT_READ | PROT_WRITE) == 0;
    };
    const bool is_readable = !is_sparse || mprotect(memory.get(), image_bytes_, PROT_READ) == 0;
    if (is_readable && std::ranges::all_of(parts_, open)) return memory;
  }
  fail("out of memory: a buffer of {}", format_bytes(static_cast<double>(image_bytes_)));
}

void GuardedBuffer::place(Placement placement) {
  void* memory = device_.is_host() ? image_.get() : device_memory_.get();
  const auto padding = [&](std::size_t alignment) {
    return MemoryRules{alignment}.padding_at(device_, memory, start_ + origin_bytes_);
  };
  const std::size_t unit = std::max(rules_.alignment, size_of(layout().dtype));
  start_ = placement == Placement::at_start ? 0 : (2 * slot_ + 1) * guard_bytes;
  start_ += padding(rules_.alignment);
  if (placement == Placement::misaligned && padding(2 * unit) == 0) start_ += unit;
  // A device has no guard page to lean on, so its guard bytes stay.
  if (placement == Placement::at_page_end && device_.is_host()) {
    start_ = image_bytes_ - span_bytes_;
    if (const std::size_t up = padding(rules_.alignment)) start_ -= rules_.alignment - up;
  }
  tensor_.point_at(memory, start_ + origin_bytes_, device_.info().opaque_handles != 0);
}

void GuardedBuffer::fill_image(std::uint8_t byte) {
  fill_ = byte;
  for (const ByteRange& part : parts_) std::memset(image_.get() + part.begin, byte, part.size());
}

void GuardedBuffer::upload_image() {
  if (device_.is_host()) return;
  for (const ByteRange& part : parts_) {
    device_.upload(device_memory_.get(), part.begin, image_.get() + part.begin, part.size());
  }
}

void GuardedBuffer::fill(std::uint8_t byte) {
  fill_ = byte;
  const auto fill_there = [&](const ByteRange& part) {
    return device_.fill(on_device(part.begin), part.size(), byte);
  };
  const bool is_large = image_bytes_ >= least_bytes_kept_on_device;
  if (device_.is_separate() && is_large && std::ranges::all_of(parts_, fill_there)) return;
  fill_image(byte);
  upload_image();
}

void GuardedBuffer::rewrite(bool spoils) {
  refresh();
  // Volatile, so that the compiler cannot make two loops of this, one of them empty.
  const volatile std::uint64_t kept_bits = spoils ? 0 : ~std::uint64_t{0};
  const std::uint64_t kept = kept_bits;
  const std::uint64_t filled = ~kept & (0x0101010101010101U * std::uint64_t{fill_});
  for (const ByteRange& part : parts_) {
    auto* first = reinterpret_cast<std::uint64_t*>(image_.get() + part.begin);
    for (std::uint64_t& word : std::span(first, part.size() / sizeof kept)) {
      word = (word & kept) | filled;
    }
  }
  upload_image();
}

void GuardedBuffer::load(const Tensor& values, std::uint8_t surroundings) {
  if (layout().is_dense() && !is_sub_byte(layout().dtype)) {
    // The values will cover all but the margins.
    fill_ = surroundings;
    const std::size_t end = start_ + span_bytes_;
    std::memset(image_.get(), fill_, start_);
    std::memset(image_.get() + end, fill_, image_bytes_ - end);
  } else {
    fill_image(surroundings);
  }
  if (values.data() != origin()) scatter(values, layout(), origin(), rules_.packing);
  upload_image();
}

void GuardedBuffer::overwrite(std::size_t offset, std::span<const std::byte> bytes) {
  if (device_.is_host()) {
    std::memcpy(image_.get() + offset, bytes.data(), bytes.size());
  } else {
    device_.upload(device_memory_.get(), offset, bytes.data(), bytes.size());
  }
}

bool GuardedBuffer::holds(const opgauge_tensor& other) const {
  if (device_.info().opaque_handles != 0) return other.data == tensor()->data;
  const auto first = reinterpret_cast<std::uintptr_t>(tensor()->data) - origin_bytes_;
  return reinterpret_cast<std::uintptr_t>(other.data) + other.byte_offset - first < span_bytes_;
}

void GuardedBuffer::name_for_crash(const std::string& label) const {
  if (!is_on_host()) return;
  name_tensor_for_crash(label, image().subspan(start_, span_bytes_),
                        bit_size_of(layout().dtype) / 8);
}

void GuardedBuffer::refresh() {
  if (device_.is_host()) return;
  for (const ByteRange& part : parts_) {
    device_.download(device_memory_.get(), part.begin, image_.get() + part.begin, part.size());
  }
}

void GuardedBuffer::refresh_margins() {
  if (device_.is_host()) return;
  const std::size_t end = start_ + span_bytes_;
  device_.download(device_memory_.get(), 0, image_.get(), start_);
  device_.download(device_memory_.get(), end, image_.get() + end, image_bytes_ - end);
}

std::optional<std::uint64_t> GuardedBuffer::digest_on_device() const {
  if (!device_.is_separate() || image_bytes_ < least_bytes_kept_on_device || parts_.size() > 1) {
    return std::nullopt;
  }
  return device_.digest(on_device(0), image_bytes_);
}

std::function<void()> GuardedBuffer::set_aside() {
  if (parts_.size() > 1 || span_bytes_ == 0) return [] {};
  const std::shared_ptr<void> kept = device_.allocate(span_bytes_);
  device_.accelerator()->queue()->copy_bytes(on_device(start_), {kept.get()}, span_bytes_);
  device_.fill(on_device(start_), span_bytes_, 0);
  return [this, kept] {
    device_.accelerator()->queue()->copy_bytes({kept.get()}, on_device(start_), span_bytes_);
  };
}

Tensor GuardedBuffer::values() const {
  return gather(layout(), origin(), rules_.packing);
}

std::optional<Tensor> GuardedBuffer::large_values_in_place() const {
  if (!is_large_and_plain(layout())) return std::nullopt;
  return Tensor::in_memory(layout().dtype, layout().shape, {image_, origin()});
}

std::uint64_t GuardedBuffer::digest() const {
  std::uint64_t digest = 0;
  for (const ByteRange& part : parts_) {
    digest = digest_of(image_.get() + part.begin, part.size(), digest);
  }
  return digest;
}

std::uint64_t GuardedBuffer::sparse_digest() const {
  constexpr std::size_t line = 64;
  // Each read of a device takes as long as a small kernel.
  const std::size_t step = std::max(line, span_bytes_ / (device_.is_host() ? 16 : 2) + 1);
  std::array<std::byte, line> copy{};
  std::uint64_t digest = 0;
  for (std::size_t end = span_bytes_; end > 0; end -= std::min(end, step)) {
    const std::size_t bytes = std::min(end, line);
    const std::size_t offset = start_ + end - bytes;
    if (!device_.is_host()) device_.download(device_memory_.get(), offset, copy.data(), bytes);
    digest = digest_of(device_.is_host() ? image_.get() + offset : copy.data(), bytes, digest);
  }
  return digest;
}

std::string GuardedBuffer::stray_write() const {
  const std::size_t end = start_ + span_bytes_;
  if (!all_bytes_are(image_.get(), start_, fill_)) return "before the start of";
  if (!all_bytes_are(image_.get() + end, image_bytes_ - end, fill_)) return "past the end of";
  // The bits that follow the last packed element in its byte are the kernel's to write.
  if (footprint_of(layout()).elements == element_count(layout().shape)) return "";

  // With the elements painted over, only the gaps can differ from the fill.
  const std::shared_ptr<std::byte> copy = map_image();
  std::byte* copy_origin = copy.get() + start_ + origin_bytes_;
  for (const ByteRange& part : parts_) std::memset(copy.get() + part.begin, fill_, part.size());
  Tensor paint = gather(layout(), copy_origin, rules_.packing);
  if (rules_.packing == Packing::one_per_byte) std::memset(paint.data(), fill_, paint.bytes());
  for (const ByteRange& part : parts_) {
    std::memcpy(copy.get() + part.begin, image_.get() + part.begin, part.size());
  }
  scatter(paint, layout(), copy_origin, rules_.packing);
  const bool is_clean = std::ranges::all_of(parts_, [&](const ByteRange& part) {
    return all_bytes_are(copy.get() + part.begin, part.size(), fill_);
  });
  return is_clean ? "" : "into the stride gaps of";
}

}  // namespace opgauge

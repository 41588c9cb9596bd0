#include "device/compare.hpp"

#include <algorithm>

#include "core/error.hpp"

namespace opgauge {
namespace dialect {
#include "device/compare.cl"
}  // namespace dialect

namespace {

// The kernel indexes by offset alone, so these views need no axes and have no limit on size.
dialect::View flat_view(const DeviceTensor& tensor) {
  return tensor.memory ? view_of(tensor.dtype, {}, {}, tensor.byte_offset) : dialect::View{};
}

}  // namespace

const KernelSource& compare_kernel_source() {
  static constexpr KernelSource source{
#include "compare.cl.inc"
      , sizeof(dialect::CompareArguments)};
  return source;
}

DeviceTensor upload_tensor(Device& device, const Tensor& values) {
  DeviceTensor tensor{device.allocate(values.bytes()), 0, values.dtype(), values.size()};
  device.upload(tensor.memory.get(), 0, values.data(), values.bytes());
  return tensor;
}

double largest_error_share(Device& device, const Tensor& got, const DeviceTensor& want,
                           const ElementRule& rule) {
  if (got.size() != want.size)
    fail("{} elements cannot be compared with {}", got.size(), want.size);
  if (got.size() == 0) return 0;
  const DeviceKernel kernel(device.info().device_type, compare_kernel_source());
  const DeviceTensor given = upload_tensor(device, got);
  const DeviceTensor allowed =
      rule.allowed_error ? upload_tensor(device, *rule.allowed_error) : DeviceTensor{};

  constexpr std::int64_t most_items = 1 << 15;
  std::vector<double> shares(std::min(got.size(), most_items));
  const std::size_t share_bytes = std::span(shares).size_bytes();
  const DeviceTensor found{device.allocate(share_bytes), 0, DType::float64, std::ssize(shares)};
  const dialect::CompareArguments arguments{flat_view(given), flat_view(want), flat_view(allowed),
                                            flat_view(found), got.size(),      rule.by_bits,
                                            rule.absolute,    rule.relative};
  void* const buffers[] = {given.memory.get(), want.memory.get(), allowed.memory.get(),
                           found.memory.get()};
  kernel.launch(
      {device.info().stream, found.size, std::as_bytes(std::span(&arguments, 1)), buffers});
  device.download(found.memory.get(), 0, shares.data(), share_bytes);
  return std::ranges::max(shares);
}

}  // namespace opgauge

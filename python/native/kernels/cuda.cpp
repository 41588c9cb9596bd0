// The GPU kernels, on tensors that _cuda.py describes and allocates.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "core/dtype.hpp"
#include "core/error.hpp"
#include "device/nvrtc.hpp"
#include "gpu_kernels/copy/copy.hpp"
#include "gpu_kernels/unique/unique.hpp"

namespace opgauge::python {
namespace {

using Extents = std::vector<std::int64_t>;

[[noreturn]] void refuse_dtype(std::string_view name, const char* argument) {
  const std::string reason = fmt::format(
      "{} has dtype {}, not bool, an integer or a float of 16 to 64 bits", argument, name);
  throw nb::type_error(reason.c_str());
}

DType dtype_named(const std::string& name, const char* argument) {
  if (const std::optional<DType> dtype = find_dtype(name)) return *dtype;
  refuse_dtype(name, argument);
}

// Python's Region.
struct CudaRegion {
  CudaRegion(nb::handle region, const char* argument)
      : address(nb::cast<std::uintptr_t>(region.attr("address"))),
        dtype(dtype_named(nb::cast<std::string>(region.attr("dtype")), argument)),
        shape(nb::cast<Extents>(region.attr("shape"))),
        strides(nb::cast<Extents>(region.attr("strides"))),
        device(nb::cast<int>(region.attr("device_id"))) {}

  gpu_kernels::DeviceView view() const {
    return {{reinterpret_cast<void*>(address), dtype, shape, strides}};
  }

  std::uintptr_t address;
  DType dtype;
  Extents shape;
  Extents strides;
  int device;
};

template <class Work>
void run_on_stream(int device, std::uintptr_t stream, bool waits, Work work,
                   ScratchSource scratch = {}) {
  const nb::gil_scoped_release unlocked;
  const std::unique_ptr<Queue> queue =
      queue_on_cuda(device, reinterpret_cast<void*>(stream), std::move(scratch));
  work(*queue);
  if (waits) queue->finish();
}

// `take(bytes)` gives an owner and an address; or it is None.
ScratchSource scratch_from(nb::handle take) {
  if (take.is_none()) return {};
  return [take](std::size_t bytes) -> std::shared_ptr<void> {
    const nb::gil_scoped_acquire locked;
    nb::object taken = take(bytes);
    void* address = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(taken[1]));
    return {address, [owner = taken.release()](void*) {
              const nb::gil_scoped_acquire relocked;
              owner.dec_ref();
            }};
  };
}

// `allocate(slot, shape)` gives the address of a dense output.
void unique_on_cuda(nb::handle x, std::uintptr_t stream, bool waits, nb::handle allocate,
                    nb::handle take_scratch, nb::handle return_index, nb::handle return_inverse,
                    nb::handle return_counts, nb::handle axis, nb::handle equal_nan,
                    nb::handle sorted, nb::handle threads) {
  const UniqueOptions options = unique_options_of(return_index, return_inverse, return_counts, axis,
                                                  equal_nan, sorted, threads);
  const CudaRegion input(x, "unique: x");
  if (!is_basic(input.dtype)) refuse_dtype(name_of(input.dtype), "unique: x");
  if (input.address % size_of(input.dtype) != 0) {
    throw nb::value_error("unique: x is not aligned to its element size");
  }
  const auto allocate_locked = [allocate](gpu_kernels::UniqueOutput output,
                                          std::span<const std::int64_t> shape) -> DeviceAddress {
    const nb::gil_scoped_acquire locked;
    const nb::object address =
        allocate(static_cast<int>(output), Extents(shape.begin(), shape.end()));
    return {reinterpret_cast<void*>(nb::cast<std::uintptr_t>(address))};
  };
  run_on_stream(
      input.device, stream, waits,
      [&](Queue& queue) { gpu_kernels::unique(queue, input.view(), options, allocate_locked); },
      scratch_from(take_scratch));
}

void copy_on_cuda(nb::handle src, nb::handle out, std::uintptr_t stream, bool waits) {
  const CudaRegion source(src, "copy: src");
  const CudaRegion destination(out, "copy: out");
  if (source.device != destination.device) {
    fail<std::invalid_argument>("copy: src is on CUDA device {}, but out on device {}",
                                source.device, destination.device);
  }
  run_on_stream(source.device, stream, waits,
                [&](Queue& queue) { gpu_kernels::copy(queue, source.view(), destination.view()); });
}

struct CudaMemory {
  CudaMemory(int ordinal, std::size_t bytes)
      : device(ordinal), memory(allocate_on_cuda(ordinal, bytes)) {}

  int device;
  std::shared_ptr<void> memory;
};

// A DLPack capsule, which keeps the memory alive.
nb::object capsule_of(nb::handle owner, const std::string& dtype,
                      const std::vector<size_t>& shape) {
  const auto& held = nb::cast<const CudaMemory&>(owner);
  const opgauge_dtype type = to_abi(dtype_named(dtype, "the result"));
  return nb::ndarray<>(held.memory.get(), shape.size(), shape.data(), owner, nullptr,
                       {type.code, type.bits, type.lanes}, nb::device::cuda::value, held.device)
      .cast(nb::rv_policy::reference);
}

}  // namespace

void bind_cuda(nb::module_& module) {
  python_package_folders() = [folders = nb::cast<std::vector<std::string>>(
                                  nb::module_::import_("site").attr("getsitepackages")())] {
    return folders;
  };
  const auto any = nb::arg().none();
  module.def("unique_on_cuda", unique_on_cuda, any, nb::arg(), nb::arg(), any, any, any, any, any,
             any, any, any, any);
  module.def("copy_on_cuda", copy_on_cuda);
  nb::class_<CudaMemory>(module, "CudaMemory")
      .def(nb::init<int, std::size_t>())
      .def_prop_ro("address",
                   [](const CudaMemory& self) {
                     return reinterpret_cast<std::uintptr_t>(self.memory.get());
                   })
      .def("capsule", capsule_of);
}

}  // namespace opgauge::python

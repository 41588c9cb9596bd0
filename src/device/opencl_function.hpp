// A kernel from a user's OpenCL source, with its arguments.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>

namespace opgauge {

// Failures throw Error.
class OpenClFunction {
 public:
  virtual ~OpenClFunction() = default;

  virtual std::size_t argument_count() const = 0;
  // What the offset of a buffer must be a multiple of.
  virtual std::size_t buffer_alignment() const = 0;

  // With no `value`, that much local memory.
  virtual void set_value(std::size_t position, const void* value, std::size_t bytes) = 0;
  // `memory` may be null.
  virtual void set_buffer(std::size_t position, void* memory, std::size_t offset) = 0;
  // Lets go of the buffers.
  virtual void clear() = 0;
  // With no `group_size`, the driver chooses one.
  virtual void launch(void* queue, std::span<const std::size_t> work_items,
                      std::span<const std::size_t> group_size) = 0;
};

// Throws Declined if the machine has no OpenCL device, and Error with the compiler's log.
std::unique_ptr<OpenClFunction> build_opencl_function(const std::string& text,
                                                      const std::string& options,
                                                      const std::string& name);

}  // namespace opgauge

// A problem as a list of kernel launches: planned once, and queued at each call.
#pragma once

#include <initializer_list>

#include "core/problem.hpp"
#include "device/kernel.hpp"

namespace opgauge::gpu {

// Where a kernel finds an operand.
struct Place {
  static constexpr int in_workspace = -2;

  int buffer = absent_value;  // the problem's value number, or one of these two
  std::int64_t offset = 0;    // in bytes, from the buffer's element [0, ..., 0]
  Layout layout;              // with explicit strides

  bool is_present() const { return buffer != absent_value; }
  // The same memory in another shape. An absent operand stays absent.
  Place seen_as(Shape shape, Shape strides) const;
  Place broadcast_to(const Shape& shape) const;
};

class Plan {
 public:
  // Compiles the kernels that the problem needs. Throws Declined for an op that has none.
  Plan(const Problem& problem, int device_type);

  std::size_t workspace_bytes() const { return workspace_bytes_; }
  void enqueue(const opgauge_call& call) const;

  // The rest is for the ops' planning functions.
  Place input(const Node& node, std::size_t slot) const { return place_of(node.inputs, slot); }
  Place output(const Node& node, std::size_t slot) const { return place_of(node.outputs, slot); }
  // An output that a kernel cannot do without; it goes to the workspace if it is not requested.
  Place needed_output(const Node& node, std::size_t slot, DType dtype, const Shape& shape);
  Place scratch(DType dtype, const Shape& shape);

  // `arguments` begins with one View for each of `places`, which are filled in here.
  template <class Arguments>
  void add(const KernelSource& source, std::int64_t count, std::initializer_list<Place> places,
           const Arguments& arguments) {
    add_step(source, count, places, std::as_bytes(std::span(&arguments, 1)));
  }

 private:
  struct Step {
    DeviceKernel kernel;
    std::int64_t count;
    std::vector<int> buffers;
    std::vector<dialect::View> views;
    std::vector<std::byte> arguments;
  };

  Place place_of(const std::vector<int>& numbers, std::size_t slot) const;
  void add_step(const KernelSource& source, std::int64_t count, std::initializer_list<Place> places,
                std::span<const std::byte> arguments);

  int device_type_;
  std::vector<Place> places_;  // by value number
  std::vector<Step> steps_;
  std::size_t workspace_bytes_ = 0;
};

}  // namespace opgauge::gpu

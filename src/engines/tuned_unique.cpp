// opgauge::unique as a variant of the tuned engine.
#include <array>

#include "engines/adapter.hpp"
#include "engines/builtin.hpp"
#include "opgauge/unique.hpp"

namespace opgauge {
namespace {

class TunedUnique {
 public:
  TunedUnique(const opgauge_problem& abi, opgauge_plan& /*plan*/) {
    const Node node = problem_from_abi(abi).nodes.at(0);
    options_ = {.axis = node.attribute<std::int64_t>("axis"),
                .sorted = node.attribute<std::int64_t>("sorted").value_or(1) != 0,
                .equal_nan = node.attribute<std::int64_t>("equal_nan").value_or(1) != 0,
                .return_index = node.requests(1),
                .return_inverse = node.requests(2),
                .return_counts = node.requests(3),
                .threads = abi.threads};
    for (const opgauge_tensor* output : std::span(abi.outputs, abi.output_count)) {
      if (output != nullptr && !layout_of(*output).is_dense()) {
        fail<Declined>("Unique gives dense outputs only");
      }
    }
  }

  void execute(const opgauge_call& call) const {
    UniqueResult result = unique(view_of(*call.inputs[0]), options_);
    hand_over(call, 0, result.values, result.shape);
    std::size_t slot = 1;
    for (Buffer* list : {&result.index, &result.inverse, &result.counts}) {
      std::array length = {list == &result.inverse ? std::ssize(list->as<std::int64_t>())
                                                   : result.count};
      hand_over(call, slot++, *list, length);
    }
  }

 private:
  static void hand_over(const opgauge_call& call, std::size_t slot, Buffer& buffer,
                        std::span<std::int64_t> shape) {
    if (slot >= call.output_count || call.outputs[slot] == nullptr) return;
    opgauge_tensor tensor = *call.outputs[slot];
    tensor.data = buffer.release();
    tensor.ndim = static_cast<std::int32_t>(shape.size());
    tensor.shape = shape.data();
    tensor.strides = nullptr;
    if (call.adopt_output(&call, slot, &tensor, Buffer::deallocate, tensor.data) != OPGAUGE_OK) {
      Buffer::deallocate(tensor.data);
      fail("{}", call.message->text);
    }
  }

  UniqueOptions options_;
};

}  // namespace

std::vector<opgauge_variant> tuned_unique_variants() {
  return {make_variant<TunedUnique>("ai.onnx.Unique", "highway")};
}

}  // namespace opgauge

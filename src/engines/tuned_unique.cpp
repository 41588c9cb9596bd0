// opgauge::unique as a variant of the tuned engine.
#include <array>

#include "engines/adapter.hpp"
#include "engines/builtin.hpp"
#include "kernels/common/path.hpp"
#include "opgauge/unique.hpp"

namespace opgauge {
namespace {

class TunedUnique {
 public:
  TunedUnique(const opgauge_problem& abi, opgauge_plan& plan) : options_(unique_options(abi)) {
    plan.path = kernels::simd_path();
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

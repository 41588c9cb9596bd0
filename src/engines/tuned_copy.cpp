// Transpose, Slice and Expand in the tuned engine: each is opgauge::copy of a view of its input.
#include "engines/adapter.hpp"
#include "engines/builtin.hpp"
#include "kernels/common/path.hpp"
#include "kernels/copy/packed.hpp"
#include "ops/movement/movement.hpp"

namespace opgauge {
namespace {

class TunedCopy {
 public:
  TunedCopy(const opgauge_problem& abi, opgauge_plan& plan) : options_{abi.threads} {
    const Problem problem = problem_from_abi(abi);
    source_ = moved_view(problem.nodes.at(0), problem.inputs);
    const MutableTensorView output = mutable_view_of(*abi.outputs[0]);
    plan.predicted_ms = 1e3 * estimate_copy(source_at(nullptr), output, options_).seconds;
    plan.path = kernels::simd_path();
  }

  void execute(const opgauge_call& call) const {
    kernels::copy_from(source_at(call.inputs[0]->data), source_.offset,
                       mutable_view_of(*call.outputs[0]), options_);
  }

 private:
  TensorView source_at(const void* origin) const {
    return {origin, source_.layout.dtype, source_.layout.shape, source_.layout.strides};
  }

  CopyOptions options_;
  MovedView source_;
};

}  // namespace

std::vector<opgauge_variant> tuned_copy_variants() {
  return {make_variant<TunedCopy>("ai.onnx.Transpose", "highway"),
          make_variant<TunedCopy>("ai.onnx.Slice", "highway"),
          make_variant<TunedCopy>("ai.onnx.Expand", "highway")};
}

}  // namespace opgauge

// The ops' own references as an engine.
#include "core/packing.hpp"
#include "engines/adapter.hpp"
#include "engines/builtin.hpp"
#include "ops/graph.hpp"

namespace opgauge {
namespace {

class CpuReference {
 public:
  CpuReference(const opgauge_problem& problem, opgauge_plan& /*plan*/)
      : problem_(problem_from_abi(problem)) {
    if (!has(problem_, Facet::reference))
      fail<Declined>("there is no CPU reference for {}", problem_.op_name());
    infer_outputs(problem_);
  }

  void execute(const opgauge_call& call) const {
    Tensors inputs(call.input_count);
    for (std::size_t slot = 0; slot < inputs.size(); ++slot) {
      const opgauge_tensor* input = call.inputs[slot];
      if (input != nullptr) inputs[slot] = gather(layout_of(*input), input->data, Packing::packed);
    }
    const Tensors outputs = evaluate_reference(problem_, inputs);
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
      if (!outputs[slot]) continue;
      const Shape& shape = outputs[slot]->shape();
      const opgauge_tensor* output = call.outputs[slot];
      if (!problem_.outputs[slot]->layout.is_known()) {
        output = call.allocate_output(&call, slot, static_cast<int>(shape.size()), shape.data());
      }
      if (output == nullptr) fail("{}", call.message->text);
      // A case may declare indices narrower.
      const Layout layout = layout_of(*output);
      scatter(outputs[slot]->converted(layout.dtype), layout, output->data, Packing::packed);
    }
  }

 private:
  Problem problem_;
};

}  // namespace

std::vector<opgauge_variant> reference_cpu_variants() {
  return {make_variant<CpuReference>("*", "float64")};
}

}  // namespace opgauge

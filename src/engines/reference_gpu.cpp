// The GPU reference as an engine: the same kernels on CUDA, or else on OpenCL.
#include "engines/adapter.hpp"
#include "engines/builtin.hpp"
#include "engines/reference_gpu/plan.hpp"

namespace opgauge {
namespace {

template <int DeviceType>
class GpuReference {
 public:
  GpuReference(const opgauge_problem& problem, opgauge_plan& plan)
      : plan_(problem_from_abi(problem), DeviceType) {
    plan.workspace_bytes = plan_.workspace_bytes();
  }

  void execute(const opgauge_call& call) const { plan_.enqueue(call); }

 private:
  gpu::Plan plan_;
};

}  // namespace

std::vector<opgauge_variant> reference_gpu_variants() {
  return {make_variant<GpuReference<OPGAUGE_CUDA>>("*", "cuda", "cuda"),
          make_variant<GpuReference<OPGAUGE_OPENCL>>("*", "opencl", "opencl")};
}

}  // namespace opgauge

// An engine as its worker sees it, whether a native plugin or a Python file.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <thread>

#include "core/error.hpp"
#include "worker/child/binding.hpp"

namespace opgauge {

// A prepared problem. Its functions throw Declined or Error.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // Outside the timing, before any calls: the tensors may have moved.
  virtual void bind(Binding& /*binding*/) {}
  // The timed call.
  virtual void execute(Binding& binding) = 0;
  // The next call is a checked one, in which memory that the kernel allocates may be guarded.
  virtual void guard_next_allocations() {}
  // Outside the timing: tells the binding where the last call's outputs are.
  virtual void collect(Binding& /*binding*/) {}
  // After collect: the errors that a reference allows for its outputs, if it states any.
  virtual Tensors allowed_errors() { return {}; }
  // Of a reference, after bind: its outputs with ties broken as in `got`, and then a mask for each
  // of the elements where it cannot tell how that is. Empty if it has no ties.
  virtual Tensors follow(const Tensors& /*got*/) { return {}; }
  // Throws Failure if the last call took a shortcut that its outputs do not show.
  virtual void check_conduct(Binding& /*binding*/) {}
  // Waits, and lets the engine's own threads run.
  virtual void idle(std::chrono::milliseconds duration) { std::this_thread::sleep_for(duration); }

  std::size_t workspace_bytes = 0;
  double predicted_ms = 0;
  std::string path;
};

struct PrepareRequest {
  const Problem& problem;
  // If the problem has weights, its inputs in the device's memory. Only the weights hold values.
  std::span<const opgauge_tensor* const> inputs;
  Device& device;
  const TimingSettings& settings;
};

class Engine {
 public:
  virtual ~Engine() = default;

  // Without the device and the floor, which the worker finds.
  virtual EngineDescription describe() = 0;
  virtual const opgauge_device* own_device() { return nullptr; }
  virtual std::unique_ptr<Kernel> prepare(std::size_t variant, const PrepareRequest& request) = 0;
  // A kernel that does nothing, called in the same way as the real ones.
  virtual std::unique_ptr<Kernel> empty_kernel() = 0;

  // For the ops that its description names. The first gives the inputs that it has drawn, in any
  // dtype, and leaves the other slots empty. The second gives why `got` is wrong, or nothing.
  virtual Tensors draw_inputs(const Problem& /*problem*/, const DimValues& /*dims*/,
                              std::uint64_t /*seed*/) {
    fail("this engine draws no inputs");
  }
  virtual std::string check(const Problem& /*problem*/, const Tensors& /*inputs*/,
                            const Tensors& /*got*/, const Tensors& /*want*/) {
    fail("this engine checks no answers");
  }
};

// Which of a Python engine's functions serve as its kernels.
enum class EngineRole {
  kernels,
  references,
  references_first,  // and its kernels, for the ops that have none
  compiled,          // under torch.compile: a framework's kernels, or else the references
};

// As given to --engine: a built-in name or a file.
struct EngineSource {
  std::string location;
  std::string name;  // picks one of several engines in a file; empty for the first
  EngineRole role = EngineRole::kernels;
  Parameters parameters;
  std::vector<std::string> calls;  // all that --call gives; it takes the one that suits it, if any

  bool is_python() const;
  bool is_builtin() const;
};

// "gemm.c" or "gemm.c:MR=6,KC=128". Throws Error.
EngineSource parse_engine(const std::string& text);

std::vector<std::string> framework_names();
// The onnx package's evaluator, and PyTorch in float64. They judge, and are no baselines.
inline constexpr std::string_view onnx_reference_engine = "onnx-reference";
inline constexpr std::string_view aten_reference_engine = "aten-reference";

// Throws Error, with a suggestion, unless it is a built-in engine or an existing file.
void check_engine_source(const EngineSource& source);

// Set when this code runs inside a Python interpreter.
using PythonLoader = std::function<std::unique_ptr<Engine>(const EngineSource&)>;
PythonLoader& python_loader();

std::unique_ptr<Engine> load_engine(const EngineSource& source);

}  // namespace opgauge

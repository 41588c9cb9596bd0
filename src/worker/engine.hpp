// An engine as its worker sees it, whether a native plugin or a Python file.
#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <thread>

#include "worker/binding.hpp"

namespace opgauge {

// A prepared problem. Its functions throw Declined or Error.
class Kernel {
 public:
  virtual ~Kernel() = default;

  // Outside the timing, before any calls: the tensors may have moved.
  virtual void bind(Binding& /*binding*/) {}
  // The timed call.
  virtual void execute(Binding& binding) = 0;
  // Outside the timing: tells the binding where the last call's outputs are.
  virtual void collect(Binding& /*binding*/) {}
  // Throws Failure if the last call took a shortcut that its outputs do not show.
  virtual void check_conduct(Binding& /*binding*/) {}
  // Waits, and lets the engine's own threads run.
  virtual void idle(std::chrono::milliseconds duration) { std::this_thread::sleep_for(duration); }

  std::size_t workspace_bytes = 0;
  double predicted_ms = 0;
};

class Engine {
 public:
  virtual ~Engine() = default;

  // Without the device and the floor, which the worker finds.
  virtual EngineDescription describe() = 0;
  virtual const opgauge_device* own_device() { return nullptr; }
  virtual std::unique_ptr<Kernel> prepare(std::size_t variant, const Problem& problem,
                                          Device& device, int threads) = 0;
  // A kernel that does nothing, called in the same way as the real ones.
  virtual std::unique_ptr<Kernel> empty_kernel() = 0;
};

// As given to --engine: a built-in name, a plugin or a Python file.
struct EngineSource {
  std::string location;
  std::string name;  // picks one of several engines in a file; empty for the first

  bool is_python() const;
};

std::vector<std::string> framework_names();

// Throws Error, with a suggestion, unless it is a built-in engine or an existing file.
void check_engine_source(const EngineSource& source);

// Set when this code runs inside a Python interpreter.
using PythonLoader = std::function<std::unique_ptr<Engine>(const EngineSource&)>;
PythonLoader& python_loader();

std::unique_ptr<Engine> load_engine(const EngineSource& source);

}  // namespace opgauge

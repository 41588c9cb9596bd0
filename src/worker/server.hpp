// The worker's side: holds one engine, and answers the parent's requests.
#pragma once

#include <map>

#include "device/compare.hpp"
#include "worker/engine.hpp"
#include "worker/float_control.hpp"
#include "worker/timing.hpp"
#include "worker/wire.hpp"

namespace opgauge {

class Server {
 public:
  // Never throws for an engine's fault: the answer then has a status and a reason.
  Message answer(const Message& request);

 private:
  // Members in the order of their making: each may use those above it.
  struct Job {
    Problem problem;
    FloatControl float_control;
    Device* device = nullptr;
    std::unique_ptr<Kernel> kernel;
    std::unique_ptr<Binding> binding;
    std::unique_ptr<Timer> timer;
  };

  Message dispatch(const Message& request);
  Message load(const Json& request);
  Message prepare(const Json& request);
  Message call(const Message& request);
  Message time_round(const Json& request);
  Message evaluate(const Message& request);
  Message hold(const Message& request);
  Message compare(const Message& request);
  void release();

  bool is_own_device(std::string_view kind) const;
  Device& open_device(const std::string& kind);
  Device& device_for(const VariantDescription& variant);
  double measure_floor();
  Tensors checked_outputs();

  TimingSettings settings_;
  std::unique_ptr<Engine> engine_;
  EngineDescription description_;
  std::map<std::string, std::unique_ptr<Device>> devices_;
  std::unique_ptr<Job> job_;
  std::vector<DeviceTensor> held_;  // expected outputs, by slot
};

}  // namespace opgauge

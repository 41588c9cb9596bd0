// The worker's side: holds one engine, and answers the parent's requests.
#pragma once

#include <map>

#include "device/compare.hpp"
#include "worker/child/job.hpp"
#include "worker/link/wire.hpp"

namespace opgauge {

class Responder {
 public:
  // Never throws for an engine's fault: the answer then has a status and a reason.
  Message answer(const Message& request);
  // Where the next request's tensors may be received; see Channel::receive.
  Tensors take_homes() { return std::exchange(homes_, {}); }

 private:
  Message dispatch(const Message& request);
  Message load(const Json& request);
  Message prepare(const Message& request);
  Message check(const Message& request);
  Message evaluate(const Message& request);
  Message hold(const Message& request);
  Message compare(const Message& request);
  Message follow(const Message& request);
  Message measure_roof(const RoofRequest& request);
  void release();
  // Empty if every open device still works.
  std::string device_fault();

  bool is_own_device(std::string_view kind) const;
  Device& open_device(const std::string& kind);
  Device& device_for(const VariantDescription& variant);
  double measure_floor();

  TimingSettings settings_;
  std::unique_ptr<Engine> engine_;
  EngineDescription description_;
  std::map<std::string, std::unique_ptr<Device>> devices_;
  std::unique_ptr<Job> job_;
  Tensors homes_;
  std::vector<DeviceTensor> held_;  // expected outputs, by slot
};

}  // namespace opgauge

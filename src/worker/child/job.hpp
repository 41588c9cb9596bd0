// One problem on one variant in a worker: its kernel, its memory, and the checked calls on them.
#pragma once

#include <cmath>
#include <map>

#include "core/kernel_resources.hpp"
#include "core/large_memory.hpp"
#include "worker/child/engine.hpp"
#include "worker/child/float_control.hpp"
#include "worker/timing/timing.hpp"

namespace opgauge {

class Job {
 public:
  // Prepares the kernel. Of `inputs` it reads the weights alone. Throws as Engine::prepare does.
  Job(Engine& engine, std::size_t variant, const VariantDescription& description, Device& device,
      Problem problem, const Tensors& inputs, const TimingSettings& settings);
  ~Job();

  Device& device() { return device_; }
  // These throw Error if the kernel declined the last weights, or nothing was staged yet.
  Kernel& kernel();
  Binding& binding();
  Timer& timer();
  // Of the first prepare, which is the one that compiles.
  double prepare_ms() const { return prepare_ms_.value(); }

  // Sets memory out for a call, and prepares again if the weights are others or lie elsewhere.
  void stage(const Tensors& inputs, const Staging& staging);
  // Optional, just before a call. Gives the memory of its large inputs, so that they can be
  // received there and need no copy.
  Tensors make_room(const Staging& staging);
  CallResult call(const Tensors& inputs, const Staging& staging);
  // The outputs of a call whose inputs arrive on the stream only after it has returned. They are
  // wrong if it works outside the stream's order. Empty if that could not distort its time.
  Tensors call_on_late_inputs();
  // Gives the kernels that a call launches through opgauge.
  std::vector<KernelResources> warm_up(bool checks_device, bool keeps_order);
  // `verified` holds the digests of outputs that are known to be right.
  RoundResult time_round(const std::vector<std::uint64_t>& verified);
  CheckedCalls check_calls(const std::vector<std::uint64_t>& verified, std::uint64_t calls,
                           double milliseconds);
  Tensors look_again();
  EventCounts call_for(double milliseconds);

 private:
  std::uint64_t digest_of_weights(const Tensors& inputs, Placement placement) const;
  void prepare(const Tensors& inputs, const Staging& staging);
  void destroy_kernel();
  Tensors outputs_unless_verified(const std::vector<std::uint64_t>& verified);
  Tensors checked_outputs(const std::vector<std::uint64_t>& verified = {});
  void level_hardware(Scrub scrub);
  RoundResult time_and_check(const std::vector<std::uint64_t>& verified);

  LargeMemoryReuse reuse_;
  Engine& engine_;
  std::size_t variant_;
  MemoryRules rules_;
  Device& device_;
  Problem problem_;
  TimingSettings settings_;
  FloatControl float_control_;
  std::unique_ptr<Binding> binding_;
  std::unique_ptr<Kernel> kernel_;
  std::unique_ptr<Timer> timer_;
  std::uint64_t prepared_weights_ = 0;
  bool has_made_room_ = false;
  std::map<std::uint64_t, std::uint64_t> read_outputs_;  // their digests, by those on the device
  std::optional<double> prepare_ms_;
  double working_call_ms_ = INFINITY;  // a time at which it was found to skip nothing
};

}  // namespace opgauge

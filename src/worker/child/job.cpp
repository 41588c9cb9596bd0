#include "worker/child/job.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "device/launch_log.hpp"
#include "worker/digest.hpp"
#include "worker/link/failure.hpp"
#include "worker/timing/counters.hpp"
#include "worker/timing/cpu_waits.hpp"

namespace opgauge {
namespace {

constexpr std::chrono::milliseconds late_write_wait{100};
// A time this far below the last one that was tested for skipped work is tested anew.
constexpr double retested_share = 0.75;
constexpr const char* still_working =
    "returned while still working: its outputs changed after the return";

bool has_other_threads() {
  std::error_code unknown;
  using Entries = std::filesystem::directory_iterator;
  return std::distance(Entries("/proc/self/task", unknown), Entries()) != 1;
}

bool has_unshaped_outputs(const Problem& problem) {
  return std::ranges::any_of(
      problem.outputs, [](const auto& output) { return output && !output->layout.is_known(); });
}

}  // namespace

Job::Job(Engine& engine, std::size_t variant, const VariantDescription& description, Device& device,
         Problem problem, const Tensors& inputs, const TimingSettings& settings)
    : engine_(engine),
      variant_(variant),
      rules_{description.alignment, description.packing},
      device_(device),
      problem_(std::move(problem)),
      settings_(settings) {
  prepare(inputs, {});
}

Job::~Job() {
  destroy_kernel();
}

Kernel& Job::kernel() {
  if (!kernel_) fail("the kernel is not prepared");
  return *kernel_;
}

Binding& Job::binding() {
  if (!binding_) fail("the kernel has not been called");
  return *binding_;
}

Timer& Job::timer() {
  if (!timer_) fail("the kernel has not been called");
  return *timer_;
}

// The weights' memory outlasts the kernel, which may have kept pointers to it.
void Job::destroy_kernel() {
  timer_.reset();
  if (binding_) binding_->release_outputs();
  kernel_.reset();
}

std::uint64_t Job::digest_of_weights(const Tensors& inputs, Placement placement) const {
  if (!problem_.has_weights()) return 0;
  return digest_of(weights_among(problem_, inputs)) + static_cast<std::uint64_t>(placement);
}

void Job::prepare(const Tensors& inputs, const Staging& staging) {
  destroy_kernel();
  std::span<const opgauge_tensor* const> in_memory;
  // Without weights, a kernel that declines costs no memory.
  if (problem_.has_weights()) {
    if (!binding_) binding_ = std::make_unique<Binding>(device_, problem_, rules_);
    binding_->load(weights_among(problem_, inputs), staging.placement, staging.surroundings);
    in_memory = {binding_->call()->inputs, binding_->call()->input_count};
  }
  const Stopwatch watch;
  kernel_ = engine_.prepare(variant_, {problem_, in_memory, device_, settings_});
  if (!device_.is_host() && !settings_.is_reference) device_.synchronize();
  if (!prepare_ms_) prepare_ms_ = watch.milliseconds();
  prepared_weights_ = digest_of_weights(inputs, staging.placement);
  if (!settings_.guards || !problem_.has_weights()) return;
  if (const Operand* changed = binding_->changed_input()) {
    fail_as(Status::wrong, "changed its input '{}' in prepare; pack into memory of your own",
            changed->name);
  }
}

void Job::stage(const Tensors& inputs, const Staging& staging) {
  if (!kernel_ || digest_of_weights(inputs, staging.placement) != prepared_weights_) {
    prepare(inputs, staging);
  }
  if (!binding_) binding_ = std::make_unique<Binding>(device_, problem_, rules_);
  if (!timer_) {
    binding_->set_workspace(kernel_->workspace_bytes);
    timer_ = std::make_unique<Timer>(*kernel_, *binding_, device_, settings_);
  }
  binding_->allocate_per_call(false);
  binding_->load(inputs, staging.placement, staging.surroundings);
  binding_->poison(staging.poison);
}

// Empty if they are among the verified ones, which a device can tell without sending them.
Tensors Job::outputs_unless_verified(const std::vector<std::uint64_t>& verified) {
  if (verified.empty()) return binding_->read_outputs();
  const auto is_verified = [&](std::uint64_t digest) {
    return std::ranges::count(verified, digest) > 0;
  };
  const auto on_device = binding_->digest_of_outputs_on_device();
  const auto known = on_device ? read_outputs_.find(*on_device) : read_outputs_.end();
  if (known != read_outputs_.end() && is_verified(known->second)) return {};
  Tensors outputs = binding_->read_outputs(Reading::in_place);
  const std::uint64_t digest = digest_of(outputs);
  if (is_verified(digest)) {
    if (on_device) read_outputs_[*on_device] = digest;
    return {};
  }
  if (!has_large_tensor(outputs)) return outputs;
  for (auto& output : outputs) {
    if (output) output = output->clone();
  }
  if (settings_.guards && digest_of(outputs) != digest) fail_as(Status::wrong, still_working);
  return outputs;
}

Tensors Job::checked_outputs(const std::vector<std::uint64_t>& verified) {
  const std::uint64_t at_return = settings_.guards ? binding_->sparse_output_digest() : 0;
  float_control_.check();
  if (settings_.guards) kernel_->check_conduct(*binding_);
  kernel_->collect(*binding_);
  Tensors outputs = outputs_unless_verified(verified);
  if (!settings_.guards) return outputs;
  if (binding_->sparse_output_digest() != at_return) fail_as(Status::wrong, still_working);
  binding_->check_inputs_and_workspace();
  return outputs;
}

void Job::level_hardware(Scrub scrub) {
  if (scrub == Scrub::nothing || !timer_) return;
  // An input that the last call updated, and that cannot be put back, may be fit for no other.
  if (!problem_.has_aliases() || binding_->restores()) {
    binding_->restore();
    binding_->poison(first_poison);
    timer_->call_once();
  }
  timer_->scrub(scrub);
}

Tensors Job::make_room(const Staging& staging) {
  // Now, as it calls the kernel on the inputs that are about to be overwritten.
  level_hardware(staging.scrub);
  has_made_room_ = true;
  if (!binding_) binding_ = std::make_unique<Binding>(device_, problem_, rules_);
  return binding_->homes_of_large_inputs(staging.placement);
}

CallResult Job::call(const Tensors& inputs, const Staging& staging) {
  if (!std::exchange(has_made_room_, false)) level_hardware(staging.scrub);
  stage(inputs, staging);
  // A guarded buffer is mapped anew for each new shape, and only new inputs would pay for that.
  binding_->allocate_per_call(staging.scrub != Scrub::nothing && has_unshaped_outputs(problem_));
  if (staging.restore != Restore::never) binding_->keep_originals();
  if (staging.guards_allocations) kernel_->guard_next_allocations();
  const double milliseconds = without_preemption([this] { return timer_->call_once(); });
  Tensors outputs = checked_outputs();
  if (staging.restore == Restore::changes) binding_->narrow_restoring();
  return {std::move(outputs), milliseconds, binding_->has_adopted_outputs()};
}

Tensors Job::call_on_late_inputs() {
  DeviceClock* clock = timer().device_clock();
  if (clock == nullptr || clock->launching() != Launching::apart) return {};
  kernel_->bind(*binding_);
  binding_->restore();
  binding_->poison(first_poison);
  const auto returns = binding_->set_inputs_aside();
  const auto bring_back = [&returns] {
    for (const auto& queue_return : returns) queue_return();
  };
  if (!clock->call_behind(bring_back, timer_->estimate_ms())) return {};
  kernel_->collect(*binding_);
  return binding_->read_outputs();
}

std::vector<KernelResources> Job::warm_up(bool checks_device, bool keeps_order) {
  free_spare_large_memory();
  binding().allocate_per_call(settings_.mode == TimingMode::operation);
  if (settings_.guards && checks_device) check_waits_and_timer(kernel(), *binding_, device_);
  if (!keeps_order && timer().device_clock() != nullptr) timer_->device_clock()->stop_holding();
  std::vector<KernelResources> kernels;
  if (device_.accelerator() != nullptr) {
    binding_->restore();
    const LaunchLog log;
    timer().call_once();
    kernels = log.kernels();
  }
  timer().warm_up();
  return kernels;
}

EventCounts Job::call_for(double milliseconds) {
  binding().allocate_per_call(settings_.mode == TimingMode::operation && !timer().spoils_outputs());
  const EventCounter cycles(cycle_event);
  const EventCounter instructions(instruction_event);
  const EventCounter misses(cache_miss_event);
  const std::uint64_t calls = timer().call_for(milliseconds);
  return {calls, cycles.read(), instructions.read(), misses.read()};
}

RoundResult Job::time_and_check(const std::vector<std::uint64_t>& verified) {
  // Memory that is allocated in the call cannot be spoiled, and may hold the last answer.
  binding().allocate_per_call(settings_.mode == TimingMode::operation && !timer().spoils_outputs());
  const bool single = timer().times_single_calls();
  if (settings_.guards) binding_->poison(first_poison);
  const std::uint64_t calls_before = timer_->timed_calls();
  const WaitMeter meter(!device_.is_separate());
  const double call_ms = timer_->time_round();
  const auto [elapsed_ms, waited_ms] = meter.read();
  const DeviceClock* clock = timer_->device_clock();
  Accelerator* accelerator = device_.accelerator();
  RoundResult round{
      .call_ms = std::isfinite(call_ms) ? call_ms : 0,
      .launching = clock != nullptr ? clock->launching() : Launching::untold,
      .launch_ms = timer_->launch_ms(),
      .condition = accelerator != nullptr ? accelerator->condition() : DeviceCondition{},
      .timed_calls = timer_->timed_calls() - calls_before,
      .elapsed_ms = elapsed_ms,
      .waited_ms = waited_ms,
      .checked = {single ? 1U : 0U, checked_outputs(verified)}};
  // In a batch, one working call would cover for idle ones; so one more call stands alone.
  if (settings_.guards && !single && round.checked.unverified_outputs.empty()) {
    binding_->poison(second_poison);
    binding_->restore();
    timer_->call_once();
    round.checked = {1, checked_outputs(verified)};
  }
  return round;
}

RoundResult Job::time_round(const std::vector<std::uint64_t>& verified) {
  RoundResult round = time_and_check(verified);
  // All but the first call of a round find the right answer in their outputs.
  const bool may_skip = round.timed_calls > 1 && !timer_->spoils_outputs();
  if (settings_.guards && may_skip && round.call_ms < retested_share * working_call_ms_) {
    binding_->allocate_per_call(false);
    working_call_ms_ = round.call_ms;
    if (const auto skipping = timer_->find_skipped_work()) {
      CheckedCalls earlier = std::move(round.checked);
      round = time_and_check(verified);
      round.skipping = skipping;
      if (!earlier.unverified_outputs.empty()) round.checked = std::move(earlier);
    }
  }
  round.clock_ms = clock_ms();
  return round;
}

CheckedCalls Job::check_calls(const std::vector<std::uint64_t>& verified, std::uint64_t calls,
                              double milliseconds) {
  binding().allocate_per_call(false);
  CheckedCalls checked;
  const Stopwatch watch;
  do {
    binding_->poison(checked.count % 2 == 0 ? first_poison : second_poison);
    binding_->restore();
    timer().call_once();
    ++checked.count;
    kernel_->collect(*binding_);
    checked.unverified_outputs = outputs_unless_verified(verified);
  } while (checked.unverified_outputs.empty() && checked.count < calls &&
           watch.milliseconds() < milliseconds);
  // What these find lasts, so once will do.
  float_control_.check();
  if (settings_.guards) binding_->check_inputs_and_workspace();
  return checked;
}

Tensors Job::look_again() {
  if (!device_.is_host() || has_other_threads()) kernel().idle(late_write_wait);
  device_.synchronize();
  return binding().read_outputs();
}

}  // namespace opgauge

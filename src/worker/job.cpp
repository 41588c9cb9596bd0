#include "worker/job.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "worker/digest.hpp"
#include "worker/failure.hpp"

namespace opgauge {
namespace {

constexpr std::chrono::milliseconds late_write_wait{100};

struct ThreadUsage {
  double cpu_ms;
  long sleeps;
  long preemptions;
};

ThreadUsage thread_usage() {
  timespec cpu{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &cpu);
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return {1e3 * static_cast<double>(cpu.tv_sec) + 1e-6 * static_cast<double>(cpu.tv_nsec),
          usage.ru_nvcsw, usage.ru_nivcsw};
}

bool has_other_threads() {
  std::error_code unknown;
  using Entries = std::filesystem::directory_iterator;
  return std::distance(Entries("/proc/self/task", unknown), Entries()) != 1;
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

Tensors Job::checked_outputs() {
  const std::uint64_t at_return = settings_.guards ? binding_->sparse_output_digest() : 0;
  float_control_.check();
  if (settings_.guards) kernel_->check_conduct(*binding_);
  kernel_->collect(*binding_);
  Tensors outputs = binding_->read_outputs();
  if (!settings_.guards) return outputs;
  if (binding_->sparse_output_digest() != at_return) {
    fail_as(Status::wrong, "returned while still working: its outputs changed after the return");
  }
  binding_->check_inputs_and_workspace();
  return outputs;
}

CallResult Job::call(const Tensors& inputs, const Staging& staging) {
  stage(inputs, staging);
  if (staging.restore != Restore::never) binding_->keep_originals();
  const ThreadUsage before = thread_usage();
  double milliseconds = timer_->call_once();
  // If it was put off the core and never slept, the rest of the time went to other programs.
  if (const ThreadUsage after = thread_usage();
      after.sleeps == before.sleeps && after.preemptions > before.preemptions) {
    milliseconds = std::min(milliseconds, after.cpu_ms - before.cpu_ms);
  }
  Tensors outputs = checked_outputs();
  if (staging.restore == Restore::changes) binding_->narrow_restoring();
  return {std::move(outputs), milliseconds, binding_->has_adopted_outputs()};
}

void Job::warm_up(bool checks_device) {
  binding().allocate_per_call(settings_.mode == TimingMode::operation);
  if (settings_.guards && checks_device) timer().check_device();
  timer().warm_up();
}

RoundResult Job::time_round(const std::vector<std::uint64_t>& verified) {
  Tensors unverified;
  const auto check = [&] {
    Tensors outputs = checked_outputs();
    if (std::ranges::count(verified, digest_of(outputs)) == 0) unverified = std::move(outputs);
  };

  binding().allocate_per_call(settings_.mode == TimingMode::operation);
  const bool single = timer().times_single_calls();
  if (settings_.guards) binding_->poison(first_poison);
  const double call_ms = timer_->time_round();
  check();
  // In a batch, one working call would cover for idle ones; so one more call stands alone.
  if (settings_.guards && !single && unverified.empty()) {
    binding_->poison(second_poison);
    binding_->restore();
    timer_->call_once();
    check();
  }
  return {std::isfinite(call_ms) ? call_ms : 0, clock_ms(), std::move(unverified)};
}

Tensors Job::look_again() {
  if (!device_.is_host() || has_other_threads()) kernel().idle(late_write_wait);
  device_.synchronize();
  return binding().read_outputs();
}

}  // namespace opgauge

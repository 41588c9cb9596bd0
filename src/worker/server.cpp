#include "worker/server.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <malloc.h>
#include <sys/resource.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <filesystem>

#include "core/text.hpp"
#include "machine/features.hpp"
#include "worker/channel.hpp"
#include "worker/digest.hpp"
#include "worker/failure.hpp"
#include "worker/worker.hpp"

namespace opgauge {
namespace {

constexpr std::chrono::milliseconds late_write_wait{100};

// Fresh pages can cost many times the kernel, and only engines that allocate would pay for them.
void keep_freed_pages() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  mallopt(M_TOP_PAD, 64 << 20);  // also keeps the heaps of other threads, which are this large
}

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

DeviceDescription describe_device(const Device& device) {
  const opgauge_device_info& info = device.info();
  return {std::string(device.kind()), lower_case(trim(info.vendor)), info.architecture, info.name,
          device.is_host() || info.is_host_cpu != 0};
}

// The variants to try, in order.
std::vector<std::size_t> candidate_variants(const EngineDescription& engine, const std::string& op,
                                            const VariantChoice& choice) {
  std::vector<std::size_t> indices;
  for (std::size_t i = 0; i < engine.variants.size(); ++i) {
    const bool chosen = choice.index < 0 || static_cast<std::size_t>(choice.index) == i;
    if (chosen && engine.variants[i].takes(op) && std::ranges::count(choice.excluded, i) == 0)
      indices.push_back(i);
  }
  if (indices.empty()) fail<Declined>("{} has no kernel for {}", engine.name, op);
  // A baseline that has the op on the device must not fall back to another, far slower one.
  const auto is_elsewhere = [&](std::size_t i) {
    return engine.variants[i].device != choice.preferred_device;
  };
  if (!std::ranges::all_of(indices, is_elsewhere)) std::erase_if(indices, is_elsewhere);
  if (!choice.required_device.empty()) {
    std::erase_if(indices, [&](std::size_t i) {
      return engine.variants[i].device != choice.required_device;
    });
  }
  if (indices.empty()) {
    fail_as(Status::skipped, "needs the device '{}', on which {} does not run",
            choice.required_device, engine.name);
  }
  return indices;
}

}  // namespace

Message Server::answer(const Message& request) {
  Message answer;
  try {
    answer = dispatch(request);
    answer.header["status"] = name_of(Status::passed);
  } catch (const std::exception& error) {
    answer.header = {{"status", name_of(status_of(error))}, {"reason", error.what()}};
    answer.header["is_refusal"] = is_refusal(error);
  }
  std::fflush(stdout);
  return answer;
}

Message Server::dispatch(const Message& request) {
  const std::string kind = request.header.at("do");
  if (kind == "load") return load(request.header);
  if (kind == "prepare") return prepare(request.header);
  if (kind == "evaluate") return evaluate(request);
  if (kind == "hold") return hold(request);
  if (kind == "compare") return compare(request);
  if (kind == "release") {
    release();
    return {};
  }
  if (!job_ || !job_->kernel) fail("'{}' without a prepared problem", kind);
  if (kind == "call") return call(request);
  if (!job_->binding) fail("'{}' before the first call", kind);
  if (kind == "round") return time_round(request.header);
  if (kind == "warm_up") {
    job_->binding->allocate_per_call(settings_.mode == TimingMode::operation);
    if (settings_.guards && is_own_device(job_->device->kind())) job_->timer->check_device();
    job_->timer->warm_up();
    return {};
  }
  if (kind == "look_again") {
    if (!job_->device->is_host() || has_other_threads()) job_->kernel->idle(late_write_wait);
    job_->device->synchronize();
    return {{}, job_->binding->read_outputs()};
  }
  fail("unknown request '{}'", kind);
}

Message Server::load(const Json& request) {
  settings_ = request.at("settings");
  if (settings_.mode != TimingMode::operation) keep_freed_pages();
  engine_ = load_engine({request.at("location"), request.at("name")});
  // A library built with -ffast-math sets flush-to-zero as it loads.
  std::fesetenv(FE_DFL_ENV);
  description_ = engine_->describe();
  description_.device = describe_device(open_device("cpu"));
  for (const VariantDescription& variant : description_.variants) {
    try {
      description_.device = describe_device(device_for(variant));
      break;
    } catch (const Error&) {
      continue;  // each case that needs this variant is told why it cannot run
    }
  }
  description_.floor_ms = measure_floor();
  return {{{"engine", description_}}};
}

double Server::measure_floor() {
  const Problem nothing;
  const auto kernel = engine_->empty_kernel();
  Device& host = open_device("cpu");
  Binding binding(host, nothing, 0);
  Timer timer(*kernel, binding, host, {});
  timer.call_once();
  return timer.time_round();
}

bool Server::is_own_device(std::string_view kind) const {
  const opgauge_device* own = engine_->own_device();
  return own != nullptr && own->kind != nullptr && kind == own->kind;
}

Device& Server::open_device(const std::string& kind) {
  std::unique_ptr<Device>& device = devices_[kind];
  if (device) return *device;
  const opgauge_device* functions =
      is_own_device(kind) ? engine_->own_device() : builtin_device(kind);
  if (functions == nullptr) {
    fail("a variant names the unknown device '{}'{}", kind,
         suggestion(kind, {"cpu", "opencl", "cuda"}));
  }
  try {
    device = std::make_unique<Device>(*functions);
  } catch (const Declined& absent) {
    fail_as(Status::skipped, "needs the device '{}': {}", kind, absent.what());
  }
  return *device;
}

// Throws Failure if this machine cannot run the variant.
Device& Server::device_for(const VariantDescription& variant) {
  std::vector<std::string> missing;
  try {
    missing = missing_cpu_features(variant.cpu_features);
  } catch (const Error& unknown) {
    fail_as(Status::invalid, "a variant of {}: {}", description_.name, unknown.what());
  }
  if (!missing.empty()) {
    fail_as(Status::skipped, "needs the CPU feature {}", fmt::join(missing, ", "));
  }
  return open_device(variant.device);
}

Message Server::prepare(const Json& request) {
  if (!engine_) fail("no engine is loaded");
  job_.reset();
  job_ = std::make_unique<Job>();
  job_->problem = request.at("problem");

  bool declined = false;
  bool lacks_cpu_feature = false;
  std::vector<std::string> reasons;
  const auto candidates =
      candidate_variants(description_, job_->problem.op_name(), request.at("choice"));
  for (const std::size_t index : candidates) {
    const VariantDescription& variant = description_.variants[index];
    try {
      job_->device = &device_for(variant);
      job_->kernel = engine_->prepare(index, job_->problem, *job_->device, settings_.threads);
      const double predicted_ms = job_->kernel->predicted_ms;
      const Prepared prepared{variant.name, describe_device(*job_->device),
                              std::isfinite(predicted_ms) ? predicted_ms : 0, index,
                              index == candidates.back()};
      return {{{"prepared", prepared}}};
    } catch (const Error& refusal) {
      if (fails_run(status_of(refusal))) throw;
      const bool could_run = status_of(refusal) == Status::declined;
      declined = declined || could_run;
      lacks_cpu_feature = lacks_cpu_feature || (!could_run && !variant.cpu_features.empty());
      if (std::ranges::count(reasons, refusal.what()) == 0) reasons.emplace_back(refusal.what());
    }
  }
  // A variant for some other device does not turn a refusal on this one into a skip.
  fail_as(declined && !lacks_cpu_feature ? Status::declined : Status::skipped, "{}",
          fmt::join(reasons, "; "));
}

Tensors Server::checked_outputs() {
  Binding& binding = *job_->binding;
  const std::uint64_t at_return = settings_.guards ? binding.sparse_output_digest() : 0;
  job_->float_control.check();
  if (settings_.guards) job_->kernel->check_conduct(binding);
  job_->kernel->collect(binding);
  Tensors outputs = binding.read_outputs();
  if (!settings_.guards) return outputs;
  if (binding.sparse_output_digest() != at_return) {
    fail_as(Status::wrong, "returned while still working: its outputs changed after the return");
  }
  binding.check_inputs_and_workspace();
  return outputs;
}

Message Server::call(const Message& request) {
  Job& job = *job_;
  if (!job.binding) {
    job.binding = std::make_unique<Binding>(*job.device, job.problem, job.kernel->workspace_bytes);
    job.timer = std::make_unique<Timer>(*job.kernel, *job.binding, *job.device, settings_);
  }
  job.binding->allocate_per_call(false);
  const Staging staging = request.header.at("staging");
  job.binding->load(request.tensors, staging.placement, staging.surroundings);
  job.binding->poison(staging.poison);
  const ThreadUsage before = thread_usage();
  double milliseconds = job.timer->call_once();
  // If it was put off the core and never slept, the rest of the time went to other programs.
  if (const ThreadUsage after = thread_usage();
      after.sleeps == before.sleeps && after.preemptions > before.preemptions) {
    milliseconds = std::min(milliseconds, after.cpu_ms - before.cpu_ms);
  }
  Tensors outputs = checked_outputs();
  return {{{"milliseconds", milliseconds}, {"own_outputs", job.binding->has_adopted_outputs()}},
          std::move(outputs)};
}

Message Server::time_round(const Json& request) {
  Job& job = *job_;
  const std::vector<std::uint64_t> verified = request.at("verified");
  Tensors unverified;
  const auto check = [&] {
    Tensors outputs = checked_outputs();
    if (std::ranges::count(verified, digest_of(outputs)) == 0) unverified = std::move(outputs);
  };

  job.binding->allocate_per_call(settings_.mode == TimingMode::operation);
  const bool single = job.timer->times_single_calls();
  if (settings_.guards) job.binding->poison(first_poison);
  const double call_ms = job.timer->time_round();
  check();
  // In a batch, one working call would cover for idle ones; so one more call stands alone.
  if (settings_.guards && !single && unverified.empty()) {
    job.binding->poison(second_poison);
    job.timer->call_once();
    check();
  }
  return {{{"call_ms", std::isfinite(call_ms) ? call_ms : 0}, {"clock_ms", clock_ms()}},
          std::move(unverified)};
}

void Server::release() {
  held_.clear();
  job_.reset();
  constexpr std::size_t kept_bytes = 256 << 20;
  if (mallinfo2().fordblks > kept_bytes) malloc_trim(0);
}

int serve_parent() {
  for (const int number : {worker_socket_number, worker_memory_number}) {
    if (fcntl(number, F_SETFD, FD_CLOEXEC) != 0) fail("a worker is started by opgauge itself");
  }
  Channel channel{Descriptor(worker_socket_number), Descriptor(worker_memory_number)};
  Server server;
  while (const auto request = channel.receive()) {
    if (!channel.send(server.answer(*request))) break;
  }
  return 0;
}

}  // namespace opgauge

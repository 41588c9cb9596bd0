#include "worker/child/responder.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>
#include <malloc.h>

#include <algorithm>
#include <climits>
#include <cmath>

#include "core/text.hpp"
#include "device/nvrtc.hpp"
#include "device/roofs.hpp"
#include "machine/features.hpp"
#include "worker/installation.hpp"
#include "worker/link/channel.hpp"
#include "worker/link/crash_report.hpp"
#include "worker/link/failure.hpp"
#include "worker/parent/worker.hpp"

namespace opgauge {
namespace {

// Fresh pages can cost many times the kernel, and only engines that allocate would pay for them.
void keep_freed_pages() {
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, -1);
  mallopt(M_TOP_PAD, 64 << 20);  // also keeps the heaps of other threads, which are this large
}

void check_variant(const VariantDescription& variant) {
  constexpr std::size_t page = 4096;
  try {
    if (variant.alignment > page || (variant.alignment & (variant.alignment - 1)) != 0) {
      fail("its alignment is {}, and must be a power of two up to {}", variant.alignment, page);
    }
    if (!variant.precision.empty()) parse_precision(variant.precision);
  } catch (const Error& error) {
    fail("a variant for {}: {}", variant.op, error.what());
  }
}

// The tensors of a message that holds several lists, one after the other.
Tensors tensors_of(const Message& request, std::size_t first, std::size_t count) {
  if (first + count > request.tensors.size()) fail("malformed message: tensors are missing");
  const auto begin = request.tensors.begin() + static_cast<std::ptrdiff_t>(first);
  return {begin, begin + static_cast<std::ptrdiff_t>(count)};
}

Message round_answer(RoundResult round) {
  Json header = {{"call_ms", round.call_ms},         {"clock_ms", round.clock_ms},
                 {"timed_calls", round.timed_calls}, {"elapsed_ms", round.elapsed_ms},
                 {"waited_ms", round.waited_ms},     {"calls_checked", round.checked.count}};
  if (round.launching != Launching::untold)
    header.update({{"launching", round.launching}, {"launch_ms", round.launch_ms}});
  if (round.condition.clock_mhz > 0) header["condition"] = round.condition;
  if (round.skipping) header["skipping"] = *round.skipping;
  return {std::move(header), std::move(round.checked.unverified_outputs)};
}

DeviceDescription describe_device(const Device& device) {
  const opgauge_device_info& info = device.info();
  return {std::string(device.kind()), lower_case(trim(info.vendor)), info.architecture, info.name,
          device.is_host() || info.is_host_cpu != 0};
}

Parameters values_for(const VariantDescription& variant, const Parameters& given) {
  Parameters values;
  for (const auto& [name, choices] : variant.parameters) {
    const std::string* value = find_named(given, name);
    values.emplace_back(name, value != nullptr ? *value : choices.at(0));
  }
  return values;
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

Message Responder::answer(const Message& request) {
  Message answer;
  try {
    answer = dispatch(request);
    answer.header["status"] = name_of(Status::passed);
  } catch (const std::exception& error) {
    answer.header = {{"status", name_of(status_of(error))}, {"reason", error.what()}};
    answer.header["is_refusal"] = is_refusal(error);
    answer.header["traceback"] = record_of(error).traceback;
    // A GPU reports a bad access late and then for good, and an engine may take that for a refusal.
    const std::string fault = device_fault();
    if (!fault.empty() && !fails_run(status_of(error))) {
      answer.header["status"] = name_of(Status::error);
      answer.header["reason"] = fmt::format("{}; then {}", error.what(), fault);
    }
    if (!fault.empty()) answer.header["is_refusal"] = false;
    answer.header["device_is_lost"] = !fault.empty();
  }
  std::fflush(stdout);
  return answer;
}

std::string Responder::device_fault() {
  try {
    for (const auto& [kind, device] : devices_) {
      if (device) device->synchronize();
    }
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

Message Responder::dispatch(const Message& request) {
  const std::string kind = request.header.at("do");
  if (kind == "load") return load(request.header);
  if (!engine_) fail("no engine is loaded");
  if (kind == "prepare") return prepare(request);
  if (kind == "evaluate") return evaluate(request);
  if (kind == "hold") return hold(request);
  if (kind == "compare") return compare(request);
  if (kind == "follow") return follow(request);
  if (kind == "draw") {
    const Json& header = request.header;
    return {{}, engine_->draw_inputs(header.at("problem"), header.at("dims"), header.at("seed"))};
  }
  if (kind == "check") return check(request);
  if (kind == "release") {
    release();
    // What destroy has queued must not fail the next case.
    if (const std::string fault = settings_.is_reference ? "" : device_fault(); !fault.empty())
      throw Error(fault);
    return {};
  }
  if (kind == "versions") {
    Accelerator* accelerator = open_device(description_.device.kind).accelerator();
    return {{{"versions", accelerator != nullptr ? accelerator->versions() : DeviceVersions{}}}};
  }
  if (!job_) fail("'{}' without a prepared problem", kind);
  if (kind == "make_room") {
    homes_ = job_->make_room(request.header.at("staging"));
    return {};
  }
  if (kind == "call") {
    CallResult result = job_->call(request.tensors, request.header.at("staging"));
    return {{{"milliseconds", result.milliseconds}, {"own_outputs", result.own_outputs}},
            std::move(result.outputs)};
  }
  if (kind == "round") return round_answer(job_->time_round(request.header.at("verified")));
  if (kind == "check_calls") {
    const Json& header = request.header;
    CheckedCalls checked =
        job_->check_calls(header.at("verified"), header.at("calls"), header.at("milliseconds"));
    return {{{"calls_checked", checked.count}}, std::move(checked.unverified_outputs)};
  }
  if (kind == "call_on_late_inputs") return {{}, job_->call_on_late_inputs()};
  if (kind == "warm_up") {
    const bool checks_device = is_own_device(job_->device().kind());
    return {{{"kernels", job_->warm_up(checks_device, request.header.at("keeps_order"))}}};
  }
  if (kind == "call_for") return {{{"counts", job_->call_for(request.header.at("milliseconds"))}}};
  if (kind == "roof") return measure_roof(request.header.at("roof"));
  if (kind == "look_again") return {{}, job_->look_again()};
  fail("unknown request '{}'", kind);
}

Message Responder::load(const Json& request) {
  settings_ = request.at("settings");
  python_package_folders() = [python = request.value("python", "")] {
    return package_folders_of(python);
  };
  if (settings_.mode != TimingMode::operation) keep_freed_pages();
  engine_ = request.contains("target")
                ? make_call_engine(request.at("target"))
                : load_engine({request.at("location"), request.at("name"), request.at("role")});
  // A library built with -ffast-math sets flush-to-zero as it loads.
  std::fesetenv(FE_DFL_ENV);
  description_ = engine_->describe();
  for (const VariantDescription& variant : description_.variants) check_variant(variant);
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

double Responder::measure_floor() {
  const Problem nothing;
  const auto kernel = engine_->empty_kernel();
  Device& host = open_device("cpu");
  Binding binding(host, nothing);
  Timer timer(*kernel, binding, host, {});
  timer.call_once();
  return timer.time_round();
}

Message Responder::measure_roof(const RoofRequest& request) {
  Device& device = job_->device();
  Roof roof;
  if (device.accelerator() == nullptr) return {{{"roof", roof}}};
  if (request.kind == RoofRequest::Kind::bandwidth) {
    roof = measure_bandwidth_roof(device, request.bytes, request.written);
  } else if (request.kind == RoofRequest::Kind::flops) {
    roof = measure_flops_roof(device, request.arithmetic);
  } else {
    roof.rate = 1 / measure_empty_launch_ms(device);
  }
  return {{{"roof", roof}}};
}

bool Responder::is_own_device(std::string_view kind) const {
  const opgauge_device* own = engine_->own_device();
  return own != nullptr && own->kind != nullptr && kind == own->kind;
}

Device& Responder::open_device(const std::string& kind) {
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
Device& Responder::device_for(const VariantDescription& variant) {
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

Message Responder::prepare(const Message& request) {
  job_.reset();
  Problem problem = request.header.at("problem");
  const Parameters given = problem.parameters;

  bool declined = false;
  bool lacks_cpu_feature = false;
  std::vector<std::string> reasons;
  std::string detour;
  const auto candidates =
      candidate_variants(description_, problem.op_name(), request.header.at("choice"));
  for (const std::size_t index : candidates) {
    const VariantDescription& variant = description_.variants[index];
    problem.parameters = values_for(variant, given);
    try {
      job_ = std::make_unique<Job>(*engine_, index, variant, device_for(variant), problem,
                                   request.tensors, settings_);
      const double predicted_ms = job_->kernel().predicted_ms;
      const Prepared prepared{variant.name,
                              describe_device(job_->device()),
                              std::isfinite(predicted_ms) ? predicted_ms : 0,
                              index,
                              index == candidates.back(),
                              job_->prepare_ms(),
                              problem.parameters,
                              variant.device != description_.device.kind ? detour : "",
                              job_->kernel().path};
      return {{{"prepared", prepared}}};
    } catch (const Error& refusal) {
      if (fails_run(status_of(refusal))) throw;
      if (variant.device == description_.device.kind) detour = refusal.what();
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

Message Responder::check(const Message& request) {
  const Problem problem = request.header.at("problem");
  const std::size_t inputs = problem.inputs.size();
  const std::size_t outputs = problem.outputs.size();
  return {{{"mismatch", engine_->check(problem, tensors_of(request, 0, inputs),
                                       tensors_of(request, inputs, outputs),
                                       tensors_of(request, inputs + outputs, outputs))}}};
}

void Responder::release() {
  held_.clear();
  homes_.clear();
  job_.reset();
  constexpr std::size_t kept_bytes = 256 << 20;
  if (mallinfo2().fordblks > kept_bytes) malloc_trim(0);
}

int serve_parent() {
  for (const int number : {worker_socket_number, worker_memory_number, worker_crash_number}) {
    if (fcntl(number, F_SETFD, FD_CLOEXEC) != 0) fail("a worker is started by opgauge itself");
  }
  Channel channel{Descriptor(worker_socket_number), Descriptor(worker_memory_number)};
  report_crashes();
  Responder responder;
  while (const auto request = channel.receive([] {}, responder.take_homes())) {
    if (!channel.send(responder.answer(*request))) break;
  }
  return 0;
}

}  // namespace opgauge

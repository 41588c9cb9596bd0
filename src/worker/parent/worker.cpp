#include "worker/parent/worker.hpp"

#include <sys/mman.h>

#include "core/files.hpp"
#include "machine/host.hpp"
#include "worker/building/sanitizers.hpp"
#include "worker/child/responder.hpp"
#include "worker/installation.hpp"
#include "worker/interrupt.hpp"
#include "worker/link/crash_report.hpp"
#include "worker/parent/answers.hpp"
#include "worker/parent/fork_servers.hpp"
#include "worker/parent/process.hpp"

namespace opgauge {
namespace {

// Importing a framework from a cold disk is slow, and is no fault of a case.
constexpr double least_load_timeout_s = 30;
constexpr std::size_t echoed_bytes_per_case = 16 << 10;

std::vector<std::string> worker_environment(int threads) {
  std::vector<std::string> settings = {"PYTHONUNBUFFERED=1"};
  for (const char* name : {"OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS",
                           "POLARS_MAX_THREADS", "RAYON_NUM_THREADS"}) {
    settings.push_back(fmt::format("{}={}", name, threads));
  }
  return settings;
}

std::string path_of(const Descriptor& file) {
  return fmt::format("/proc/{}/fd/{}", getpid(), file.get());
}

void nothing_more(const Message& /*answer*/) {}

}  // namespace

template <class Read>
auto Worker::receive(double timeout_s, Read read) {
  bool answered = false;
  try {
    const Message answer =
        process_ ? process_->receive(timeout_s, memory_limit_bytes_) : std::move(*answer_);
    answered = true;
    if (process_ && options_.exclusive) process_->pause();
    note_failure(answer);
    answers::check_status(answer);
    return read(answer);
  } catch (const Failure&) {
    if (!answered) stop();
    throw;
  } catch (const std::exception& error) {
    stop();
    fail_as(Status::error, "{}{}", answered ? "malformed message: " : "", error.what());
  }
}

template <class Read>
auto Worker::request(const Message& request, Read read) {
  send(request);
  return receive(options_.timeout_s, read);
}

Worker::Worker(EngineSource source, WorkerOptions options)
    : source_(std::move(source)),
      given_(source_.parameters),
      options_(std::move(options)),
      memory_limit_bytes_(options_.memory_limit_bytes > 0 ? options_.memory_limit_bytes
                                                          : available_memory_bytes() / 10 * 9) {}

Worker::~Worker() = default;

// A device has no guard pages, so a wrong call may have written anywhere.
void Worker::note_failure(const Message& answer) {
  if (!answer.header.contains("device_is_lost")) return;
  const bool is_fault =
      fails_run(find_status(answer.header.at("status").get<std::string>()).value_or(Status::error));
  device_is_lost_ = device_is_lost_ || answer.header["device_is_lost"] == true;
  device_is_suspect_ =
      device_is_suspect_ || device_is_lost_ ||
      (device_kind_ != "cpu" && is_fault && answer.header.at("is_refusal") == false);
}

void Worker::start_process() {
  std::vector<std::string> command = source_.is_python()
                                         ? python_command(options_.python)
                                         : std::vector{opgauge_executable().string()};
  std::vector<std::string> environment = worker_environment(options_.timing.threads);
  environment.insert(environment.end(), build().environment.begin(), build().environment.end());
  if (const std::string& tool = options_.building.sanitizer; is_cuda_sanitizer(tool)) {
    sanitizer_log_ = Descriptor(memfd_create("opgauge-sanitizer", MFD_CLOEXEC));
    const std::vector<std::string> before = cuda_sanitizer_command(tool, path_of(sanitizer_log_));
    command.insert(command.begin(), before.begin(), before.end());
  } else if (options_.fork_servers != nullptr && source_.location.ends_with(".py")) {
    process_ = options_.fork_servers->fork_worker(
        file().text(), source_.role == EngineRole::compiled, command, environment);
  }
  command.emplace_back("worker");
  if (!process_) process_ = std::make_unique<Process>(command, environment);
  if (options_.echo_output) process_->echo_output(echoed_bytes_per_case);
}

void Worker::launch() {
  if (process_ || responder_) return;
  loaded_ = false;
  const EngineBuild& built = build();
  if (options_.in_process) {
    responder_ = std::make_unique<Responder>();
  } else {
    start_process();
  }
  Json header = {{"do", "load"},
                 {"location", built.library.empty() ? source_.location : built.library},
                 {"name", source_.name},
                 {"role", source_.role},
                 {"python", options_.python},
                 {"settings", options_.timing}};
  if (const auto& call = file().call()) {
    header["target"] = CallTarget{*call, source_.location, built.library, built.opencl_text};
  }
  send({header});
}

const EngineDescription& Worker::describe() {
  launch();
  if (loaded_) return description_;
  try {
    const double timeout_s = std::max(options_.timeout_s, least_load_timeout_s);
    description_ = receive(timeout_s, answers::member<EngineDescription>("engine"));
    for (const auto& [name, value] : given_) check_parameter(name);
  } catch (const Error&) {
    stop();
    throw;
  }
  // So that two builds of one engine are never taken for the same.
  if (const std::string& contents = build().fingerprint; !contents.empty()) {
    description_.version += (description_.version.empty() ? "" : "+") + contents;
  }
  loaded_ = true;
  return description_;
}

void Worker::send(const Message& request) {
  throw_if_interrupted();
  if (process_) return process_->send(request);
  if (!responder_) fail_as(Status::crashed, "its worker is gone");
  answer_ = std::make_unique<Message>(responder_->answer(request));
}

Prepared Worker::prepare(const Problem& stated, const VariantChoice& choice,
                         const Tensors& inputs) {
  if (device_is_lost_ && options_.in_process) {
    fail_as(Status::skipped,
            "an earlier case has left the device unusable, and with --in-process there is no "
            "worker to replace");
  }
  if (device_is_suspect_ && process_) stop();
  const Problem problem = load_for(stated);
  if (process_ && options_.echo_output) process_->echo_output(echoed_bytes_per_case);
  prepared_ = true;
  unshaped_output_.clear();
  for (const auto& output : problem.outputs) {
    if (output && !output->layout.is_known() && !source_.is_python())
      unshaped_output_ = output->name;
  }
  Prepared prepared = request({{{"do", "prepare"}, {"problem", problem}, {"choice", choice}},
                               weights_among(problem, inputs)},
                              answers::member<Prepared>("prepared"));
  device_kind_ = prepared.device.kind;
  has_answered_ = false;
  // Of a macro that was not set, only the compiler knows the value.
  std::erase_if(prepared.parameters, [this](const auto& one) {
    return find_named(file().text().macro_defaults(), one.first) != nullptr;
  });
  prepared.parameters = overridden(std::move(prepared.parameters), parameters_for(stated));
  return prepared;
}

CallResult Worker::call(const Tensors& inputs, const Staging& staging) {
  const std::string unshaped = std::exchange(unshaped_output_, "");
  const bool is_first = !std::exchange(has_answered_, true);
  try {
    if (process_ && has_large_tensor(inputs)) {
      request({{{"do", "make_room"}, {"staging", staging}}}, nothing_more);
    }
    return request({{{"do", "call"}, {"staging", staging}}, inputs}, answers::call);
  } catch (const Failure& failure) {
    if (device_kind_ != "cpu") {
      const auto advised = [&failure](std::string_view advice) {
        return Failure(failure.status(), fmt::format("{}; {}", failure.what(), advice),
                       failure.record());
      };
      if (is_first && failure.status() == Status::timeout) {
        throw advised("if its first call compiles or tunes, raise --timeout");
      }
      if (device_is_lost_ && staging.placement == Placement::misaligned) {
        throw advised("if the kernel needs aligned tensors, declare its alignment");
      }
    }
    // Only in the first call: an engine that has answered once knows how to.
    if (unshaped.empty() || !is_near_null(failure.record())) throw;
    throw Failure(failure.status(),
                  fmt::format("{}; the shape of output '{}' is not known before the call, so its "
                              "data is NULL. If the kernel wrote there, {}",
                              failure.what(), unshaped, unknown_shape_advice),
                  failure.record());
  }
}

Tensors Worker::look_again() {
  return request({{{"do", "look_again"}}}, [](const Message& answer) { return answer.tensors; });
}

Tensors Worker::call_on_late_inputs() {
  if (device_kind_ == "cpu" || !options_.timing.guards) return {};
  return request({{{"do", "call_on_late_inputs"}}},
                 [](const Message& answer) { return answer.tensors; });
}

std::vector<KernelResources> Worker::warm_up(bool keeps_order) {
  const auto launched = request({{{"do", "warm_up"}, {"keeps_order", keeps_order}}},
                                answers::member<std::vector<KernelResources>>("kernels"));
  return launched.empty() ? build().kernels : launched;
}

EventCounts Worker::call_for(double milliseconds) {
  return request({{{"do", "call_for"}, {"milliseconds", milliseconds}}},
                 answers::member<EventCounts>("counts"));
}

Roof Worker::measure_roof(const RoofRequest& roof) {
  send({{{"do", "roof"}, {"roof", roof}}});
  return receive(std::max(options_.timeout_s, least_load_timeout_s), answers::member<Roof>("roof"));
}

DeviceVersions Worker::device_versions() {
  if (describe().device.kind == "cpu") return {};
  send({{{"do", "versions"}}});
  return receive(std::max(options_.timeout_s, least_load_timeout_s),
                 answers::member<DeviceVersions>("versions"));
}

pid_t Worker::process_id() const {
  return process_ ? process_->id() : getpid();
}

RoundResult Worker::time_round(const std::vector<std::uint64_t>& verified) {
  return request({{{"do", "round"}, {"verified", verified}}}, answers::round);
}

CheckedCalls Worker::check_calls(const std::vector<std::uint64_t>& verified, std::uint64_t calls,
                                 double milliseconds) {
  return request({{{"do", "check_calls"},
                   {"verified", verified},
                   {"calls", calls},
                   {"milliseconds", milliseconds}}},
                 answers::checked_calls);
}

void Worker::stop() {
  process_.reset();
  responder_.reset();
  prepared_ = false;
  device_is_suspect_ = false;
  device_is_lost_ = device_is_lost_ && options_.in_process;
}

void Worker::stop_unless_idle() {
  if (process_ && (!loaded_ || prepared_ || device_is_suspect_ || process_->has_exited())) stop();
}

std::optional<Failure> Worker::cuda_sanitizer_report() {
  const Descriptor log = std::move(sanitizer_log_);
  if (!log) return std::nullopt;
  if (process_) process_->finish(options_.timeout_s);
  stop();
  return cuda_sanitizer_report_in(read_file(path_of(log), std::size_t{1} << 30));
}

Evaluation Worker::evaluate(const Problem& stated, const Tensors& inputs, bool stay) {
  const Problem problem = load_for(stated);
  prepared_ = true;
  std::optional<std::string> unsynchronized;
  const auto read = [&](const Message& answer) {
    if (!answer.header.contains("unsynchronized")) {
      return answers::evaluation(answer, problem.outputs);
    }
    unsynchronized = answer.header.at("unsynchronized").get<std::string>();
    return Evaluation{};
  };
  Evaluation evaluation = request(
      {{{"do", "evaluate"}, {"problem", problem}, {"choice", VariantChoice{}}, {"stay", stay}},
       inputs},
      read);
  if (!unsynchronized) return evaluation;
  stop();
  throw Error(*unsynchronized);
}

Tensors Worker::draw_inputs(const Problem& problem, const DimValues& dims, std::uint64_t seed) {
  describe();
  return request(
      {{{"do", "draw"}, {"problem", problem}, {"dims", dims}, {"seed", seed}}},
      [&](const Message& answer) { return answers::drawn_inputs(answer, problem.inputs); });
}

std::string Worker::check(const Problem& problem, const Tensors& inputs, const Tensors& got,
                          const Tensors& want) {
  describe();
  Tensors tensors = inputs;
  for (const Tensors* more : {&got, &want})
    tensors.insert(tensors.end(), more->begin(), more->end());
  return request({{{"do", "check"}, {"problem", problem}}, tensors}, [](const Message& answer) {
    return answer.header.at("mismatch").get<std::string>();
  });
}

Tensors Worker::follow(const Problem& problem, const Tensors& inputs, const Tensors& got) {
  describe();
  prepared_ = true;
  Tensors tensors = inputs;
  tensors.insert(tensors.end(), got.begin(), got.end());
  const Json header = {{"do", "follow"},
                       {"problem", problem},
                       {"choice", VariantChoice{}},
                       {"inputs", inputs.size()}};
  return request({header, tensors}, [](const Message& answer) { return answer.tensors; });
}

double Worker::hold(const Tensors& expected) {
  describe();
  prepared_ = true;
  return request({{{"do", "hold"}}, expected}, [](const Message& answer) {
    return answer.header.at("milliseconds").get<double>();
  });
}

double Worker::compare(std::size_t slot, const Tensor& got, const ElementRule& rule) {
  return request({{{"do", "compare"},
                   {"slot", slot},
                   {"by_bits", rule.by_bits},
                   {"absolute", rule.absolute},
                   {"relative", rule.relative}},
                  {got, rule.allowed_error}},
                 answers::error_share);
}

std::optional<Failure> Worker::release() {
  // A sanitizer writes its report as the worker ends by itself.
  if (device_is_suspect_ && process_ && !sanitizer_log_) stop();
  if (!std::exchange(prepared_, false) || device_is_lost_) return std::nullopt;
  try {
    request({{{"do", "release"}}}, nothing_more);
  } catch (const Failure& failure) {
    return failure;
  }
  return std::nullopt;
}

}  // namespace opgauge

#include "worker/worker.hpp"

#include "machine/host.hpp"
#include "worker/digest.hpp"
#include "worker/installation.hpp"
#include "worker/interrupt.hpp"
#include "worker/process.hpp"
#include "worker/server.hpp"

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

}  // namespace

Worker::Worker(EngineSource source, WorkerOptions options)
    : source_(std::move(source)),
      options_(std::move(options)),
      memory_limit_bytes_(options_.memory_limit_bytes > 0 ? options_.memory_limit_bytes
                                                          : available_memory_bytes() / 10 * 9) {}

Worker::~Worker() = default;

void Worker::launch() {
  if (process_ || server_) return;
  loaded_ = false;
  if (options_.in_process) {
    server_ = std::make_unique<Server>();
  } else {
    std::vector<std::string> command = source_.is_python()
                                           ? python_command(options_.python)
                                           : std::vector{opgauge_executable().string()};
    command.emplace_back("worker");
    process_ = std::make_unique<Process>(command, worker_environment(options_.timing.threads));
    if (options_.echo_output) process_->echo_output(echoed_bytes_per_case);
  }
  send({{{"do", "load"},
         {"location", source_.location},
         {"name", source_.name},
         {"settings", options_.timing}}});
}

const EngineDescription& Worker::describe() {
  launch();
  if (loaded_) return description_;
  try {
    const double timeout_s = std::max(options_.timeout_s, least_load_timeout_s);
    description_ = receive(timeout_s).header.at("engine");
  } catch (const Failure&) {
    process_.reset();
    server_.reset();
    throw;
  }
  // So that two builds of one engine are never taken for the same.
  if (const std::string contents = file_fingerprint(source_.location); !contents.empty()) {
    description_.version += (description_.version.empty() ? "" : "+") + contents;
  }
  loaded_ = true;
  return description_;
}

void Worker::send(const Message& request) {
  throw_if_interrupted();
  if (process_) return process_->send(request);
  if (!server_) fail_as(Status::crashed, "its worker is gone");
  answer_ = std::make_unique<Message>(server_->answer(request));
}

Message Worker::receive(double timeout_s) {
  Message answer;
  std::optional<Status> status;
  try {
    answer = process_ ? process_->receive(timeout_s, memory_limit_bytes_) : std::move(*answer_);
    status = find_status(answer.header.at("status").get<std::string>());
    if (!status) fail("malformed message: an unknown status");
  } catch (const std::exception& error) {
    process_.reset();
    prepared_ = false;
    throw Failure(status_of(error), error.what());
  }
  if (process_ && options_.exclusive) process_->pause();
  if (*status != Status::passed) throw Failure(*status, answer.header.value("reason", ""));
  return answer;
}

Message Worker::request(const Message& request) {
  send(request);
  return receive(options_.timeout_s);
}

Prepared Worker::prepare(const Problem& problem, const VariantChoice& choice) {
  describe();
  if (process_ && options_.echo_output) process_->echo_output(echoed_bytes_per_case);
  prepared_ = true;
  return request({{{"do", "prepare"}, {"problem", problem}, {"choice", choice}}})
      .header.at("prepared");
}

CallResult Worker::call(const Tensors& inputs, Placement placement, std::uint8_t poison) {
  Message answer =
      request({{{"do", "call"}, {"placement", placement}, {"poison", poison}}, inputs});
  return {std::move(answer.tensors), answer.header.at("milliseconds"),
          answer.header.at("own_outputs")};
}

Tensors Worker::look_again() {
  return request({{{"do", "look_again"}}}).tensors;
}

void Worker::warm_up() {
  request({{{"do", "warm_up"}}});
}

RoundResult Worker::time_round(const std::vector<std::uint64_t>& verified) {
  Message answer = request({{{"do", "round"}, {"verified", verified}}});
  return {answer.header.at("call_ms"), answer.header.at("round_ms"), std::move(answer.tensors)};
}

void Worker::stop() {
  process_.reset();
  server_.reset();
  prepared_ = false;
}

Evaluation Worker::evaluate(const Problem& problem, const Tensors& inputs, bool stay) {
  describe();
  prepared_ = true;
  Message answer = request(
      {{{"do", "evaluate"}, {"problem", problem}, {"choice", VariantChoice{}}, {"stay", stay}},
       inputs});
  const Json& header = answer.header;
  if (header.contains("unsynchronized")) {
    stop();
    throw Error(header.at("unsynchronized").get<std::string>());
  }
  return {std::move(answer.tensors),
          {header.at("prepare_ms"), header.at("execute_ms"), header.at("materialize_ms")},
          header.at("compile_ms"),
          header.at("stayed")};
}

double Worker::hold(const Tensors& expected) {
  describe();
  prepared_ = true;
  return request({{{"do", "hold"}}, expected}).header.at("milliseconds");
}

double Worker::compare(std::size_t slot, const Tensor& got, const ElementRule& rule) {
  const Message answer = request({{{"do", "compare"},
                                   {"slot", slot},
                                   {"by_bits", rule.by_bits},
                                   {"absolute", rule.absolute},
                                   {"relative", rule.relative}},
                                  {got, rule.allowed_error}});
  return answer.tensors.at(0).value().get(0);
}

std::optional<Failure> Worker::release() {
  if (!std::exchange(prepared_, false)) return std::nullopt;
  try {
    request({{{"do", "release"}}});
  } catch (const Failure& failure) {
    return failure;
  }
  return std::nullopt;
}

}  // namespace opgauge

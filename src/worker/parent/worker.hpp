// The parent's handle on one engine. A worker that dies is replaced at the next prepare.
#pragma once

#include <memory>

#include "core/descriptor.hpp"
#include "core/problem.hpp"
#include "device/compare.hpp"
#include "worker/building/engine_file.hpp"
#include "worker/child/engine.hpp"
#include "worker/link/failure.hpp"

namespace opgauge {

class ForkServers;
class Process;
class Responder;
struct Message;

struct WorkerOptions {
  TimingSettings timing;
  std::string python;
  double timeout_s = 60;               // for each step: a prepare, a call or a round
  std::size_t memory_limit_bytes = 0;  // 0: what the machine has free
  bool in_process = false;
  bool exclusive = false;    // paused between requests, so that others can be timed
  bool echo_output = false;  // what the engine prints goes to standard error
  BuildOptions building;
  ForkServers* fork_servers = nullptr;  // if set, a Python file's worker comes from there
};

// Every function but release throws Failure.
class Worker {
 public:
  Worker(EngineSource source, WorkerOptions options);
  ~Worker();

  const EngineSource& source() const { return source_; }

  const EngineFile& file();

  // Values for the engine's parameters from now on, over those of its source.
  void choose(const Parameters& chosen);
  // Those, and the problem's tunables that its file takes. A variant's own are in Prepared.
  Parameters parameters_for(const Problem& problem);
  // Throws Error unless a value for it would have an effect on the loaded engine.
  void check_parameter(const std::string& name);

  // Compiles, if it has not yet. Several workers may at once. Throws Error.
  const EngineBuild& build();
  // Starts loading the engine without waiting for it, so that several load at once.
  void launch();
  const EngineDescription& describe();

  // Of `inputs` it needs the weights alone. A call with other weights prepares again.
  Prepared prepare(const Problem& stated, const VariantChoice& choice = {},
                   const Tensors& inputs = {});
  CallResult call(const Tensors& inputs, const Staging& staging = {});
  // The last call's outputs, read again after a short wait.
  Tensors look_again();
  // These run on the last call's inputs. `verified` holds digests of outputs known to be right.
  // See Job::call_on_late_inputs; `keeps_order` is false if those outputs were wrong.
  Tensors call_on_late_inputs();
  // Gives the kernels that are known to be the engine's.
  std::vector<KernelResources> warm_up(bool keeps_order = true);
  EventCounts call_for(double milliseconds);
  RoundResult time_round(const std::vector<std::uint64_t>& verified);
  // At least one, and ends early at outputs that are not yet verified.
  CheckedCalls check_calls(const std::vector<std::uint64_t>& verified, std::uint64_t calls,
                           double milliseconds);
  // Of the prepared problem's device.
  Roof measure_roof(const RoofRequest& roof);
  // Of the device that it is described with.
  DeviceVersions device_versions();
  // Of the process in which the engine runs.
  pid_t process_id() const;
  // Frees the prepared problem. Gives the reason if the engine dies in doing so. After a failure on
  // a device, ends the worker instead.
  std::optional<Failure> release();
  // Under compute-sanitizer: ends the worker, and gives what was found since it started.
  std::optional<Failure> cuda_sanitizer_report();
  // Ends the worker; the next prepare starts another.
  void stop();
  // Ends one that has died while it waited, or that a run has left in the middle of its work.
  void stop_unless_idle();

  // As a reference: prepares and calls once. With `stay`, the outputs are also held for compare.
  // If the device fails to synchronize, stops the worker and throws a plain Error.
  Evaluation evaluate(const Problem& stated, const Tensors& inputs, bool stay);
  // See Engine::draw_inputs and Engine::check.
  Tensors draw_inputs(const Problem& problem, const DimValues& dims, std::uint64_t seed);
  std::string check(const Problem& problem, const Tensors& inputs, const Tensors& got,
                    const Tensors& want);
  // Holds expected outputs on the engine's device until release. Gives the time that took.
  double hold(const Tensors& expected);
  // See largest_error_share.
  double compare(std::size_t slot, const Tensor& got, const ElementRule& rule);
  // See Kernel::follow.
  Tensors follow(const Problem& problem, const Tensors& inputs, const Tensors& got);

 private:
  void set_defines(const Parameters& values);
  // Loads the build that the problem needs, and gives it as the engine is to see it.
  Problem load_for(Problem problem);
  void start_process();
  void note_failure(const Message& answer);
  void send(const Message& request);
  // Gives what `read` makes of the answer. A worker whose answer is malformed is replaced.
  template <class Read>
  auto receive(double timeout_s, Read read);
  template <class Read>
  auto request(const Message& request, Read read);

  EngineSource source_;
  Parameters given_;  // the source's and the chosen ones
  std::optional<EngineFile> file_;
  std::optional<Parameters> defines_;
  std::optional<EngineBuild> built_;
  Descriptor sanitizer_log_;
  WorkerOptions options_;
  std::unique_ptr<Process> process_;
  std::unique_ptr<Responder> responder_;  // in place of the process, with in_process
  std::unique_ptr<Message> answer_;       // the server's, until it is received
  EngineDescription description_;
  std::size_t memory_limit_bytes_;
  bool loaded_ = false;
  bool prepared_ = false;
  std::string device_kind_ = "cpu";  // of the prepared problem
  bool has_answered_ = false;        // that problem
  bool device_is_lost_ = false;
  bool device_is_suspect_ = false;
  std::string unshaped_output_;  // of the prepared problem: one whose data is null in a call
};

// The main loop of a worker process. Returns the exit status.
int serve_parent();

}  // namespace opgauge

#include "run/session.hpp"

#include <malloc.h>

#include <random>

#include "core/environment.hpp"
#include "core/large_memory.hpp"
#include "worker/link/wire.hpp"
#include "worker/parent/fork_servers.hpp"

namespace opgauge {
namespace {

constexpr std::uint64_t runs_to_keep_an_idle_worker = 32;
constexpr std::size_t most_roofs = 4096;

// Each probe makes and frees tensors of the same sizes, whose pages malloc would give back.
void keep_freed_tensors() {
  mallopt(M_MMAP_THRESHOLD, large_memory_bytes);
  mallopt(M_TRIM_THRESHOLD, 4 * large_memory_bytes);
}

std::string key_of(const EngineSource& source, const WorkerOptions& options) {
  return to_text({source.location, source.name, source.role, source.parameters, options.timing,
                  options.python, options.timeout_s, options.memory_limit_bytes, options.exclusive,
                  environment_variable("OPGAUGE_DISABLE_CPU_FEATURES")});
}

}  // namespace

Session::Session(Span span)
    : span_(span),
      fork_servers_(std::make_unique<ForkServers>()),
      probe_seed_(1 + std::random_device()() % (1 << 20)) {}

Session::~Session() = default;

RunResult Session::run(RunOptions options, const RunObserver& observer) {
  const bool repeats =
      span_ == Span::many_runs || options.tuning || (options.all_variants && options.benchmark);
  // The children of an engine in this process are not ours to end.
  if (!options.worker.in_process && !strays_) strays_.emplace();
  if (repeats && strays_) options.worker.fork_servers = fork_servers_.get();
  keeps_outputs_ = (repeats || options.all_variants) && !options.benchmark_reference;
  if (span_ == Span::many_runs && options.has_random_draws) {
    options.draw_seed = with_probe_seed(options.draw_seed, probe_seed_);
  }
  files_read_.clear();
  if (!options.worker.in_process) keep_freed_tensors();
  try {
    RunResult results = run_suite(*this, options, observer);
    end_run();
    return results;
  } catch (const std::exception&) {
    end_run();
    throw;
  }
}

void Session::end_run() {
  ++runs_;
  std::erase_if(warm_workers_, [this](const WarmWorker& warm) {
    return runs_ - warm.last_run > runs_to_keep_an_idle_worker;
  });
  expected_outputs_.end_run();
  if (strays_ && span_ == Span::many_runs) strays_->remove();
}

std::shared_ptr<Worker> Session::helper(const EngineSource& source, const WorkerOptions& options) {
  if (span_ == Span::one_run || !source.is_builtin() || options.in_process) {
    return std::make_shared<Worker>(source, options);
  }
  const std::string key = key_of(source, options);
  auto idle = std::ranges::find_if(warm_workers_, [&](const WarmWorker& warm) {
    return warm.key == key && warm.worker.use_count() == 1;
  });
  if (idle == warm_workers_.end()) {
    idle = warm_workers_.insert(idle, {key, std::make_shared<Worker>(source, options)});
  }
  idle->worker->stop_unless_idle();
  idle->last_run = runs_;
  return idle->worker;
}

Roof Session::roof(const std::string& name, bool anew, const std::function<Roof()>& measure) {
  if (roofs_.size() > most_roofs) roofs_.clear();
  if (roofs_.contains(name) && !anew) return roofs_[name];
  const Roof found = measure();
  Roof& highest = roofs_.try_emplace(name, found).first->second;
  if (found.rate > highest.rate) highest = found;
  return highest;
}

void Session::note_files(const std::vector<std::string>& files) {
  files_read_.insert(files.begin(), files.end());
}

}  // namespace opgauge

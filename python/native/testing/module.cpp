// What opgauge.testing and the pytest plugin share with the command.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <deque>
#include <nlohmann/json.hpp>
#include <random>

#include "cases/skip_native.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "machine/features.hpp"
#include "machine/host.hpp"
#include "report/text.hpp"
#include "run/result.hpp"
#include "run/statistics.hpp"
#include "worker/timing.hpp"

namespace nb = nanobind;

namespace opgauge {
namespace {

class CallableKernel : public Kernel {
 public:
  explicit CallableKernel(nb::handle callable) : callable_(callable) {}
  void execute(Binding& /*binding*/) override { callable_(); }

 private:
  nb::handle callable_;
};

struct TimedCallable {
  TimedCallable(nb::handle callable, Binding& binding, Device& device, Outcome& outcome)
      : kernel(callable), timer(kernel, binding, device, {}), samples(outcome.samples_ms) {
    timer.call_once();
    timer.warm_up();
  }

  CallableKernel kernel;
  Timer timer;
  std::vector<double>& samples;
};

// Returns a case of the result file, with only its figures filled in.
std::string time_interleaved(nb::handle kernel, nb::handle baseline, std::optional<double> bytes) {
  constexpr double budget_ms = 500;
  const Case nothing;
  Device device(*builtin_device("cpu"));
  Binding binding(device, nothing.problem);
  CaseResult result;
  result.bytes = bytes;

  std::deque<TimedCallable> rivals;
  std::vector order = {&rivals.emplace_back(kernel, binding, device, result)};
  if (!baseline.is_none()) {
    Outcome& outcome = result.baselines.emplace_back(Outcome{"baseline"});
    order.push_back(&rivals.emplace_back(baseline, binding, device, outcome));
  }
  std::minstd_rand shuffler;
  const Stopwatch watch;
  while (result.samples_ms.size() < least_samples_for_interval ||
         watch.milliseconds() < budget_ms) {
    std::ranges::shuffle(order, shuffler);
    for (TimedCallable* rival : order) rival->samples.push_back(rival->timer.time_round());
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
  }
  return result_to_json(nothing, result).dump();
}

std::optional<std::string> skip_reason(const std::vector<std::string>& vendors,
                                       const std::string& reason, const std::string& vendor) {
  Case marked;
  marked.skip_native.push_back(make_skip_native(vendors, reason));
  return native_skip_reason(marked, vendor);
}

}  // namespace
}  // namespace opgauge

NB_MODULE(_testing, module) {
  using namespace opgauge;
  const nb::exception<Error> error(module, "Error", PyExc_ValueError);
  module.def("missing_cpu_features", missing_cpu_features);
  module.def("host", [] {
    return std::map<std::string, std::string>{{"vendor", host().vendor}, {"cpu", host().cpu}};
  });
  module.def("native_skip_reason", skip_reason);
  module.def("time_interleaved", time_interleaved, nb::arg(), nb::arg().none(), nb::arg().none());
  module.def("text_report",
             [](const std::string& results) { return text_report(Json::parse(results), {}); });
  module.def("write_atomically", [](const std::string& path, const std::string& contents) {
    write_file_atomically(path, contents);
  });
}

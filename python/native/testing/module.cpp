// What opgauge.testing and the pytest plugin share with the command.
#include <nanobind/nanobind.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <deque>
#include <nlohmann/json.hpp>
#include <random>

#include "cases/skip_native.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "machine/features.hpp"
#include "machine/host.hpp"
#include "ops/default_budget.hpp"
#include "ops/tabulate.hpp"
#include "report/text.hpp"
#include "run/result.hpp"
#include "run/statistics.hpp"
#include "verify/leaning.hpp"
#include "verify/magnitudes.hpp"
#include "worker/timing/timing.hpp"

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

// Why `got` is wrong, or empty. NumPy holds the values of dtypes that it lacks in wider ones.
std::string mismatch(const std::string& dtype, const std::string& held_as, const Shape& shape,
                     const nb::bytes& got_bytes, const nb::bytes& want_bytes) {
  const auto tensor_of = [&](const nb::bytes& bytes) {
    Tensor held(parse_dtype(held_as), shape);
    std::memcpy(held.data(), bytes.data(), std::min(bytes.size(), held.bytes()));
    return held.converted(parse_dtype(dtype));
  };
  const Tensor got = tensor_of(got_bytes);
  const Tensor want = tensor_of(want_bytes);
  Criterion criterion{default_budget({}, {}, want)};
  if (is_inexact(want.dtype()) && !is_narrow_float(want.dtype())) {
    // Any element may be what is left of terms as large as the largest.
    const int ulps = want.dtype() == DType::bfloat16 ? 4 : 32;
    const double largest = largest_size_in(want);
    criterion.budget.allowed_error =
        tabulate(DType::float64, want.parts().shape(),
                 [&](std::int64_t) { return ulps * epsilon_of(part_of(want.dtype())) * largest; });
  }
  const std::string of_elements = compare_output(got, want, criterion).mismatch;
  return of_elements.empty() ? find_leaning(got, want, criterion, true) : of_elements;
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
  module.def("mismatch", mismatch);
  module.def("text_report",
             [](const std::string& results) { return text_report(Json::parse(results), {}); });
  module.def("write_atomically", [](const std::string& path, const std::string& contents) {
    write_file_atomically(path, contents);
  });
}

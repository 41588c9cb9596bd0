#include "run/roofs.hpp"

#include <algorithm>
#include <cmath>

#include "machine/roofs.hpp"
#include "run/session.hpp"
#include "worker/link/wire.hpp"

namespace opgauge {
namespace {

constexpr int most_roof_measurements = 4;
constexpr std::size_t beyond_every_cache = std::size_t{1} << 40;

class CaseRoofs {
 public:
  CaseRoofs(const VerifiedCase& verified, RunWorkers& workers, const TimingSettings& timing)
      : verified_(verified), workers_(workers), timing_(timing) {}

  // With `anew`, a roof is measured even if the session has it.
  Roof bandwidth(double bytes, bool anew) {
    const double written = written_share(bytes);
    // A single run measures beside each case, so that `compare` can tell how the machine drifts.
    const bool drifts = !is_on_device() && workers_.session().is_for_one_run();
    Roof roof =
        measure({.bytes = static_cast<std::size_t>(bytes), .written = written}, anew || drifts);
    if (roof.rate == 0 || (!roof.name.empty() && !timing_.cold_cache)) return roof;
    const Roof of_memory =
        measure({.bytes = beyond_every_cache, .written = timing_.cold_cache ? 0 : written}, anew);
    if (roof.name.empty()) roof.name = roof.rate > 1.5 * of_memory.rate ? "l2" : "memory";
    // What a cold call reads comes from memory, but what it writes may stay in the cache.
    if (timing_.cold_cache && of_memory.rate < roof.rate * (1 - written)) {
      return {of_memory.rate / (1 - written), "memory", of_memory.doubt};
    }
    return roof;
  }

  Roof flops(bool anew) {
    return measure({.kind = RoofRequest::Kind::flops,
                    .arithmetic = product_kind_of(verified_.the_case.problem)},
                   anew);
  }

  Figure least_call_ms() {
    if (!is_on_device()) return workers_.description().floor_ms;
    const double calls_per_ms = measure({.kind = RoofRequest::Kind::launch}, false).rate;
    return calls_per_ms > 0 ? Figure(1 / calls_per_ms) : Figure();
  }

 private:
  bool is_on_device() const { return verified_.device.kind != "cpu"; }

  // In sixty-fourths, so that cases share measurements.
  double written_share(double bytes) const {
    double written = 0;
    for (const auto& output : verified_.own.expected) {
      if (output) written += packed_bytes(output->dtype(), output->size());
    }
    // Of an alias, only a part may be written.
    const double most = verified_.the_case.problem.has_aliases() ? 0.5 : 1;
    return std::round(64 * std::min(written / bytes, most)) / 64;
  }

  Roof measure(const RoofRequest& request, bool anew) {
    const std::string name = to_text({request, verified_.device, timing_.threads});
    return workers_.session().roof(name, anew, [&] {
      Roof roof = is_on_device() ? on_device(request) : Roof{};
      if (!verified_.device.is_host_cpu || request.kind == RoofRequest::Kind::launch) return roof;
      // OpenCL on a CPU takes all cores, and a kernel may do better than our own does there.
      const int threads = is_on_device() ? std::numeric_limits<int>::max() : timing_.threads;
      const Roof of_host = request.kind == RoofRequest::Kind::flops
                               ? measure_flops_roof(request.arithmetic, threads)
                               : measure_bandwidth_roof(request.bytes, request.written, threads);
      return Roof{std::max(roof.rate, of_host.rate), of_host.name, of_host.doubt};
    });
  }

  // The case has passed, and a failure here is not its own.
  Roof on_device(const RoofRequest& request) {
    try {
      return workers_.engine().measure_roof(request);
    } catch (const Failure& failure) {
      return {.doubt =
                  fmt::format("a roof of the device could not be measured: {}", failure.what())};
    }
  }

  const VerifiedCase& verified_;
  RunWorkers& workers_;
  const TimingSettings& timing_;
};

}  // namespace

void record_roofs(const VerifiedCase& verified, RunWorkers& workers, const TimingSettings& timing,
                  CaseResult& result) {
  CaseRoofs roofs(verified, workers, timing);
  const CaseResult rates = completed_result(verified.the_case, result);
  // A busy moment may have lowered a roof that the case exceeds.
  const auto settle = [&](Figure rate, Figure& figure, std::string& name, const auto& measure) {
    Roof roof = measure(false);
    for (int i = 1; i < most_roof_measurements && roof.rate > 0 && rate > roof.rate; ++i)
      roof = measure(true);
    if (roof.rate > 0) figure = roof.rate;
    name = roof.name;
    if (!roof.doubt.empty()) workers.warn_once(roof.doubt.substr(0, roof.doubt.find('\n')));
  };
  if (const double bytes = result.bytes.value(); bytes >= 1) {
    settle(rates.gb_per_s, result.roof_gb_per_s, result.roof_level,
           [&](bool anew) { return roofs.bandwidth(bytes, anew); });
  }
  if (result.flops > 0) {
    settle(rates.gflops, result.roof_gflops, result.roof_instructions,
           [&](bool anew) { return roofs.flops(anew); });
  }
  result.least_call_ms = roofs.least_call_ms();
}

}  // namespace opgauge

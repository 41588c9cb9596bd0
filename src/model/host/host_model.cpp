#include "model/host/host_model.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "machine/host.hpp"

namespace opgauge::model {
namespace {

// Reads come first among the kinds of traffic.
constexpr std::size_t read_kinds =
    std::find(std::begin(traffic_names), std::end(traffic_names), "write_line") - traffic_names;

// Counts times prices, before threads and cache sizes come in.
struct PricedCopy {
  PricedCopy(const CopyCounts& counts, const HostProfile& profile)
      : counts(counts),
        profile(profile),
        work(
            std::inner_product(counts.work.begin(), counts.work.end(), profile.work.begin(), 0.0)) {
    for (std::size_t level = 0; level < cache_levels; ++level) {
      const double* count = counts.traffic.data();
      const double* price = profile.caches[level].miss.data();
      reads[level] = std::inner_product(count, count + read_kinds, price, 0.0);
      writes[level] = std::inner_product(count + read_kinds, count + counts.traffic.size(),
                                         price + read_kinds, 0.0);
    }
  }

  double seconds(int threads) const {
    const double others = threads - 1;
    const double sizes[] = {static_cast<double>(host().l1_bytes) * threads,
                            static_cast<double>(host().l2_bytes) * threads,
                            static_cast<double>(host().last_level_bytes)};
    const double working_set = counts.read_bytes + counts.written_bytes;
    // A small source that is read again and again stays cached while the destination passes.
    const double read_set = std::min(working_set, 3 * counts.read_bytes);
    double traffic = 0;
    for (std::size_t level = 0; level < cache_levels; ++level) {
      const HostProfile::Cache& cache = profile.caches[level];
      const double capacity = sizes[level] * cache.reach;
      const auto missing = [full = capacity * capacity * capacity](double set) {
        return set * set * set / (set * set * set + full);
      };
      traffic += (reads[level] * missing(read_set) + writes[level] * missing(working_set)) *
                 (1 + cache.sharing * others);
    }
    const double busy = work * (1 + profile.work_sharing * others);
    const double together = std::max(busy, traffic) + profile.overlap * std::min(busy, traffic);
    const double busiest_share = std::ceil(counts.tiles / threads) / counts.tiles;
    const double forks = std::bit_width(static_cast<unsigned>(threads - 1));
    const double contention = threads > 1 ? profile.contended_line * counts.contended_lines : 0;
    return 1e-9 * (profile.call + profile.fork * forks + contention +
                   together * std::min(1.0, busiest_share));
  }

  const CopyCounts& counts;
  const HostProfile& profile;
  double work;
  std::array<double, cache_levels> reads{};
  std::array<double, cache_levels> writes{};
};

template <class Visit>
void visit_candidates(const CopyView& view, int max_threads, const HostProfile& profile,
                      Visit visit) {
  const std::int64_t bytes = view.elements() * view.width;
  // Streaming throws the result out of the caches, which is unkind to whoever reads it next unless
  // it would hardly have stayed there. A transpose may start sooner: its stores are scattered, so
  // they suffer most when other programs take their share of the last cache.
  const std::int64_t cache = dependable_cache_bytes();
  constexpr double least_bytes_per_thread = 16 << 10;
  for (CopyPlan& plan : single_thread_plans(view, bytes >= cache / 8)) {
    if (plan.streamed && plan.method != TileMethod::transpose && bytes < cache / 4) continue;
    const CopyCounts counts = count_copy(view, plan);
    const PricedCopy priced(counts, profile);
    const double useful =
        std::min(counts.tiles, static_cast<double>(bytes) / least_bytes_per_thread);
    const int most = static_cast<int>(std::clamp<double>(useful, 1, max_threads));
    for (plan.threads = 1;; plan.threads += std::min(plan.threads, most - plan.threads)) {
      plan.seconds = priced.seconds(plan.threads);
      visit(plan);
      if (plan.threads == most) break;
    }
  }
}

}  // namespace

std::int64_t dependable_cache_bytes() {
  return std::min<std::int64_t>(host().last_level_bytes, 32 << 20);
}

std::vector<std::pair<std::string, double*>> named_coefficients(HostProfile& profile) {
  std::vector<std::pair<std::string, double*>> named = {{"call", &profile.call},
                                                        {"fork", &profile.fork},
                                                        {"contended_line", &profile.contended_line},
                                                        {"work_sharing", &profile.work_sharing},
                                                        {"overlap", &profile.overlap}};
  for (std::size_t kind = 0; kind < profile.work.size(); ++kind) {
    named.emplace_back(work_names[kind], &profile.work[kind]);
  }
  for (std::size_t level = 0; level < cache_levels; ++level) {
    const std::string prefix = "l" + std::to_string(level + 1) + ".";
    HostProfile::Cache& cache = profile.caches[level];
    named.emplace_back(prefix + "reach", &cache.reach);
    named.emplace_back(prefix + "sharing", &cache.sharing);
    for (std::size_t kind = 0; kind < cache.miss.size(); ++kind) {
      named.emplace_back(prefix + std::string(traffic_names[kind]), &cache.miss[kind]);
    }
  }
  return named;
}

double predict_seconds(const CopyCounts& counts, int threads, const HostProfile& profile) {
  return PricedCopy(counts, profile).seconds(threads);
}

std::vector<CopyPlan> candidate_plans(const CopyView& view, int max_threads,
                                      const HostProfile& profile) {
  std::vector<CopyPlan> plans;
  visit_candidates(view, max_threads, profile,
                   [&](const CopyPlan& plan) { plans.push_back(plan); });
  return plans;
}

CopyPlan choose_plan(const CopyView& view, int max_threads, const HostProfile& profile) {
  CopyPlan best;
  visit_candidates(view, max_threads, profile, [&](const CopyPlan& plan) {
    if (best.row_axes == 0 || plan.seconds < best.seconds) best = plan;
  });
  return best;
}

}  // namespace opgauge::model

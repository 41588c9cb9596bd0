#include "calibration/host_fit.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "calibration/copy_bench.hpp"
#include "core/random.hpp"
#include "machine/host.hpp"

namespace opgauge::calibration {
namespace {

using model::CopyPlan;
using model::HostProfile;

constexpr std::int64_t least_copy_bytes = 4 << 10;

enum class Purpose : std::uint64_t { fitting, predicting, planning };

std::uint64_t seed_of_copy(const HostSettings& settings, Purpose purpose, std::uint64_t index) {
  return random_bits(random_bits(settings.seed, static_cast<std::uint64_t>(purpose)), index);
}

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

bool is_sooner(const CopyPlan& a, const CopyPlan& b) {
  return a.seconds < b.seconds;
}

// The favourite, and a few others drawn with a bias toward those that come close to it.
std::vector<CopyPlan> plans_to_sample(std::vector<CopyPlan> plans, std::uint64_t seed) {
  std::sort(plans.begin(), plans.end(), is_sooner);
  for (std::size_t index = 1; index < plans.size(); ++index) {
    plans[index].seconds *= 1 + 2 * random_unit(seed, index);
  }
  std::sort(plans.begin(), plans.end(), is_sooner);
  plans.resize(std::min<std::size_t>(plans.size(), 5));
  return plans;
}

double time_planning(const RandomCopy& copy, int threads, const HostProfile& profile) {
  std::vector<double> times(9);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    choose_plan(model::normalize_copy(size_of(copy.source.dtype), copy.source.shape,
                                      copy.source.strides, copy.destination.strides),
                threads, profile);
    time = seconds_since(start);
  }
  return quantile_of(times, 0.5);
}

}  // namespace

std::vector<HostSample> sample_host(const HostSettings& settings, double seconds,
                                    const HostProfile& guide) {
  // Larger copies than this take longer and tell nothing new.
  const std::int64_t most_bytes = std::min<std::int64_t>(
      settings.most_bytes, std::max<std::size_t>(3 * host().last_level_bytes, 32 << 20));
  CopyBench bench(most_bytes);
  std::vector<HostSample> samples;
  const auto start = std::chrono::steady_clock::now();
  for (std::uint64_t index = 0; seconds_since(start) < seconds; ++index) {
    const std::uint64_t seed = seed_of_copy(settings, Purpose::fitting, index);
    const model::CopyView& view = bench.load(random_copy(seed, least_copy_bytes, most_bytes), seed);
    for (const CopyPlan& plan :
         plans_to_sample(candidate_plans(view, settings.threads, guide), seed)) {
      samples.push_back({index, count_copy(view, plan), plan.threads, bench.time(plan)});
    }
  }
  return samples;
}

HostProfile fit_host_profile(const std::vector<HostSample>& samples, const HostProfile& start) {
  HostProfile profile = start;
  profile.name = host().cpu;
  const auto coefficients = named_coefficients(profile);
  std::vector<double> initial;
  initial.reserve(coefficients.size());
  for (const auto& coefficient : coefficients) initial.push_back(*coefficient.second);
  // The parameters are logarithms of factors, which keeps every coefficient positive.
  const auto apply = [&](const std::vector<double>& parameters) {
    for (std::size_t i = 0; i < parameters.size(); ++i) {
      *coefficients[i].second = initial[i] * std::exp(parameters[i]);
    }
  };
  const auto residuals = [&](const std::vector<double>& parameters) {
    apply(parameters);
    std::vector<double> errors(samples.size());
    for (std::size_t first = 0, end = 0; first < samples.size(); first = end) {
      double sum = 0;
      for (; end < samples.size() && samples[end].copy == samples[first].copy; ++end) {
        const HostSample& sample = samples[end];
        sum += errors[end] =
            std::log(predict_seconds(sample.counts, sample.threads, profile) / sample.seconds);
      }
      // An error that all plans of a copy share counts half: it does not mislead the planner.
      for (std::size_t i = first; i < end; ++i)
        errors[i] -= sum / static_cast<double>(end - first) / 2;
    }
    return errors;
  };
  apply(fit_least_squares(coefficients.size(), residuals, 0.03, 25));
  return profile;
}

ErrorSummary check_predictions(const HostSettings& settings, int copies, int passes,
                               const HostProfile& profile) {
  CopyBench bench(settings.most_bytes);
  // A shared machine changes speed for seconds on end, so a copy's timings lie far apart.
  std::vector<std::vector<double>> ratios(copies);
  for (int pass = 0; pass < passes; ++pass) {
    for (int index = 0; index < copies; ++index) {
      const std::uint64_t seed = seed_of_copy(settings, Purpose::predicting, index);
      const CopyPlan plan =
          choose_plan(bench.load(random_copy(seed, least_copy_bytes, settings.most_bytes), seed),
                      settings.threads, profile);
      if (pass == 0) bench.verify(plan);
      ratios[index].push_back(plan.seconds / bench.time(plan));
    }
  }
  std::vector<double> errors;
  errors.reserve(copies);
  for (const std::vector<double>& of_one_copy : ratios) {
    errors.push_back(std::abs(quantile_of(of_one_copy, 0.5) - 1));
  }
  return summarize_errors(errors);
}

PlannerCheck check_planner(const HostSettings& settings, int copies, const HostProfile& profile) {
  CopyBench bench(settings.most_bytes);
  double log_sum = 0;
  std::vector<double> planning_times;
  for (int index = 0; index < copies; ++index) {
    const std::uint64_t seed = seed_of_copy(settings, Purpose::planning, index);
    const RandomCopy copy = random_copy(seed, least_copy_bytes, settings.most_bytes);
    planning_times.push_back(time_planning(copy, settings.threads, profile));

    std::vector<CopyPlan> plans =
        candidate_plans(bench.load(copy, seed), settings.threads, profile);
    const auto chosen =
        std::find(plans.begin(), plans.end(), bench.settle(settings.threads, profile));
    for (CopyPlan& plan : plans) {
      bench.verify(plan);
      plan.seconds = bench.time(plan);
    }
    const auto best = std::min_element(plans.begin(), plans.end(), is_sooner);
    if (best == chosen) continue;
    // The least of many noisy times is too low, so the two are timed afresh, in turns.
    std::vector<double> ratios(3);
    for (double& ratio : ratios) ratio = bench.time(*chosen) / bench.time(*best);
    log_sum += std::log(std::max(1.0, quantile_of(ratios, 0.5)));
  }
  return {std::exp(log_sum / copies), quantile_of(planning_times, 0.5),
          quantile_of(planning_times, 1)};
}

}  // namespace opgauge::calibration

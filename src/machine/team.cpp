#include "machine/team.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <fstream>
#include <set>
#include <thread>
#include <vector>

namespace opgauge {
namespace {

// When a thread began, and when each of its bursts ended, in seconds.
using BurstTimes = std::vector<double>;

std::vector<int> allowed_cpus() {
  cpu_set_t set;
  std::vector<int> cpus;
  if (::sched_getaffinity(0, sizeof set, &set) != 0) return cpus;
  for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &set)) cpus.push_back(cpu);
  }
  return cpus;
}

void stay_on(int cpu) {
  cpu_set_t set;
  CPU_ZERO(&set);
  CPU_SET(cpu, &set);
  ::sched_setaffinity(0, sizeof set, &set);
}

std::vector<BurstTimes> run_team(const TeamWork& work) {
  using Clock = std::chrono::steady_clock;
  const auto now = [start = Clock::now()] {
    return std::chrono::duration<double>(Clock::now() - start).count();
  };
  const std::vector<int> cpus = allowed_cpus();
  std::vector<BurstTimes> all(work.threads);
  std::atomic<int> unfinished = work.threads;
  const auto run = [&](const std::stop_token& abandoned, int thread) {
    // A new thread may else share its parent's CPU for longer than the measurement lasts.
    if (work.threads == std::ssize(cpus)) stay_on(cpus[thread]);
    BurstTimes times;
    times.reserve(2 * work.bursts + 1);
    times.push_back(now());
    for (std::size_t number = 0; unfinished > 0 && !abandoned.stop_requested(); ++number) {
      work.burst(thread, number);
      times.push_back(now());
      if (number + 1 == work.bursts) --unfinished;
    }
    all[thread] = std::move(times);
  };
  std::vector<std::jthread> team;
  team.reserve(work.threads);
  for (int thread = 0; thread < work.threads; ++thread) team.emplace_back(run, thread);
  for (std::jthread& member : team) member.join();
  return all;
}

double bursts_done_by(const BurstTimes& times, double moment) {
  const auto next = std::upper_bound(times.begin(), times.end(), moment);
  if (next == times.begin()) return 0;
  const auto whole = static_cast<double>(next - times.begin() - 1);
  return next == times.end() ? whole : whole + (moment - next[-1]) / (*next - next[-1]);
}

bool runs_throughout(const BurstTimes& times, double begin, double end, double longest_burst) {
  auto next = std::upper_bound(times.begin(), times.end(), begin);
  if (next == times.begin() || times.back() < end - longest_burst) return false;
  for (; next != times.end() && next[-1] < end; ++next) {
    if (*next - next[-1] > longest_burst) return false;
  }
  return true;
}

}  // namespace

TeamRate measure_team(const TeamWork& work) {
  const std::vector<BurstTimes> all = run_team(work);
  const std::size_t length = work.bursts_in_stretch;
  TeamRate best;
  for (const BurstTimes& own : all) {
    for (std::size_t first = 0; first + length < own.size(); first += (length + 3) / 4) {
      const double begin = own[first];
      const double end = own[first + length];
      best.alone = std::max(best.alone, static_cast<double>(length) / (end - begin));
      double bursts = 0;
      for (const BurstTimes& times : all) {
        bursts += bursts_done_by(times, end) - bursts_done_by(times, begin);
      }
      if (bursts / (end - begin) <= best.together) continue;
      best.together = bursts / (end - begin);
      best.is_whole = std::ranges::all_of(all, [&](const BurstTimes& times) {
        return runs_throughout(times, begin, end, 8 * (end - begin) / static_cast<double>(length));
      });
    }
  }
  return best;
}

int available_cores() {
  std::set<std::string> cores;
  for (const int cpu : allowed_cpus()) {
    std::string siblings = std::to_string(cpu);
    std::ifstream(
        fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)) >>
        siblings;
    cores.insert(siblings);
  }
  return std::max(1, static_cast<int>(cores.size()));
}

}  // namespace opgauge

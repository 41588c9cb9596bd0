#include "worker/interrupt.hpp"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace opgauge {
namespace {

std::atomic<bool> interrupt_seen = false;

}  // namespace

void catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = [](int) { interrupt_seen = true; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM}) sigaction(signal, &action, nullptr);
}

void throw_if_interrupted() {
  if (interrupt_seen) throw Interrupted{};
}

}  // namespace opgauge

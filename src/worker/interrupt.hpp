// Ctrl-C and its kin, turned into an exception at the next safe point.
#pragma once

namespace opgauge {

// Not a std::exception, so that nothing records it as an engine's fault.
struct Interrupted {};

inline constexpr int interrupted_exit = 130;  // as shells report SIGINT

// A second signal kills the process, for an engine that hangs in it.
void catch_interrupts();
void throw_if_interrupted();

}  // namespace opgauge

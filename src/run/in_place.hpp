// What the reference tells of the outputs that a kernel updates in place.
#pragma once

#include "run/judges.hpp"
#include "run/trial.hpp"

namespace opgauge {

// Has each of the trials check, bit for bit, the elements that the reference leaves as they were in
// all of them. It is asked again in float64, where an update that is too small to store still
// shows.
void mark_untouched(const Problem& problem, const std::vector<Trial*>& trials, Judges& judges);

// The bytes that work_of counts for aliases, and that a call need not touch.
double spared_bytes(const Problem& problem, const Trial& trial, Judges& judges);

}  // namespace opgauge

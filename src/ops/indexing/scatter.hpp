// Plain scattering, which MaxUnpool shares.
#pragma once

#include "ops/indexing/addressing.hpp"

namespace opgauge {

// A copy of the data. Of updates that share a place, the last stays.
Tensor scatter_runs(const Tensor& data, const Runs& runs, const Tensor& updates);

// For each element of `result`, how far from it the updates of its place lie.
Tensor room_between_updates(const Runs& runs, const Tensor& updates, const Tensor& result);

}  // namespace opgauge

// The tuned kernels. Link opgauge_kernels; none of the harness comes with it.
#pragma once

#include "opgauge/copy.hpp"
#include "opgauge/unique.hpp"

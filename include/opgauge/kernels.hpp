// The tuned kernels. Link opgauge_kernels; none of the harness comes with it.
#pragma once

#include "opgauge/unique.hpp"

// The function tables of the devices that opgauge brings.
#pragma once

#include "opgauge/engine.h"

namespace opgauge {

const opgauge_device& host_device();

}  // namespace opgauge

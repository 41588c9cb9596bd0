// What an OpenCL starter needs beyond the sections that it shares with C.
#pragma once

#include "starter/sections.hpp"

namespace opgauge {

// Last, as it reads the others. See templates/languages/opencl.txt.
void set_opencl_sections(Sections& sections);

}  // namespace opgauge

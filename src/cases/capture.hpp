// Writes a case with its tensors, so that it replays anywhere with no generator and no reference.
#pragma once

#include "cases/case.hpp"

namespace opgauge {

// Writes FOLDER/<full name>/case.json, with large tensors as .npy files beside it, and returns its
// path. `golden` has one slot per output, and may be empty. Throws Error if it cannot write.
std::filesystem::path capture_case(const Case& the_case, const Tensors& inputs,
                                   const Tensors& golden, const std::filesystem::path& folder);

// The name, made safe as one folder's. Different names stay different.
std::string folder_name_for(const std::string& name);

}  // namespace opgauge

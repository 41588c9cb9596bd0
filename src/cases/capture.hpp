// Writes a case with its tensors, so that it replays anywhere with no generator and no reference.
#pragma once

#include <functional>

#include "cases/case.hpp"

namespace opgauge {

// Writes FOLDER/<full name>/case.json, with large tensors as .npy files beside it, and returns its
// path. `inputs` are numbered as by make_inputs. `golden` has one slot per output, and may be
// empty. Throws Error if it cannot write.
std::filesystem::path capture_case(const Case& the_case, const Tensors& inputs,
                                   const Tensors& golden, const std::filesystem::path& folder);

// As capture_case with no outputs. But a case with dims keeps its text, and so its generators, if
// that needs no other file.
std::filesystem::path save_case(const Case& the_case, const std::function<Tensors()>& inputs,
                                const std::filesystem::path& folder);

// The name, made safe as one folder's. Different names stay different.
std::string folder_name_for(const std::string& name);

}  // namespace opgauge

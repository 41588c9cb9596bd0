// Finds and reads the cases under the paths that a user names.
#pragma once

#include "cases/case.hpp"

namespace opgauge {

struct SuiteOptions {
  bool bundles = true;
  // Cases are made from this file too, if it is set: one for each shape and dtype. The dtypes are
  // as the user typed them; with none, the file or the op decides.
  std::filesystem::path shape_file;
  std::vector<std::string> dtypes;
  // What `requires.device` may name. Add the kind of an engine's own device.
  std::vector<std::string> device_kinds = {"cpu", "opencl", "cuda", "rocm", "ascend", "webgpu"};
};

struct Suite {
  std::vector<Case> cases;
  std::vector<std::string> warnings;  // those that belong to no one case
};

// Does not throw for bad input: a file that cannot be read becomes one invalid case.
// A case that cannot be named stays in every selection, so its `op` is left empty.
Suite load_suite(const std::vector<std::filesystem::path>& paths, const SuiteOptions& options = {});

}  // namespace opgauge

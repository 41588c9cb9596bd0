// NVRTC, which compiles opgauge's kernels for CUDA. It needs no GPU and no driver.
#pragma once

#include <functional>
#include <string>
#include <vector>

namespace opgauge {

// Gives the folders of a Python's packages, among which pip puts NVRTC. Asked last, and once.
using PackageFolders = std::function<std::vector<std::string>()>;
inline PackageFolders& python_package_folders() {
  static PackageFolders ask;
  return ask;
}

// These throw Declined unless an NVRTC is found that knows the architecture ("sm_90"), and whose
// code the driver can load. An empty one stands for that of device 0.
void require_nvrtc(const std::string& architecture = "");
std::string nvrtc_version(const std::string& architecture);
// Machine code, from the user's cache if that has it. Throws Error with the compiler's log.
std::string compile_with_nvrtc(const std::string& text, const std::string& architecture);

}  // namespace opgauge

// Profile files: the coefficients of the NDDMA model or of the host model.
#pragma once

#include <filesystem>

#include "model/host/host_model.hpp"
#include "opgauge/model.hpp"

namespace opgauge::model {

// Each number of one element size, under its name in the file.
std::vector<std::pair<std::string, double*>> named_coefficients(Coefficients& coefficients);

std::string profile_text(Profile profile);
std::string profile_text(HostProfile profile);

const HostProfile& built_in_host_profile();
// Throws Error, with the place and the cause, for a file that is not a host profile.
HostProfile load_host_profile(const std::filesystem::path& path);

// OPGAUGE_HOST_PROFILE if that is set, or else a file for this CPU in the user's configuration
// folder. Empty if the variable says "built-in", or if there is no home folder.
std::filesystem::path host_profile_path();

// The profile at that path, or the built-in one. Read once. A copy must not fail for a bad profile,
// so that draws one warning on standard error.
const HostProfile& active_host_profile();

}  // namespace opgauge::model

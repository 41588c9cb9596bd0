// The marker that keeps frameworks from a case on some vendors' hardware.
#pragma once

#include "cases/case.hpp"

namespace opgauge {

// Trims the words. Throws Error if there is no vendor, or a blank one, or a blank reason.
SkipNative make_skip_native(const std::vector<std::string>& vendors, std::string_view reason);

// The reason, if one of the case's markers names this vendor.
std::optional<std::string> native_skip_reason(const Case& the_case, std::string_view vendor);

}  // namespace opgauge

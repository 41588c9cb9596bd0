#include "cases/skip_native.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/text.hpp"

namespace opgauge {

SkipNative make_skip_native(const std::vector<std::string>& vendors, std::string_view reason) {
  SkipNative marker{{}, std::string(trim(reason))};
  if (marker.reason.empty()) fail("the 'reason' is blank; say why the baseline is skipped");
  if (vendors.empty()) fail("'vendors' is empty; name at least one");
  for (const std::string& vendor : vendors) {
    if (trim(vendor).empty()) fail("one of the 'vendors' is blank");
    marker.vendors.push_back(lower_case(trim(vendor)));
  }
  return marker;
}

std::optional<std::string> native_skip_reason(const Case& the_case, std::string_view vendor) {
  const std::string wanted = lower_case(trim(vendor));
  for (const SkipNative& marker : the_case.skip_native) {
    if (std::find(marker.vendors.begin(), marker.vendors.end(), wanted) != marker.vendors.end()) {
      return marker.reason;
    }
  }
  return std::nullopt;
}

}  // namespace opgauge

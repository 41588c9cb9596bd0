// Makes the hardware forget earlier calls, which software that remembers them does not.
#pragma once

#include <vector>

#include "device/device.hpp"

namespace opgauge {

// A sort of a thousand keys is over three times as fast once its branches are learnt.
void scrub_branch_predictors(bool on_every_core);

class CacheEvictor {
 public:
  explicit CacheEvictor(Device& device) : device_(device) {}
  // On a separate device this may only be queued.
  void evict();

 private:
  Device& device_;
  std::vector<std::byte> filler_;
  std::shared_ptr<void> device_filler_;
};

}  // namespace opgauge

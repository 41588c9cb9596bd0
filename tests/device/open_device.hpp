// For tests that run on each kind of device that the machine has.
#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "core/error.hpp"
#include "device/device.hpp"

namespace opgauge {

class OnDevice : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    try {
      opened_ = std::make_unique<Device>(*builtin_device(GetParam()));
    } catch (const Declined& missing) {
      GTEST_SKIP() << missing.what();
    }
  }

  Device& device() { return *opened_; }

 private:
  std::unique_ptr<Device> opened_;
};

inline std::string kind_as_name(const testing::TestParamInfo<const char*>& info) {
  return info.param;
}

}  // namespace opgauge

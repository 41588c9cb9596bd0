#include "device/device.hpp"

#include <gmock/gmock.h>

#include <cstring>
#include <vector>

#include "core/error.hpp"

namespace opgauge {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

opgauge_device timed_host_table() {
  opgauge_device table = *builtin_device("cpu");
  table.start_timer = [](void*) -> opgauge_status { return OPGAUGE_OK; };
  table.stop_timer = [](void*, double* milliseconds) -> opgauge_status {
    *milliseconds = 2.5;
    return OPGAUGE_OK;
  };
  return table;
}

TEST(Device, KnowsOnlyItsOwnKinds) {
  EXPECT_TRUE(Device(*builtin_device("cpu")).is_host());
  EXPECT_EQ(builtin_device("ascend"), nullptr);
}

TEST(Device, ReadsNothingPastTheEndOfAnOlderTable) {
  opgauge_device table = timed_host_table();
  table.struct_size = offsetof(opgauge_device, start_timer);
  EXPECT_FALSE(Device(table).has_timer());
}

TEST(Device, IgnoresTheEndOfANewerTable) {
  struct {
    opgauge_device table = timed_host_table();
    char later_fields[512] = "from the future";
  } newer;
  newer.table.struct_size = sizeof newer;
  Device device(newer.table);
  ASSERT_TRUE(device.has_timer());
  device.start_timer();
  EXPECT_EQ(device.stop_timer_ms(), 2.5);
}

TEST(Device, NeedsBothHalvesOfATimer) {
  opgauge_device table = timed_host_table();
  table.stop_timer = nullptr;
  EXPECT_FALSE(Device(table).has_timer());
}

TEST(Device, NamesWhatATableLacks) {
  opgauge_device table = *builtin_device("cpu");
  table.download = nullptr;
  EXPECT_THAT([&] { Device{table}; }, ThrowsMessage<Error>(HasSubstr("no 'download' function")));
  table.struct_size = 0;
  EXPECT_THAT([&] { Device{table}; }, ThrowsMessage<Error>(HasSubstr("struct_size (0)")));
}

TEST(Device, IsDeclinedInItsOwnWords) {
  opgauge_device table = *builtin_device("cpu");
  table.kind = "npu";
  table.open = [](opgauge_device_info*, const opgauge_message* message) {
    return opgauge_decline(message, "the slot is empty");
  };
  EXPECT_THAT([&] { Device{table}; }, ThrowsMessage<Declined>("no npu device: the slot is empty"));
}

TEST(Device, FillsInWhatOpenLeavesOut) {
  opgauge_device table = *builtin_device("cpu");
  table.open = [](opgauge_device_info*, const opgauge_message*) -> opgauge_status {
    return OPGAUGE_OK;
  };
  const Device device(table);
  EXPECT_STREQ(device.info().vendor, "");
  EXPECT_EQ(device.info().device_type, OPGAUGE_OTHER_DEVICE);
}

TEST(Device, ReportsAFailureThatHasNoReason) {
  opgauge_device table = *builtin_device("cpu");
  table.synchronize = [](void*) -> opgauge_status { return OPGAUGE_ERROR; };
  EXPECT_THAT([&] { Device(table).synchronize(); },
              ThrowsMessage<Error>("the cpu device failed to synchronize: it gave no reason"));
}

}  // namespace
}  // namespace opgauge

// Stands in for libnvidia-ml.so.1 beside the mock driver. MOCK_THROTTLE holds the reasons' bits.
#include <cstdio>
#include <cstring>

#include "settings.hpp"

#pragma GCC visibility push(default)
extern "C" {

int nvmlInit_v2() {
  return 0;
}
int nvmlSystemGetDriverVersion(char* text, unsigned capacity) {
  std::snprintf(text, capacity, "999.10");
  return 0;
}
int nvmlDeviceGetHandleByPciBusId_v2(const char* bus, void** device) {
  *device = device;
  return std::strcmp(bus, "0000:17:00.0") == 0 ? 0 : 6;
}
int nvmlDeviceGetClockInfo(void* /*device*/, int clock, unsigned* mhz) {
  *mhz = clock == 2 ? 2619 : setting("MOCK_THROTTLE") > 2 ? 1410 : 1980;
  return 0;
}
int nvmlDeviceGetCurrentClocksThrottleReasons(void* /*device*/, unsigned long long* reasons) {
  *reasons = setting("MOCK_THROTTLE");
  return 0;
}
}
#pragma GCC visibility pop

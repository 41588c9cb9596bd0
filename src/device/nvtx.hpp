// Marks a stretch of this thread's time for NVIDIA's profilers. Without one it costs nothing.
#pragma once

namespace opgauge {

class NvtxRange {
 public:
  explicit NvtxRange(const char* name);
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange();
};

}  // namespace opgauge

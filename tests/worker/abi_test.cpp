// Built plugins depend on these offsets: a member may be added at a struct's end, and never moved.
#include <dlpack/dlpack.h>
#include <gtest/gtest.h>

#include "core/error.hpp"
#include "opgauge/engine.h"
#include "worker/child/plugin.hpp"

namespace opgauge {
namespace {

TEST(Abi, TensorsAreDlpackTensors) {
  EXPECT_EQ(sizeof(opgauge_tensor), sizeof(DLTensor));
#define EXPECT_SAME_OFFSET(member) \
  EXPECT_EQ(offsetof(opgauge_tensor, member), offsetof(DLTensor, member))
  EXPECT_SAME_OFFSET(data);
  EXPECT_SAME_OFFSET(device.device_type);
  EXPECT_SAME_OFFSET(device.device_id);
  EXPECT_SAME_OFFSET(ndim);
  EXPECT_SAME_OFFSET(dtype.code);
  EXPECT_SAME_OFFSET(dtype.bits);
  EXPECT_SAME_OFFSET(dtype.lanes);
  EXPECT_SAME_OFFSET(shape);
  EXPECT_SAME_OFFSET(strides);
  EXPECT_SAME_OFFSET(byte_offset);
  EXPECT_EQ((std::vector<int>{OPGAUGE_INT, OPGAUGE_UINT, OPGAUGE_FLOAT, OPGAUGE_BFLOAT}),
            (std::vector<int>{kDLInt, kDLUInt, kDLFloat, kDLBfloat}));
  EXPECT_EQ((std::vector<int>{OPGAUGE_CPU, OPGAUGE_CUDA, OPGAUGE_OPENCL, OPGAUGE_OTHER_DEVICE}),
            (std::vector<int>{kDLCPU, kDLCUDA, kDLOpenCL, kDLExtDev}));
}

TEST(Abi, TheLastMembersOfVersionOneStayInPlace) {
  EXPECT_EQ(offsetof(opgauge_attribute, string), 48);
  EXPECT_EQ(offsetof(opgauge_node, outputs), 64);
  EXPECT_EQ(offsetof(opgauge_message, capacity), 16);
  EXPECT_EQ(offsetof(opgauge_problem, message), 80);
  EXPECT_EQ(offsetof(opgauge_plan, predicted_ms), 24);
  EXPECT_EQ(offsetof(opgauge_call, host), 80);
  EXPECT_EQ(offsetof(opgauge_variant, destroy), 56);
  EXPECT_EQ(offsetof(opgauge_device_info, stream), 64);
  EXPECT_EQ(offsetof(opgauge_device, stop_timer), 80);
  EXPECT_EQ(offsetof(opgauge_engine, next), 56);
}

TEST(Abi, ReadsVariantsOfALargerSizeAndRefusesANewerVersion) {
  struct Grown {
    opgauge_variant known;
    double added;
  };
  std::array<Grown, 2> variants = {{{{sizeof(Grown), "first"}}, {{sizeof(Grown), "second"}}}};
  for (Grown& variant : variants) {
    variant.known.execute = [](void*, const opgauge_call*) -> opgauge_status { return OPGAUGE_OK; };
  }
  opgauge_engine table{sizeof table, 1, "grown", nullptr, variants.size(), &variants[0].known};
  EXPECT_EQ(make_native_engine(table, {})->describe().variants.at(1).op, "second");
  table.abi_version = OPGAUGE_ABI_VERSION + 1;
  EXPECT_THROW(make_native_engine(table, {}), Error);
}

}  // namespace
}  // namespace opgauge

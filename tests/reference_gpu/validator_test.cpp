#include <gmock/gmock.h>

#include <cmath>
#include <cstring>

#include "device/open_device.hpp"
#include "verify/compare.hpp"

namespace opgauge {
namespace {

class DeviceValidator : public OnDevice {
 protected:
  // The device's own figure is checked, since the host would correct a false alarm.
  void expect_the_hosts_share(const Tensor& got, const Tensor& want, Criterion criterion) {
    const Comparison on_host = compare_output(got, want, criterion);
    std::optional<double> share;
    criterion.device_validator = [&](const Tensor& given, const ElementRule& rule) {
      return share.emplace(
          largest_error_share(device(), given, upload_tensor(device(), want), rule));
    };
    EXPECT_EQ(compare_output(got, want, criterion).mismatch, on_host.mismatch);
    EXPECT_EQ(share, on_host.budget_used)
        << name_of(got.dtype()) << " " << got.get(0) << " for " << want.get(0);
  }
};

TEST_P(DeviceValidator, JudgesEachPairOfRealsAsTheHostDoes) {
  const double values[] = {0.0, -0.0, 1, 1.0078125, 2, 0x1p-24, INFINITY, -INFINITY, NAN, -NAN};
  const auto one = [](DType dtype, double value) {
    return Tensor::from_doubles(dtype, {1}, std::span(&value, 1));
  };
  const Criterion criteria[] = {{{Match::bits}},
                                {{Match::value}},
                                {{Match::budget, one(DType::float64, 0.01)}},
                                {{Match::budget, one(DType::float64, NAN)}},
                                {{Match::bits}, Tolerance{1e-6, 0.5}}};
  for (const DType dtype : {DType::float16, DType::bfloat16, DType::float32, DType::float64}) {
    for (const Criterion& criterion : criteria) {
      for (const double got : values) {
        for (const double want : values) {
          expect_the_hosts_share(one(dtype, got), one(dtype, want), criterion);
        }
      }
    }
  }
}

TEST_P(DeviceValidator, JudgesIntegersExactly) {
  const std::int64_t values[] = {0, 1, -1, 0x5a, 1LL << 62, (1LL << 62) + 1};
  const std::pair<DType, DType> pairs[] = {{DType::int64, DType::int64},
                                           {DType::uint64, DType::int64},
                                           {DType::int32, DType::int64},
                                           {DType::uint8, DType::int8},
                                           {DType::boolean, DType::boolean}};
  const auto low_bytes = [](DType dtype, std::int64_t value) {
    Tensor tensor(dtype, {1});
    std::memcpy(tensor.data(), &value, tensor.bytes());
    return tensor;
  };
  for (const auto& [got_dtype, want_dtype] : pairs) {
    for (const std::int64_t got : values) {
      for (const std::int64_t want : values) {
        expect_the_hosts_share(low_bytes(got_dtype, got), low_bytes(want_dtype, want),
                               {{}, Tolerance{10, 10}, true});
      }
    }
  }
}

TEST_P(DeviceValidator, SeesOneWrongElementAnywhere) {
  const Tensor want(DType::float32, {100003});
  for (const std::int64_t wrong : {0, 32767, 32768, 70000, 100002}) {
    Tensor got = want.clone();
    got.set(wrong, 3);
    expect_the_hosts_share(got, want, {{}, Tolerance{2, 0}});
  }
}

INSTANTIATE_TEST_SUITE_P(, DeviceValidator, testing::Values("opencl", "cuda"), kind_as_name);

}  // namespace
}  // namespace opgauge

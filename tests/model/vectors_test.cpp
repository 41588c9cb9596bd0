// Known results of the NDDMA model. The first table is from the unit tests of CANN's
// graph-autofusion; the second was worked out from the model's rules.
#include <gmock/gmock.h>

#include "opgauge/model.hpp"

namespace opgauge::model {
namespace {

TEST(NddmaVectors, PublishedCyclesOf256Elements) {
  const std::tuple<const char*, int, int, int, double> vectors[] = {
      {"uint8", 1, 1, 2, 219.37435914613698},  {"uint8", 0, 1, 2, 216.18489573733697},
      {"int64", 129, 1, 8, 1490.654650874253}, {"int8", 4, 2, 2, 1846.461366862137},
      {"int8", 4, 2, 8, 3651.708216368829},    {"float16", 4, 2, 2, 1852.9241082038752},
      {"float16", 4, 2, 8, 3667.597650357177}, {"float32", 4, 2, 2, 415.93874765450965},
      {"float32", 4, 2, 8, 801.7379345551185}, {"int64", 4, 2, 2, 436.1371738143462},
      {"int64", 4, 2, 8, 834.98120223776},
  };
  for (const auto& [dtype, src, dst, cores, cycles] : vectors) {
    const Prediction result =
        evaluate({dtype, {256}, {src}, {dst}, cores}, load_profile("ascend-v35"));
    EXPECT_NEAR(result.cycles.value_or(0), cycles, 1e-6);
    EXPECT_EQ(result.model, "NDDMA_1D_MULTICORE_V2");
  }
}

struct KnownResult {
  Prediction (*price)(const Copy&, const Profile&);
  Copy copy;
  std::variant<double, Fallback> outcome;
  std::optional<View> effective;
};

std::vector<KnownResult> known_results() {
  using enum Fallback;
  using Ids = std::vector<std::int64_t>;
  return {
      {evaluate, {"float32", {3, 8}, {8, 1}, {8, 1}, 2}, 240.051190659},
      {evaluate, {"int64", {8, 8}, {1, 1}, {1, 1}, 1}, 217.793839848},
      {evaluate, {"int64", {8, 8, 8}, {1, 1, 1}, {1, 1, 1}, 1}, 326.377609033},
      {evaluate, {"int64", {8, 8, 8, 8}, {1, 1, 1, 1}, {1, 1, 1, 1}, 1}, 1418.910576290},
      {evaluate, {"int64", {8, 8, 8, 8, 8}, {1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, 1}, 10383.037128126},
      {predict,
       {"float32", {4, 64}, {128, 2}, {64, 1}, 2, {}, {}, Ids{3, 1}},
       272.570893392,
       View{{256}, {2}, {1}}},
      {predict,
       {"int64", {1, 1, 1, 4, 64}, {256, 256, 256, 64, 1}, {256, 256, 256, 64, 1}, 8},
       554.410656866,
       View{{256}, {1}, {1}}},
      {predict,
       {"float32", {32, 64}, {1, 32}, {64, 1}, 8},
       5879.245638788,
       View{{32, 64}, {1, 32}, {64, 1}}},
      {predict,
       {"float16", {2, 3, 4, 16}, {3000, 1000, 16, 1}, {192, 64, 16, 1}, 3},
       852.255384653,
       View{{6, 64}, {1000, 1}, {64, 1}}},
      {predict,
       {"int8", {2, 3, 4, 5, 6}, {1, 2, 6, 24, 120}, {360, 120, 30, 6, 1}, 4},
       3001.780976728,
       View{{2, 3, 4, 5, 6}, {1, 2, 6, 24, 120}, {360, 120, 30, 6, 1}}},
      {predict,
       {"int32", {2, 2, 2, 2, 2, 2}, {32, 16, 8, 4, 2, 1}, {32, 16, 8, 4, 2, 1}, 1},
       242.925129537,
       View{{64}, {1}, {1}}},
      {predict,
       {"float32", {4, 64}, {64, 1}, {64, 1}, 2, {}, {false, true}},
       264.094545591,
       View{{4, 64}, {64, 1}, {64, 1}}},
      {predict,
       {"float32", {4, 64}, {64, 1}, {64, 1}, 2, {}, {true, false}},
       262.795241507,
       View{{256}, {1}, {1}}},
      {predict,
       {"float32", {4, 40}, {64, 1}, {64, 1}, 2, {4, 64}},
       252.860185522,
       View{{160}, {1}, {1}}},
      {predict,
       {"float32", {4, 40}, {64, 1}, {64, 1}, 2, {4, 64}, {false, true}},
       199.982959002,
       View{{4, 40}, {64, 1}, {64, 1}}},
      {predict,
       {"float16", {8, 32}, {0, 1}, {32, 1}, 8},
       585.978587411,
       View{{8, 32}, {0, 1}, {32, 1}}},
      {predict, {"float16", {8, 32}, {0, 0}, {32, 1}, 8}, 438.524280187, View{{256}, {0}, {1}}},
      {predict,
       {"int8", {4, 7, 64}, {64, 0, 1}, {64, 0, 1}, 2},
       219.374359146,
       View{{256}, {1}, {1}}},
      {predict,
       {"int8", {4, 1, 64}, {64, 0, 1}, {64, 0, 1}, 2, {}, {false, true, false}},
       220.518569185,
       View{{4, 64}, {64, 1}, {64, 1}}},
      {predict, {"uint8", {256, 1}, {1, 0}, {1, 0}, 2}, 219.374359146, View{{256}, {1}, {1}}},
      {predict,
       {"float32", {16, 1}, {1, 0}, {8, 0}, 2},
       stride_invalid,
       View{{16, 1}, {1, 0}, {8, 0}}},
      {predict,
       {"int8", {2, 2, 2}, {2, 8, 1}, {32, 8, 2}, 1},
       schema_mismatch,
       View{{2, 2, 2}, {2, 8, 1}, {32, 8, 2}}},
      {predict, {"int8", {1}, {0}, {0}, 1}, rank_unsupported, View{{}, {}, {}}},
      {predict, {"int8", {}, {}, {}, 1}, no_descriptor},
      {evaluate, {"int8", {}, {}, {}, 1}, rank_unsupported},
      {evaluate,
       {"int8", {8, 8, 8, 8, 8, 8}, {1, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1}, 1},
       rank_unsupported},
      {evaluate,
       {"int8", {8, 8, 8, 8, 8, 8, 8}, {1, 1, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1, 1}, 1},
       rank_unsupported},
      {evaluate, {"int32", {16}, {1}, {}, 1}, schema_mismatch},
      {evaluate, {"int8", {16}, {1}, {1}, 0}, schema_mismatch},
      {evaluate, {"int64", {9223372036854775807}, {1}, {1}, 1}, schema_mismatch},
      {evaluate, {"unsupported_dtype", {16}, {1}, {1}, 1}, dtype_unsupported},
      {evaluate, {"", {16}, {1}, {1}, 1}, dtype_unsupported},
      {predict, {"float16", {256}, {1}, {1}, 1, {}, {}, {}, 4}, dtype_unsupported},
      {evaluate, {"int8", {16}, {1}, {0}, 1}, stride_invalid},
      {evaluate, {"int8", {16}, {-1}, {1}, 1}, stride_invalid},
      {evaluate, {"int8", {0}, {1}, {1}, 1}, stride_invalid},
      {evaluate, {"int8", {4, 8}, {8, 1}, {8, 1}, 1, {}, {}, Ids{0, 0}}, codegen_mismatch},
      {predict, {"int8", {64}, {2}, {1}, 1, {}, {}, Ids{}}, codegen_mismatch},
      {predict, {"int8", {256}, {1}, {1}, 1, {}, {}, {}, {}, true}, codegen_mismatch},
  };
}

TEST(NddmaVectors, ViewsCyclesAndFallbacks) {
  int number = 0;
  for (const auto& [price, copy, outcome, effective] : known_results()) {
    SCOPED_TRACE(++number);
    const Prediction result = price(copy, load_profile("ascend-v35"));
    const View view = result.effective.value_or(View{{"none"}});
    EXPECT_EQ(result.raw_rank, copy.dims.size());
    if (const auto* cycles = std::get_if<double>(&outcome)) {
      EXPECT_EQ(result.fallback_reason, Fallback::none);
      EXPECT_NEAR(result.cycles.value_or(0), *cycles, 1e-6);
      EXPECT_EQ(result.model,
                view.dims.size() == 1 ? "NDDMA_1D_MULTICORE_V2" : "NDDMA_ND_MULTICORE_V1");
    } else {
      EXPECT_EQ(name_of(result.fallback_reason), name_of(std::get<Fallback>(outcome)));
    }
    if (effective) {
      EXPECT_EQ(std::tie(view.dims, view.src_strides, view.dst_strides),
                std::tie(effective->dims, effective->src_strides, effective->dst_strides));
    }
  }
}

}  // namespace
}  // namespace opgauge::model

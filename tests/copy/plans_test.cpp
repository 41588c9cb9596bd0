// Every candidate plan of seeded random copies, on every SIMD target, against a plain loop.
#include <gmock/gmock.h>
#include <hwy/targets.h>

#include <cstring>
#include <numeric>
#include <set>

#include "core/layout.hpp"
#include "core/random.hpp"
#include "kernels/copy/run_plan.hpp"

namespace opgauge {
namespace {

struct AwkwardCopy {
  Layout source;
  Layout destination;
  std::size_t source_offset;
  std::size_t destination_offset;
};

AwkwardCopy awkward_copy(std::uint64_t seed) {
  std::uint64_t draws = 0;
  const auto below = [&](std::uint64_t count) {
    return static_cast<std::int64_t>(random_bits(seed, draws++) % count);
  };
  constexpr DType dtypes[] = {DType::uint8, DType::uint16, DType::uint32, DType::uint64};
  constexpr std::int64_t extents[] = {1, 2, 3, 4, 5, 8, 15, 16, 17, 32, 48, 64, 67, 128, 300, 4500};
  const DType dtype = dtypes[below(4)];
  Shape shape;
  // Seams and packed runs need columns of whole lines.
  const bool round = seed % 3 == 0;
  for (std::int64_t rank = 1 + below(6); rank > 0; --rank) {
    std::int64_t extent = extents[below(std::size(extents))];
    if (round && extent > 5) extent = 16 * (1 + below(8));
    if (element_count(shape) * extent <= 90000) shape.push_back(extent);
  }
  // Half of the sides are plain permutations, which the fastest methods need.
  const auto draw_strides = [&](bool may_broadcast) {
    const bool plain = round || below(2) == 0;
    std::vector<std::size_t> order(shape.size());
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t i = order.size(); i > 1; --i) std::swap(order[i - 1], order[below(i)]);
    Shape strides(shape.size());
    std::int64_t stride = !plain && below(3) == 0 ? 2 + below(4) : 1;
    for (const std::size_t axis : order) {
      if (may_broadcast && !plain && below(5) == 0) continue;
      strides[axis] = !plain && below(4) == 0 ? -stride : stride;
      stride = stride * shape[axis] + (!plain && below(3) == 0 ? 1 + below(16) : 0);
    }
    return strides;
  };
  const auto draw_offset = [&] { return below(4) == 0 ? below(64) : below(4) * 16; };
  return {{dtype, shape, draw_strides(true)},
          {dtype, shape, draw_strides(false)},
          static_cast<std::size_t>(draw_offset()),
          static_cast<std::size_t>(draw_offset())};
}

// Ends exactly where the tensor does, so that a sanitizer sees any access beyond it.
class Side {
 public:
  Side(const Layout& layout, std::size_t offset)
      : bytes_(offset + footprint_of(layout).elements * size_of(layout.dtype)),
        origin_(offset + footprint_of(layout).origin * size_of(layout.dtype)),
        memory_(static_cast<std::byte*>(operator new (bytes_, std::align_val_t{64}))) {
    clear();
  }
  Side(const Side&) = delete;
  ~Side() { operator delete (memory_, std::align_val_t{64}); }

  std::byte* origin() { return memory_ + origin_; }
  void clear() { std::memset(memory_, 0xEE, bytes_); }
  bool operator==(const Side& other) const {
    return std::memcmp(memory_, other.memory_, bytes_) == 0;
  }

  void scramble() {
    for (std::size_t at = 0; at < bytes_; at += 8) {
      const std::uint64_t word = mix_bits(at + 1);
      std::memcpy(memory_ + at, &word, std::min<std::size_t>(8, bytes_ - at));
    }
  }

 private:
  std::size_t bytes_;
  std::size_t origin_;
  std::byte* memory_;
};

void force_target(std::int64_t target) {
  hwy::SetSupportedTargetsForTest(target);
  hwy::GetChosenTarget().Update(hwy::SupportedTargets());
}

TEST(CopyPlans, AllGiveWhatAPlainLoopGivesOnEveryTarget) {
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  std::set<std::tuple<model::TileMethod, bool, bool, bool, bool>> kinds;
  int seams = 0;
  int packed = 0;
  for (std::uint64_t seed = 0; seed < 1500; ++seed) {
    const auto [from, to, from_offset, to_offset] = awkward_copy(seed);
    Side source(from, from_offset);
    Side expected(to, to_offset);
    Side actual(to, to_offset);
    source.scramble();
    scatter(gather(from, source.origin()), to, expected.origin());
    const auto view =
        model::normalize_copy(size_of(from.dtype), from.shape, from.strides, to.strides);
    for (model::CopyPlan plan : model::single_thread_plans(view, true)) {
      kinds.emplace(plan.method, plan.staged, plan.streamed, plan.prefetched, plan.in_strips);
      seams += model::seam_of(view, plan).columns_apart != 0;
      packed += model::packs_runs(view, plan);
      plan.threads = seed % 8 == 0 ? 3 : 1;
      for (const std::int64_t target : targets) {
        force_target(target);
        actual.clear();
        kernels::run_copy_plan(view, plan, source.origin(), actual.origin());
        ASSERT_TRUE(actual == expected)
            << "seed " << seed << ", " << hwy::TargetName(target) << ", " << describe(plan);
      }
    }
  }
  force_target(0);
  EXPECT_GE(seams, 50);
  EXPECT_GE(packed, 5);
  EXPECT_EQ(kinds.size(), 16) << "a way of copying went untested";
}

}  // namespace
}  // namespace opgauge

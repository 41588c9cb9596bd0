// A real race, so the build for ThreadSanitizer leaves it out: keys that change between two passes
// make threads write the same scratch, within its bounds.
#include <gtest/gtest.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "core/random.hpp"
#include "kernels/unique/primitives.hpp"
#include "opgauge/unique.hpp"

namespace opgauge {
namespace {

constexpr std::int64_t changing_size = 40000;

// Each kind leads to another method; the last two hold NaNs and zeros if read as floats.
std::uint64_t word_of_kind(std::uint64_t kind, std::uint64_t i) {
  const std::uint64_t bits = mix_bits(i + 1);
  const std::uint64_t words[] = {i,
                                 bits % 100,
                                 bits % 60000,
                                 mix_bits(bits % 300),
                                 bits,
                                 bits >> 30,
                                 7,
                                 mix_bits(bits % 6),
                                 bits % 100 * 2,
                                 bits % 4 != 0 ? bits % 3 << 50 : bits,
                                 bits % 2 == 0 ? ~std::uint64_t{0} : i,
                                 i / 5000 << 40};
  return words[kind % std::size(words)];
}

class ChangingWords {
 public:
  ChangingWords()
      : words_(static_cast<std::uint64_t*>(mmap(nullptr, 8 * changing_size, PROT_READ | PROT_WRITE,
                                                MAP_SHARED | MAP_ANONYMOUS, -1, 0))),
        writer_(fork()) {
    if (writer_ != 0) return;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    for (std::uint64_t round = 1;; ++round) {
      const std::uint64_t draw = mix_bits(round);
      const std::uint64_t step = draw % 4 == 0 ? 997 : 1;
      for (std::uint64_t i = 0; i < changing_size; i += step)
        words_[i] = word_of_kind(draw >> 8, i);
      usleep((draw >> 32) % 200);
    }
  }
  ChangingWords(const ChangingWords&) = delete;
  ~ChangingWords() {
    kill(writer_, SIGKILL);
    waitpid(writer_, nullptr, 0);
    munmap(words_, 8 * changing_size);
  }

  const void* data() const { return words_; }

 private:
  std::uint64_t* words_;
  pid_t writer_;
};

void expect_below(const Buffer& list, std::int64_t limit) {
  for (const std::int64_t entry : list.as<std::int64_t>()) {
    if (entry < 0 || entry >= limit) FAIL() << entry << " is not below " << limit;
  }
}

TEST(Unique, StaysInBoundsWhileItsInputChanges) {
  const ChangingWords input;
  const char* const rounds = std::getenv("OPGAUGE_TEST_ROUNDS");
  for (std::uint64_t call = 1;
       call <= 1500 * (rounds != nullptr ? std::stoul(rounds) : 1) && !HasFailure(); ++call) {
    const std::uint64_t draw = mix_bits(call);
    const auto bit = [&](int place) { return (draw >> place & 1) != 0; };
    constexpr DType dtypes[] = {DType::int64, DType::int64, DType::float64, DType::float32};
    const DType dtype = dtypes[draw % 4];
    const bool by_rows = bit(2) && bit(3) && bit(4);
    const std::int64_t width = by_rows ? 4 : 1;
    const std::int64_t shape[] = {changing_size / width, width};
    const UniqueResult result =
        unique({input.data(), dtype, shape}, {0, bit(5) || bit(6), bit(7), bit(8), bit(9), bit(10),
                                              bit(11) ? 1 : 2, (draw >> 12) % 16 == 0});
    ASSERT_EQ(result.values.bytes(), result.count * width * size_of(dtype));
    ASSERT_EQ(result.index.bytes(), bit(8) ? 8 * result.count : 0);
    ASSERT_EQ(result.counts.bytes(), bit(10) ? 8 * result.count : 0);
    expect_below(result.index, shape[0]);
    expect_below(result.inverse, result.count);
  }
}

// The bounds and the sample come from two readings.
TEST(Unique, BinsKeysThatLieOutsideTheirBounds) {
  const auto& loops = kernels::primitives<std::int32_t>();
  for (const std::int32_t stray : {INT32_MIN, 0, INT32_MAX}) {
    const std::vector<std::int32_t> keys(kernels::binning_sample_size, stray);
    const auto binning = loops.choose_binning({1 << 29, 1 << 30}, 264, keys.data(), 1);
    std::vector<std::uint16_t> bins(keys.size());
    loops.bin(keys.data(), keys.size(), binning, bins.data());
    EXPECT_NEAR(bins[0], stray > 0 ? binning.bins - 1 : 0, 1);
  }
}

}  // namespace
}  // namespace opgauge

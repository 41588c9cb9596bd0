#include "cases/fill/fill.hpp"

#include <cmath>
#include <cstring>

#include "cases/fill/keys.hpp"
#include "cases/fill/portable_math.hpp"
#include "cases/npy.hpp"
#include "core/blocks.hpp"
#include "core/error.hpp"
#include "core/random.hpp"

namespace opgauge {
namespace {

// Fills a tensor that is not empty.
struct Generator {
  Tensor& tensor;
  std::uint64_t seed;

  void operator()(const fills::Uniform& uniform) const {
    const bool floored = uniform.whole_numbers || !is_floating(tensor.dtype());
    fill_with_reals(tensor, by_index([=, seed = seed](std::int64_t i) {
                      const double value = uniform.offset + uniform.scale * random_unit(seed, i);
                      return floored ? std::floor(value) : value;
                    }));
  }

  void operator()(const fills::UniformIntegers& uniform) const {
    fill_with_words(tensor, by_index([range = uniform.range, seed = seed](std::int64_t i) {
                      return range.bits(scale_bits(random_bits(seed, i), range.last()));
                    }));
  }

  void operator()(const fills::Normal& normal) const {
    fill_with_reals(tensor, by_index([=, seed = seed](std::int64_t i) {
                      const auto odd = static_cast<std::int64_t>(random_bits(seed, i) >> 11 | 1);
                      const double p = static_cast<double>(odd) * 0x1p-53;
                      return normal.offset + normal.scale * portable::normal_quantile(p);
                    }));
  }

  void operator()(const fills::RandomBits& /*unused*/) const {
    const std::uint64_t mask = tensor.dtype() == DType::boolean ? 1 : ~0ULL;
    fill_with_words(
        tensor, by_index([=, seed = seed](std::int64_t i) { return random_bits(seed, i) & mask; }));
  }

  void operator()(const fills::Cycle& cycle) const {
    std::size_t filled = std::min(cycle.values.bytes(), tensor.bytes());
    std::memcpy(tensor.data(), cycle.values.data(), filled);
    for (; filled < tensor.bytes(); filled *= 2) {
      std::memcpy(tensor.data() + filled, tensor.data(), std::min(filled, tensor.bytes() - filled));
    }
  }

  void operator()(const fills::Linspace& line) const {
    const auto intervals = static_cast<double>(tensor.size() - 1);
    const double step = intervals > 0 ? (line.end - line.start) / intervals : 0;
    fill_with_reals(tensor, by_index([=](std::int64_t i) {
                      return line.start + static_cast<double>(i) * step;
                    }));
  }

  void operator()(const fills::LinearMod& linear) const {
    const auto make = [linear](std::int64_t first, auto block) {
      auto value = static_cast<std::uint64_t>(
          (static_cast<__uint128_t>(first) * linear.step + linear.start) % linear.modulus);
      const std::uint64_t room = linear.modulus - linear.step;
      for (auto& element : block) {
        element = value;
        value = value >= room ? value - room : value + linear.step;
      }
    };
    is_integer(tensor.dtype()) ? fill_with_words(tensor, make) : fill_with_reals(tensor, make);
  }

  void operator()(const fills::Wave& wave) const {
    fill_with_reals(tensor, by_index([=](std::int64_t i) {
                      const auto x = static_cast<double>(i);
                      const double sum =
                          portable::sin(x * wave.sin_step) + portable::cos(x * wave.cos_step);
                      return wave.offset + wave.scale * sum / 2;
                    }));
  }

  void operator()(const fills::Keys& keys) const { fill_with_keys(tensor, keys, seed); }
};

void turn_into_variances(Tensor& values) {
  for (std::int64_t i = 0; i < values.size(); ++i) {
    const double inverse = values.get(i);
    if (inverse < 0) fail("inv_variance[{}] is {}; no variance gives a negative one", i, inverse);
    const double variance = 1 / (inverse * inverse);
    values.set(i, variance);
    // Only overflow and underflow lose more than a rounding does.
    if (is_floating(values.dtype()) &&
        std::abs(values.get(i) - variance) > epsilon_of(values.dtype()) * variance) {
      fail("inv_variance[{}] is {}, and {} cannot hold its variance of {}; store it as float", i,
           inverse, name_of(values.dtype()), variance);
    }
  }
}

void keep_to_domain(Tensor& values, Domain domain, bool is_exact) {
  const Tensor parts = values.parts();
  for (std::int64_t i = 0; is_exact && i < parts.size(); ++i) {
    if (domain.holds(parts.get(i)) || std::isnan(parts.get(i))) continue;
    fail("its value {} lies outside its domain, [{}, {}]", parts.get(i), domain.low, domain.high);
  }
  // Fewer could all miss by chance.
  constexpr std::int64_t telling_size = 64;
  if (!is_exact && clamp_values(values, domain) == parts.size() && parts.size() >= telling_size) {
    fail("its generator draws no value inside its domain, [{}, {}]", domain.low, domain.high);
  }
}

}  // namespace

bool Fill::is_exact() const {
  using namespace fills;
  return std::visit(
      []<class Recipe>(const Recipe& /*unused*/) {
        return std::is_same_v<Recipe, Cycle> || std::is_same_v<Recipe, Linspace> ||
               std::is_same_v<Recipe, LinearMod> || std::is_same_v<Recipe, NpyFile> ||
               std::is_same_v<Recipe, Blob>;
      },
      recipe);
}

Tensor generate(const Fill& fill, const Layout& layout, std::uint64_t seed) {
  Tensor values = std::visit(
      [&]<class Recipe>(const Recipe& recipe) {
        if constexpr (std::is_same_v<Recipe, fills::NpyFile>) {
          return read_npy_as(recipe.path, layout);
        } else if constexpr (std::is_same_v<Recipe, fills::Blob>) {
          return read_blob(recipe.path, layout);
        } else {
          Tensor tensor = Tensor::uninitialized(layout.dtype, layout.shape);
          // The two parts of a random complex number are drawn apart.
          Tensor target = fill.is_exact() ? tensor : tensor.parts();
          if (tensor.size() > 0) Generator{target, fill.seed.value_or(seed)}(recipe);
          return tensor;
        }
      },
      fill.recipe);
  if (fill.inverse_square) turn_into_variances(values);
  if (fill.domain) keep_to_domain(values, *fill.domain, fill.is_exact());
  for (std::int64_t i = fill.nan_start; i < values.size() && i - fill.nan_start < fill.nan_count;
       ++i) {
    values.set(i, std::numeric_limits<double>::quiet_NaN());
  }
  return values;
}

}  // namespace opgauge

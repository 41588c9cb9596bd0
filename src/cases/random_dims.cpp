// Random and simpler forms of a case with dims.
#include <algorithm>

#include "cases/mutation.hpp"
#include "cases/native/case_source.hpp"
#include "core/random.hpp"

namespace opgauge {
namespace {

// The multiple of the dim's step nearest below `wanted` that its bounds allow.
std::int64_t allowed_near(const Dim& dim, std::int64_t wanted) {
  const std::int64_t value = std::min(wanted, dim.most) / dim.multiple_of * dim.multiple_of;
  if (value >= dim.least) return value;
  return std::min(dim.value, ((dim.least - 1) / dim.multiple_of + 1) * dim.multiple_of);
}

std::int64_t largest_tensor_of(const Case& the_case) {
  std::int64_t largest = 0;
  for (const Operands* operands : {&the_case.problem.inputs, &the_case.problem.outputs}) {
    for (const auto& operand : *operands) {
      if (!operand || !operand->layout.is_known()) continue;
      largest = std::max(largest, element_count(operand->layout.shape));
    }
  }
  return largest;
}

std::optional<Case> sound_case_with(const Case& model, const DimValues& dims,
                                    const std::string& name) {
  Case made = model.source->read_with(dims, name);
  if (!made.invalid_reason.empty() || !made.skip_reason.empty()) return std::nullopt;
  made.claims_file.clear();
  return made;
}

}  // namespace

std::optional<Case> with_random_dims(const Case& model, const std::string& name, std::uint64_t seed,
                                     std::int64_t most_elements) {
  DimValues dims;
  std::uint64_t drawn = 0;
  for (const Dim& dim : model.dims) {
    if (!dim.is_free || random_bits(seed, drawn++) % 8 == 0) continue;
    const std::int64_t steps =
        awkward_extents.at(random_bits(seed, drawn++) % awkward_extents.size());
    const __int128_t wanted = static_cast<__int128_t>(steps) * dim.multiple_of;
    // Below the least, the same extents serve as distances from it.
    const __int128_t moved = wanted < dim.least ? wanted + dim.least : wanted;
    dims[dim.name] =
        allowed_near(dim, static_cast<std::int64_t>(std::min<__int128_t>(moved, dim.most)));
  }
  std::optional<Case> made = sound_case_with(model, dims, name);
  return made && largest_tensor_of(*made) <= most_elements ? made : std::nullopt;
}

std::vector<Case> with_smaller_dims(const Case& the_case) {
  std::vector<Case> cases;
  for (const Dim& dim : the_case.dims) {
    std::int64_t last = -1;
    for (const std::int64_t wanted :
         {std::int64_t{1}, dim.value / 2, dim.value - dim.value / 8 - 1, dim.value - 1}) {
      const std::int64_t value = allowed_near(dim, wanted);
      if (!dim.is_free || value >= dim.value || value <= last) continue;
      last = value;
      if (auto made = sound_case_with(the_case, {{dim.name, value}}, the_case.name)) {
        cases.push_back(std::move(*made));
      }
    }
  }
  return cases;
}

}  // namespace opgauge

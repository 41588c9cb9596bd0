#include "verify/sensitivity.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "core/random.hpp"
#include "verify/magnitudes.hpp"

namespace opgauge {
namespace {

// Loosely: it only has to tell the same function from another.
bool agree(const Tensor& whole, const Tensor& other) {
  const Tensor a = whole.parts();
  const Tensor b = other.parts();
  double error = 0;
  double size = 0;
  for (std::int64_t i = 0; i < a.size(); ++i) {
    if (!is_floating(a.dtype())) {
      error += a.get(i) != b.get(i) ? 1 : 0;
      size += 1;
    } else if (std::isfinite(a.get(i))) {
      error += std::pow(a.get(i) - b.get(i), 2);
      size += std::pow(a.get(i), 2);
    }
  }
  return error <= size / 4;
}

bool changes(const Tensors& tensors, Retype retype) {
  return std::ranges::any_of(tensors, [&](const auto& tensor) {
    return tensor && retype(tensor->dtype()) != tensor->dtype();
  });
}

bool is_computed_with(const std::optional<Tensor>& input) {
  return input && is_inexact(input->dtype()) && input->size() > 0;
}

// The low bits of a float64 that came from this input. No arithmetic but an exact one keeps them.
constexpr std::uint64_t tag_mask = 0xffffff;
std::uint64_t tag_of(std::size_t slot) {
  return (mix_bits(slot + 1) & tag_mask) | 1;
}

Tensors tagged(const Tensors& inputs) {
  Tensors wide = retyped(inputs, as_float64);
  for (std::size_t slot = 0; slot < wide.size(); ++slot) {
    auto& input = wide[slot];
    if (!input || part_of(input->dtype()) != DType::float64) continue;
    input = input->clone();
    Tensor parts = input->parts();
    for (std::int64_t i = 0; i < parts.size(); ++i) {
      std::uint64_t& bits = parts.data<std::uint64_t>()[i];
      if (std::isnormal(parts.get(i))) bits = (bits & ~tag_mask) | tag_of(slot);
    }
  }
  return wide;
}

// Adds the inputs that it holds copies of. False if it holds anything else but zero and one filler.
bool collect_sources(const Tensor& output, std::size_t input_count,
                     std::set<std::size_t>& sources) {
  const Tensor parts = output.parts();
  if (parts.dtype() != DType::float64) return false;
  std::optional<double> filler;
  bool has_copies = false;
  for (std::int64_t i = 0; i < parts.size(); ++i) {
    if (!std::isnormal(parts.get(i))) continue;
    std::size_t slot = 0;
    while (slot < input_count && tag_of(slot) != (parts.data<std::uint64_t>()[i] & tag_mask))
      ++slot;
    if (slot < input_count) {
      sources.insert(slot);
      has_copies = true;
    } else if (std::exchange(filler, parts.get(i)).value_or(parts.get(i)) != parts.get(i)) {
      return false;
    }
  }
  return has_copies;
}

}  // namespace

DType as_it_is(DType dtype) {
  return dtype;
}

DType as_float32(DType dtype) {
  return is_floating(dtype) && size_of(dtype) == 2 ? DType::float32 : dtype;
}

// A narrow float is a code that the reference decodes, as an integer is.
DType as_float64(DType dtype) {
  if (is_complex(dtype)) return DType::complex128;
  return is_floating(dtype) && !is_narrow_float(dtype) ? DType::float64 : dtype;
}

DType as_int64(DType dtype) {
  return is_integer(dtype) && !is_sub_byte(dtype) && size_of(dtype) < 8 ? DType::int64 : dtype;
}

Problem retyped(Problem problem, Retype retype) {
  for (Operands* operands : {&problem.inputs, &problem.outputs}) {
    for (auto& operand : *operands) {
      if (!operand) continue;
      operand->layout.dtype = retype(operand->layout.dtype);
      if (operand->constant)
        operand->constant = operand->constant->converted(operand->layout.dtype);
    }
  }
  return problem;
}

Tensors retyped(Tensors tensors, Retype retype) {
  for (auto& tensor : tensors) {
    if (tensor) tensor = tensor->converted(retype(tensor->dtype()));
  }
  return tensors;
}

// An error term that is computed on purpose, as by Knuth's two-sum, is exactly 0 in a wider type.
bool is_rounding_noise(const Tensor& output, const Tensor& widened) {
  if (!is_inexact(output.dtype())) return false;
  const double left = rms_of(widened);
  return left > 0 && left < 0x1p-18 * rms_of(output);
}

bool may_be_copied(const Tensor& output, const Tensors& inputs) {
  const Tensor parts = output.parts();
  std::set<double> missing;
  for (std::uint64_t sample = 0; sample < 16 && parts.size() > 0; ++sample) {
    const double value =
        parts.get(static_cast<std::int64_t>(random_bits(0, sample) % parts.size()));
    if (std::isnormal(value)) missing.insert(std::abs(value));
  }
  // One value may be a filler, unless there is no other.
  const std::size_t excused = missing.size() > 1 ? 1 : 0;
  bool has_source = false;
  for (const auto& input : inputs) {
    if (!input || input->dtype() != output.dtype()) continue;
    has_source = true;
    const Tensor values = input->parts();
    for (std::int64_t i = 0; i < values.size() && missing.size() > excused; ++i) {
      if (!std::isnan(values.get(i))) missing.erase(std::abs(values.get(i)));
    }
  }
  return has_source && missing.size() <= excused;
}

std::optional<Tensors> Sensitivity::compute(const Tensors& inputs, Retype retype,
                                            const Tensors& like,
                                            std::optional<Roundings> roundings) const {
  Problem problem = retyped(problem_, retype);
  problem.roundings = roundings;
  auto outputs = compute_(problem, retyped(inputs, retype));
  if (!outputs || outputs->size() != like.size()) return std::nullopt;
  for (std::size_t slot = 0; slot < like.size(); ++slot) {
    const auto& output = outputs->at(slot);
    const auto& model = like[slot];
    if (!model) continue;
    if (!output || output->shape() != model->shape() ||
        is_complex(output->dtype()) != is_complex(model->dtype()) ||
        is_inexact(output->dtype()) != is_inexact(model->dtype())) {
      return std::nullopt;
    }
  }
  return outputs;
}

Retype Sensitivity::widening() {
  if (widening_) return *widening_;
  for (const Retype retype : {as_float64, as_float32, as_it_is}) {
    if (retype != as_it_is && !changes(inputs_, retype)) continue;
    auto outputs = compute(inputs_, retype, expected_);
    const auto agrees = [](const auto& want, const auto& got) {
      return !want || agree(*want, got.value()) || is_rounding_noise(*want, got.value());
    };
    if (!outputs || !std::ranges::equal(expected_, *outputs, agrees)) continue;
    widened_outputs_ = std::move(*outputs);
    return widening_.emplace(retype);
  }
  return widening_.emplace(nullptr);
}

const Tensors& Sensitivity::widened_outputs() {
  widening();
  return widened_outputs_;
}

bool Sensitivity::takes(const Roundings& roundings) {
  if (!takes_roundings_) {
    takes_roundings_ = compute(inputs_, widening(), expected_, roundings).has_value();
  }
  return *takes_roundings_;
}

bool Sensitivity::is_own(const Tensors& inputs) const {
  return std::ranges::equal(inputs, inputs_, [](const auto& a, const auto& b) {
    return a && b ? a->data() == b->data() : !a && !b;
  });
}

// If one element of an input reaches k outputs, each output has k * inputs / outputs of them.
std::vector<double> Sensitivity::count_terms() {
  std::vector<double> terms(expected_.size(), 1);
  const Retype retype = widening();
  for (std::size_t number = 0; retype != nullptr && number < inputs_.size(); ++number) {
    if (!is_computed_with(inputs_[number])) continue;
    Tensors inputs = retyped(inputs_, retype);
    Tensor& input = inputs[number].emplace(inputs[number].value().clone());
    // Off every edge, where padding or a mask might hide it.
    std::int64_t middle = 0;
    std::int64_t longest = 1;
    Tensor parts = input.parts();
    for (const std::int64_t extent : parts.shape()) {
      middle = middle * extent + extent / 2;
      longest = std::max(longest, extent);
    }
    parts.set(middle, parts.get(middle) == 0 ? 0.125 : parts.get(middle) * 0.875);
    const auto outputs = compute(inputs, retype, expected_);
    for (std::size_t slot = 0; outputs && slot < terms.size(); ++slot) {
      if (!expected_[slot] || expected_[slot].value().size() == 0) continue;
      const Tensor before = widened_outputs_[slot].value().parts();
      const Tensor after = outputs->at(slot).value().parts();
      double reached = 0;
      for (std::int64_t i = 0; i < before.size(); ++i) {
        if (before.get(i) != after.get(i) && !std::isnan(before.get(i))) ++reached;
      }
      const double ratio = static_cast<double>(parts.size()) / static_cast<double>(before.size());
      // In a chain of products each output depends on all weights, but no one sum is so long.
      const double count = std::min(reached * ratio, 16 * static_cast<double>(longest));
      terms[slot] = std::max({terms[slot], count, ratio});
    }
  }
  return terms;
}

double Sensitivity::terms(std::size_t slot) {
  if (terms_.empty()) terms_ = count_terms();
  return terms_.at(slot);
}

bool Sensitivity::only_moves(std::size_t slot) {
  const auto [found, is_new] = only_moves_.try_emplace(slot, false);
  if (!is_new || !may_be_copied(expected_.at(slot).value(), inputs_)) return found->second;
  const auto outputs = compute(tagged(inputs_), as_float64, expected_);
  std::set<std::size_t> sources;
  if (!outputs || !collect_sources(outputs->at(slot).value(), inputs_.size(), sources))
    return false;
  // An input that nothing copies may weigh the others, as scores do that single out one value.
  for (const auto& other : *outputs) {
    if (other) collect_sources(*other, inputs_.size(), sources);
  }
  return found->second = std::ssize(sources) == std::ranges::count_if(inputs_, is_computed_with);
}

}  // namespace opgauge

#include "verify/onnx_choices.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <numeric>

#include "ops/exact.hpp"
#include "ops/pool/pool.hpp"

namespace opgauge {
namespace {

using Places = std::vector<std::int64_t>;

// TopK, and ArgMax or ArgMin as one that keeps one index.
struct Selection {
  std::int64_t axis = 0;
  bool wants_largest = true;
  bool is_sorted = true;
  bool prefers_last = false;
  std::optional<std::size_t> values_slot;
  std::optional<std::size_t> indices_slot;
};

std::optional<Selection> selection_of(const Node& node, const Tensors& expected) {
  const auto if_requested = [&](std::size_t slot) {
    return slot < expected.size() && expected[slot] ? std::optional(slot) : std::nullopt;
  };
  if (node.op == "ai.onnx.TopK") {
    return Selection{.axis = std::llround(number_attribute(node, "axis", -1)),
                     .wants_largest = number_attribute(node, "largest", 1) != 0,
                     .is_sorted = number_attribute(node, "sorted", 1) != 0,
                     .values_slot = if_requested(0),
                     .indices_slot = if_requested(1)};
  }
  if (node.op != "ai.onnx.ArgMax" && node.op != "ai.onnx.ArgMin") return std::nullopt;
  return Selection{.axis = std::llround(number_attribute(node, "axis", 0)),
                   .wants_largest = node.op == "ai.onnx.ArgMax",
                   .prefers_last = number_attribute(node, "select_last_index", 0) != 0,
                   .indices_slot = if_requested(0)};
}

struct NansLast {
  bool operator()(long double a, long double b) const {
    return std::isnan(b) ? !std::isnan(a) : a < b;
  }
};

// Each place is used once; -1 for a value that has none.
Places places_of_values(const std::vector<long double>& keys,
                        const std::vector<long double>& values) {
  std::multimap<long double, std::int64_t, NansLast> unused;
  for (std::int64_t place = 0; place < std::ssize(keys); ++place)
    unused.emplace(keys[place], place);
  Places places;
  for (const long double value : values) {
    const auto [first, end] = unused.equal_range(value);
    places.push_back(first == end ? -1 : first->second);
    if (first != end) unused.erase(first);
  }
  return places;
}

// The right choice that is most like `named`, if NaNs come before all numbers or after them.
Places choose_like(const Places& named, const std::vector<long double>& keys,
                   const Selection& selection, bool nans_win) {
  const std::int64_t count = std::ssize(named);
  Places named_at(keys.size(), count);
  for (std::int64_t j = count; j-- > 0;) {
    if (named[j] >= 0 && named[j] < std::ssize(keys)) named_at[named[j]] = j;
  }
  const auto rank_of = [&](std::int64_t place) {
    const long double key = keys[place];
    if (std::isnan(key)) return std::tuple(nans_win ? -1 : 1, 1.0L * named_at[place], place);
    return std::tuple(0, selection.wants_largest ? -key : key,
                      selection.prefers_last ? -place : place);
  };
  Places best(keys.size());
  std::iota(best.begin(), best.end(), 0);
  std::ranges::partial_sort(best, best.begin() + count, {}, rank_of);
  best.resize(count);
  if (selection.is_sorted) return best;

  Places arranged(count, -1);
  Places unnamed;
  for (const std::int64_t place : best) {
    if (named_at[place] < count) {
      arranged[named_at[place]] = place;
    } else {
      unnamed.push_back(place);
    }
  }
  auto next = unnamed.begin();
  for (std::int64_t& place : arranged) {
    if (place < 0) place = *next++;
  }
  return arranged;
}

std::optional<Followed> follow_selection(const Selection& selection, const Tensor& x,
                                         const Tensors& expected, const Tensors& got) {
  const auto [signed_axis, wants_largest, is_sorted, prefers_last, values, indices] = selection;
  const Shape& shape = x.shape();
  const std::int64_t axis = signed_axis < 0 ? signed_axis + std::ssize(shape) : signed_axis;
  if (axis < 0 || axis >= std::ssize(shape) || x.size() == 0 || !(values || indices)) return {};
  const std::int64_t length = shape[axis];
  const std::int64_t step = dense_strides(shape)[axis];
  const std::int64_t lanes = x.size() / length;
  const std::int64_t count = expected[indices.value_or(0)].value().size() / lanes;
  // Stored outputs, or a user's reference, may not be those of this op at all.
  const auto fits = [&](const auto& output) { return !output || output->size() == count * lanes; };
  if (count > length || !std::ranges::all_of(expected, fits)) return {};
  if (values && expected[*values].value().dtype() != x.dtype()) return {};

  Followed followed;
  for (const auto& output : expected) followed.outputs.push_back(output ? output->clone() : output);
  bool is_open = false;
  for (std::int64_t lane = 0; lane < lanes; ++lane) {
    const auto at = [&](std::int64_t place, std::int64_t extent) {
      return (lane / step * extent + place) * step + lane % step;
    };
    const auto lane_of = [&](const Tensor& tensor, std::int64_t extent) {
      std::vector<long double> lane_values(extent);
      for (std::int64_t j = 0; j < extent; ++j) lane_values[j] = exact_value(tensor, at(j, extent));
      return lane_values;
    };
    const std::vector<long double> keys = lane_of(x, length);
    const bool has_nan = std::ranges::any_of(keys, [](long double key) { return std::isnan(key); });
    if (is_sorted && !has_nan) continue;
    is_open = true;

    Places named(count);
    if (indices) {
      const Tensor& given = got[*indices].value();
      for (std::int64_t j = 0; j < count; ++j) named[j] = given.get_integer(at(j, count));
    } else {
      named = places_of_values(keys, lane_of(got[0].value(), count));
    }
    Places chosen = choose_like(named, keys, selection, true);
    if (has_nan && chosen != named) chosen = choose_like(named, keys, selection, false);
    // The reference may have a third way with NaNs.
    if (has_nan && chosen != named) continue;
    const std::size_t width = size_of(x.dtype());
    for (std::int64_t j = 0; j < count; ++j) {
      if (indices) followed.outputs[*indices].value().set_integer(at(j, count), chosen[j]);
      if (!values) continue;
      std::memcpy(followed.outputs[*values].value().data() + at(j, count) * width,
                  x.data() + at(chosen[j], length) * width, width);
    }
  }
  return is_open ? std::optional(followed) : std::nullopt;
}

}  // namespace

double number_attribute(const Node& node, std::string_view name, double otherwise) {
  const auto found = node.attributes.find(name);
  if (found == node.attributes.end()) return otherwise;
  if (const auto* real = std::get_if<double>(&found->second)) return *real;
  const auto* integer = std::get_if<std::int64_t>(&found->second);
  return integer != nullptr ? static_cast<double>(*integer) : otherwise;
}

std::optional<Followed> follow_onnx(const Problem& problem, const Tensors& inputs,
                                    const Tensors& expected, const Tensors& got) {
  if (problem.nodes.size() != 1) return std::nullopt;
  const Node& node = problem.nodes.front();
  if (is_random(problem, inputs)) return follow_random(node, inputs, expected, got);
  if (inputs.empty() || !inputs[0] || is_complex(inputs[0].value().dtype())) return std::nullopt;
  const Tensor& x = inputs[0].value();
  if (const auto selection = selection_of(node, expected)) {
    return follow_selection(*selection, x, expected, got);
  }
  if (node.op == "ai.onnx.MaxUnpool" && has(problem, Facet::shapes)) {
    const auto output = follow_unpool(problem, inputs, got[0].value());
    return output ? std::optional(Followed{{output}}) : std::nullopt;
  }
  if (node.op != "ai.onnx.MaxPool" && node.op != "ai.onnx.AveragePool") return std::nullopt;
  const bool takes_maxima = node.op == "ai.onnx.MaxPool";
  auto outputs = follow_pool(pool_geometry(node, problem.inputs), takes_maxima, x, expected, got);
  return outputs ? std::optional(Followed{std::move(*outputs)}) : std::nullopt;
}

}  // namespace opgauge

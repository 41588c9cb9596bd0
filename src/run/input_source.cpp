#include "run/input_source.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/random.hpp"

namespace opgauge {
namespace {

bool have_same_values(const std::optional<Tensor>& a, const std::optional<Tensor>& b) {
  if (!a || !b) return !a && !b;
  return a->data() == b->data() || std::memcmp(a->data(), b->data(), a->bytes()) == 0;
}

// A value that is held was computed from others, which must then stay too.
std::vector<bool> with_their_origins(const Derivation& derivation, std::vector<bool> held) {
  const auto is_held = [&](int value) { return value != absent_value && held[value]; };
  for (auto node = derivation.nodes.rbegin(); node != derivation.nodes.rend(); ++node) {
    if (std::ranges::none_of(node->outputs, is_held)) continue;
    for (const int value : node->inputs) {
      if (value != absent_value) held[value] = true;
    }
  }
  return held;
}

Tensor drawn_again(Fill fill, const Layout& layout, std::uint64_t seed, std::size_t number) {
  // Inputs that share a seed of their own stay alike.
  if (fill.seed) fill.seed = random_bits(seed, ~*fill.seed);
  return generate(fill, layout, random_bits(seed, number));
}

}  // namespace

Tensors InputSource::own() {
  const Tensors& values = own_values();
  return {values.begin(), values.begin() + std::ssize(case_.problem.inputs)};
}

const Tensors& InputSource::own_values() {
  if (own_) return *own_;
  Tensors values;
  try {
    values = make_inputs(case_, seed_);
  } catch (const Error& error) {
    throw Failure(Status::invalid, error.what());
  }
  if (Judge* judge = stores_all_inputs() ? nullptr : judges_.with_inputs(case_.op)) {
    draw_by_hook(*judge, seed_, true, values);
  }
  // Stored values stand, so that a capture needs nothing to compute them.
  Tensors derived = values;
  if (!stores_all_inputs()) derive(derived, std::vector(values.size(), true));
  for (std::size_t slot = 0; slot < case_.fills.size(); ++slot) {
    if (case_.fills[slot].is_exact()) derived[slot] = values[slot];
  }
  return own_.emplace(std::move(derived));
}

bool InputSource::stores_all_inputs() const {
  for (std::size_t slot = 0; slot < case_.fills.size(); ++slot) {
    if (case_.problem.inputs[slot] && !case_.fills[slot].is_exact()) return false;
  }
  return true;
}

// Throws Error unless the values can be that input's.
Tensor InputSource::as_input(std::size_t slot, const Tensor& values) const {
  const auto& [name, layout, constant, is_weight, alias] = case_.problem.inputs[slot].value();
  const bool is_other_kind = !is_inexact(layout.dtype) && is_inexact(values.dtype());
  if (values.shape() != layout.shape || is_other_kind) {
    fail("gave {} {} for '{}', which is {} {}", name_of(values.dtype()),
         format_shape(values.shape()), name, name_of(layout.dtype), format_shape(layout.shape));
  }
  const Tensor converted = values.converted(layout.dtype);
  const Tensor parts = converted.parts();
  const auto& domain = case_.fills[slot].domain;
  const bool may_be_cut = !is_inexact(layout.dtype) && values.dtype() != layout.dtype;
  for (std::int64_t i = 0; (domain || may_be_cut) && i < parts.size(); ++i) {
    if (may_be_cut && parts.get(i) != values.get(i)) {
      fail("gave {} for '{}', which {} cannot hold", values.get(i), name, name_of(layout.dtype));
    }
    if (domain && !domain->holds(parts.get(i)) && !std::isnan(parts.get(i))) {
      fail("gave {} for '{}', outside its domain", parts.get(i), name);
    }
  }
  return as_stored(converted, layout);
}

void InputSource::draw_by_hook(Judge& judge, std::uint64_t seed, bool keeps_stored,
                               Tensors& values) {
  DimValues dims;
  for (const Dim& dim : case_.dims) dims[dim.name] = dim.value;
  try {
    const Tensors drawn = judge.worker.draw_inputs(case_.problem, dims, seed);
    drawn_by_hook_.resize(drawn.size());
    for (std::size_t slot = 0; slot < drawn.size(); ++slot) {
      if (drawn[slot]) drawn_by_hook_[slot] = true;
      if (!drawn[slot] || case_.problem.inputs[slot]->constant) continue;
      if (!keeps_stored || !case_.fills[slot].is_exact())
        values[slot] = as_input(slot, *drawn[slot]);
    }
  } catch (const Error& error) {
    fail_as(Status::error, "@engine.inputs failed: {}", error.what());
  }
}

void InputSource::compute(const Node& node, Tensors& values) const {
  const std::size_t input_count = case_.problem.inputs.size();
  Tensors arguments;
  Operands inputs;
  DType first_dtype = DType::float32;
  for (const int value : node.inputs) {
    const auto& argument =
        arguments.emplace_back(value == absent_value ? std::nullopt : values[value]);
    auto& input = inputs.emplace_back();
    if (!argument) continue;
    input = Operand{fmt::format("value{}", value), {argument->dtype(), argument->shape()}};
    if (inputs.size() == 1) first_dtype = argument->dtype();
  }
  Operands outputs;
  for (const int value : node.outputs) {
    auto& output = outputs.emplace_back();
    if (value == absent_value) continue;
    output = Operand{fmt::format("value{}", value), {first_dtype, {unknown_extent}}};
    if (static_cast<std::size_t>(value) < input_count) {
      output = Operand{case_.problem.inputs[value]->name, case_.problem.inputs[value]->layout};
    }
  }

  Problem problem = single_node_problem(node, inputs, outputs);
  for (int slot = 0; slot < std::ssize(inputs); ++slot) {
    const auto schema = schema_of_value(problem, slot);
    if (inputs[slot] && schema && (schema->role == Role::shape || schema->decides_shape)) {
      problem.inputs[slot]->constant = arguments[slot];
    }
  }
  const Tensors results = judges_.compute_aside(problem, arguments);
  for (std::size_t slot = 0; slot < node.outputs.size(); ++slot) {
    if (!node.requests(slot)) continue;
    const auto value = static_cast<std::size_t>(node.outputs[slot]);
    try {
      values[value] = value < input_count ? as_input(value, results[slot].value()) : results[slot];
    } catch (const Error& error) {
      fail_as(Status::invalid, "{} {}", node.op, error.what());
    }
  }
}

// Runs the nodes that a changed value reaches, and those whose results are not there yet.
void InputSource::derive(Tensors& values, const std::vector<bool>& changed) const {
  const Derivation& derivation = case_.derivation;
  values.resize(std::max(values.size(), derivation.value_count));
  std::vector<bool> stale = changed;
  stale.resize(values.size());
  const auto is_stale = [&](int value) { return value != absent_value && stale[value]; };
  const auto is_missing = [&](int value) { return value != absent_value && !values[value]; };
  for (const Node& node : derivation.nodes) {
    const bool changes =
        std::ranges::any_of(node.inputs, is_stale) || std::ranges::any_of(node.outputs, is_stale);
    if (!changes && std::ranges::none_of(node.outputs, is_missing)) continue;
    try {
      compute(node, values);
    } catch (const Failure& failure) {
      fail_as(failure.status(), "{}: {}", derivation.place, failure.what());
    }
    for (const int value : node.outputs) {
      if (value != absent_value) stale[value] = changes;
    }
  }
}

// Each input and source by itself. Where opgauge does not know which values one may take, only
// its generator does.
std::optional<Tensors> InputSource::vary(const DrawRequest& request) const {
  const Problem& problem = case_.problem;
  const Tensors& own = own_.value();
  const Tensors inputs(own.begin(), own.begin() + std::ssize(problem.inputs));
  const auto varied = request.same_work ? redraw_same_work(problem, inputs, request.seed)
                                        : redraw_probing(problem, inputs, request.seed);
  const bool knows_values = has(problem, Facet::draws);
  // Other keys might take other work, and give other shapes.
  if (!varied && knows_values && is_strict(problem)) return std::nullopt;

  Tensors values = own;
  const std::size_t count = inputs.size() + case_.derivation.sources.size();
  for (std::size_t number = 0; number < count; ++number) {
    const auto [operand, fill] = input_at(case_, number);
    if (operand == nullptr || operand->constant || case_.derivation.computes(number)) continue;
    const bool is_source = number >= inputs.size();
    const auto role = is_source ? std::nullopt : role_of(problem, static_cast<int>(number));
    if (role >= Role::mask) continue;
    const bool feeds_nodes = !case_.derivation.nodes.empty();
    Tensor& fresh = values[number].value();
    if (role >= Role::bounded && !fill->is_random()) continue;
    if (fill->is_random() &&
        (!knows_values || feeds_nodes || fill->domain || role >= Role::bounded)) {
      fresh = drawn_again(*fill, operand->layout, request.seed, number);
    } else if (is_source || (feeds_nodes && is_inexact(fresh.dtype()))) {
      if (is_inexact(fresh.dtype()))
        fresh = similar_values(fresh, random_bits(request.seed, number));
    } else if (varied) {
      fresh = varied->at(number).value();
    }
    if (fill->domain && fresh.data() != own[number]->data()) clamp_values(fresh, *fill->domain);
    fresh = as_stored(fresh, operand->layout);
  }
  return values;
}

bool InputSource::may_come_from_hook(std::size_t number) const {
  if (drawn_by_hook_.empty()) return judges_.with_inputs(case_.op) != nullptr;
  return number < drawn_by_hook_.size() && drawn_by_hook_[number];
}

Tensors InputSource::with(const Tensors& replacements) {
  Tensors values = own_values();
  std::vector<bool> changed(values.size());
  for (std::size_t number = 0; number < replacements.size(); ++number) {
    if (!replacements[number]) continue;
    values[number] = as_stored(*replacements[number], input_at(case_, number).first->layout);
    changed[number] = true;
  }
  derive(values, changed);
  values.resize(case_.problem.inputs.size());
  return values;
}

std::optional<Draw> InputSource::draw(const DrawRequest& request) {
  const Tensors& own = own_values();
  Judge* hook = judges_.with_inputs(case_.op);
  std::optional<Tensors> varied = vary(request);
  if (!varied && hook == nullptr) return std::nullopt;
  Tensors values = varied.value_or(own);
  if (hook != nullptr) {
    const bool keeps_stored = !stores_all_inputs();
    for (std::size_t slot = 0; slot < case_.fills.size(); ++slot) {
      if (case_.fills[slot].is_exact()) values[slot] = own[slot];
    }
    draw_by_hook(*hook, request.seed, keeps_stored, values);
  }

  std::vector<bool> held = request.held;
  held.resize(std::max(own.size(), case_.derivation.value_count));
  held = with_their_origins(case_.derivation, std::move(held));
  Draw draw;
  std::vector<bool> changed(own.size());
  for (std::size_t number = 0; number < own.size(); ++number) {
    changed[number] = !have_same_values(values[number], own[number]);
    if (!changed[number] || !held[number]) continue;
    values[number] = own[number];
    changed[number] = false;
    draw.may_disagree = hook != nullptr;
  }
  derive(values, changed);
  draw.inputs.assign(values.begin(), values.begin() + std::ssize(case_.problem.inputs));
  if (std::equal(draw.inputs.begin(), draw.inputs.end(), own.begin(), have_same_values))
    return std::nullopt;
  return draw;
}

}  // namespace opgauge

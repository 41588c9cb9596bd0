// Einsum, as products of two operands at a time, from the left.
#include <cctype>

#include "core/error.hpp"
#include "ops/composite.hpp"

namespace opgauge {
namespace {

// A character for each axis. Those of an ellipsis are control characters, from 1 for the last.
using Labels = std::string;

bool holds_label(const Labels& labels, char label) {
  return labels.find(label) != Labels::npos;
}

Labels ellipsis_labels(std::size_t count) {
  Labels labels;
  for (std::size_t axis = count; axis > 0; --axis) labels += static_cast<char>(axis);
  return labels;
}

Labels read_labels(const std::string& term, std::size_t ellipsis_rank) {
  Labels labels = term;
  const std::size_t dots = labels.find("...");
  if (dots != Labels::npos) labels.erase(dots, 3);
  if (!std::ranges::all_of(labels, [](unsigned char c) { return std::isalpha(c) != 0; })) {
    fail("'{}' in the equation must be letters, with at most one '...'", term);
  }
  return dots == Labels::npos ? labels : labels.insert(dots, ellipsis_labels(ellipsis_rank));
}

struct Factor {
  Stages::Value value;
  Labels labels;
};

class Contraction {
 public:
  explicit Contraction(Stages& stages) : stages_(stages) {
    require_numeric(stages.operands);
    require_all_alike(stages.operands);
    std::string equation = stages.node.attribute<std::string>("equation").value_or("");
    std::erase(equation, ' ');
    const std::size_t arrow = equation.find("->");
    read_inputs(equation.substr(0, arrow));
    output_ = arrow == std::string::npos ? implied_output()
                                         : read_labels(equation.substr(arrow + 2), ellipsis_rank_);
    for (const char label : output_) {
      if (!extents_.contains(label) || std::ranges::count(output_, label) > 1) {
        fail("the output's '{}' must stand there once, and in an input", label);
      }
    }
  }

  Stages::Value result() {
    Factor product = factors_.front();
    for (std::size_t next = 1; next < factors_.size(); ++next) {
      Labels needed = output_;
      for (std::size_t later = next + 1; later < factors_.size(); ++later) {
        needed += factors_[later].labels;
      }
      const Factor& other = factors_[next];
      product = multiplied(summed(product, needed + other.labels),
                           summed(other, needed + product.labels), needed);
    }
    return arranged(summed(product, output_), output_);
  }

 private:
  void read_inputs(const std::string& terms) {
    if (std::ranges::count(terms, ',') + 1 != std::ssize(stages_.operands)) {
      fail("the equation's '{}' does not name {} inputs", terms, stages_.operands.size());
    }
    std::size_t start = 0;
    for (std::size_t slot = 0; slot < stages_.operands.size(); ++slot) {
      const std::string term = terms.substr(start, terms.find(',', start) - start);
      start += term.size() + 1;
      const Shape shape = stages_.shape(stages_.input(slot));
      const std::size_t letters = read_labels(term, 0).size();
      const std::size_t others = shape.size() - std::min(letters, shape.size());
      const Labels labels = read_labels(term, others);
      if (labels.size() != shape.size())
        fail("'{}' does not fit shape {}", term, format_shape(shape));
      ellipsis_rank_ = std::max(ellipsis_rank_, others);
      for (std::size_t axis = 0; axis < shape.size(); ++axis)
        note_extent(labels[axis], shape[axis]);
      factors_.push_back({stages_.input(slot), labels});
      all_labels_ += labels;
    }
    for (Factor& factor : factors_) factor = on_diagonals(expanded(factor));
  }

  void note_extent(char label, std::int64_t extent) {
    std::int64_t& known = extents_.try_emplace(label, extent).first->second;
    if (known == 1) known = extent;
    if (extent != 1 && extent != known) {
      fail("'{}' stands for extents {} and {}", std::isalpha(label) != 0 ? Labels{label} : "...",
           known, extent);
    }
  }

  Labels implied_output() const {
    Labels output = ellipsis_labels(ellipsis_rank_);
    for (const auto& [label, extent] : extents_) {
      if (std::isalpha(label) != 0 && std::ranges::count(all_labels_, label) == 1) output += label;
    }
    return output;
  }

  Shape shape_for(const Labels& labels) const {
    Shape shape;
    for (const char label : labels) shape.push_back(extents_.at(label));
    return shape;
  }

  Factor expanded(const Factor& factor) {
    const Shape shape = shape_for(factor.labels);
    if (shape == stages_.shape(factor.value)) return factor;
    return {stages_.apply("Expand", {factor.value, stages_.integers(shape)}), factor.labels};
  }

  // A label that stands twice takes every (extent + 1)th element of the two axes together.
  Factor on_diagonals(Factor factor) {
    for (const char label : Labels(factor.labels)) {
      while (std::ranges::count(factor.labels, label) > 1) {
        Shape order = counting_to(std::ssize(factor.labels));
        std::stable_partition(order.begin(), order.end(),
                              [&](auto axis) { return factor.labels[axis] != label; });
        std::stable_partition(factor.labels.begin(), factor.labels.end(),
                              [&](char other) { return other != label; });
        factor.labels.pop_back();
        Shape shape = shape_for(factor.labels);
        const std::int64_t extent = shape.back();
        shape.back() = element_count(Shape{extent, extent});
        const auto flat = stages_.reshape(stages_.transpose(factor.value, order), shape);
        factor.value = stages_.slice(flat, -1, 0, shape.back(), extent + 1);
      }
    }
    return factor;
  }

  Factor summed(const Factor& factor, const Labels& kept) {
    Factor sum{factor.value};
    Shape axes;
    for (std::size_t axis = 0; axis < factor.labels.size(); ++axis) {
      if (holds_label(kept, factor.labels[axis])) {
        sum.labels += factor.labels[axis];
      } else {
        axes.push_back(static_cast<std::int64_t>(axis));
      }
    }
    if (axes.empty()) return factor;
    sum.value =
        stages_.apply("ReduceSum", {factor.value, stages_.integers(axes)}, {{"keepdims", 0L}});
    return sum;
  }

  Stages::Value arranged(const Factor& factor, const Labels& labels) {
    Shape order;
    for (const char label : labels)
      order.push_back(static_cast<std::int64_t>(factor.labels.find(label)));
    return stages_.transpose(factor.value, order);
  }

  Stages::Value as_matrices(const Factor& factor, const std::array<Labels, 3>& groups) {
    Shape shape;
    for (const Labels& group : groups) shape.push_back(element_count(shape_for(group)));
    return stages_.reshape(arranged(factor, groups[0] + groups[1] + groups[2]), shape);
  }

  Factor multiplied(const Factor& left, const Factor& right, const Labels& needed) {
    Labels batch;
    Labels rows;
    Labels terms;
    Labels columns;
    for (const char label : left.labels) {
      Labels& shared = holds_label(needed, label) ? batch : terms;
      (holds_label(right.labels, label) ? shared : rows) += label;
    }
    for (const char label : right.labels) {
      if (!holds_label(left.labels, label)) columns += label;
    }
    const Stages::Values matrices = {as_matrices(left, {batch, rows, terms}),
                                     as_matrices(right, {batch, terms, columns})};
    const Labels labels = batch + rows + columns;
    return {stages_.reshape(stages_.apply("MatMul", matrices), shape_for(labels)), labels};
  }

  Stages& stages_;
  std::vector<Factor> factors_;
  std::map<char, std::int64_t> extents_;
  Labels all_labels_;
  Labels output_;
  std::size_t ellipsis_rank_ = 0;
};

}  // namespace

Definition einsum_definition() {
  return composite(
      {.schema =
           onnx_op("Einsum", {{.names = {"Inputs"}, .role = Role::bounded, .finite_only = true}}),
       .integer_range =
           [](const Node&, const Operands&, std::size_t) {
             return Domain{-7, 7};
           }},
      [](Stages& stages) { return Stages::Values{Contraction(stages).result()}; });
}

}  // namespace opgauge

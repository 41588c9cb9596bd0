#include <cstring>
#include <functional>
#include <set>

#include "cases/draft.hpp"
#include "cases/mutation.hpp"

namespace opgauge {
namespace {

class Simplifier {
 public:
  explicit Simplifier(const Case& the_case)
      : name_(the_case.name), draft_(the_case, make_inputs(the_case, 0)) {}

  std::vector<Case> all_steps() {
    drop_settings();
    crop_extents();
    flatten_values();
    return std::move(cases_);
  }

 private:
  void attempt(const std::function<void(Draft&)>& change) {
    Draft changed = draft_;
    change(changed);
    if (auto made = changed.finish(name_)) cases_.push_back(std::move(*made));
  }

  bool holds_data(std::size_t slot) const {
    return draft_.values[slot] && !draft_.problem.inputs[slot]->constant;
  }

  void drop_settings() {
    const Problem& problem = draft_.problem;
    for (const auto operands : {&Problem::inputs, &Problem::outputs}) {
      for (std::size_t slot = 0; slot < (problem.*operands).size(); ++slot) {
        const auto& operand = (problem.*operands)[slot];
        if (!operand || operand->layout.strides.empty() || operand->alias) continue;
        attempt([&](Draft& draft) { (draft.problem.*operands)[slot]->layout.strides.clear(); });
      }
    }
    if (problem.nodes.size() != 1) return;
    for (const auto& attribute : problem.nodes[0].attributes) {
      attempt([&](Draft& draft) { draft.problem.nodes[0].attributes.erase(attribute.first); });
    }
    for (std::size_t slot = 1; slot < problem.outputs.size(); ++slot) {
      if (!problem.outputs[slot]) continue;
      attempt([&](Draft& draft) {
        draft.problem.outputs[slot].reset();
        draft.problem.nodes[0].outputs[slot] = absent_value;
      });
    }
  }

  // Keeps `kept` elements from `first` on, along each axis of that extent for which chosen holds.
  void crop(std::int64_t extent, std::int64_t first, std::int64_t kept,
            const std::function<bool(std::size_t slot, std::size_t axis)>& chosen) {
    attempt([&](Draft& draft) {
      for (std::size_t slot = 0; slot < draft.values.size(); ++slot) {
        if (!holds_data(slot)) continue;
        const Tensor& values = *draft_.values[slot];
        Layout window{values.dtype(), values.shape(), dense_strides(values.shape())};
        std::int64_t offset = 0;
        for (std::size_t axis = 0; axis < window.shape.size(); ++axis) {
          if (window.shape[axis] != extent || !chosen(slot, axis)) continue;
          window.shape[axis] = kept;
          if (values.size() > 0) offset += first * window.strides[axis];
        }
        draft.set_input(slot, gather(window, values.data() + offset * size_of(values.dtype())));
      }
    });
  }

  void crop_extents() {
    std::multiset<std::int64_t, std::greater<>> extents;
    std::vector<std::pair<std::size_t, std::size_t>> axes;
    for (std::size_t slot = 0; slot < draft_.values.size(); ++slot) {
      for (std::size_t axis = 0; holds_data(slot) && axis < draft_.values[slot]->shape().size();
           ++axis) {
        extents.insert(draft_.values[slot]->shape()[axis]);
        axes.emplace_back(slot, axis);
      }
    }
    for (auto next = extents.begin(); next != extents.end(); next = extents.upper_bound(*next)) {
      const std::int64_t extent = *next;
      for (const std::int64_t kept :
           std::set{std::int64_t{1}, extent / 2, extent * 7 / 8, extent - 1}) {
        if (kept < 1 || kept >= extent) continue;
        for (const std::int64_t first : {std::int64_t{0}, extent - kept}) {
          crop(extent, first, kept, [](std::size_t, std::size_t) { return true; });
          for (const auto& one : axes) {
            if (extents.count(extent) == 1 ||
                draft_.values[one.first]->shape()[one.second] != extent)
              continue;
            crop(extent, first, kept,
                 [&](std::size_t slot, std::size_t axis) { return one == std::pair(slot, axis); });
          }
        }
      }
    }
  }

  // Sets all of a tensor to 1; in a small one, also each element alone.
  void flatten_values() {
    for (std::size_t slot = 0; slot < draft_.values.size(); ++slot) {
      if (!holds_data(slot) || may_overlap(draft_.problem.inputs[slot]->layout)) continue;
      const Tensor& values = *draft_.values[slot];
      const auto flatten = [&](std::int64_t begin, std::int64_t end) {
        Tensor flat = values.clone();
        for (std::int64_t i = begin; i < end; ++i) flat.set(i, 1);
        if (const auto domain = draft_.domains[slot]) clamp_values(flat, *domain);
        if (std::memcmp(flat.data(), values.data(), flat.bytes()) == 0) return;
        attempt([&](Draft& draft) { draft.set_input(slot, flat); });
      };
      flatten(0, values.size());
      for (std::int64_t i = 0; values.size() <= 16 && i < values.size(); ++i) flatten(i, i + 1);
    }
  }

  std::string name_;
  Draft draft_;
  std::vector<Case> cases_;
};

}  // namespace

std::vector<Case> simpler_cases(const Case& the_case) {
  return the_case.source ? with_smaller_dims(the_case) : Simplifier(the_case).all_steps();
}

}  // namespace opgauge

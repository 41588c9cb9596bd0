#include "verify/probes.hpp"

#include <algorithm>
#include <cmath>

#include "core/random.hpp"
#include "verify/regimes.hpp"

namespace opgauge {
namespace {

using Kind = ProbedInput::Kind;
using Inputs = std::vector<ProbedInput>;

constexpr Conditions extreme{.is_probe = true, .strain = Strain::extreme};
constexpr Conditions coherent{.is_probe = true, .strain = Strain::coherent};

Inputs of_kinds(Inputs inputs, std::initializer_list<Kind> kinds) {
  std::erase_if(inputs,
                [&](const auto& input) { return std::ranges::count(kinds, input.kind) == 0; });
  return inputs;
}

// How to make one input's values from a seed.
struct Change {
  std::size_t number;
  std::function<Tensor(std::uint64_t seed)> make;
};
using Changes = std::vector<Change>;

Changes operator+(Changes first, const Changes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

template <class Make>
Changes each(const Inputs& inputs, Make make) {
  Changes changes;
  for (const ProbedInput& input : inputs) {
    changes.push_back({input.number, [=](std::uint64_t seed) { return make(input, seed); }});
  }
  return changes;
}

Changes in(Regime regime, const Inputs& inputs) {
  return each(inputs, [=](const ProbedInput& input, std::uint64_t seed) {
    return input.kind == Kind::mask ? mask_in(regime, input, seed) : reals_in(regime, input, seed);
  });
}

class Catalogue {
 public:
  Catalogue(const Inputs& inputs, const ProbeChoice& choice)
      : choice_(choice),
        reals_(of_kinds(inputs, {Kind::real})),
        others_(reals_),
        integers_(of_kinds(inputs, {Kind::integer})),
        keys_(of_kinds(inputs, {Kind::key})),
        masks_(of_kinds(inputs, {Kind::mask})),
        stored_(of_kinds(inputs, {Kind::setting, Kind::stored_integer})) {
    if (reals_.empty()) return;
    auto data = std::ranges::find(others_, false, &ProbedInput::is_weight);
    if (data == others_.end()) data = others_.begin();
    first_ = {*data};
    others_.erase(data);
    std::ranges::copy_if(reals_, std::back_inserter(alike_), [&](const ProbedInput& input) {
      return input.own.shape() == first_.front().own.shape();
    });
  }

  std::vector<Probe> list() {
    if (choice_.only_ties) {
      add_ties();
    } else if (choice_.is_large) {
      add_mixtures();
    } else {
      add("other values, up to 10", extreme, in(Regime::moderate, reals_) + rearrangements());
      // Later regimes have ties by the way, and this one's failure says what to do about them.
      add_ties();
      add_magnitudes();
      add_offsets();
      add_outliers();
      add_integers();
      add_masks();
    }
    return std::move(probes_);
  }

 private:
  // The seed is fixed, so that a verdict does not hang on the run's.
  void add(std::string regime, const Conditions& conditions, const Changes& changes,
           std::uint64_t seed = 0) {
    if (changes.empty()) return;
    Probe probe{std::move(regime), conditions};
    for (const Change& change : changes) probe.numbers.push_back(change.number);
    probe.make = [changes, seed = random_bits(seed, probes_.size())] {
      Tensors values;
      for (const auto& [number, make] : changes) {
        values.resize(std::max(values.size(), number + 1));
        values[number] = make(random_bits(seed, number));
      }
      return values;
    };
    probes_.push_back(std::move(probe));
  }

  Changes rearrangements() const {
    return each(stored_, [](const ProbedInput& input, std::uint64_t) { return rearranged(input); });
  }

  Changes outliers(Place place, double base) const {
    const std::size_t first = first_.empty() ? 0 : first_.front().number;
    const Changes of_reals = each(reals_, [=](const ProbedInput& input, std::uint64_t seed) {
      // It must show beside the sum of all the others, and its square must not be what overflows.
      const double sum = 2 * std::sqrt(static_cast<double>(input.own.size()));
      const double size = input.number == first ? std::max(200.0, sum) : 20;
      const bool is_short = largest_of(part_of(input.own.dtype())) < 1e6;
      const Tensor values = reals_in(base > 1 ? Regime::moderate : Regime::usual, input, seed);
      return with_outliers(values, input, place,
                           is_short ? std::min(size * base, 1e3) : size * base, seed);
    });
    return of_reals + each(keys_, [=](const ProbedInput& input, std::uint64_t seed) {
             return with_outliers(input.own.clone(), input, place, 0, seed);
           });
  }

  Changes integers(const Inputs& inputs, bool at_ends) const {
    const std::size_t first = integers_.empty() ? 0 : integers_.front().number;
    return each(inputs, [=](const ProbedInput& input, std::uint64_t seed) {
      return integers_in(input, at_ends, input.number != first && !input.is_bounded, seed);
    });
  }

  void add_magnitudes() {
    const std::string large = "large values of both signs";
    add(large, extreme, in(Regime::large, first_));
    add(large, extreme, in(Regime::large, others_));
    add("tiny values", extreme, in(Regime::tiny, first_));
    add("rows of zeros", extreme, in(Regime::zero_rows, first_));
    if (others_.empty()) return;
    add(large, extreme, in(Regime::large, reals_));
    add("tiny values", extreme, in(Regime::tiny, reals_));
    add("rows of zeros", extreme, in(Regime::zero_rows, reals_));
    if (alike_.size() == 1 || alike_.size() == reals_.size()) return;
    add("tiny values", extreme, in(Regime::tiny, alike_));
    add("rows of zeros", extreme, in(Regime::zero_rows, alike_));
  }

  void add_offsets() {
    const std::string below = "a common offset far below zero";
    const std::string above = "a common offset far above zero";
    add(above, coherent, in(Regime::high, first_));
    add(below, coherent, in(Regime::low, first_));
    if (choice_.only_compares && others_.empty()) add(below, coherent, in(Regime::lowest, first_));
    if (choice_.only_compares && choice_.is_known_op)
      add(above, coherent, in(Regime::highest, first_));
    if (others_.empty()) return;
    add(above, coherent, in(Regime::high, reals_));
    add(below, coherent, in(Regime::low, others_));
    const std::string opposite = "common offsets of opposite signs";
    add(opposite, coherent, in(Regime::positive, first_) + in(Regime::negative, others_));
    if (others_.size() == 1) return;
    // Values that all share an offset look alike, so they hide which of them the first two chose.
    add(opposite, coherent, in(Regime::positive, first_) + in(Regime::negative, {others_.front()}));
  }

  void add_outliers() {
    add("an outstanding last and first element", extreme, outliers(Place::last, 1));
    add("an outstanding first and last element", extreme, outliers(Place::first, 1));
    add("outstanding elements beside block edges and at random", extreme,
        outliers(Place::scattered, 1), choice_.seed);
  }

  void add_ties() {
    Conditions tied = coherent;
    tied.noise = Conditions::Noise::by_value;
    add("ties", tied, in(Regime::ties, reals_));
    if (choice_.only_ties) return;
    add("constant rows", coherent, in(Regime::constant_rows, first_));
    if ((choice_.is_known_op && !choice_.only_compares) || !choice_.has_output_like_input) return;
    Conditions on_steps = extreme;
    on_steps.noise = Conditions::Noise::none;
    on_steps.scope = Conditions::Scope::elementwise;
    add("values halfway between integers", on_steps, in(Regime::halves, first_));
  }

  void add_integers() {
    add("keys that could stand for an empty slot", extreme,
        each(keys_, [](const ProbedInput& input, std::uint64_t) { return with_sentinels(input); }));
    Conditions conditions = coherent;
    conditions.has_extreme_integers = true;
    // A wide bias at full range would make every sum of narrow products overflow.
    for (const bool wide : {false, true}) {
      Inputs chosen = integers_;
      std::erase_if(chosen,
                    [&](const auto& input) { return (size_of(input.own.dtype()) > 2) != wide; });
      if (!choice_.is_known_op) {
        add("integers over their whole range", conditions, integers(chosen, false));
      }
      add("integers at the ends of their range", conditions, integers(chosen, true));
    }
  }

  void add_masks() {
    Conditions conditions = extreme;
    conditions.masks = true;
    const auto add_runs = [&](const Inputs& inputs, const std::string& of_what) {
      add("long leading runs of " + of_what, conditions, in(Regime::masked_start, inputs));
      add("long trailing runs of " + of_what, conditions, in(Regime::masked_end, inputs));
    };
    add_runs(masks_, "masked positions");
    // A maximum over nothing but -inf has no agreed winner, and the lowest offset finds its floor.
    if (choice_.only_compares) return;
    conditions.scope = Conditions::Scope::reductions;
    if (!first_.empty() && first_.front().may_be_infinite) add_runs(first_, "-inf");
    // An additive mask comes last.
    if (!others_.empty() && others_.back().may_be_infinite) add_runs({others_.back()}, "-inf");
  }

  void add_mixtures() {
    Inputs narrow = integers_;
    if (std::ranges::any_of(narrow,
                            [](const auto& input) { return size_of(input.own.dtype()) <= 2; })) {
      std::erase_if(narrow, [](const auto& input) { return size_of(input.own.dtype()) > 2; });
    }
    Conditions spread = extreme;
    Conditions mixed = coherent;
    spread.has_extreme_integers = mixed.has_extreme_integers = !narrow.empty();
    spread.spills = mixed.spills = !others_.empty();
    mixed.masks = !masks_.empty();
    add(reals_.empty() && keys_.empty() ? "integers over their whole range"
                                        : "outstanding elements, first, last and at random",
        spread, outliers(Place::everywhere, 10) + integers(narrow, false) + rearrangements());
    const bool masks_rows = choice_.gives_weights && others_.empty() && !first_.empty() &&
                            first_.front().may_be_infinite;
    add(reals_.empty() ? "integers at the ends of their range"
                       : "rows of large, offset, tiny, equal and masked values",
        mixed,
        in(masks_rows ? Regime::mixed_masked_rows : Regime::mixed_rows, first_) +
            in(Regime::masked_start, masks_) + integers(narrow, true));
  }

  ProbeChoice choice_;
  Inputs reals_;
  Inputs first_;   // the real input that most likely holds the data, if there is one
  Inputs others_;  // the other real ones
  Inputs alike_;   // the real ones of the first's shape, such as a residual
  Inputs integers_;
  Inputs keys_;
  Inputs masks_;
  Inputs stored_;
  std::vector<Probe> probes_;
};

}  // namespace

std::vector<Probe> probes_for(const Inputs& inputs, const ProbeChoice& choice) {
  return Catalogue(inputs, choice).list();
}

}  // namespace opgauge

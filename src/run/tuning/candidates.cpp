#include "run/tuning/candidates.hpp"

#include <algorithm>

namespace opgauge {
namespace {

constexpr double most_counted_configurations = 200'000;

// The engine's own, then the case's for the names that the engine takes, then the command's.
ParameterSpace space_for(const Case& the_case, int variant, const RunOptions& options,
                         RunWorkers& workers) {
  ParameterSpace space;
  const std::vector<VariantDescription>& variants = workers.description().variants;
  // The first that accepts is used, so its values go before those of later ones.
  for (int i = static_cast<int>(variants.size()); i-- > 0;) {
    if (variants[i].takes(the_case.op) && (variant < 0 || variant == i)) {
      space = overridden(std::move(space), variants[i].parameters);
    }
  }
  const std::vector<std::string> of_file = workers.engine().file().parameter_names();
  for (const auto& axis : the_case.tunable_space) {
    if (find_named(space, axis.first) != nullptr || std::ranges::count(of_file, axis.first) > 0) {
      space = overridden(std::move(space), {axis});
    }
  }
  for (const auto& [name, value] : options.engine.parameters) {
    space = overridden(std::move(space), {{name, {value}}});
  }
  return overridden(std::move(space), options.tuning.value().space);
}

}  // namespace

Candidates::Candidates(const Case& the_case, const RunOptions& options, RunWorkers& workers)
    : environment_(metric_environment(the_case, {})) {
  const std::vector<VariantDescription>& variants = workers.description().variants;
  const ParameterSpace whole = space_for(the_case, -1, options, workers);
  for (int i = 0; (options.all_variants || whole.empty()) && i < std::ssize(variants); ++i) {
    if (!variants[i].takes(the_case.op)) continue;
    branches_.push_back({i, SearchSpace(space_for(the_case, i, options, workers))});
  }
  if (branches_.size() < 2) branches_ = {{-1, SearchSpace(whole)}};
  for (const std::string& text : options.tuning.value().conditions) {
    conditions_.push_back(Expression::parse(text));
  }
  for (const Branch& branch : branches_) count_ += static_cast<double>(branch.space.size());
  if (conditions_.empty() || count_ > most_counted_configurations) return;
  count_ = 0;
  while (const auto candidate = next()) count_ += admits(*candidate) ? 1 : 0;
  position_ = 0;
}

std::optional<Candidate> Candidates::next() {
  std::uint64_t longest = 0;
  for (const Branch& branch : branches_) longest = std::max(longest, branch.space.size());
  while (position_ / branches_.size() < longest) {
    const Branch& branch = branches_[position_ % branches_.size()];
    const std::uint64_t within = position_++ / branches_.size();
    if (within < branch.space.size()) return Candidate{branch.variant, branch.space.at(within)};
  }
  return std::nullopt;
}

std::vector<Candidate> Candidates::neighbours_of(const Candidate& candidate) const {
  std::vector<Candidate> neighbours;
  for (const Branch& branch : branches_) {
    if (branch.variant != candidate.variant) continue;
    for (Parameters& parameters : branch.space.neighbours_of(candidate.parameters)) {
      neighbours.push_back({branch.variant, std::move(parameters)});
    }
  }
  return neighbours;
}

bool Candidates::admits(const Candidate& candidate) const {
  if (conditions_.empty()) return true;
  Expression::Environment environment = environment_;
  for (const auto& [name, value] : candidate.parameters) {
    environment[name] = value;
    if (const auto number = parameter_number(value)) environment[name] = *number;
  }
  // With several variants, a condition is about those that have its parameters.
  const auto is_anothers = [&](const std::string& name) {
    return !environment.contains(name) && std::ranges::any_of(branches_, [&](const Branch& branch) {
      return find_named(branch.space.at(0), name) != nullptr;
    });
  };
  return std::ranges::all_of(conditions_, [&](const Expression& condition) {
    try {
      return std::ranges::any_of(condition.names(), is_anothers) ||
             condition.evaluate(environment) != 0;
    } catch (const Error& error) {
      fail("--where '{}', with {}: {}", condition.to_string(),
           format_parameters(candidate.parameters), error.what());
    }
  });
}

}  // namespace opgauge

// The checks, the effective view, and the price by the NDDMA model or by the legacy one.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "core/dtype.hpp"
#include "model/axis_rules.hpp"
#include "model/nddma/formula.hpp"
#include "model/nddma/term.hpp"

namespace opgauge::model {
namespace {

constexpr std::size_t most_priced_axes = 5;

struct TermAxis {
  Term extent;
  Term src;
  Term dst;
  std::int64_t id = 0;
};

// A Copy with its formulas parsed.
struct Terms {
  explicit Terms(const Copy& copy)
      : dims(Term::from(copy.dims, "dims")),
        src(Term::from(copy.src_strides, "src_strides")),
        dst(Term::from(copy.dst_strides, "dst_strides")),
        cores(Term::from(copy.cores, "cores")),
        width(nddma_width_of(copy.dtype)),
        ids(copy.ids.value_or(std::vector<std::int64_t>(dims.size()))) {
    if (!copy.ids) std::iota(ids.begin(), ids.end(), 0);
  }

  bool strides_match() const { return src.size() == dims.size() && dst.size() == dims.size(); }

  Term bytes() const {
    return std::accumulate(dims.begin(), dims.end(), Term(width), std::multiplies<>());
  }

  bool overflows() const { return bytes().known() >= Term::Integer{1} << 64; }

  std::vector<Term> dims;
  std::vector<Term> src;
  std::vector<Term> dst;
  Term cores;
  int width;
  std::vector<std::int64_t> ids;
};

bool any_below(const std::vector<Term>& terms, int bound) {
  return std::any_of(terms.begin(), terms.end(), [&](const Term& t) { return t.is_below(bound); });
}

bool declares_other_width(const Copy& copy, const Terms& raw) {
  return copy.declared_width.value_or(raw.width) != raw.width;
}

Fallback check_raw_copy(const Copy& copy, const Terms& raw) {
  if (copy.cv_fusion) return Fallback::codegen_mismatch;
  if (raw.width == 0 || declares_other_width(copy, raw)) return Fallback::dtype_unsupported;
  if (raw.dims.empty()) return Fallback::no_descriptor;
  if (!raw.strides_match()) return Fallback::schema_mismatch;
  if (raw.ids.size() != raw.dims.size()) return Fallback::codegen_mismatch;
  if (!copy.tile.empty() && copy.tile.size() != raw.dims.size()) return Fallback::schema_mismatch;
  return Fallback::none;
}

Fallback check_view(const Terms& view) {
  if (view.dims.empty() || view.dims.size() > most_priced_axes) return Fallback::rank_unsupported;
  if (!view.strides_match()) return Fallback::schema_mismatch;
  if (view.ids.size() != view.dims.size()) return Fallback::codegen_mismatch;
  for (const std::int64_t id : view.ids) {
    if (std::count(view.ids.begin(), view.ids.end(), id) > 1) return Fallback::codegen_mismatch;
  }
  if (any_below(view.dims, 1) || any_below(view.src, 0) || any_below(view.dst, 1)) {
    return Fallback::stride_invalid;
  }
  if (view.width == 0) return Fallback::dtype_unsupported;
  if (view.cores.is_below(1) || view.overflows()) return Fallback::schema_mismatch;
  return Fallback::none;
}

Terms effective_view(const Copy& copy, const Terms& raw) {
  const std::vector<Term> full =
      copy.full.size() == raw.dims.size() ? Term::from(copy.full, "full") : raw.dims;
  std::vector<TermAxis> runs;
  Term run_length;
  for (std::size_t p = raw.dims.size(); p-- > 0;) {
    const TermAxis axis{raw.dims[p], raw.src[p], raw.dst[p], raw.ids[p]};
    const bool idle = axis.src == 0 && axis.dst == 0;
    if (idle && (!runs.empty() || p == 0 || raw.dst[p - 1] == 0 || raw.dst[p - 1] == 1)) continue;
    if (!runs.empty() && continues_run(axis, runs.back(), run_length) &&
        (copy.tile.empty() || !copy.tile[p + 1])) {
      runs.back().extent = runs.back().extent * axis.extent;
      run_length = run_length * full[p];
    } else {
      runs.push_back(axis);
      run_length = full[p];
    }
  }
  Terms view = raw;
  view.dims = view.src = view.dst = {};
  view.ids.clear();
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    view.dims.push_back(run->extent);
    view.src.push_back(run->src);
    view.dst.push_back(run->dst);
    view.ids.push_back(run->id);
  }
  return view;
}

std::vector<Quantity> quantities_of(const std::vector<Term>& terms) {
  std::vector<Quantity> quantities;
  quantities.reserve(terms.size());
  for (const Term& term : terms) quantities.push_back(term.quantity());
  return quantities;
}

// B, and the distances from which s and g follow: x = |source| + 1 and y = |destination| + 1.
struct LevelTerms {
  Term bytes;
  Term source;
  Term destination;
};

std::vector<LevelTerms> levels_of(const Terms& view) {
  std::vector<LevelTerms> levels;
  Term source_reach;
  Term destination_reach;
  for (std::size_t p = view.dims.size(); p-- > 0;) {
    levels.push_back({std::accumulate(view.dims.begin(), view.dims.begin() + p + 1,
                                      Term(view.width), std::multiplies<>()),
                      view.src[p] - source_reach, view.dst[p] - destination_reach});
    source_reach = source_reach + view.dims[p] * view.src[p];
    destination_reach = destination_reach + view.dims[p] * view.dst[p];
  }
  return levels;
}

// B, s and g. The innermost level takes its strides as they are.
template <class Real>
std::array<Real, 3> level_inputs(const Real& bytes, const Real& source, const Real& destination,
                                 double width, bool innermost) {
  using std::abs;
  using std::min;
  const Real x = innermost ? source : abs(source) + 1.0;
  const Real gap = innermost ? destination - 1.0 : abs(destination);
  return {bytes, min(Real(128), width * x), min(Real(1), gap)};
}

void price_numbers(const Terms& view, const std::vector<LevelTerms>& levels, const Coefficients& k,
                   Prediction& result) {
  const bool many_cores = *view.cores.known() > most_cores_in_first_branch;
  const auto real = [](const Term& term) { return static_cast<double>(*term.known()); };
  result.transfer_cycles = transfer_cycles(k, many_cores, real(levels[0].bytes));
  result.startup_cycles = startup_cycles(k, many_cores);
  double cycles = result.transfer_cycles + result.startup_cycles;
  for (const LevelTerms& level : levels) {
    const auto [bytes, s, g] =
        level_inputs(real(level.bytes), real(level.source), real(level.destination), view.width,
                     &level == &levels[0]);
    result.levels.push_back({bytes, s, g != 0, level_cycles(k, many_cores, bytes, s, g)});
    cycles += result.levels.back().cycles;
  }
  result.cycles = cycles;
}

void set_cycles(const Expression& cycles, Prediction& result) {
  result.cycles = cycles.constant();
  if (!result.cycles) result.formula = cycles.to_string();
}

void price_symbols(const Terms& view, const std::vector<LevelTerms>& levels, const Coefficients& k,
                   Prediction& result) {
  const auto branch = [&](bool many_cores) {
    Expression cycles = transfer_cycles(k, many_cores, levels[0].bytes.expression()) +
                        startup_cycles(k, many_cores);
    for (const LevelTerms& level : levels) {
      const auto [bytes, s, g] =
          level_inputs(level.bytes.expression(), level.source.expression(),
                       level.destination.expression(), view.width, &level == &levels[0]);
      cycles = cycles + level_cycles(k, many_cores, bytes, s, g);
    }
    return cycles;
  };
  set_cycles(choose(at_most(view.cores.expression(), most_cores_in_first_branch), branch(false),
                    branch(true)),
             result);
}

Prediction price_view(const Terms& view, const Profile& profile) {
  const View shown{quantities_of(view.dims), quantities_of(view.src), quantities_of(view.dst),
                   view.ids};
  Prediction result{.fallback_reason = check_view(view), .effective = shown};
  if (result.fallback_reason != Fallback::none) return result;

  const Coefficients& k = profile.by_width[std::countr_zero(static_cast<unsigned>(view.width))];
  const std::vector<LevelTerms> levels = levels_of(view);
  const bool numbers =
      view.cores.known() && std::all_of(levels.begin(), levels.end(), [](const LevelTerms& level) {
        return level.bytes.known() && level.source.known() && level.destination.known();
      });
  (numbers ? price_numbers : price_symbols)(view, levels, k, result);
  if (result.cycles && *result.cycles <= 0) {
    return {.fallback_reason = Fallback::schema_mismatch, .effective = shown};
  }
  result.model = levels.size() == 1 ? "NDDMA_1D_MULTICORE_V2" : "NDDMA_ND_MULTICORE_V1";
  return result;
}

bool has_legacy_price(const Terms& raw) {
  const auto all_known = [](const std::vector<Term>& terms) {
    return std::all_of(terms.begin(), terms.end(), [](const Term& t) { return t.known(); });
  };
  return !raw.dims.empty() && raw.dims.size() <= most_priced_axes && raw.strides_match() &&
         raw.width != 0 && all_known(raw.dims) && all_known(raw.src) && !any_below(raw.dims, 1) &&
         !any_below(raw.src, 0) && !raw.cores.is_below(1) && !raw.overflows();
}

// Its constants are published in single precision, and the published figures depend on that.
void price_by_legacy_model(const Terms& raw, Prediction& result) {
  if (!has_legacy_price(raw)) return;
  const auto real = [](const Term& term) { return static_cast<double>(*term.known()); };
  std::vector<double> strides;
  for (std::size_t p = 0; p < raw.dims.size(); ++p) {
    const bool removed = p + 1 < raw.dims.size() && raw.dims[p] == 1 && raw.src[p] == 0;
    if (!removed) strides.push_back(real(raw.src[p]));
  }
  const std::size_t rank = strides.size();
  const double extent = real(raw.dims.back());
  const double stride = strides.back();
  const double gap = rank == 1    ? std::max(0.0, stride - 1) * extent
                     : stride > 1 ? stride
                                  : std::abs(strides[rank - 2] - extent);
  const double u = std::min(4096.0, raw.width * gap);
  const std::size_t q = std::max<std::size_t>(rank, 2) - 2;
  const double repeats = real(
      std::accumulate(raw.dims.begin(), raw.dims.begin() + q + 1, Term(1), std::multiplies<>()));
  const double fixed = 418.9789F + 0.005F * repeats * u + 4.0 * q * u;
  set_cycles(raw.bytes().expression() / (7.61F + 6.39F / raw.cores.expression()) + fixed, result);
  result.model = "NDDMA_LEGACY";
}

}  // namespace

int nddma_width_of(std::string_view dtype) {
  for (const DTypeInfo& type : dtype_table) {
    const bool is_moved =
        (is_basic(type.dtype) && type.dtype != DType::float64) || type.dtype == DType::int4;
    if (type.name == dtype && is_moved) return static_cast<int>(size_of(type.dtype));
  }
  return 0;
}

std::string_view name_of(Fallback reason) {
  constexpr std::string_view names[] = {"none",
                                        "no_descriptor",
                                        "rank_unsupported",
                                        "schema_mismatch",
                                        "dtype_unsupported",
                                        "stride_invalid",
                                        "codegen_mismatch",
                                        "no_registered_model"};
  const auto index = static_cast<std::size_t>(reason);
  return index < std::size(names) ? names[index] : "unknown";
}

Prediction predict(const Copy& copy, const Profile& profile) {
  const Terms raw(copy);
  Prediction result{.fallback_reason = check_raw_copy(copy, raw)};
  if (result.fallback_reason == Fallback::none) {
    result = price_view(effective_view(copy, raw), profile);
  }
  result.raw_rank = raw.dims.size();
  if (result.fallback_reason != Fallback::none && !declares_other_width(copy, raw)) {
    price_by_legacy_model(raw, result);
  }
  return result;
}

Prediction evaluate(const Copy& view, const Profile& profile) {
  const Terms terms(view);
  Prediction result = price_view(terms, profile);
  result.raw_rank = terms.dims.size();
  if (result.fallback_reason != Fallback::none) price_by_legacy_model(terms, result);
  return result;
}

}  // namespace opgauge::model

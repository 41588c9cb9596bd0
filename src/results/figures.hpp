// The table of figures, which the reader, the writer and the reports follow.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <variant>

#include "results/result.hpp"

namespace opgauge {

enum class FigureUnit { milliseconds, ratio, share, bytes, count, gb_per_s, gflops };

struct FigureTraits {
  bool is_exact = false;         // not a measurement, so it is not rounded and may be 0
  bool needs_native = false;     // N/A where the native baseline is skipped
  std::string_view remark = {};  // if set, the words before it among a case's remarks
  bool (*deserves_remark)(const CaseResult&) = nullptr;  // null: wherever it was measured
};

struct FigureRow {
  std::string_view key;  // in the document, and of its CSV column and its test property
  FigureUnit unit;
  // Each baseline has a member of Outcome too.
  std::variant<Figure Outcome::*, Figure CaseResult::*> member;
  FigureTraits traits = {};

  Figure& in(CaseResult& result) const;
  const Figure& in(const CaseResult& result) const;

  // Null if baselines do not have this figure.
  Figure Outcome::*baseline_member() const;
};

std::span<const FigureRow> figure_rows();

// Null for a key that names no figure.
const FigureRow* find_figure(std::string_view key);

struct PhaseRow {
  std::string_view key;
  Figure ReferenceAttempt::*milliseconds;
};

inline constexpr std::array<PhaseRow, 3> reference_phases = {
    {{"prepare_ms", &ReferenceAttempt::prepare_ms},
     {"execute_ms", &ReferenceAttempt::execute_ms},
     {"materialize_ms", &ReferenceAttempt::materialize_ms}}};

// Cuts each measurement to the digits that the document keeps, and drops those that are not
// positive and finite. A report of the live result then equals that of its file.
void round_figures(CaseResult& result);

}  // namespace opgauge

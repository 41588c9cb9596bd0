// What must hold for any bytes in a file of measurements.
#pragma once

#include "calibration/device_fit.hpp"
#include "cases/folder.hpp"
#include "fuzz/require.hpp"
#include "report/csv.hpp"
#include "report/history.hpp"
#include "report/html.hpp"
#include "report/junit.hpp"
#include "report/markdown.hpp"
#include "report/result_files.hpp"
#include "report/text.hpp"

namespace opgauge::properties {

inline bool result_file(std::string_view bytes) {
  static const Folder folder;
  const auto file = folder.write("results.json", bytes);
  std::vector<RunResult> runs;
  if (!is_accepted([&] { runs = report::read_result_files({file, file}); })) return false;
  const report::Comparison comparison = report::compare(runs[0], runs[1]);
  const report::History history = report::history_of(runs);
  for (const std::string& shown :
       {report::text(runs, {}), report::markdown(runs), report::html(runs), report::junit(runs),
        report::csv(runs), report::comparison_text(comparison, {}),
        report::comparison_json(comparison), report::history_html(history)}) {
    require(!shown.empty(), "what was read can be shown");
    require(shown.find('\x1b') == std::string::npos, "a file cannot steer the terminal");
  }
  return true;
}

inline bool device_samples(std::string_view bytes) {
  static const Folder folder;
  static const model::Profile profile = model::load_profile("ascend-v35");
  return is_accepted([&] {
    for (const auto& sample : calibration::read_device_samples(folder.write("times.csv", bytes))) {
      require(sample.cycles > 0, "a sample took time");
      try {
        model::predict(sample.copy, profile);
      } catch (const std::invalid_argument& refusal) {
        throw Error(refusal.what());
      }
    }
  });
}

}  // namespace opgauge::properties

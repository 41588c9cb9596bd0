#include "results/printable.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace opgauge {
namespace {

// The length of the character at the start, or 0 if a terminal or an XML parser would object to it.
std::size_t printable_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  char32_t code = lead & (0x7f >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (next & 0x3f);
  }
  const char32_t least = length == 2 ? 0xa0 : length == 3 ? 0x800 : 0x10000;
  const bool surrogate = code >= 0xd800 && code < 0xe000;
  return code < least || code > 0x10ffff || surrogate || (code | 1) == 0xffff ? 0 : length;
}

bool starts_character(char byte) {
  return (byte & 0xc0) != 0x80;
}

// Nearly all text is so, and is then not copied.
bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c >= 0x20 && c < 0x7f; });
}

template <class... Strings>
void make_single_lines(Strings&... texts) {
  for (std::string* text : {&texts...}) {
    if (!is_plain_ascii(*text)) *text = printable(*text);
  }
}

void make_paragraph(std::string& text) {
  text = printable(trim(text), true);
}

void make_failure_printable(FailureRecord& record) {
  make_single_lines(record.stage, record.guard, record.regime, record.cause, record.accepted_by,
                    record.output, record.pattern, record.access, record.source_line);
  make_paragraph(record.traceback);
  for (WrongElement& element : record.worst) {
    make_single_lines(element.got, element.expected);
    for (auto& [name, value] : element.inputs) make_single_lines(name, value);
  }
}

void make_outcome_printable(Outcome& outcome) {
  make_single_lines(outcome.engine, outcome.device, outcome.launch_included);
  make_paragraph(outcome.reason);
  if (outcome.failure) make_failure_printable(*outcome.failure);
}

void make_parameters_printable(Parameters& parameters) {
  for (auto& [name, value] : parameters) make_single_lines(name, value);
}

void make_configuration_printable(Configuration& configuration) {
  make_parameters_printable(configuration.parameters);
  make_single_lines(configuration.variant);
}

void make_engine_printable(RunEngine& engine) {
  make_single_lines(engine.name, engine.version, engine.label, engine.compiler, engine.flags,
                    engine.commit);
  make_parameters_printable(engine.parameters);
  make_paragraph(engine.unavailable);
}

}  // namespace

std::string printable(std::string_view text, bool keep_line_breaks) {
  std::string result;
  result.reserve(text.size());
  while (!text.empty()) {
    const std::size_t length = printable_length(text);
    if (length > 0) {
      result += text.substr(0, length);
    } else if (text[0] == '\n') {
      result += keep_line_breaks ? "\n" : "\\n";
    } else if (text[0] == '\t' && keep_line_breaks) {
      result += ' ';
    } else {
      result += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[0]));
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::size_t prefix_bytes(std::string_view text, std::size_t characters) {
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (starts_character(text[i]) && characters-- == 0) return i;
  }
  return text.size();
}

std::size_t character_count(std::string_view text) {
  return std::count_if(text.begin(), text.end(), starts_character);
}

std::string clipped(std::string_view text, std::size_t width) {
  if (character_count(text) <= width) return std::string(text);
  return std::string(text.substr(0, prefix_bytes(text, width - 3))) + "...";
}

CaseResult printable_case(CaseResult result) {
  make_outcome_printable(result);
  make_single_lines(result.name, result.op, result.full_name, result.file, result.preset,
                    result.precision, result.variant, result.reference, result.replay,
                    result.fastest_baseline, result.verdict, result.native_skip_reason);
  make_single_lines(result.roof_level, result.roof_instructions, result.bound, result.path);
  for (std::string& cause : result.throttling) make_single_lines(cause);
  for (KernelResources& kernel : result.kernels) make_single_lines(kernel.name);
  if (result.profile) {
    for (auto* entries : {&result.profile->functions, &result.profile->lines}) {
      for (ProfileEntry& entry : *entries) make_single_lines(entry.place, entry.file);
    }
    for (std::string& lack : result.profile->missing) make_single_lines(lack);
  }
  for (std::string& tag : result.tags) make_single_lines(tag);
  for (CaseInput& input : result.inputs) make_single_lines(input.name, input.dtype);
  for (auto& dim : result.dims) make_single_lines(dim.first);
  for (auto& [key, label] : result.sweep) make_single_lines(key, label);
  for (std::string& warning : result.warnings) make_paragraph(warning);
  for (MetricResult& metric : result.metrics)
    make_single_lines(metric.name, metric.type, metric.unit);
  for (Outcome& baseline : result.baselines) make_outcome_printable(baseline);
  make_parameters_printable(result.parameters);
  if (result.tuning) {
    for (TriedConfiguration& tried : result.tuning->tried) {
      make_configuration_printable(tried);
      make_paragraph(tried.reason);
    }
  }
  if (result.reference_attempts) {
    for (ReferenceAttempt& attempt : *result.reference_attempts) {
      make_single_lines(attempt.reference, attempt.status);
    }
  }
  return result;
}

RunResult printable_run(RunResult run) {
  RunSettings& settings = run.settings;
  RunMachine& machine = run.machine;
  make_single_lines(run.label, run.version, run.command, run.started);
  make_single_lines(settings.mode, settings.cache, settings.allocation);
  make_single_lines(machine.vendor, machine.cpu, machine.architecture, machine.hostname,
                    machine.device_kind, machine.device_name, machine.device_architecture,
                    machine.device_driver, machine.device_toolkit);
  for (std::string& feature : machine.cpu_features) make_single_lines(feature);
  for (auto& [feature, source] : machine.cpu_feature_sources) make_single_lines(feature, source);
  make_engine_printable(run.engine);
  for (RunEngine& baseline : run.baselines) make_engine_printable(baseline);
  for (std::string& warning : run.warnings) make_paragraph(warning);
  if (run.tuning) {
    make_configuration_printable(*run.tuning);
    make_single_lines(run.tuning->worst_case);
  }
  if (run.reference_startups) {
    for (ReferenceStartup& startup : *run.reference_startups) make_single_lines(startup.reference);
  }
  for (CaseResult& result : run.cases) result = printable_case(std::move(result));
  return run;
}

}  // namespace opgauge

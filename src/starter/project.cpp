#include "starter/project.hpp"

#include <fcntl.h>
#include <fmt/ranges.h>

#include <cstring>

#include "cases/native/node_reader.hpp"
#include "core/descriptor.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "starter/formulas.hpp"
#include "starter/opencl_sections.hpp"
#include "starter/schema_sections.hpp"
#include "starter/starting_cases.hpp"

namespace opgauge {
namespace {

namespace fs = std::filesystem;

std::string without_domain(const std::string& op) {
  return op.substr(op.rfind('.') + 1);
}

std::string op_suggestion(const std::string& op) {
  std::vector<std::string> names;
  for (const std::string& known : known_ops()) names.push_back(without_domain(known));
  // All of them would fill a screen.
  const std::string near = suggestion(without_domain(op), names);
  return near.ends_with('?') ? near : "";
}

void check_own_op(const std::string& op) {
  if (op.find('+') != std::string::npos) {
    fail("--op: '{}' is fused; start from one of its ops, then add \"nodes\" to the cases", op);
  }
  if (op.find('.') == std::string::npos) {
    fail("--op: unknown op '{}'{}\nAny other op needs its full name, such as my.domain.MyOp", op,
         op_suggestion(op));
  }
  if (!matches_glob("[[:alpha:]]*[!.]", op) || matches_glob("*[![:alnum:]_.-]*", op)) {
    fail("--op: '{}' is no name for an op; write it like my.domain.MyOp", op);
  }
}

std::string file_uri(const fs::path& path) {
  std::string uri = "file://";
  for (const unsigned char c : path.string()) {
    const bool plain = std::isalnum(c) != 0 || std::strchr("/._-", c) != nullptr;
    uri += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return uri;
}

// For OpenCL it must also say what its call passes.
bool has_kernel(Sections sections, const std::string& name, const std::string& language) {
  if (!sections.has_file(name)) return false;
  sections.read(name);
  return language != "opencl" || sections.has("scalars");
}

void set_operands(Sections& sections) {
  const std::vector<std::string> inputs = split(sections.expand("inputs"), ' ');
  if (inputs.empty()) return;  // an outline takes them from the call
  std::string parameters;
  std::vector<std::string> arguments;
  for (const std::string& input : inputs) {
    parameters += fmt::format("const @type@* {}, ", input);
    arguments.push_back(fmt::format("inputs[{}]", arguments.size()));
  }
  sections.set("first", inputs.at(0));
  sections.set("input_count", std::to_string(inputs.size()));
  sections.define("parameters", parameters + "@result_type@* y");
  sections.set("arguments", fmt::to_string(fmt::join(arguments, ", ")));
}

}  // namespace

Project make_project(const ProjectRequest& request) {
  const std::string op = op_spelled_like(request.op).value_or(std::string(trim(request.op)));
  const OpSchema* schema = find_schema(op);
  const bool known = schema != nullptr;
  if (!known) check_own_op(op);
  const fs::path templates = request.data_folder / "templates";
  Sections sections(templates, request.language);
  if (!known) {
    sections.read("own_op");
  } else if (op.starts_with("ai.onnx.") &&
             has_kernel(sections, "ops/" + without_domain(op), request.language)) {
    sections.read("ops/" + without_domain(op));
  } else {
    const bool has_formula = read_formula(sections, templates, op);
    set_schema_sections(sections, *schema, has_formula);
    if (!has_formula) {
      sections.read("any_op");
      set_starting_cases(sections, *schema, request.data_folder / "cases" / op / "test.json");
    }
  }
  sections.read("languages/" + request.language);
  sections.read("project");
  sections.set("op", op);
  sections.set("name", "my-" + lower_case(without_domain(op)));
  sections.set("schema", file_uri(request.data_folder / "schemas/cases.schema.json"));
  sections.set("opgauge", request.command);
  set_operands(sections);
  if (request.language == "opencl") set_opencl_sections(sections);

  Project project{.run_arguments = sections.expand("run"), .advice = sections.expand("advice")};
  if (!known && op.starts_with("ai.onnx.")) {
    const std::string near = op_suggestion(op);
    project.advice +=
        "\nFor an op of ONNX's, --reference onnxruntime serves too" + (near.empty() ? "." : near);
  }
  for (const std::string& name : split(sections.expand("files"), ' ')) {
    project.files.push_back({name, sections.expand(name) + "\n"});
  }
  return project;
}

void write_project(const Project& project, const fs::path& folder) {
  std::error_code error;
  if (!folder.empty()) fs::create_directories(folder, error);
  if (error) fail("{}: cannot make this folder: {}", folder.string(), error.message());
  std::vector<fs::path> made;
  try {
    for (const ProjectFile& file : project.files) {
      const fs::path path = folder / file.name;
      if (!Descriptor(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666))) {
        if (errno != EEXIST) fail("{}: cannot write: {}", path.string(), std::strerror(errno));
        fail("{} exists already, so nothing was written; name a new folder after the flags",
             path.string());
      }
      made.push_back(path);
      write_file_atomically(path, file.contents);
    }
  } catch (const Error&) {
    for (const fs::path& path : made) fs::remove(path, error);
    throw;
  }
}

}  // namespace opgauge

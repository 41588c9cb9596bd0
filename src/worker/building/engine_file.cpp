#include "worker/building/engine_file.hpp"

#include <algorithm>

#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "expr/expression.hpp"
#include "worker/building/glue.hpp"
#include "worker/building/plugin_cache.hpp"
#include "worker/building/sanitizers.hpp"
#include "worker/digest.hpp"

namespace opgauge {
namespace {

bool has_macros(const std::string& location) {
  return is_source_file(location) || is_opencl_file(location);
}

std::vector<std::string> names_read_by(const std::optional<FunctionCall>& call) {
  std::vector<std::string> names;
  for (const std::string& formula : call ? call->formulas() : std::vector<std::string>{}) {
    for (const std::string& name : Expression::parse(formula).names()) {
      if (is_identifier(name)) names.push_back(name);
    }
  }
  return names;
}

std::string text_fingerprint(const std::string& text) {
  return fmt::format("{:08x}", digest_of(text) >> 32);
}

}  // namespace

EngineFile::EngineFile(std::string location, const std::vector<std::string>& calls)
    : location_(std::move(location)), text_(location_) {
  choose_call(calls);
  if (!call_text_.empty()) {
    check_call(call_.emplace(parse_call(call_text_, text_.code())));
  } else if (is_opencl_file(location_)) {
    fail("say how to launch a kernel of it, as in --call 'run<<<numel(shapes.y)>>>(x, y)'");
  }
}

void EngineFile::choose_call(const std::vector<std::string>& calls) {
  std::error_code ignored;
  const bool is_library = !calls.empty() && !has_macros(location_) && !location_.ends_with(".py") &&
                          std::filesystem::is_regular_file(location_, ignored);
  const std::string bytes = is_library ? read_file(location_, std::size_t{1} << 34) : "";
  const auto has = [&](const std::string& name) {
    // In a library's table of strings, one name may be the end of another.
    return has_macros(location_) ? text_.mentions(name)
                                 : bytes.find(name + '\0') != std::string::npos;
  };
  if (has("opgauge_plugin")) return;
  call_text_ = text_.stated_call();
  const auto own = std::ranges::find_if(
      calls, [&](const std::string& call) { return has(parse_call(call).bare_name()); });
  if (own != calls.end()) call_text_ = *own;
}

void EngineFile::check_call(const FunctionCall& call) const {
  const auto has = [&](CallArgument::Kind kind) {
    return std::ranges::count(call.arguments, kind, &CallArgument::kind) > 0;
  };
  if (is_opencl_file(location_)) {
    if (!call.launches())
      fail("its call needs a size, as {}<<<numel(shapes.y)>>>(...)", call.function);
    if (has(CallArgument::Kind::stream) || !call.shared_bytes.empty()) {
      fail("an OpenCL kernel takes no stream, and its local memory as an argument 'local BYTES'");
    }
    return;
  }
  if (has(CallArgument::Kind::local)) fail("only an OpenCL kernel takes 'local' arguments");
  if (call.launches() && !location_.ends_with(".cu")) {
    fail("only a kernel in a .cl or .cu file is launched with <<< >>>");
  }
  if (call.launches() && call.group_size.empty()) fail("a CUDA launch is <<<blocks, threads>>>");
}

bool EngineFile::is_define(const std::string& name) const {
  if (!has_macros(location_)) return false;
  if (find_named(text_.macro_defaults(), name) != nullptr) return true;
  // To read a parameter as it runs, a plugin names it in quotes.
  if (!call_) return text_.code().find('"' + name + '"') == std::string::npos;
  return text_.mentions(name) || std::ranges::count(names_read_by(call_), name) == 0;
}

std::vector<std::string> EngineFile::parameter_names() const {
  std::vector<std::string> names = names_read_by(call_);
  for (const auto& [name, value] : text_.macro_defaults()) names.push_back(name);
  return names;
}

bool EngineFile::takes_define(const std::string& name,
                              const std::vector<std::string>& files) const {
  if (text_.fixes_macro(name)) {
    fail("it defines {0} itself, whatever it is given; put #ifndef {0} and #endif around that",
         name);
  }
  const auto mentions = [&name](const std::string& file) {
    return !file.starts_with("/usr/") &&
           find_word(read_file(file, max_source_bytes), name) != std::string::npos;
  };
  return text_.mentions(name) || std::ranges::any_of(files, mentions);
}

EngineBuild EngineFile::build_for_opencl(const Parameters& defines) const {
  EngineBuild build{.files = text_.files()};
  for (const auto& [name, value] : defines) {
    build.opencl_text += fmt::format("#define {} {}\n", name, as_macro_value(value));
  }
  build.fingerprint = text_fingerprint(build.opencl_text + text_.code() + call_text_);
  const std::string text = read_file(location_, max_source_bytes);
  build.opencl_text += fmt::format("#line 1 \"{}\"\n", location_);
  build.opencl_text += text.substr(text.starts_with("\xef\xbb\xbf") ? 3 : 0);
  return build;
}

EngineBuild EngineFile::build(const Parameters& defines, const BuildOptions& options) const {
  const bool compiles_sanitized =
      !options.sanitizer.empty() && !is_cuda_sanitizer(options.sanitizer);
  if (compiles_sanitized && (!is_source_file(location_) || location_.ends_with(".cu"))) {
    fail("--sanitize {} needs its C or C++ source file", options.sanitizer);
  }
  if (is_opencl_file(location_)) return build_for_opencl(defines);
  const bool is_source = is_source_file(location_);
  EngineBuild build{.fingerprint = is_source ? "" : file_fingerprint(location_),
                    .files = text_.files()};
  if (location_.ends_with(".py") &&
      std::ranges::count(build.files, location_) < std::ssize(build.files)) {
    build.fingerprint = text_fingerprint(input_fingerprint(location_));  // with its local modules
  }
  if (!is_source && !build.fingerprint.empty()) build.files.push_back(location_);
  if (!is_source && !call_) return build;

  Compilation compilation{location_, {}, options.is_quiet || !is_source};
  if (call_) {
    const std::filesystem::path name = std::filesystem::path(location_).filename();
    compilation.source =
        cached_source(glue_for(*call_, location_), is_source ? "-call-" + name.string() : ".c");
  }
  Compiler& compiler = compilation.compiler = compiler_for(compilation.source, text_.code());
  for (const auto& [name, value] : defines) {
    compiler.flags += " " + shell_quote(fmt::format("-D{}={}", name, as_macro_value(value)));
  }
  if (compiles_sanitized) build.environment = add_sanitizer(options.sanitizer, text_, compiler);
  BuiltPlugin built = build_plugin(compilation);
  build.library = built.path;
  if (!is_source) return build;
  std::erase(built.files, compilation.source);
  build.files.insert(build.files.end(), built.files.begin(), built.files.end());
  build.fingerprint = built.fingerprint;
  build.compiler = built.compiler_version;
  build.kernels = built.kernels;
  build.flags = compiler.flags + " " + compiler.link_flags;
  return build;
}

std::string input_fingerprint(const std::string& path) {
  try {
    const SourceText text(path);
    if (is_source_file(path)) return fingerprint_of({path, compiler_for(path, text.code())});
    std::string fingerprints = file_fingerprint(path);
    for (const std::string& file : text.files()) fingerprints += file_fingerprint(file);
    return fingerprints;
  } catch (const Error&) {
    return file_fingerprint(path);  // Whoever loads it will say why.
  }
}

}  // namespace opgauge

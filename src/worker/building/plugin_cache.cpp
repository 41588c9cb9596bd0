#include "worker/building/plugin_cache.hpp"

#include <map>
#include <mutex>
#include <random>

#include "core/cache.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "machine/host.hpp"
#include "worker/building/ptxas_report.hpp"
#include "worker/building/shell.hpp"
#include "worker/digest.hpp"

namespace opgauge {
namespace {

namespace fs = std::filesystem;

using Files = std::vector<std::string>;

constexpr int no_such_program_exit = 127;

// Holds all that the compiler said.
class CompileError : public Error {
 public:
  using Error::Error;
};

// Those of a rule in make's syntax.
Files prerequisites_of(std::string_view rule) {
  Files files(1);
  for (std::size_t i = rule.find(':') + 1; i < rule.size(); ++i) {
    const std::string_view pair = rule.substr(i, 2);
    if (pair == "\\ " || pair == "\\#" || pair == "$$") {
      files.back() += rule[++i];
    } else if (rule[i] == ' ' || rule[i] == '\n' || pair == "\\\n") {
      files.emplace_back();
    } else {
      files.back() += rule[i];
    }
  }
  return files;
}

fs::path log_of(fs::path plugin) {
  return plugin.replace_extension(".log");
}

// The files that each source read when it was last built. An edit seldom changes them, and then
// needs one run of the compiler.
class LastRead {
 public:
  Files of(const std::string& source) {
    const std::scoped_lock lock(mutex_);
    return by_source_[fs::absolute(source)];
  }
  void set(const std::string& source, const Files& files) {
    const std::scoped_lock lock(mutex_);
    if (by_source_.size() > most_sources) by_source_.clear();
    by_source_[fs::absolute(source)] = files;
  }

 private:
  static constexpr std::size_t most_sources = 16;
  std::mutex mutex_;
  std::map<fs::path, Files> by_source_;
};

class SourceBuild {
 public:
  explicit SourceBuild(const Compilation& compilation)
      : compilation_(compilation),
        compiler_(compilation.compiler),
        folder_(cache_folder("engines")),
        // Random, since the machines of a cluster often share one home folder.
        library_(folder_ / fmt::format("{:x}{:x}.tmp", random_(), random_())),
        rule_(library_.string() + ".d") {}
  ~SourceBuild() {
    std::error_code ignored;
    for (const fs::path& scratch : {library_, rule_}) fs::remove(scratch, ignored);
  }

  std::string version() const {
    const ShellResult version = ask_shell_once(compiler_.program + " --version");
    if (version.status == no_such_program_exit) {
      fail("the compiler '{}' was not found; install it, or name another with {}",
           compiler_.program, compiler_.variable);
    }
    return version.output;
  }

  Files list_files() const {
    run_compiler(command() + " -M" + rule_flags());
    return files_of_rule();
  }

  std::uint64_t digest_of_inputs(const Files& files) const {
    std::uint64_t digest = digest_of(version() + compiler_.flags + compiler_.link_flags);
    for (const std::string& file : files) {
      std::error_code ignored;
      if (fs::is_regular_file(file, ignored)) {
        digest = digest_of(read_file(file, max_source_bytes), digest);
      }
    }
    return digest;
  }

  // The source's path counts too, since debuggers and profilers find it through the plugin.
  fs::path plugin_path(std::uint64_t inputs) const {
    // Defines have no bearing on what "native" means, and would make each question another.
    std::string question = compiler_.program;
    for (const std::string& word : split(compiler_.flags, ' ')) {
      if (word.starts_with("-m") || word.starts_with("-arch=")) question += " " + word;
    }
    const std::string target = ask_shell_once(question + " " + compiler_.dry_run).output;
    const fs::path source = fs::absolute(compilation_.source);
    return folder_ / fmt::format("{:.100}-{:016x}.so", source.stem().string(),
                                 digest_of(target + host().cpu + source.string(), inputs));
  }

  // Gives the files that it read.
  Files compile() {
    const std::string whole = command() + " " + compiler_.link_flags;
    if (!compilation_.is_quiet) fmt::print(stderr, "Compiling: {}\n", whole);
    said_ = run_compiler(whole + " -MD" + rule_flags() + " -o " + shell_quote(library_.string()));
    if (!compilation_.is_quiet) fmt::print(stderr, "{}", without_ptxas_report(said_));
    return files_of_rule();
  }

  void keep_as(const fs::path& plugin) const {
    if (!kernels_in_ptxas_report(said_).empty()) add_to_cache(log_of(plugin), said_);
    add_to_cache(plugin, read_file(library_, max_source_bytes));
  }

 private:
  std::string command() const {
    const std::string& source = compilation_.source;
    return fmt::format("{} {} {}", compiler_.program, compiler_.flags,
                       shell_quote(source.starts_with('-') ? "./" + source : source));
  }

  std::string rule_flags() const { return " -MT plugin -MF " + shell_quote(rule_.string()); }

  Files files_of_rule() const {
    Files files = prerequisites_of(read_file(rule_, max_source_bytes));
    // Objects and libraries that are named by their path.
    for (std::string& word : split(compiler_.link_flags, ' ')) files.push_back(std::move(word));
    std::erase_if(files, [](const std::string& file) {
      std::error_code ignored;
      return !fs::is_regular_file(file, ignored);
    });
    return files;
  }

  static std::string run_compiler(const std::string& command) {
    const ShellResult result = run_in_shell(command);
    if (result.status != 0) throw CompileError(result.output);
    return result.output;
  }

  std::random_device random_;
  const Compilation& compilation_;
  const Compiler& compiler_;
  fs::path folder_;
  fs::path library_;
  fs::path rule_;
  std::string said_;
};

std::string as_fingerprint(std::uint64_t digest) {
  return fmt::format("{:08x}", digest >> 32);
}

// nvcc has its number further down.
std::string version_line(const std::string& said) {
  const std::vector<std::string> lines = split(said, '\n');
  for (const std::string& line : lines) {
    if (line.find("release") != std::string::npos) return line;
  }
  return lines.empty() ? "" : lines[0];
}

BuiltPlugin build_or_complain(const Compilation& compilation) {
  static LastRead last_read;
  SourceBuild build(compilation);
  const std::string version = version_line(build.version());
  Files files = last_read.of(compilation.source);
  // A new header may hide one that was read before, so only the compiler can confirm a hit.
  if (files.empty() || is_cached(build.plugin_path(build.digest_of_inputs(files)))) {
    files = build.list_files();
  }
  for (int attempt = 0; attempt < 4; ++attempt) {
    const std::uint64_t inputs = build.digest_of_inputs(files);
    const fs::path plugin = build.plugin_path(inputs);
    if (!is_cached(plugin)) {
      const Files expected = std::exchange(files, build.compile());
      // After an edit meanwhile, what was compiled is not what `inputs` stands for.
      if (files != expected || build.digest_of_inputs(files) != inputs) continue;
      build.keep_as(plugin);
    }
    last_read.set(compilation.source, files);
    const std::string log =
        is_cached(log_of(plugin)) ? read_file(log_of(plugin), max_source_bytes) : "";
    return {plugin.string(), as_fingerprint(inputs), version, files, kernels_in_ptxas_report(log)};
  }
  fail("it changes each time that it is compiled");
}

}  // namespace

std::string first_complaint(const std::string& output) {
  const std::vector<std::string> lines = split(output, '\n');
  for (const std::string& line : lines) {
    for (const char* mark :
         {"error:", "error #", "; error ", "undefined reference", "cannot find -l"}) {
      if (line.find(mark) != std::string::npos) return line;
    }
  }
  return lines.empty() ? "the compiler gave no reason" : lines.back();
}

BuiltPlugin build_plugin(const Compilation& compilation) {
  try {
    return build_or_complain(compilation);
  } catch (const CompileError& error) {
    if (!compilation.is_quiet) fmt::print(stderr, "{}", error.what());
    fail("it does not compile: {}", first_complaint(error.what()));
  }
}

std::string fingerprint_of(const Compilation& compilation) {
  const SourceBuild build(compilation);
  return as_fingerprint(build.digest_of_inputs(build.list_files()));
}

std::string cached_source(const std::string& text, const std::string& ending) {
  const fs::path file = cache_folder("sources") / fmt::format("{:016x}{}", digest_of(text), ending);
  if (!is_cached(file)) add_to_cache(file, text);
  return file.string();
}

}  // namespace opgauge

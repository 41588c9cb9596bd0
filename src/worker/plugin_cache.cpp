#include "worker/plugin_cache.hpp"

#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <cstring>
#include <random>

#include "core/environment.hpp"
#include "core/error.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "machine/host.hpp"
#include "worker/compiler.hpp"
#include "worker/digest.hpp"
#include "worker/interrupt.hpp"

namespace opgauge {
namespace {

namespace fs = std::filesystem;

constexpr std::chrono::days unused_plugin_lifetime{30};
constexpr std::size_t max_source_bytes = std::size_t{1} << 30;
constexpr int no_such_program_exit = 127;

// Holds all that the compiler said.
class CompileError : public Error {
 public:
  using Error::Error;
};

struct ShellResult {
  int status = 0;
  std::string output;  // with standard error
};

// Through the shell, so that CC and CFLAGS are read as make reads them.
ShellResult run_in_shell(const std::string& command) {
  std::FILE* pipe = popen(("exec 2>&1 </dev/null; " + command).c_str(), "re");
  if (pipe == nullptr) fail("cannot start a shell: {}", std::strerror(errno));
  ShellResult result;
  std::array<char, 4096> block{};
  while (const std::size_t count = std::fread(block.data(), 1, block.size(), pipe)) {
    result.output.append(block.data(), count);
  }
  const int ending = pclose(pipe);
  throw_if_interrupted();
  result.status = WIFEXITED(ending) ? WEXITSTATUS(ending) : 1;
  return result;
}

std::string first_complaint(const std::string& output) {
  const std::vector<std::string> lines = split(output, '\n');
  for (const std::string& line : lines) {
    for (const char* mark : {"error:", "error #", "undefined reference", "cannot find -l"}) {
      if (line.find(mark) != std::string::npos) return line;
    }
  }
  return lines.empty() ? "the compiler gave no reason" : lines.back();
}

// Those of a rule in make's syntax.
std::vector<std::string> prerequisites_of(std::string_view rule) {
  std::vector<std::string> files(1);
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

fs::path plugin_cache_folder() {
  fs::path folder = environment_variable("XDG_CACHE_HOME");
  if (!folder.is_absolute()) folder = fs::path(environment_variable("HOME")) / ".cache";
  if (!folder.is_absolute()) fail("there is no folder for compiled engines; set XDG_CACHE_HOME");
  folder /= "opgauge/engines";
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    fail("{}: cannot hold compiled engines: {}; set XDG_CACHE_HOME to another folder",
         folder.string(), error.message());
  }
  return folder;
}

void remove_unused_plugins(const fs::path& folder) {
  const auto oldest = fs::file_time_type::clock::now() - unused_plugin_lifetime;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.last_write_time(error) < oldest && !error) fs::remove(entry, error);
  }
}

std::uint64_t digest_of_text(const std::string& text, std::uint64_t seed = 0) {
  return digest_of(text.data(), text.size(), seed);
}

std::string as_fingerprint(std::uint64_t digest) {
  return fmt::format("{:08x}", digest >> 32);
}

class SourceBuild {
 public:
  explicit SourceBuild(std::string source)
      : source_(std::move(source)),
        compiler_(compiler_for(source_)),
        folder_(plugin_cache_folder()),
        // Random, since the machines of a cluster often share one home folder.
        scratch_(folder_ / fmt::format("{:x}{:x}.tmp", random_(), random_())) {}
  ~SourceBuild() {
    std::error_code ignored;
    fs::remove(scratch_, ignored);
  }

  // The compiler is asked each time, as a new header may hide one that was read before.
  std::uint64_t digest_of_inputs() const {
    const ShellResult version = run_in_shell(compiler_.program + " --version");
    if (version.status == no_such_program_exit) {
      fail("the compiler '{}' was not found; install it, or name another with {}",
           compiler_.program, compiler_.variable);
    }
    run_compiler(fmt::format("{} -M -MT plugin -MF {}", command(), shell_quote(scratch_.string())));
    std::vector<std::string> files = prerequisites_of(read_file(scratch_, max_source_bytes));
    // Objects and libraries that are named by their path.
    for (std::string& word : split(compiler_.link_flags, ' ')) files.push_back(std::move(word));
    std::uint64_t digest = digest_of_text(version.output + compiler_.flags + compiler_.link_flags);
    for (const std::string& file : files) {
      std::error_code ignored;
      if (!fs::is_regular_file(file, ignored)) continue;
      digest = digest_of_text(read_file(file, max_source_bytes), digest);
    }
    return digest;
  }

  // The source's path counts too, since debuggers and profilers find it through the plugin.
  fs::path plugin_path(std::uint64_t inputs) const {
    const std::string target =
        run_in_shell(compiler_.program + " " + compiler_.flags + " " + compiler_.dry_run).output;
    const std::string place = target + host().cpu + fs::absolute(source_).string();
    return folder_ / fmt::format("{:.100}-{:016x}.so", fs::path(source_).stem().string(),
                                 digest_of_text(place, inputs));
  }

  // False if a file was edited meanwhile: what was compiled is then not what `inputs` stands for.
  bool compile(std::uint64_t inputs, const fs::path& plugin) const {
    const std::string whole = command() + " " + compiler_.link_flags;
    fmt::print(stderr, "Compiling: {}\n", whole);
    const std::string said = run_compiler(whole + " -o " + shell_quote(scratch_.string()));
    fmt::print(stderr, "{}", said);
    if (SourceBuild(source_).digest_of_inputs() != inputs) return false;
    // Whole or not at all, so that runs at the same time need no lock.
    write_file_atomically(plugin, read_file(scratch_, max_source_bytes));
    remove_unused_plugins(folder_);
    return true;
  }

 private:
  std::string command() const {
    return fmt::format("{} {} {}", compiler_.program, compiler_.flags,
                       shell_quote(source_.starts_with('-') ? "./" + source_ : source_));
  }

  static std::string run_compiler(const std::string& command) {
    const ShellResult result = run_in_shell(command);
    if (result.status != 0) throw CompileError(result.output);
    return result.output;
  }

  std::random_device random_;
  std::string source_;
  Compiler compiler_;
  fs::path folder_;
  fs::path scratch_;
};

}  // namespace

BuiltPlugin build_plugin(const std::string& source) {
  try {
    for (int attempt = 0; attempt < 3; ++attempt) {
      const SourceBuild build(source);
      const std::uint64_t inputs = build.digest_of_inputs();
      const fs::path plugin = build.plugin_path(inputs);
      std::error_code ignored;
      fs::last_write_time(plugin, fs::file_time_type::clock::now(), ignored);
      if (fs::exists(plugin) || build.compile(inputs, plugin)) {
        return {plugin.string(), as_fingerprint(inputs)};
      }
    }
  } catch (const CompileError& error) {
    fmt::print(stderr, "{}", error.what());
    fail("it does not compile: {}", first_complaint(error.what()));
  }
  fail("it changes each time that it is compiled");
}

std::string input_fingerprint(const std::string& path) {
  try {
    if (is_source_file(path)) return as_fingerprint(SourceBuild(path).digest_of_inputs());
  } catch (const Error&) {
    // Whoever loads it will say why.
  }
  return file_fingerprint(path);
}

}  // namespace opgauge

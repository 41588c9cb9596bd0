// An engine's file on the parent's side: what it takes, and how it becomes something to load.
#pragma once

#include "core/kernel_resources.hpp"
#include "worker/building/call.hpp"
#include "worker/building/source_text.hpp"

namespace opgauge {

struct BuildOptions {
  std::string sanitizer;
  bool is_quiet = false;
};

struct EngineBuild {
  std::string library;  // the plugin or the glue; empty if nothing was compiled
  std::string opencl_text;
  std::string fingerprint;  // empty for a built-in engine
  std::string compiler;
  std::string flags;
  std::vector<std::string> files;
  std::vector<std::string> environment;  // NAME=value settings for its worker
  std::vector<KernelResources> kernels;
};

class EngineFile {
 public:
  // Unless it is a plugin, it takes the first of `calls` whose function it has, or else the call
  // that it states itself. Throws Error if that call does not suit it.
  EngineFile(std::string location, const std::vector<std::string>& calls);

  const SourceText& text() const { return text_; }
  const std::optional<FunctionCall>& call() const { return call_; }
  const std::string& call_text() const { return call_text_; }

  // Whether a parameter of this name goes to the compiler, and not to the running engine.
  bool is_define(const std::string& name) const;
  // Those that it gives a default as a macro, and those that its call reads.
  std::vector<std::string> parameter_names() const;
  // Whether it, or one of a build's `files`, uses the macro. Throws Error if it sets that itself.
  bool takes_define(const std::string& name, const std::vector<std::string>& files) const;

  // Several threads may. Throws Error.
  EngineBuild build(const Parameters& defines, const BuildOptions& options) const;

 private:
  void choose_call(const std::vector<std::string>& calls);
  void check_call(const FunctionCall& call) const;
  EngineBuild build_for_opencl(const Parameters& defines) const;

  std::string location_;
  SourceText text_;
  std::string call_text_;
  std::optional<FunctionCall> call_;
};

// As file_fingerprint, but with all that a source includes or imports. Compiles nothing.
std::string input_fingerprint(const std::string& path);

}  // namespace opgauge

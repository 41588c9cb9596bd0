#include "worker/child/plugin.hpp"

#include <dlfcn.h>

#include <cstring>
#include <filesystem>

#include "core/error.hpp"
#include "core/text.hpp"
#include "worker/child/abi_problem.hpp"

namespace opgauge {
namespace {

// A struct of an older or newer header, as ours: what it lacks is zero.
template <class Struct>
Struct in_our_version(const void* theirs) {
  Struct ours{};
  std::memcpy(&ours, theirs, std::min(sizeof ours, *static_cast<const std::size_t*>(theirs)));
  return ours;
}

std::string text_or(const char* text, const char* fallback) {
  return text != nullptr ? text : fallback;
}

class NativeKernel : public Kernel {
 public:
  NativeKernel(const opgauge_variant& variant, const PrepareRequest& request)
      : variant_(variant), problem_(request) {
    opgauge_plan plan{sizeof plan};
    if (variant.prepare != nullptr)
      problem_.message().check(variant.prepare(problem_.get(), &plan));
    state_ = plan.state;
    workspace_bytes = plan.workspace_bytes;
    predicted_ms = plan.predicted_ms;
    path = text_or(plan.path, "");
  }
  ~NativeKernel() override {
    if (variant_.destroy != nullptr) variant_.destroy(state_);
  }

  void execute(Binding& binding) override {
    binding.release_outputs();
    if (binding.allocates_per_call()) binding.allocate_known_outputs();
    binding.message().check(variant_.execute(state_, binding.call()));
  }

  void check_conduct(Binding& binding) override { binding.refuse_views(); }

 private:
  opgauge_variant variant_;
  AbiProblem problem_;
  void* state_ = nullptr;
};

class NativeEngine : public Engine {
 public:
  NativeEngine(const opgauge_engine& table, const std::string& location) : table_(table) {
    if (table.abi_version == 0 || table.abi_version > OPGAUGE_ABI_VERSION) {
      fail("{}: built for plugin ABI version {}, and this opgauge knows 1 to {}", location,
           table.abi_version, OPGAUGE_ABI_VERSION);
    }
    if (table.name == nullptr) fail("{}: its opgauge_engine has no name", location);
    if (table.variants == nullptr && table.variant_count > 0) {
      fail("{}: its opgauge_engine has a variant_count but no variants", location);
    }
    for (std::size_t i = 0; i < table.variant_count; ++i) {
      const auto* bytes = reinterpret_cast<const std::byte*>(table.variants);
      const auto variant = in_our_version<opgauge_variant>(bytes + i * table.variants->struct_size);
      if (variant.op == nullptr || variant.execute == nullptr) {
        fail("{}: variant {} needs struct_size, op and execute", location, i);
      }
      variants_.push_back(variant);
    }
  }

  EngineDescription describe() override {
    EngineDescription description{table_.name, text_or(table_.version, "")};
    for (const opgauge_variant& variant : variants_) {
      description.variants.push_back({variant.op, text_or(variant.name, ""),
                                      text_or(variant.device, "cpu"),
                                      split(text_or(variant.cpu_features, ""), ','),
                                      variant.alignment, text_or(variant.precision, "")});
      try {
        for (const std::string& choices : split(text_or(variant.parameters, ""), ' ')) {
          description.variants.back().parameters.push_back(parse_choices(choices));
        }
      } catch (const Error& error) {
        fail("the parameters of a variant for {}: {}", variant.op, error.what());
      }
    }
    return description;
  }

  const opgauge_device* own_device() override { return table_.device; }

  std::unique_ptr<Kernel> prepare(std::size_t variant, const PrepareRequest& request) override {
    return std::make_unique<NativeKernel>(variants_.at(variant), request);
  }

  std::unique_ptr<Kernel> empty_kernel() override { return empty_native_kernel(); }

 private:
  opgauge_engine table_;
  std::vector<opgauge_variant> variants_;
};

}  // namespace

std::unique_ptr<Kernel> empty_native_kernel() {
  opgauge_variant nothing{sizeof nothing};
  nothing.execute = [](void*, const opgauge_call*) -> opgauge_status { return OPGAUGE_OK; };
  Device host(*builtin_device("cpu"));
  return std::make_unique<NativeKernel>(nothing, PrepareRequest{{}, {}, host, {}});
}

const opgauge_engine& open_plugin(const std::string& path) {
  void* library = dlopen(std::filesystem::absolute(path).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail("cannot load the plugin: {}", dlerror());
  const auto entry = reinterpret_cast<decltype(&opgauge_plugin)>(dlsym(library, "opgauge_plugin"));
  if (entry == nullptr) {
    fail(
        "{}: exports no opgauge_plugin; include <opgauge/engine.h> where you define it, or name "
        "one of its functions with --call",
        path);
  }
  const opgauge_engine* table = entry(OPGAUGE_ABI_VERSION);
  if (table == nullptr) {
    fail("{}: needs a newer opgauge (this one has plugin ABI {})", path, OPGAUGE_ABI_VERSION);
  }
  return *table;
}

std::unique_ptr<Engine> make_native_engine(const opgauge_engine& first,
                                           const EngineSource& source) {
  std::vector<std::string> names;
  for (const opgauge_engine* next = &first; next != nullptr;) {
    const auto table = in_our_version<opgauge_engine>(next);
    if (source.name.empty() || source.name == text_or(table.name, "")) {
      return std::make_unique<NativeEngine>(table, source.location);
    }
    names.push_back(text_or(table.name, ""));
    next = table.next;
  }
  fail("{}: has no engine '{}'{}", source.location, source.name, suggestion(source.name, names));
}

}  // namespace opgauge

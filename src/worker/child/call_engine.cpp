#include "worker/child/call_engine.hpp"

#include <dlfcn.h>

#include <filesystem>

#include "device/opencl_function.hpp"
#include "ops/op.hpp"
#include "worker/building/compiler.hpp"
#include "worker/building/glue.hpp"
#include "worker/building/plugin_cache.hpp"
#include "worker/child/call_arguments.hpp"
#include "worker/child/plugin.hpp"

namespace opgauge {
namespace {

constexpr std::size_t cuda_allocation_alignment = 256;

void* symbol_in(const std::string& library, const std::string& name) {
  void* handle = dlopen(std::filesystem::absolute(library).c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) fail("cannot load the library: {}", dlerror());
  void* symbol = dlsym(handle, name.c_str());
  if (symbol == nullptr) fail("it exports no '{}'; in C++, declare that extern \"C\"", name);
  return symbol;
}

class CallKernel : public Kernel {
 public:
  CallKernel(const FunctionCall& call, const PrepareRequest& request)
      : call_(call), arguments_(arguments_for(call, request.problem, request.settings.threads)) {
    workspace_bytes = arguments_.workspace_bytes;
  }

  void execute(Binding& binding) final {
    binding.release_outputs();
    if (binding.allocates_per_call()) binding.allocate_known_outputs();
    const auto& [across, down, deep] = arguments_.groups;
    // Drivers refuse an empty launch.
    if (across > 0 && down > 0 && deep > 0) invoke(*binding.call());
  }

 protected:
  struct Place {
    void* memory = nullptr;
    std::size_t offset = 0;
  };

  Place place_of(std::size_t argument, const opgauge_call& tensors) const {
    const CallArgument::Kind kind = call_.arguments[argument].kind;
    if (kind == CallArgument::Kind::stream) return {tensors.stream};
    if (kind == CallArgument::Kind::workspace) return {tensors.workspace};
    if (arguments_.tensors[argument] == absent_value) return {};
    const auto number = static_cast<std::size_t>(arguments_.tensors[argument]);
    const opgauge_tensor* tensor = number < tensors.input_count
                                       ? tensors.inputs[number]
                                       : tensors.outputs[number - tensors.input_count];
    return {tensor->data, tensor->byte_offset};
  }

  virtual void invoke(const opgauge_call& tensors) = 0;

  const FunctionCall& call_;
  CallArguments arguments_;
};

class GlueKernel : public CallKernel {
 public:
  GlueKernel(const FunctionCall& call, const PrepareRequest& request, GlueFunction glue,
             void* function)
      : CallKernel(call, request),
        glue_(glue),
        function_(function),
        pointers_(call.arguments.size() + 1),
        values_(arguments_.values) {
    values_.insert(values_.end(), arguments_.groups.begin(), arguments_.groups.end());
    values_.insert(values_.end(), arguments_.group_size.begin(), arguments_.group_size.end());
    values_.push_back(static_cast<double>(arguments_.shared_bytes));
  }

 private:
  void invoke(const opgauge_call& tensors) override {
    for (std::size_t i = 0; i + 1 < pointers_.size(); ++i)
      pointers_[i] = place_of(i, tensors).memory;
    pointers_.back() = tensors.stream;
    const char* fault = glue_(function_, pointers_.data(), values_.data());
    if (fault != nullptr) fail("its launch failed: {}", fault);
  }

  GlueFunction glue_;
  void* function_;
  std::vector<void*> pointers_;
  std::vector<double> values_;
};

class OpenClKernel : public CallKernel {
 public:
  OpenClKernel(const FunctionCall& call, const PrepareRequest& request, OpenClFunction& function)
      : CallKernel(call, request), function_(function) {
    for (std::size_t i = 0; i < call.arguments.size(); ++i) {
      const CallArgument& argument = call.arguments[i];
      if (argument.kind == CallArgument::Kind::local) {
        function.set_value(i, nullptr, static_cast<std::size_t>(arguments_.values[i]));
      } else if (argument.kind != CallArgument::Kind::scalar) {
        buffers_.push_back(i);
      } else {
        const Tensor value = Tensor::from_doubles(parse_dtype(argument.dtype), {},
                                                  std::span(&arguments_.values[i], 1));
        function.set_value(i, value.data(), value.bytes());
      }
    }
    for (std::size_t axis = 0; axis < std::max(call.groups.size(), call.group_size.size());
         ++axis) {
      work_items_.push_back(arguments_.groups.at(axis) * arguments_.group_size.at(axis));
      if (!call.group_size.empty()) group_size_.push_back(arguments_.group_size.at(axis));
    }
  }
  ~OpenClKernel() override { function_.clear(); }

 private:
  void invoke(const opgauge_call& tensors) override {
    for (const std::size_t argument : buffers_) {
      const auto [memory, offset] = place_of(argument, tensors);
      function_.set_buffer(argument, memory, offset);
    }
    function_.launch(tensors.stream, work_items_, group_size_);
  }

  OpenClFunction& function_;
  std::vector<std::size_t> buffers_;
  std::vector<std::size_t> work_items_;
  std::vector<std::size_t> group_size_;
};

class CallEngine : public Engine {
 public:
  explicit CallEngine(CallTarget target)
      : target_(std::move(target)),
        variant_{.op = "*", .device = "cpu", .alignment = target_.call.alignment} {
    attributes_with_defaults({});  // reads the schemas, which the first prepare must not be charged
    if (is_opencl_file(target_.location)) {
      load_opencl();
      return;
    }
    glue_ = reinterpret_cast<GlueFunction>(symbol_in(target_.glue, glue_symbol));
    if (!is_source_file(target_.location))
      function_ = symbol_in(target_.location, target_.call.function);
    if (!target_.location.ends_with(".cu")) return;
    variant_.device = "cuda";
    if (variant_.alignment == 0) variant_.alignment = cuda_allocation_alignment;
  }

  EngineDescription describe() override {
    return {.name = target_.call.bare_name(), .variants = {variant_}};
  }

  std::unique_ptr<Kernel> prepare(std::size_t /*variant*/, const PrepareRequest& request) override {
    if (opencl_) return std::make_unique<OpenClKernel>(target_.call, request, *opencl_);
    return std::make_unique<GlueKernel>(target_.call, request, glue_, function_);
  }

  std::unique_ptr<Kernel> empty_kernel() override { return empty_native_kernel(); }

 private:
  void load_opencl() {
    variant_.device = "opencl";
    const FunctionCall& call = target_.call;
    for (const CallArgument& argument : call.arguments) {
      if (argument.kind != CallArgument::Kind::scalar || !argument.dtype.empty()) continue;
      fail("give the call's '{0}' its type, as 'int {0}' or the like", argument.text);
    }
    const std::string folder = std::filesystem::absolute(target_.location).parent_path().string();
    const char* quote = folder.find(' ') != std::string::npos ? "\"" : "";
    try {
      opencl_ = build_opencl_function(target_.opencl_text,
                                      fmt::format("-I {0}{1}{0}", quote, folder), call.function);
    } catch (const Declined&) {
      return;  // Each case is told that there is no device.
    } catch (const Error& error) {
      fmt::print(stderr, "{}\n", error.what());
      fail("it does not compile: {}", first_complaint(error.what()));
    }
    if (opencl_->argument_count() != call.arguments.size()) {
      fail("{} takes {} arguments, and the call gives {}", call.function, opencl_->argument_count(),
           call.arguments.size());
    }
    variant_.alignment = std::max(variant_.alignment, opencl_->buffer_alignment());
  }

  CallTarget target_;
  VariantDescription variant_;
  GlueFunction glue_ = nullptr;
  void* function_ = nullptr;
  std::unique_ptr<OpenClFunction> opencl_;
};

}  // namespace

std::unique_ptr<Engine> make_call_engine(CallTarget target) {
  return std::make_unique<CallEngine>(std::move(target));
}

}  // namespace opgauge

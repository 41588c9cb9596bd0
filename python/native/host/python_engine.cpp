#include "python_engine.hpp"

#include <algorithm>

#include "worker/link/failure.hpp"
#include "worker/link/wire.hpp"

namespace opgauge {
namespace {

struct DropReference {
  void operator()(PyObject* object) const { Py_DECREF(object); }
};
using Object = std::unique_ptr<PyObject, DropReference>;

std::string text_of(PyObject* string) {
  const Object bytes(PyUnicode_AsEncodedString(string, "utf-8", "replace"));
  return bytes ? PyBytes_AsString(bytes.get()) : "";
}

// No kernel means to refuse a problem with these.
bool is_plain_bug(PyObject* exception) {
  const std::array kinds = {PyExc_NameError,   PyExc_AttributeError, PyExc_ImportError,
                            PyExc_SyntaxError, PyExc_RecursionError, PyExc_SystemError};
  return std::ranges::any_of(
      kinds, [&](PyObject* kind) { return PyErr_GivenExceptionMatches(exception, kind) != 0; });
}

[[noreturn]] void throw_python_error() {
  PyObject* type = nullptr;
  PyObject* value = nullptr;
  PyObject* traceback = nullptr;
  PyErr_Fetch(&type, &value, &traceback);
  PyErr_NormalizeException(&type, &value, &traceback);
  const std::array<Object, 3> owned = {Object(type), Object(value), Object(traceback)};
  if (traceback != nullptr) PyException_SetTraceback(value, traceback);
  const Object hosting(PyImport_ImportModule("opgauge._hosting"));
  const Object explained(hosting ? PyObject_CallMethod(hosting.get(), "explain", "(O)", value)
                                 : nullptr);
  PyErr_Clear();
  if (!explained) fail("raised an exception that cannot be described");
  const Status status =
      find_status(text_of(PyTuple_GetItem(explained.get(), 0))).value_or(Status::error);
  const std::string reason = text_of(PyTuple_GetItem(explained.get(), 1));
  const FailureRecord record{.traceback = text_of(PyTuple_GetItem(explained.get(), 2))};
  if (status == Status::error && !is_plain_bug(value)) throw Refusal(reason, record);
  throw Failure(status, reason, record);
}

Object checked(PyObject* result) {
  if (result == nullptr) throw_python_error();
  return Object(result);
}

Object call_with_json(PyObject* object, const char* method, const Json& argument) {
  return checked(PyObject_CallMethod(object, method, "(s)", to_text(argument).c_str()));
}

Object import_conduct() {
  return checked(PyImport_ImportModule("opgauge._conduct"));
}

Json describe_memory(std::span<const opgauge_tensor* const> tensors) {
  Json list = Json::array();
  for (const opgauge_tensor* tensor : tensors) {
    list.push_back(tensor == nullptr ? 0 : reinterpret_cast<std::uintptr_t>(tensor->data));
  }
  return list;
}

// Lent for one call.
Json describe_tensors(const Tensors& tensors) {
  Json list = Json::array();
  for (const auto& tensor : tensors) {
    Json& entry = list.emplace_back();
    if (!tensor) continue;
    entry = Layout{tensor->dtype(), tensor->shape()};
    entry["address"] = reinterpret_cast<std::uintptr_t>(tensor->data());
  }
  return list;
}

// Takes a pair: where each array lies on the host, as JSON, and what keeps them alive.
Tensors copy_arrays(const Object& described) {
  Tensors tensors;
  for (const Json& entry : Json::parse(text_of(PyTuple_GetItem(described.get(), 0)))) {
    auto& tensor = tensors.emplace_back();
    if (entry.is_null()) continue;
    const auto address = entry.at("address").get<std::uintptr_t>();
    tensor = gather(entry.get<Layout>(), reinterpret_cast<void*>(address), Packing::one_per_byte);
  }
  return tensors;
}

class PythonKernel : public Kernel {
 public:
  explicit PythonKernel(Object job) : job_(std::move(job)) {}

  void bind(Binding& binding) override {
    if (std::exchange(generation_, binding.generation()) == binding.generation()) return;
    const opgauge_call& call = *binding.call();
    call_with_json(job_.get(), "bind",
                   {{"inputs", describe_memory({call.inputs, call.input_count})},
                    {"outputs", describe_memory({call.outputs, call.output_count})},
                    {"allocates", binding.allocates_per_call()}});
    call_ = checked(PyObject_GetAttrString(job_.get(), "call"));
    plain_types_ = checked(PyObject_GetAttrString(job_.get(), "plain_types"));
  }

  void execute(Binding& /*binding*/) override {
    collected_.reset();
    result_.reset();
    unconverted_.reset();
    result_ =
        checked(std::exchange(guards_allocations_, false)
                    ? PyObject_CallMethod(job_.get(), "call_with_guarded_allocations", nullptr)
                    : PyObject_CallObject(call_.get(), nullptr));
    // An object that is not a plain buffer may put off its work until it is read.
    if (!is_plain(result_.get(), true)) {
      unconverted_ = std::move(result_);
      result_ = checked(PyObject_CallMethod(job_.get(), "materialize", "(O)", unconverted_.get()));
    }
  }

  void guard_next_allocations() override { guards_allocations_ = true; }

  void collect(Binding& binding) override {
    binding.release_outputs();
    // The second item keeps the memory alive until the next call, so that it can be read again.
    collected_ = checked(PyObject_CallMethod(job_.get(), "collect", "(O)", result_.get()));
    call_ = checked(PyObject_GetAttrString(job_.get(), "call"));
    const Json outputs = Json::parse(text_of(PyTuple_GetItem(collected_.get(), 0)));
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) {
      if (outputs[slot].is_null()) continue;
      AbiTensor tensor(outputs[slot].get<Layout>(), {outputs[slot].at("device_type"), 0});
      const auto address = outputs[slot].at("address").get<std::uintptr_t>();
      tensor.point_at(reinterpret_cast<void*>(address), 0, false);
      binding.adopt(slot, *tensor.get(), nullptr, nullptr);
    }
  }

  Tensors allowed_errors() override {
    return copy_arrays(checked(PyObject_CallMethod(job_.get(), "allowed_errors", nullptr)));
  }

  Tensors follow(const Tensors& got) override {
    return copy_arrays(call_with_json(job_.get(), "follow", describe_tensors(got)));
  }

  void check_conduct(Binding& /*binding*/) override {
    checked(PyObject_CallMethod(conduct_.get(), "check", "(O)",
                                unconverted_ ? unconverted_.get() : Py_None));
  }

  void idle(std::chrono::milliseconds duration) override {
    PyThreadState* state = PyEval_SaveThread();
    Kernel::idle(duration);
    PyEval_RestoreThread(state);
  }

 private:
  bool is_plain(PyObject* object, bool may_be_tuple) const {
    if (may_be_tuple && PyTuple_CheckExact(object)) {
      for (Py_ssize_t i = 0; i < PyTuple_Size(object); ++i) {
        if (!is_plain(PyTuple_GetItem(object, i), false)) return false;
      }
      return true;
    }
    auto* type = reinterpret_cast<PyObject*>(Py_TYPE(object));
    for (Py_ssize_t i = 0; i < PyTuple_Size(plain_types_.get()); ++i) {
      if (PyTuple_GetItem(plain_types_.get(), i) == type) return true;
    }
    return false;
  }

  Object job_;
  Object conduct_ = import_conduct();
  Object call_;
  Object plain_types_;
  Object unconverted_;  // what the kernel returned, if that is no plain buffer
  Object result_;
  Object collected_;
  int generation_ = -1;
  bool guards_allocations_ = false;
};

class PythonEngine : public Engine {
 public:
  explicit PythonEngine(Object hosted) : hosted_(std::move(hosted)) {}

  EngineDescription describe() override {
    const Object text = checked(PyObject_CallMethod(hosted_.get(), "describe", nullptr));
    Json description = EngineDescription{};
    description.update(Json::parse(text_of(text.get())));
    return description;
  }

  std::unique_ptr<Kernel> prepare(std::size_t variant, const PrepareRequest& request) override {
    return std::make_unique<PythonKernel>(
        call_with_json(hosted_.get(), "prepare",
                       {{"variant", variant},
                        {"problem", request.problem},
                        {"inputs", describe_memory(request.inputs)},
                        {"stream", reinterpret_cast<std::uintptr_t>(request.device.info().stream)},
                        {"threads", request.settings.threads}}));
  }

  Tensors draw_inputs(const Problem& problem, const DimValues& dims, std::uint64_t seed) override {
    return copy_arrays(call_with_json(hosted_.get(), "draw_inputs",
                                      {{"problem", problem}, {"dims", dims}, {"seed", seed}}));
  }

  std::string check(const Problem& problem, const Tensors& inputs, const Tensors& got,
                    const Tensors& want) override {
    const Json request = {{"problem", problem},
                          {"inputs", describe_tensors(inputs)},
                          {"got", describe_tensors(got)},
                          {"want", describe_tensors(want)}};
    return text_of(call_with_json(hosted_.get(), "check", request).get());
  }

  std::unique_ptr<Kernel> empty_kernel() override {
    return std::make_unique<PythonKernel>(
        checked(PyObject_CallMethod(hosted_.get(), "empty_job", nullptr)));
  }

 private:
  Object hosted_;
};

}  // namespace

std::unique_ptr<Engine> load_python_engine(PyObject* load, const EngineSource& source) {
  import_conduct();  // it notes the clocks before the engine can replace them
  return std::make_unique<PythonEngine>(checked(PyObject_CallFunction(
      load, "ssi", source.location.c_str(), source.name.c_str(), static_cast<int>(source.role))));
}

}  // namespace opgauge

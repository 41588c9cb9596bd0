// opgauge._host: the command line inside an interpreter, which can then host Python engines.
#include "cli/command_line.hpp"
#include "core/dtype.hpp"
#include "ops/op.hpp"
#include "python_engine.hpp"

namespace {

// main(arguments: list[str], load: Callable[[str, str, int], HostedEngine]) -> int
PyObject* run_main(PyObject* /*module*/, PyObject* parameters) {
  PyObject* words = nullptr;
  PyObject* load = nullptr;
  if (PyArg_ParseTuple(parameters, "O!O", &PyList_Type, &words, &load) == 0) return nullptr;
  std::vector<std::string> arguments;
  for (Py_ssize_t i = 0; i < PyList_Size(words); ++i) {
    PyObject* bytes = PyUnicode_EncodeFSDefault(PyList_GetItem(words, i));
    if (bytes == nullptr) return nullptr;
    arguments.emplace_back(PyBytes_AsString(bytes));
    Py_DECREF(bytes);
  }
  opgauge::python_loader() = [load](const opgauge::EngineSource& source) {
    return opgauge::load_python_engine(load, source);
  };
  const int status = opgauge::run_command_line(arguments);
  opgauge::python_loader() = nullptr;
  std::fflush(stdout);
  return PyLong_FromLong(status);
}

// dtypes() -> list[tuple[str, str, int, int, int, bool]]
PyObject* list_dtypes(PyObject* /*module*/, PyObject* /*nothing*/) {
  PyObject* rows = PyList_New(opgauge::dtype_table.size());
  for (Py_ssize_t i = 0; rows != nullptr && i < PyList_Size(rows); ++i) {
    const opgauge::DTypeInfo& type = opgauge::dtype_table.at(i);
    PyObject* row = Py_BuildValue("sCiiiN", std::string(type.name).c_str(), type.kind, type.bits,
                                  type.dlpack_code, type.onnx_number,
                                  PyBool_FromLong(opgauge::numpy_has(type.dtype)));
    if (row == nullptr || PyList_SetItem(rows, i, row) < 0) Py_CLEAR(rows);
  }
  return rows;
}

// has_attribute(op: str, opset: int, name: str) -> bool
PyObject* has_attribute(PyObject* /*module*/, PyObject* parameters) {
  const char* op = nullptr;
  int opset = 0;
  const char* name = nullptr;
  if (PyArg_ParseTuple(parameters, "sis", &op, &opset, &name) == 0) return nullptr;
  const opgauge::OpSchema* schema = opgauge::find_schema(op, opset);
  return PyBool_FromLong(schema == nullptr ? 0
                                           : std::ranges::count(schema->attributes, name,
                                                                &opgauge::AttributeSchema::name));
}

PyMethodDef host_methods[] = {{"has_attribute", has_attribute, METH_VARARGS, nullptr},
                              {"main", run_main, METH_VARARGS, nullptr},
                              {"dtypes", list_dtypes, METH_NOARGS, nullptr},
                              {}};
PyModuleDef host_module = {PyModuleDef_HEAD_INIT, "_host", nullptr, -1, host_methods};

}  // namespace

PyMODINIT_FUNC PyInit__host() {
  return PyModule_Create(&host_module);
}

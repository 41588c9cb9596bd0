// A Python engine behind the worker's Engine interface. opgauge/_hosting.py is the other half.
#pragma once

#include <Python.h>

#include "worker/child/engine.hpp"

namespace opgauge {

std::unique_ptr<Engine> load_python_engine(PyObject* load, const EngineSource& source);

}  // namespace opgauge

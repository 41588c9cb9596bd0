#include "arrays.hpp"

NB_MODULE(_kernels, module) {
  opgauge::python::import_numpy();
  opgauge::python::bind_unique(module);
  opgauge::python::bind_copy(module);
  opgauge::python::bind_cuda(module);
  opgauge::python::bind_model(module);
}

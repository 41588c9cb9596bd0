#include "arrays.hpp"

NB_MODULE(_kernels, module) {
  opgauge::python::bind_unique(module);
}

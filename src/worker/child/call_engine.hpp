// An engine that is one function or kernel, which --call describes.
#pragma once

#include "worker/building/call.hpp"
#include "worker/child/engine.hpp"

namespace opgauge {

struct CallTarget {
  FunctionCall call;
  std::string location;  // the user's file
  std::string glue;      // the library that makes the call, but for OpenCL
  std::string opencl_text;
};

std::unique_ptr<Engine> make_call_engine(CallTarget target);

}  // namespace opgauge

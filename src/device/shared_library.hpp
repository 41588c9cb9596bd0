// A driver's library, loaded on demand and never unloaded: drivers leave threads running.
#pragma once

#include <dlfcn.h>

#include <string>
#include <vector>

#include "core/error.hpp"

namespace opgauge {

class SharedLibrary {
 public:
  // Takes the first of `names` that loads. Throws Declined, ending in `advice`, if none does.
  SharedLibrary(const std::vector<std::string>& names, std::string_view advice) {
    std::string first_failure;
    for (const std::string& name : names) {
      name_ = name;
      handle_ = ::dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
      if (handle_ != nullptr) return;
      if (first_failure.empty()) first_failure = ::dlerror();
    }
    fail<Declined>("{}; {}", first_failure, advice);
  }

  template <class Function>
  Function find_if_present(const char* symbol) const {
    return reinterpret_cast<Function>(::dlsym(handle_, symbol));
  }

  template <class Function>
  Function find(const char* symbol) const {
    const auto function = find_if_present<Function>(symbol);
    if (function == nullptr) fail<Declined>("{} is too old: it lacks {}", name_, symbol);
    return function;
  }

  const std::string& name() const { return name_; }

 private:
  std::string name_;
  void* handle_ = nullptr;
};

}  // namespace opgauge

// Declares a member with the name and the type that the driver's header gives the function. The
// name is quoted after expansion, so cuMemAlloc finds cuMemAlloc_v2.
#define OPGAUGE_QUOTE(text) #text
#define OPGAUGE_IMPORT(function) \
  decltype(&::function) function = library.find<decltype(&::function)>(OPGAUGE_QUOTE(function))
#define OPGAUGE_IMPORT_IF_PRESENT(function) \
  decltype(&::function) function =          \
      library.find_if_present<decltype(&::function)>(OPGAUGE_QUOTE(function))

// The exceptions that carry a message for the user. Any other exception is a bug of ours.
#pragma once

#include <fmt/format.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace opgauge {

// Bad input or a failed resource. The message names the place and the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The problem is sound, but this engine, reference or device does not do it.
class Declined : public Error {
 public:
  using Error::Error;
};

template <class Exception = Error, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw Exception(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace opgauge

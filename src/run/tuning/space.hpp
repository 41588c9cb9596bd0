// The configurations of a parameter space, in an order of which every beginning is spread over it.
#pragma once

#include <cstdint>

#include "core/parameters.hpp"

namespace opgauge {

class SearchSpace {
 public:
  // Throws Error if there are too many to number.
  explicit SearchSpace(ParameterSpace axes);

  std::uint64_t size() const { return size_; }
  // The first has each parameter's first value.
  Parameters at(std::uint64_t position) const;
  // Those that differ from it by one step of one parameter.
  std::vector<Parameters> neighbours_of(const Parameters& parameters) const;

 private:
  ParameterSpace axes_;
  std::uint64_t size_ = 1;
  std::uint64_t stride_ = 1;
};

}  // namespace opgauge

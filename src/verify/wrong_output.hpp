// An output that has the right dtype and shape, and other values than it should.
#pragma once

#include "results/failure_record.hpp"
#include "verify/compare.hpp"

namespace opgauge {

// One byte for each element: 1 if it is wrong.
using WrongMask = std::vector<std::uint8_t>;

struct WrongOutput {
  WrongOutput(const Tensor& got, const Tensor& want, const Criterion& criterion);

  // The wrong elements; or all, if the output fails only as a whole.
  bool counts(std::int64_t index) const { return count == 0 || mask[index] != 0; }

  Tensor got;
  Tensor want;
  WrongMask mask;
  std::int64_t count = 0;
};

// The count, the largest errors, the map, and the elements with these flat indices.
FailureRecord record_of(const WrongOutput& output, std::span<const std::int64_t> worst);

// With as many digits as tell it from its neighbours.
std::string value_text(const Tensor& tensor, std::int64_t index);

// Whether it can be read as a tensor of this shape.
bool broadcasts_to(const Tensor& tensor, const Shape& shape);

}  // namespace opgauge

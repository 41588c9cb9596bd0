// The rule by which axes merge. The NDDMA model, the host model and the kernel all use this one.
#pragma once

#include <functional>

namespace opgauge::model {

// Whether `axis` goes on, in source and destination alike, where a run of `length` elements ends
// whose innermost axis is `head`.
template <class Axis, class Number, class Equal = std::equal_to<>>
bool continues_run(const Axis& axis, const Axis& head, const Number& length, Equal equal = {}) {
  return equal(axis.src, head.src * length) && equal(axis.dst, head.dst * length);
}

}  // namespace opgauge::model

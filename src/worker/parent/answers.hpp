// What the parent makes of a worker's answers. An engine can corrupt its worker, so each function
// throws Error, or one of the JSON library's exceptions, unless the answer has its form.
#pragma once

#include "worker/link/wire.hpp"

namespace opgauge::answers {

// Throws the Failure that the answer reports, if any.
void check_status(const Message& answer);

// Reads one key of the header.
template <class Value>
auto member(const char* key) {
  return [key](const Message& answer) { return answer.header.at(key).get<Value>(); };
}
CallResult call(const Message& answer);
CheckedCalls checked_calls(const Message& answer);
RoundResult round(const Message& answer);
// `wanted` are the problem's outputs.
Evaluation evaluation(const Message& answer, const Operands& wanted);
Tensors drawn_inputs(const Message& answer, const Operands& wanted);
double error_share(const Message& answer);

}  // namespace opgauge::answers

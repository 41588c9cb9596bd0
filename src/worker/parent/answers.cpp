#include "worker/parent/answers.hpp"

#include <algorithm>

#include "worker/link/failure.hpp"

namespace opgauge::answers {

void check_status(const Message& answer) {
  const auto status = find_status(answer.header.at("status").get<std::string>());
  if (!status) fail("an unknown status");
  if (*status == Status::passed) return;
  const std::string reason = answer.header.at("reason");
  const FailureRecord record{.traceback = answer.header.value("traceback", "")};
  if (answer.header.at("is_refusal") == true) throw Refusal(reason, record);
  throw Failure(*status, reason, record);
}

CallResult call(const Message& answer) {
  return {answer.tensors, answer.header.at("milliseconds"), answer.header.at("own_outputs")};
}

CheckedCalls checked_calls(const Message& answer) {
  const std::uint64_t count = answer.header.at("calls_checked");
  if (count == 0) fail("no call was checked");
  return {count, answer.tensors};
}

RoundResult round(const Message& answer) {
  const Json& header = answer.header;
  RoundResult result{.call_ms = header.at("call_ms"),
                     .launching = header.value("launching", Launching::untold),
                     .launch_ms = header.value("launch_ms", 0.0),
                     .condition = header.value("condition", DeviceCondition{}),
                     .clock_ms = header.at("clock_ms"),
                     .timed_calls = header.value("timed_calls", std::uint64_t{0}),
                     .elapsed_ms = header.value("elapsed_ms", 0.0),
                     .waited_ms = header.value("waited_ms", 0.0),
                     .checked = {header.value("calls_checked", std::uint64_t{0}), answer.tensors}};
  if (header.contains("skipping")) result.skipping = header.at("skipping").get<Contrast>();
  return result;
}

Evaluation evaluation(const Message& answer, const Operands& wanted) {
  const auto both_or_neither = [](const auto& tensor, const auto& operand) {
    return tensor.has_value() == operand.has_value();
  };
  // The outputs, and then the allowed errors if there are any.
  const auto middle =
      answer.tensors.begin() + std::min(std::ssize(wanted), std::ssize(answer.tensors));
  const Tensors outputs(answer.tensors.begin(), middle);
  const Tensors errors(middle, answer.tensors.end());
  const auto suits = [](const auto& error, const auto& output) {
    return !error ||
           (output && error->dtype() == DType::float64 && error->shape() == output->shape());
  };
  if (!std::ranges::equal(outputs, wanted, both_or_neither) ||
      !(errors.empty() || std::ranges::equal(errors, outputs, suits))) {
    fail("other outputs than those asked for");
  }
  const Json& header = answer.header;
  return {outputs,
          {header.at("prepare_ms"), header.at("execute_ms"), header.at("materialize_ms")},
          header.at("compile_ms"),
          header.at("stayed"),
          errors};
}

Tensors drawn_inputs(const Message& answer, const Operands& wanted) {
  const auto suits = [](const auto& tensor, const auto& operand) {
    return !tensor || (operand && tensor->shape() == operand->layout.shape);
  };
  if (!std::ranges::equal(answer.tensors, wanted, suits)) fail("other inputs than those asked for");
  return answer.tensors;
}

double error_share(const Message& answer) {
  const auto share = answer.tensors.size() == 1 ? answer.tensors[0] : std::nullopt;
  if (!share || share->size() != 1) fail("a comparison without its result");
  return share->get(0);
}

}  // namespace opgauge::answers

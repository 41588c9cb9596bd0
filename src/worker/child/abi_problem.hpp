// A Problem in the plugin ABI's form, with all that it points to.
#pragma once

#include <deque>

#include "worker/child/engine.hpp"

namespace opgauge {

class AbiProblem {
 public:
  explicit AbiProblem(const PrepareRequest& request);

  const opgauge_problem* get() const { return &abi_; }
  const MessageBuffer& message() const { return message_; }

 private:
  std::vector<const opgauge_tensor*> describe(Operands& operands, const Device& device);
  opgauge_attribute describe(const std::string& name, Tensor& values);
  const opgauge_tensor* on_host(Tensor& values);

  Problem problem_;
  // Deques, whose elements never move.
  std::deque<AbiTensor> tensors_;
  std::deque<Attribute> plain_values_;
  std::deque<opgauge_attribute> attributes_;
  std::deque<std::vector<const opgauge_attribute*>> attribute_lists_;
  std::deque<opgauge_node> nodes_;
  std::vector<const opgauge_node*> node_list_;
  std::vector<const opgauge_tensor*> inputs_;
  std::vector<const opgauge_tensor*> outputs_;
  std::vector<std::uint8_t> is_constant_;
  std::vector<std::int32_t> aliases_;
  std::string precision_;
  std::vector<const char*> parameters_;
  MessageBuffer message_;
  opgauge_problem abi_{};
};

}  // namespace opgauge

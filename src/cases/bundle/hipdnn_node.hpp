// One hipDNN node, for the function that translates it. Whatever the node sets must be used, or the
// case is declined: to ignore a setting would be to verify another computation.
#pragma once

#include <set>

#include "cases/bundle/builder.hpp"

namespace opgauge {

class HipdnnNode : public GraphBuilder {
 public:
  HipdnnNode(Graph& graph, const Field& node);

  const Field& field() const { return node_; }
  // Each port that is set, without "_tensor_uid", and its tensor if the graph has one.
  std::vector<std::pair<std::string, int>> ports() const;

  // All of these mark the key as used.
  const Field* find(const std::string& key);
  Field required(const std::string& key);
  int port(const std::string& name);
  int optional_port(const std::string& name);
  double baked_value(const std::string& port_name);
  bool is_on(const std::string& key);
  double number_or(const std::string& key, double fallback);
  void ignore(std::initializer_list<const char*> keys) { used_.insert(keys.begin(), keys.end()); }

  // These mark it only if it has this value, and say whether it has.
  bool allow_number(const std::string& key, double value);
  bool allow_word(const std::string& key, std::string_view word);
  bool allow_empty_list(const std::string& key);

  [[noreturn]] static void decline(const Field& entry);
  void decline_unused() const;

 private:
  const Field* peek(const std::string& key) const;
  int find_tensor(std::int64_t uid) const;

  const Graph& whole_;
  Field node_;
  std::vector<Field> entries_;
  std::set<std::string> used_ = {"type", "name", "compute_data_type"};
};

// By node type.
void translate_pointwise(HipdnnNode& node);
void translate_batchnorm(HipdnnNode& node);
void translate_batchnorm_inference(HipdnnNode& node);
void translate_batchnorm_with_variance(HipdnnNode& node);
void translate_batchnorm_backward(HipdnnNode& node);
void translate_layernorm(HipdnnNode& node);
void translate_layernorm_backward(HipdnnNode& node);
void translate_rms_norm(HipdnnNode& node);
void translate_rms_norm_backward(HipdnnNode& node);
void translate_convolution(HipdnnNode& node);
void translate_convolution_backward(HipdnnNode& node);
void translate_convolution_weights(HipdnnNode& node);
void translate_resample(HipdnnNode& node);
void translate_resample_backward(HipdnnNode& node);
void translate_matmul(HipdnnNode& node);
void translate_dequantize(HipdnnNode& node);
void translate_sdpa(HipdnnNode& node);
void translate_sdpa_backward(HipdnnNode& node);

}  // namespace opgauge

#include "cases/bundle/hipdnn_node.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace opgauge {
namespace {

constexpr std::string_view port_ending = "_tensor_uid";

// Empty for a setting. Despite its name, `axis_tensor_uid` is an axis.
std::string port_name_of(const std::string& key) {
  if (!key.ends_with(port_ending) || key == "axis_tensor_uid") return {};
  return key.substr(0, key.size() - port_ending.size());
}

}  // namespace

HipdnnNode::HipdnnNode(Graph& graph, const Field& node)
    : GraphBuilder(graph, graph.nodes, node), whole_(graph), node_(node) {
  for (const Field& member : node.members()) {
    const std::string& key = member.key();
    if (key == "inputs" || key == "outputs" || key == "attributes" || key == "parameters") {
      for (const Field& inner : member.members()) entries_.push_back(inner);
    } else {
      entries_.push_back(member);
    }
  }
  std::erase_if(entries_, [](const Field& entry) { return entry.is_null(); });
}

std::vector<std::pair<std::string, int>> HipdnnNode::ports() const {
  std::vector<std::pair<std::string, int>> found;
  for (const Field& entry : entries_) {
    std::string name = port_name_of(entry.key());
    if (name.empty() || entry.is_list()) continue;
    const int value = find_tensor(entry.integer());
    if (value != absent_value) found.emplace_back(std::move(name), value);
  }
  return found;
}

int HipdnnNode::find_tensor(std::int64_t uid) const {
  const auto found = std::ranges::find(whole_.tensors, std::optional(uid), &GraphTensor::uid);
  if (found == whole_.tensors.end()) return absent_value;
  return static_cast<int>(found - whole_.tensors.begin());
}

const Field* HipdnnNode::peek(const std::string& key) const {
  const auto found = std::ranges::find(entries_, key, &Field::key);
  return found == entries_.end() ? nullptr : &*found;
}

const Field* HipdnnNode::find(const std::string& key) {
  used_.insert(key);
  return peek(key);
}

Field HipdnnNode::required(const std::string& key) {
  if (const Field* entry = find(key)) return *entry;
  node_.fail("the node has no '{}'; add it", key);
}

int HipdnnNode::port(const std::string& name) {
  const Field entry = required(name + std::string(port_ending));
  const int value = find_tensor(entry.integer());
  if (value == absent_value) entry.fail("no tensor has the uid {}", entry.integer());
  return value;
}

int HipdnnNode::optional_port(const std::string& name) {
  return peek(name + std::string(port_ending)) != nullptr ? port(name) : absent_value;
}

double HipdnnNode::baked_value(const std::string& port_name) {
  const GraphTensor& scalar = tensor(port(port_name));
  if (scalar.baked) return scalar.baked->number();
  scalar.field.fail<Declined>("the port '{}' has a counterpart only with a baked 'value'",
                              port_name);
}

bool HipdnnNode::is_on(const std::string& key) {
  const Field* entry = find(key);
  return entry != nullptr && entry->boolean();
}

double HipdnnNode::number_or(const std::string& key, double fallback) {
  const Field* entry = find(key);
  return entry != nullptr ? entry->finite_number() : fallback;
}

bool HipdnnNode::allow_number(const std::string& key, double value) {
  const Field* entry = peek(key);
  return entry != nullptr && entry->number() == value && find(key) != nullptr;
}

bool HipdnnNode::allow_word(const std::string& key, std::string_view word) {
  const Field* entry = peek(key);
  return entry != nullptr && lower_case(entry->string()) == word && find(key) != nullptr;
}

bool HipdnnNode::allow_empty_list(const std::string& key) {
  const Field* entry = peek(key);
  return entry != nullptr && entry->is_list() && entry->size() == 0 && find(key) != nullptr;
}

void HipdnnNode::decline(const Field& entry) {
  const std::string name = port_name_of(entry.key());
  if (!name.empty()) entry.fail<Declined>("the port '{}' has no counterpart", name);
  entry.fail<Declined>("the setting {} = {} has no counterpart", entry.key(), entry.excerpt());
}

void HipdnnNode::decline_unused() const {
  for (const Field& entry : entries_) {
    const bool is_off = entry.is_boolean() && !entry.boolean();
    if (!is_off && !used_.contains(entry.key())) decline(entry);
  }
}

}  // namespace opgauge

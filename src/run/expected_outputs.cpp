#include "run/expected_outputs.hpp"

#include "machine/host.hpp"

namespace opgauge {
namespace {

constexpr std::uint64_t runs_to_wait_for_a_first_use = 16;
constexpr std::uint64_t runs_to_wait_for_another = 256;
constexpr std::size_t bytes_of_an_entry = 1024;

std::size_t room_for_expected_outputs() {
  static const std::size_t bytes = std::min<std::size_t>(1 << 30, available_memory_bytes() / 16);
  return bytes;
}

Tensors tensors_in(const ExpectedOutputs::Value& value) {
  Tensors tensors;
  if (const auto* evaluation = std::get_if<Evaluation>(&value)) {
    tensors = evaluation->outputs;
    tensors.insert(tensors.end(), evaluation->allowed_errors.begin(),
                   evaluation->allowed_errors.end());
    return tensors;
  }
  for (const Budget& budget : std::get<std::vector<Budget>>(value))
    tensors.push_back(budget.allowed_error);
  return tensors;
}

}  // namespace

void ExpectedOutputs::use(std::uint64_t key, Entry& entry) {
  keys_by_use_.erase(entry.last_use);
  entry.last_run = run_;
  entry.last_use = ++uses_;
  keys_by_use_[entry.last_use] = key;
}

void ExpectedOutputs::forget(std::uint64_t key) {
  const auto entry = entries_.extract(key);
  bytes_ -= entry.mapped().bytes;
  keys_by_use_.erase(entry.mapped().last_use);
}

const ExpectedOutputs::Value* ExpectedOutputs::find(std::uint64_t key) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return nullptr;
  use(key, found->second);
  found->second.was_found = true;
  return &found->second.value;
}

void ExpectedOutputs::keep(std::uint64_t key, const Value& value) {
  std::size_t bytes = bytes_of_an_entry;
  for (const auto& tensor : tensors_in(value)) bytes += tensor ? tensor->bytes() : 0;
  if (bytes > room_for_expected_outputs() || entries_.contains(key)) return;
  while (bytes_ + bytes > room_for_expected_outputs()) forget(keys_by_use_.begin()->second);
  bytes_ += bytes;
  use(key, entries_[key] = {value, bytes});
}

void ExpectedOutputs::end_run() {
  ++run_;
  std::vector<std::uint64_t> stale;
  for (const auto& [key, entry] : entries_) {
    const auto patience = entry.was_found ? runs_to_wait_for_another : runs_to_wait_for_a_first_use;
    if (run_ - entry.last_run > patience) stale.push_back(key);
  }
  for (const std::uint64_t key : stale) forget(key);
}

}  // namespace opgauge

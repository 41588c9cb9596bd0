// What references have answered, and the budgets of those answers, by digests of all they depend
// on.
#pragma once

#include <map>
#include <variant>

#include "ops/graph.hpp"
#include "worker/link/settings.hpp"

namespace opgauge {

class ExpectedOutputs {
 public:
  using Value = std::variant<Evaluation, std::vector<Budget>>;

  // Null if it is not there.
  const Value* find(std::uint64_t key);
  // Those that were longest unused make room.
  void keep(std::uint64_t key, const Value& value);
  // Forgets what is unlikely to be asked again, such as the answers to fresh draws.
  void end_run();

 private:
  struct Entry {
    Value value;
    std::size_t bytes = 0;
    std::uint64_t last_run = 0;
    std::uint64_t last_use = 0;
    bool was_found = false;
  };

  void use(std::uint64_t key, Entry& entry);
  void forget(std::uint64_t key);

  std::map<std::uint64_t, Entry> entries_;
  std::map<std::uint64_t, std::uint64_t> keys_by_use_;
  std::size_t bytes_ = 0;
  std::uint64_t run_ = 0;
  std::uint64_t uses_ = 0;
};

}  // namespace opgauge

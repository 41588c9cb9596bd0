#include "engines/builtin.hpp"

#include <deque>

namespace opgauge {
namespace {

struct BuiltinEngine {
  BuiltinEngine(const char* name, std::initializer_list<std::vector<opgauge_variant>> groups) {
    for (const auto& group : groups) variants.insert(variants.end(), group.begin(), group.end());
    table = {sizeof table,    OPGAUGE_ABI_VERSION, name,
             OPGAUGE_VERSION, variants.size(),     variants.data()};
  }

  std::vector<opgauge_variant> variants;
  opgauge_engine table{};
};

const std::deque<BuiltinEngine>& builtin_engines() {
  static const std::deque<BuiltinEngine> engines = [] {
    std::deque<BuiltinEngine> list;
    list.push_back({"tuned", {tuned_unique_variants(), tuned_copy_variants()}});
    list.push_back({"tuned-gpu", {tuned_gpu_variants()}});
    list.push_back({"reference-cpu", {reference_cpu_variants()}});
    list.push_back({"reference-gpu", {reference_gpu_variants()}});
    return list;
  }();
  return engines;
}

}  // namespace

const opgauge_engine* builtin_engine(std::string_view name) {
  for (const BuiltinEngine& engine : builtin_engines()) {
    if (name == engine.table.name) return &engine.table;
  }
  return nullptr;
}

std::vector<std::string> builtin_engine_names() {
  std::vector<std::string> names;
  for (const BuiltinEngine& engine : builtin_engines()) names.emplace_back(engine.table.name);
  return names;
}

}  // namespace opgauge

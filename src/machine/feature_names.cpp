#include "machine/feature_names.hpp"

#include <string>
#include <unordered_map>
#include <vector>

#include "core/error.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

constexpr FeatureName x86_names[] = {
    {"sse"},
    {"sse2", "sse"},
    {"sse3", "sse2", "pni"},
    {"ssse3", "sse3"},
    {"sse4.1", "ssse3"},
    {"sse4.2", "sse4.1", "crc32"},
    {"sse4a", "sse3"},
    {"popcnt"},
    {"lzcnt", "", "abm"},
    {"bmi", "", "bmi1"},
    {"bmi2"},
    {"adx"},
    {"movbe"},
    {"cx16"},
    {"rdrnd", "", "rdrand"},
    {"rdseed"},
    {"aes", "sse2"},
    {"pclmul", "sse2", "pclmulqdq"},
    {"sha", "sse2", "sha_ni"},
    {"gfni", "sse2"},
    {"avx", "sse4.2"},
    {"f16c", "avx"},
    {"fma", "avx", "fma3"},
    {"fma4", "avx,sse4a"},
    {"xop", "fma4"},
    {"avx2", "avx"},
    {"vaes", "aes,avx2"},
    {"vpclmulqdq", "pclmul,avx"},
    {"avxvnni", "avx2"},
    {"avxvnniint8", "avx2"},
    {"avxifma", "avx2"},
    {"avxneconvert", "avx2"},
    {"avx512f", "avx2,fma,f16c"},
    {"avx512cd", "avx512f"},
    {"avx512dq", "avx512f"},
    {"avx512bw", "avx512f"},
    {"avx512vl", "avx512f"},
    {"avx512ifma", "avx512f"},
    {"avx512vbmi", "avx512bw"},
    {"avx512vbmi2", "avx512bw"},
    {"avx512bitalg", "avx512bw"},
    {"avx512vpopcntdq", "avx512f"},
    {"avx512vnni", "avx512f"},
    {"avx512bf16", "avx512bw"},
    {"avx512fp16", "avx512bw"},
    {"avx512vp2intersect", "avx512f"},
    {"amx-tile"},
    {"amx-int8", "amx-tile"},
    {"amx-bf16", "amx-tile"},
    {"amx-fp16", "amx-tile"},
    {"prfchw", "", "3dnowprefetch,prefetchw"},
    {"clflushopt"},
    {"clwb"},
    {"rtm"},
};

constexpr FeatureName arm_names[] = {
    {"neon", "", "asimd"},
    {"crc", "", "crc32"},
    {"lse", "", "atomics"},
    {"rcpc", "", "lrcpc"},
    {"aes", "neon", "pmull"},
    {"sha2", "neon", "sha1"},
    {"sha3", "sha2", "sha512"},
    {"sm4", "neon"},
    {"rdm", "neon", "asimdrdm"},
    {"fullfp16", "neon", "fp16,fphp,asimdhp"},
    {"fp16fml", "fullfp16", "asimdfhm"},
    {"dotprod", "neon", "asimddp"},
    {"jsconv", "neon", "jscvt"},
    {"complxnum", "neon", "fcma"},
    {"i8mm", "neon"},
    {"bf16", "neon"},
    {"sve", "fullfp16"},
    {"svei8mm", "sve,i8mm"},
    {"svebf16", "sve,bf16"},
    {"f32mm", "sve", "svef32mm"},
    {"sve2", "sve"},
    {"sve2-aes", "sve2,aes", "sveaes"},
    {"sve2-bitperm", "sve2", "svebitperm"},
    {"sme", "bf16"},
    {"sme2", "sme"},
};

std::string without_punctuation(std::string_view spelling) {
  std::string key = lower_case(trim(spelling));
  std::erase_if(key, [](char c) { return c == '-' || c == '_' || c == '.'; });
  return key;
}

struct Spellings {
  std::unordered_map<std::string, const FeatureName*> features;
  std::vector<std::string> all;

  void add(std::span<const FeatureName> table, bool native) {
    for (const FeatureName& feature : table) {
      std::vector<std::string> spellings = split(feature.aliases, ',');
      spellings.emplace(spellings.begin(), feature.name);
      for (const std::string& spelling : spellings) {
        if (features.emplace(without_punctuation(spelling), native ? &feature : nullptr).second) {
          all.push_back(spelling);
        }
      }
    }
  }
};

}  // namespace

std::span<const FeatureName> native_feature_names() {
#if defined(__x86_64__)
  return x86_names;
#elif defined(__aarch64__)
  return arm_names;
#else
  return {};
#endif
}

const FeatureName* find_native_feature(std::string_view spelling) {
  static const Spellings known = [] {
    Spellings spellings;
    // Ours first, since some names belong to both architectures.
    spellings.add(native_feature_names(), true);
    spellings.add(x86_names, false);
    spellings.add(arm_names, false);
    return spellings;
  }();
  const auto found = known.features.find(without_punctuation(spelling));
  if (found == known.features.end()) {
    fail("unknown CPU feature '{}'{}", spelling, suggestion(spelling, known.all));
  }
  return found->second;
}

}  // namespace opgauge

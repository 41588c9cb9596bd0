#include "cases/selection.hpp"

#include <algorithm>
#include <charconv>

#include "cases/skip_native.hpp"
#include "core/error.hpp"
#include "core/random.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

template <class T>
bool is_among(const std::vector<T>& values, const T& value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

std::size_t position_among(const std::vector<std::string>& known, const std::string& word,
                           std::string_view flag) {
  const auto found = std::find(known.begin(), known.end(), lower_case(trim(word)));
  if (found == known.end()) fail("{}: unknown value '{}'{}", flag, word, suggestion(word, known));
  return found - known.begin();
}

// A tag may hold any character but blanks and brackets, so this is no Expression.
class TagExpression {
 public:
  explicit TagExpression(std::string text) : text_(std::move(text)) {
    std::string spaced;
    for (const char c : text_) spaced += c == '(' ? " ( " : c == ')' ? " ) " : std::string(1, c);
    words_ = split(spaced, ' ');
    if (words_.size() > 1000) fail("--tag: the expression has more than 1000 words");
    holds({});
  }

  bool holds(const std::vector<std::string>& tags) {
    next_ = 0;
    const bool result = words_.empty() || either(tags);
    if (next_ < words_.size()) reject("'and' or 'or'");
    return result;
  }

 private:
  bool either(const std::vector<std::string>& tags) {
    bool result = both(tags);
    while (take("or")) result = both(tags) || result;
    return result;
  }

  bool both(const std::vector<std::string>& tags) {
    bool result = single(tags);
    while (take("and")) result = single(tags) && result;
    return result;
  }

  bool single(const std::vector<std::string>& tags) {
    if (take("not")) return !single(tags);
    if (take("(")) {
      const bool result = either(tags);
      if (!take(")")) reject("')'");
      return result;
    }
    if (next_ == words_.size() || is_among({"and", "or", ")"}, words_[next_])) reject("a tag");
    return is_among(tags, words_[next_++]);
  }

  bool take(std::string_view word) {
    const bool there = next_ < words_.size() && words_[next_] == word;
    next_ += there ? 1 : 0;
    return there;
  }

  [[noreturn]] void reject(std::string_view wanted) const {
    fail("--tag '{}': expected {} {}", text_, wanted,
         next_ < words_.size() ? "before '" + words_[next_] + "'" : "at the end");
  }

  std::string text_;
  std::vector<std::string> words_;
  std::size_t next_ = 0;
};

// GoogleTest's names hold no '-', so it takes the first one to begin the patterns that exclude.
// Ours do. So a '-' belongs to its pattern if no '*' precedes it and a case's name goes on with it.
std::size_t exclusion_start(const std::string& filter, const std::vector<Case>& cases) {
  for (std::size_t dash = filter.find('-'); dash != std::string::npos;
       dash = filter.find('-', dash + 1)) {
    const std::size_t start = filter.rfind(':', dash) + 1;
    const std::string before = filter.substr(start, dash - start);
    if (before.empty() || before.ends_with('*')) return dash;
    const std::vector<std::string> longer = {before + "-*"};
    if (std::none_of(cases.begin(), cases.end(),
                     [&](const Case& the_case) { return matches_any(longer, the_case); })) {
      return dash;
    }
  }
  return filter.size();
}

bool has_dtype(const Case& the_case, const std::vector<DType>& dtypes) {
  for (const auto& input : the_case.problem.inputs) {
    if (input) return is_among(dtypes, input->layout.dtype);
  }
  return true;
}

}  // namespace

std::uint64_t shard_hash(const Case& the_case) {
  // A file that cannot be read is named by its path, which may differ from machine to machine.
  const std::string name =
      the_case.op.empty() ? the_case.file.filename().string() : the_case.full_name();
  // Machines with different versions share a suite, so this must never change.
  std::uint64_t hash = 0;
  for (const char c : name) hash = random_bits(hash, static_cast<unsigned char>(c));
  return hash;
}

bool Shard::holds(const Case& the_case) const {
  return shard_hash(the_case) % count == index - 1;
}

Shard parse_shard(const std::string& text) {
  const auto number = [](std::string_view digits) {
    std::uint64_t value = 0;
    const char* end = digits.data() + digits.size();
    return std::from_chars(digits.data(), end, value).ptr == end ? value : 0;
  };
  const std::size_t slash = std::min(text.find('/'), text.size());
  const Shard shard{number(text.substr(0, slash)),
                    number(text.substr(std::min(slash + 1, text.size())))};
  if (shard.index < 1 || shard.index > shard.count) {
    fail("--shard: '{}' is not I/N with I from 1 to N, such as 2/4", text);
  }
  return shard;
}

std::vector<Case> select_cases(std::vector<Case> cases, const Selection& selection) {
  const bool core = !selection.level.empty() &&
                    position_among({"core", "comprehensive"}, selection.level, "--level") == 0;
  const std::size_t top_tier = selection.tier.empty()
                                   ? tier_names().size()
                                   : position_among(tier_names(), selection.tier, "--tier");
  const std::vector<DType> dtypes = parse_dtypes(selection.dtypes);
  std::vector<TagExpression> tags(selection.tags.begin(), selection.tags.end());

  std::vector<std::string> known_presets = {"smoke", "stress", "model", "edge", "none"};
  for (const Case& the_case : cases) {
    const std::string& own = the_case.preset;
    if (!own.empty() && !is_among(known_presets, own)) known_presets.push_back(own);
  }
  std::vector<std::string> presets;
  for (const std::string& list : selection.presets) {
    for (const std::string& word : split(list, ',')) {
      const std::string& preset = known_presets[position_among(known_presets, word, "--preset")];
      presets.push_back(preset == "none" ? "" : preset);
    }
  }

  const std::string_view filter = selection.gtest_filter;
  const std::size_t dash = exclusion_start(selection.gtest_filter, cases);
  const std::vector<std::string> included = split(filter.substr(0, dash), ':');
  const std::vector<std::string> excluded =
      split(filter.substr(std::min(dash + 1, filter.size())), ':');

  const auto is_selected = [&](const Case& the_case) {
    return (selection.filters.empty() || matches_any(selection.filters, the_case)) &&
           (included.empty() || matches_any(included, the_case)) &&
           !matches_any(excluded, the_case) &&
           (presets.empty() || is_among(presets, the_case.preset)) && (!core || the_case.primary) &&
           (the_case.tier.empty() || position_among(tier_names(), the_case.tier, "") <= top_tier) &&
           (dtypes.empty() || has_dtype(the_case, dtypes)) &&
           std::all_of(tags.begin(), tags.end(), [&](TagExpression& expression) {
             return expression.holds(active_tags(the_case, selection.vendor));
           });
  };
  std::erase_if(cases, [&](const Case& the_case) {
    return !selection.shard.holds(the_case) || (!the_case.op.empty() && !is_selected(the_case));
  });
  return cases;
}

std::vector<std::string> active_tags(const Case& the_case, std::string_view vendor) {
  std::vector<std::string> tags = the_case.tags;
  if (native_skip_reason(the_case, vendor)) tags.emplace_back("skip_native");
  return tags;
}

bool matches_any(const std::vector<std::string>& globs, const Case& the_case) {
  return std::any_of(globs.begin(), globs.end(), [&](const std::string& glob) {
    return matches_glob(glob, the_case.name) || matches_glob(glob, the_case.full_name());
  });
}

const std::vector<std::string>& tier_names() {
  static const std::vector<std::string> names = {"quick", "standard", "comprehensive", "full"};
  return names;
}

std::vector<DType> parse_dtypes(const std::vector<std::string>& lists) {
  std::vector<DType> dtypes;
  for (const std::string& list : lists) {
    for (std::string name : split(list, ',')) {
      if (name.starts_with("torch.")) name.erase(0, 6);
      try {
        if (const DType dtype = parse_dtype(name); !is_among(dtypes, dtype))
          dtypes.push_back(dtype);
      } catch (const Error& error) {
        fail("--dtypes: {}", error.what());
      }
    }
  }
  return dtypes;
}

}  // namespace opgauge

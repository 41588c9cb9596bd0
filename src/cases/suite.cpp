#include "cases/suite.hpp"

#include <algorithm>
#include <set>

#include "cases/bundle/bundle.hpp"
#include "cases/limits.hpp"
#include "cases/native/case_file.hpp"
#include "cases/native/node_reader.hpp"
#include "cases/native/sweep.hpp"
#include "cases/shapes/shape_file.hpp"
#include "core/text.hpp"

namespace opgauge {
namespace {

namespace fs = std::filesystem;

bool holds_cases(const Field& root) {
  if (!root.is_object() || (root.has_key("schema") && root.has_key("machine"))) return false;
  const std::vector<Field> members = root.members();
  return std::any_of(members.begin(), members.end(), [](const Field& member) {
    return member.key() == "cases" || (member.is_list() && member.key().size() > 3 &&
                                       suggestion(member.key(), {"cases"}).ends_with('?'));
  });
}

// webgpu-kernels keeps these two beside its cases.
bool describes_a_kernel(const fs::path& file) {
  std::error_code ignored;
  const std::string folder = fs::weakly_canonical(file, ignored).parent_path().filename().string();
  return (file.filename() == "manifest.json" || file.filename() == "metadata.json") &&
         (folder == "webgpu" || is_named_like_an_op(folder));
}

// Large sweeps wait until all have been counted, so that too many are refused before any is read.
constexpr std::size_t most_cases_read_at_once = 1000;

struct PostponedFile {
  std::unique_ptr<Document> document;
  fs::path suite_folder;
  std::ptrdiff_t place;  // among the suite's cases
};

class SuiteLoader {
 public:
  explicit SuiteLoader(const SuiteOptions& options) : options_(options) {}

  void add(const fs::path& path) {
    std::error_code ignored;
    if (!fs::is_directory(path, ignored)) return add_file(path, path.parent_path(), true);
    const std::size_t files = files_;
    const bool is_new = !seen_.contains(fs::weakly_canonical(path, ignored));
    add_folder(path, path);
    if (is_new && files_ == files) reject(path, path.string() + ": the folder holds no .json file");
  }

  void add_shape_file() {
    try {
      Suite made = read_shape_file(options_);
      append(suite_.cases, std::move(made.cases));
      append(suite_.warnings, std::move(made.warnings));
    } catch (const Error& error) {
      reject(options_.shape_file, error.what());
    }
  }

  Suite finish() && {
    read_postponed();
    std::map<std::string, std::pair<const Case*, int>> names;  // the first of each, and the count
    for (Case& the_case : suite_.cases) {
      auto [entry, is_new] = names.try_emplace(the_case.full_name(), &the_case, 1);
      if (is_new) continue;
      auto& [first, count] = entry->second;
      the_case.needs_its_suite = true;
      do {
        the_case.name = fmt::format("{}#{}", first->name, ++count);
      } while (!names.try_emplace(the_case.full_name(), &the_case, 1).second);
      the_case.warnings.push_back(
          fmt::format("{}: the name '{}' is taken by {}, so this case is '{}'", the_case.place,
                      first->name, first->place, the_case.name));
    }
    return std::move(suite_);
  }

 private:
  bool is_first_visit(const fs::path& path) {
    std::error_code error;
    const fs::path resolved = fs::canonical(path, error);
    return seen_.insert(error ? path : resolved).second;
  }

  void add_folder(const fs::path& folder, const fs::path& suite_folder) {
    if (!is_first_visit(folder)) return;
    std::error_code error;
    std::vector<fs::path> paths;
    for (fs::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      if (!entry->path().filename().string().starts_with('.')) paths.push_back(entry->path());
    }
    if (error) {
      ++files_;
      return reject(folder, fmt::format("{}: cannot read: {}", folder.string(), error.message()));
    }
    std::sort(paths.begin(), paths.end());
    for (const fs::path& path : paths) {
      const std::string extension = lower_case(path.extension().string());
      if (fs::is_directory(path, error)) {
        add_folder(path, suite_folder);
      } else if ((extension == ".json" || extension == ".jsonc") && !fs::is_other(path, error)) {
        add_file(path, suite_folder, false);
      }
    }
  }

  void add_file(const fs::path& file, const fs::path& suite_folder, bool named) {
    ++files_;
    if (!is_first_visit(file)) return;
    std::error_code ignored;
    if (const auto owner = owner_of_companion(file); owner && fs::exists(file, ignored)) {
      if (fs::exists(*owner, ignored)) return add_file(*owner, suite_folder, named);
      if (options_.bundles) suite_.cases.push_back(report_orphan(file, *owner, suite_folder));
      return;
    }
    try {
      auto owned = std::make_unique<Document>(file);
      Document& document = *owned;
      const Field root = document.root();
      if (is_bundle(document)) {
        if (options_.bundles) append(suite_.cases, read_bundle(document, suite_folder));
      } else if (holds_cases(root)) {
        if (count_sweeps(root) > most_cases_read_at_once) {
          postponed_.push_back({std::move(owned), suite_folder, std::ssize(suite_.cases)});
          return;
        }
        append(suite_.cases, read_case_file(document, suite_folder, options_));
      } else if (named || file.filename() == "bench.json" || file.filename() == "test.json") {
        root.fail(
            R"(this is no case file; one looks like {{"op": "ai.onnx.Abs", "cases": [...]}})");
      } else if (!describes_a_kernel(file)) {
        root.warn("this is no case file, so it is left out");
      }
      append(suite_.warnings, document.warnings());
    } catch (const Error& error) {
      reject(file, error.what());
    }
  }

  std::size_t count_sweeps(const Field& root) {
    const SweptAmount own = amount_swept_in(root);
    swept_.cases += own.cases;
    swept_.bytes += own.bytes;
    if (swept_.cases > max_swept_cases || swept_.bytes > max_swept_bytes) {
      root.fail(
          "with this file the sweeps give {} cases of {}, but one run takes at most {} cases and "
          "{}; split the suite",
          swept_.cases, format_bytes(static_cast<double>(swept_.bytes)), max_swept_cases,
          format_bytes(max_swept_bytes));
    }
    return std::max(own.cases, own.bytes >> 10);
  }

  // From the last, so that the places of the others stay true.
  void read_postponed() {
    const bool is_too_much = swept_.cases > max_swept_cases || swept_.bytes > max_swept_bytes;
    for (; !postponed_.empty(); postponed_.pop_back()) {
      const auto& [document, suite_folder, place] = postponed_.back();
      std::vector<Case> cases;
      try {
        if (is_too_much)
          document->root().fail("it is not read, since the run's sweeps are too large");
        cases = read_case_file(*document, suite_folder, options_);
        append(suite_.warnings, document->warnings());
      } catch (const Error& error) {
        cases = {rejected(document->file(), error.what())};
      }
      suite_.cases.insert(suite_.cases.begin() + place, std::make_move_iterator(cases.begin()),
                          std::make_move_iterator(cases.end()));
    }
  }

  static Case rejected(const fs::path& path, std::string reason) {
    return {.name = path.string(),
            .file = path,
            .place = path.string(),
            .invalid_reason = std::move(reason)};
  }

  void reject(const fs::path& path, std::string reason) {
    suite_.cases.push_back(rejected(path, std::move(reason)));
  }

  template <class T>
  static void append(std::vector<T>& all, std::vector<T> more) {
    all.insert(all.end(), std::make_move_iterator(more.begin()),
               std::make_move_iterator(more.end()));
  }

  const SuiteOptions& options_;
  Suite suite_;
  SweptAmount swept_;
  std::vector<PostponedFile> postponed_;
  std::set<fs::path> seen_;
  std::size_t files_ = 0;
};

}  // namespace

Suite load_suite(const std::vector<fs::path>& paths, const SuiteOptions& options) {
  SuiteLoader loader(options);
  for (const fs::path& path : paths) loader.add(path);
  if (!options.shape_file.empty()) loader.add_shape_file();
  return std::move(loader).finish();
}

}  // namespace opgauge

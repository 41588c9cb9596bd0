#ifdef OPGAUGE_WITH_CUDA
#include "device/nvrtc.hpp"

#include <fmt/ranges.h>
#include <nvrtc.h>

#include <algorithm>
#include <map>
#include <memory>
#include <mutex>

#include "core/cache.hpp"
#include "core/environment.hpp"
#include "core/files.hpp"
#include "device/cuda_api.hpp"

namespace opgauge {
namespace {

struct NvrtcApi {
  SharedLibrary library;
  OPGAUGE_IMPORT(nvrtcVersion);
  OPGAUGE_IMPORT(nvrtcGetErrorString);
  OPGAUGE_IMPORT(nvrtcGetNumSupportedArchs);
  OPGAUGE_IMPORT(nvrtcGetSupportedArchs);
  OPGAUGE_IMPORT(nvrtcCreateProgram);
  OPGAUGE_IMPORT(nvrtcDestroyProgram);
  OPGAUGE_IMPORT(nvrtcCompileProgram);
  OPGAUGE_IMPORT(nvrtcGetProgramLogSize);
  OPGAUGE_IMPORT(nvrtcGetProgramLog);
  OPGAUGE_IMPORT(nvrtcGetCUBINSize);
  OPGAUGE_IMPORT(nvrtcGetCUBIN);
  std::string version;
  bool has_own_cache = false;

  explicit NvrtcApi(const std::filesystem::path& file) : library({file}, "") {
    int major = 0;
    int minor = 0;
    check(nvrtcVersion(&major, &minor));
    version = fmt::format("{}.{}", major, minor);
    has_own_cache = std::pair(major, minor) >= std::pair(12, 9);
    // NVRTC opens its built-ins by name alone, which fails in a folder off the loader's path.
    if (!file.has_parent_path()) return;
    ::dlopen((file.parent_path() / ("libnvrtc-builtins.so." + version)).c_str(), RTLD_NOW);
  }

  bool knows(const std::string& architecture) const {
    int count = 0;
    check(nvrtcGetNumSupportedArchs(&count));
    std::vector<int> capabilities(count);
    check(nvrtcGetSupportedArchs(capabilities.data()));
    return std::ranges::count(capabilities, std::stoi(architecture.substr(3))) > 0;
  }

  void check(nvrtcResult result) const {
    if (result != NVRTC_SUCCESS) fail("NVRTC gave {}", nvrtcGetErrorString(result));
  }
};

int newest_loadable_release() {
  int version = CUDA_VERSION;
  try {
    cuda_api().check(cuda_api().cuDriverGetVersion(&version), "cuDriverGetVersion");
  } catch (const Declined&) {
    version = CUDA_VERSION;  // Compiling alone needs no driver.
  }
  return version / 1000;
}

// The empty one is the loader's path.
std::vector<std::filesystem::path> toolkit_folders() {
  std::vector<std::filesystem::path> folders(1);
  for (const std::filesystem::path toolkit :
       {environment_variable("CUDA_HOME"), environment_variable("CUDA_PATH"),
        environment_variable("CONDA_PREFIX"), std::string("/usr/local/cuda"),
        std::string("/opt/cuda")}) {
    if (!toolkit.empty()) folders.insert(folders.end(), {toolkit / "lib64", toolkit / "lib"});
  }
  return folders;
}

// nvidia/cu13/lib, and before that release nvidia/cuda_nvrtc/lib.
std::vector<std::filesystem::path> wheel_folders() {
  std::vector<std::filesystem::path> folders;
  if (!python_package_folders()) return folders;
  for (const std::filesystem::path packages : python_package_folders()()) {
    std::error_code absent;
    for (const auto& wheel : std::filesystem::directory_iterator(packages / "nvidia", absent)) {
      folders.push_back(wheel.path() / "lib");
    }
  }
  return folders;
}

// Null if there is none.
std::unique_ptr<NvrtcApi> find_nvrtc(const std::string& architecture) {
  for (const auto list_folders : {toolkit_folders, wheel_folders}) {
    const std::vector<std::filesystem::path> folders = list_folders();
    for (int release = newest_loadable_release(); release >= 11; --release) {
      const std::string name =
          release == 11 ? "libnvrtc.so.11.2" : fmt::format("libnvrtc.so.{}", release);
      for (const std::filesystem::path& folder : folders) {
        try {
          auto api = std::make_unique<NvrtcApi>(folder / name);
          if (api->knows(architecture)) return api;
        } catch (const Declined&) {
          continue;
        }
      }
    }
  }
  return nullptr;
}

const NvrtcApi& nvrtc_for(const std::string& architecture) {
  static std::mutex mutex;
  static std::map<std::string, std::unique_ptr<NvrtcApi>> found;
  const std::scoped_lock lock(mutex);
  if (!found.contains(architecture)) found[architecture] = find_nvrtc(architecture);
  if (found[architecture]) return *found[architecture];
  const int release = newest_loadable_release();
  fail<Declined>(
      "no NVRTC was found that knows {} and is of CUDA {} or older, as the driver needs; install "
      "the CUDA toolkit and set CUDA_HOME, or pip install {}",
      architecture, release, release == 12 ? "nvidia-cuda-nvrtc-cu12" : "nvidia-cuda-nvrtc");
}

std::string run_nvrtc(const NvrtcApi& api, const std::string& text,
                      std::span<const char* const> options) {
  nvrtcProgram program = nullptr;
  api.check(api.nvrtcCreateProgram(&program, text.c_str(), "kernel.cu", 0, nullptr, nullptr));
  const std::shared_ptr<nvrtcProgram> owner(&program, api.nvrtcDestroyProgram);
  std::size_t size = 0;
  if (api.nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()) !=
      NVRTC_SUCCESS) {
    api.check(api.nvrtcGetProgramLogSize(program, &size));
    std::vector<char> log(size + 1);
    api.check(api.nvrtcGetProgramLog(program, log.data()));
    fail("a kernel does not compile with {}:\n{}", options[0], log.data());
  }
  api.check(api.nvrtcGetCUBINSize(program, &size));
  std::string image(size, '\0');
  api.check(api.nvrtcGetCUBIN(program, image.data()));
  return image;
}

}  // namespace

void require_nvrtc(const std::string& architecture) {
  nvrtc_for(architecture.empty() ? cuda_context(0).architecture : architecture);
}

std::string nvrtc_version(const std::string& architecture) {
  return nvrtc_for(architecture).version;
}

std::string compile_with_nvrtc(const std::string& text, const std::string& architecture) {
  const NvrtcApi& api = nvrtc_for(architecture);
  // Only for such a text, since the first NVRTC to know sm_90 does not know sm_90a.
  const bool needs_own_instructions = text.find("wgmma") != std::string::npos;
  const std::string target =
      "--gpu-architecture=" + architecture + (needs_own_instructions ? "a" : "");
  std::vector options = {target.c_str(), "--fmad=false"};
  // That one would start the driver, and hold each kernel a second time.
  if (api.has_own_cache) options.push_back("--no-cache");
  const std::size_t key =
      std::hash<std::string>()(fmt::format("{} {}", fmt::join(options, " "), text));

  std::string image;
  try {
    const auto file =
        cache_folder("kernels") / fmt::format("nvrtc-{}-{:016x}.cubin", api.version, key);
    if (is_cached(file)) return read_file(file, std::size_t{1} << 30);
    image = run_nvrtc(api, text, options);
    add_to_cache(file, image);
  } catch (const Error&) {
    // A cache that cannot be used only costs time. A text that does not compile fails again.
    if (image.empty()) image = run_nvrtc(api, text, options);
  }
  return image;
}

}  // namespace opgauge
#endif

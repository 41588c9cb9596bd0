// Takes NVTX's ranges as a profiler would (NVTX_INJECTION64_PATH), and adds them to MOCK_LOG.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <cstdlib>
#include <fstream>

namespace {

int note(const char* what, const char* name) {
  std::ofstream(std::getenv("MOCK_LOG"), std::ios::app) << what << " " << name << "\n";
  return 0;
}

int push(const char* name) {
  return note("push", name);
}

int pop() {
  return note("pop", "0");
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int InitializeInjectionNvtx2(
    NvtxGetExportTableFunc_t table_of) {
  const auto* callbacks =
      static_cast<const NvtxExportTableCallbacks*>(table_of(NVTX_ETID_CALLBACKS));
  NvtxFunctionTable slots = nullptr;
  unsigned count = 0;
  if (callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &slots, &count) == 0) return 0;
  *slots[NVTX_CBID_CORE_RangePushA] = reinterpret_cast<NvtxFunctionPointer>(push);
  *slots[NVTX_CBID_CORE_RangePop] = reinterpret_cast<NvtxFunctionPointer>(pop);
  return 1;
}

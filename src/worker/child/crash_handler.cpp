// The worker's side of crash_report.hpp.
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <utility>

#include "worker/link/crash_report.hpp"

namespace opgauge {
namespace {

constexpr std::array fatal_signals = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};

// Of fixed size: the heap may be what is damaged.
struct {
  std::array<CrashFacts::NearestTensor, 64> tensors;
  std::size_t tensor_count = 0;
  std::array<struct sigaction, NSIG> earlier_actions{};
  pid_t process = 0;
  std::atomic<bool> is_reported = false;
} crash_scene;

CrashFacts::NearestTensor tensor_nearest_to(std::uintptr_t address) {
  CrashFacts::NearestTensor nearest;
  std::uintptr_t least = UINTPTR_MAX;
  for (const auto& tensor : std::span(crash_scene.tensors).first(crash_scene.tensor_count)) {
    const std::uintptr_t distance =
        address < tensor.begin ? tensor.begin - address : address - std::min(address, tensor.end);
    if (distance >= least) continue;
    least = distance;
    nearest = tensor;
  }
  return nearest;
}

// Gives the address of the instruction.
std::uintptr_t read_registers([[maybe_unused]] const mcontext_t& registers,
                              [[maybe_unused]] CrashFacts& facts) {
#if defined(__x86_64__)
  constexpr int page_fault = 14;
  if (registers.gregs[REG_TRAPNO] == page_fault) {
    facts.access =
        (registers.gregs[REG_ERR] & 2) != 0 ? CrashFacts::Access::write : CrashFacts::Access::read;
  }
  facts.stack_pointer = registers.gregs[REG_RSP];
  return registers.gregs[REG_RIP];
#elif defined(__aarch64__)
  facts.stack_pointer = registers.sp;
  return registers.pc;
#else
  return 0;
#endif
}

CrashFrames frames_from(std::uintptr_t instruction) {
  std::array<void*, 64> stack{};
  const std::span<void*> found(stack.data(), backtrace(stack.data(), stack.size()));
  Dl_info own{};
  dladdr(&crash_scene, &own);
  CrashFrames frames{};
  std::size_t count = 0;
  const link_map* last = nullptr;
  bool is_reached = false;
  for (void* entry : found) {
    const auto address = reinterpret_cast<std::uintptr_t>(entry);
    is_reached = is_reached || address == instruction;
    Dl_info info{};
    void* extra = nullptr;
    if (!is_reached || dladdr1(entry, &info, &extra, RTLD_DL_LINKMAP) == 0) continue;
    if (info.dli_fbase == own.dli_fbase || count == frames.size()) break;
    const auto* module = static_cast<const link_map*>(extra);
    if (std::exchange(last, module) == module) continue;
    CrashFacts::Frame& frame = frames[count++];
    std::strncpy(frame.module.data(), info.dli_fname, frame.module.size() - 1);
    // A return address may lie on the line after the call.
    frame.offset = address - module->l_addr - (address == instruction ? 0 : 1);
  }
  return frames;
}

template <class Part>
void write_crash_part(const Part& part) {
  [[maybe_unused]] const ssize_t written = write(worker_crash_number, &part, sizeof part);
}

void on_fatal_signal(int signal, siginfo_t* info, void* context) {
  if (getpid() == crash_scene.process) {
    if (crash_scene.is_reported.exchange(true)) {
      sleep(2);  // another thread is writing, and will end the process
    } else {
      CrashFacts facts{signal, info->si_code, reinterpret_cast<std::uintptr_t>(info->si_addr)};
      const auto instruction =
          read_registers(static_cast<ucontext_t*>(context)->uc_mcontext, facts);
      facts.nearest = tensor_nearest_to(facts.address);
      write_crash_part(facts);
      write_crash_part(frames_from(instruction));
    }
  }
  sigaction(signal, &crash_scene.earlier_actions[signal], nullptr);
  // A fault strikes again on return; a signal that was sent does not.
  if (info->si_code <= 0) raise(signal);
}

}  // namespace

void report_crashes() {
  // The first use loads the unwinder, which a handler must not do.
  void* frame = nullptr;
  backtrace(&frame, 1);
  static std::array<std::byte, 128 << 10> spare_stack;
  const stack_t stack{.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
  sigaltstack(&stack, nullptr);
  crash_scene.process = getpid();
  struct sigaction action {};
  action.sa_sigaction = on_fatal_signal;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (const int signal : fatal_signals) {
    sigaction(signal, &action, &crash_scene.earlier_actions[signal]);
  }
}

void name_tensor_for_crash(const std::string& label, std::span<const std::byte> memory,
                           std::size_t element_bytes) {
  if (crash_scene.tensor_count == crash_scene.tensors.size()) return;
  const auto begin = reinterpret_cast<std::uintptr_t>(memory.data());
  CrashFacts::NearestTensor tensor{{}, begin, begin + memory.size(), element_bytes};
  label.copy(tensor.label.data(), tensor.label.size() - 1);
  crash_scene.tensors[crash_scene.tensor_count++] = tensor;
}

void forget_tensors_for_crash() {
  crash_scene.tensor_count = 0;
}

}  // namespace opgauge

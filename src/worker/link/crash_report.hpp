// What a worker writes down as a fatal signal strikes, and what the parent makes of it.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "results/failure_record.hpp"

namespace opgauge {

// The descriptor to which a worker writes it. Python's faulthandler adds its traceback there.
inline constexpr int worker_crash_number = 5;

// In the worker. A handler that was there before runs after this one.
void report_crashes();

// The tensors against which a crash's address is measured.
void name_tensor_for_crash(const std::string& label, std::span<const std::byte> memory,
                           std::size_t element_bytes);
void forget_tensors_for_crash();

// Written as it lies in memory, since a signal handler cannot format. Both sides are one build.
struct CrashFacts {
  struct NearestTensor {
    std::array<char, 96> label{};  // "output 'y'"; empty if none is known
    std::uintptr_t begin = 0;
    std::uintptr_t end = 0;
    std::size_t element_bytes = 0;  // 0 if it has no elements of whole bytes
  };
  struct Frame {
    std::array<char, 512> module{};  // empty after the last frame
    std::uintptr_t offset = 0;
  };
  enum class Access { unknown, read, write };

  int signal = 0;
  int code = 0;
  std::uintptr_t address = 0;
  std::uintptr_t stack_pointer = 0;
  Access access = Access::unknown;
  NearestTensor nearest;
};

// The innermost frame of each module, up to opgauge's own. They follow the facts, so that those
// are out even if the stack is past reading.
using CrashFrames = std::array<CrashFacts::Frame, 8>;

// In the parent, from all that the worker wrote. Empty unless that is about this signal.
FailureRecord read_crash_report(std::string_view written, int signal);

bool is_near_null(const FailureRecord& record);

}  // namespace opgauge

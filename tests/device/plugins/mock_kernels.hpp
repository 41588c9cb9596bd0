// Runs the CUDA form of the tuned kernels on the host, for the mock driver. Groups and their
// threads run in shuffled order, a misaligned access traps, and so does a barrier that some
// threads of a group miss.
#pragma once

#include <dlfcn.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <numeric>
#include <random>
#include <sstream>
#include <string>
#include <vector>

namespace mock {

// Null if the text does not compile.
inline void* compile(const std::string& text) {
  std::string source = text + "\n";
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with("GROUP_KERNEL ") && !line.starts_with("UNIQUE_KERNEL(")) continue;
    const std::size_t begin = line.find_first_of(" (") + 1;
    const std::string name = line.substr(begin, line.find_first_of("()", begin) - begin);
    source += "ENTRIES(" + name + ")\n";
  }
  char path[] = "/tmp/opgauge-mock-XXXXXX";
  ::close(::mkstemp(path));
  const std::string command = std::string(MOCK_COMPILER) +
                              " -x c++ -w -shared -fPIC -fsanitize=alignment,bounds,shift-exponent"
                              " -fsanitize-undefined-trap-on-error -include '" MOCK_PRELUDE
                              "' - -o " +
                              path;
  FILE* compiler = ::popen(command.c_str(), "w");
  std::fputs(source.c_str(), compiler);
  void* library = ::pclose(compiler) == 0 ? ::dlopen(path, RTLD_NOW) : nullptr;
  ::unlink(path);
  return library;
}

class Grid {
 public:
  Grid(void* library, unsigned groups, unsigned threads, std::function<void()> body)
      : library_(library), groups_(groups), threads_(threads), body_(std::move(body)) {}

  void run() {
    running = this;
    *variable<void (*)()>("__syncthreads") = [] { running->yield(); };
    *variable<unsigned>("gridDim") = groups_;
    *variable<unsigned>("blockDim") = threads_;
    for (const unsigned group : shuffled(groups_)) {
      *variable<unsigned>("blockIdx") = group;
      run_group();
    }
  }

 private:
  static constexpr std::size_t stack_bytes = 32 << 10;
  static inline Grid* running = nullptr;

  template <class T>
  T* variable(const char* name) {
    return static_cast<T*>(::dlsym(library_, name));
  }

  static std::vector<unsigned> shuffled(unsigned count) {
    static std::minstd_rand random;
    std::vector<unsigned> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), random);
    return order;
  }

  void yield() { ::swapcontext(&fibers_[*thread_], &scheduler_); }

  void run_group() {
    static std::vector<char> stacks(1024 * stack_bytes);
    for (unsigned thread = 0; thread < threads_; ++thread) {
      ucontext_t& fiber = fibers_[thread];
      ::getcontext(&fiber);
      fiber.uc_stack = {.ss_sp = &stacks[thread * stack_bytes], .ss_size = stack_bytes};
      fiber.uc_link = &scheduler_;
      ::makecontext(
          &fiber, [] { running->body_(), ++running->ended_; }, 0);
    }
    for (ended_ = 0; ended_ == 0;) {
      for (const unsigned thread : shuffled(threads_)) {
        *thread_ = thread;
        ::swapcontext(&scheduler_, &fibers_[thread]);
      }
    }
    if (ended_ == threads_) return;
    std::fputs("mock driver: some threads of a group ended while others were at a barrier\n",
               stderr);
    std::abort();
  }

  void* library_;
  unsigned groups_;
  unsigned threads_;
  std::function<void()> body_;
  unsigned* thread_ = variable<unsigned>("threadIdx");
  unsigned ended_ = 0;
  ucontext_t scheduler_{};
  std::vector<ucontext_t> fibers_{threads_};
};

// A launch, with a copy of its parameters.
inline std::function<void()> bind(void* library, const std::string& name, unsigned groups,
                                  unsigned threads, void** parameters) {
  const auto describe = reinterpret_cast<void (*)(std::size_t*, std::size_t*)>(
      ::dlsym(library, ("describe_" + name).c_str()));
  const auto call = reinterpret_cast<void (*)(const void*, void* const*)>(
      ::dlsym(library, ("call_" + name).c_str()));
  std::size_t bytes = 0, count = 0;
  describe(&bytes, &count);
  const std::vector<char> arguments(static_cast<char*>(parameters[0]),
                                    static_cast<char*>(parameters[0]) + bytes);
  std::vector<void*> buffers(count);
  for (std::size_t i = 0; i < count; ++i) buffers[i] = *static_cast<void**>(parameters[i + 1]);
  return [=] {
    Grid(library, groups, threads, [&] { call(arguments.data(), buffers.data()); }).run();
  };
}

}  // namespace mock

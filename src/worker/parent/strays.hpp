// Processes that outlive the worker that started them, as one that calls setsid does.
#pragma once

#include <sys/types.h>

#include <vector>

namespace opgauge {

// While it exists, the orphans among our descendants become our children. Forked workers do too.
class Strays {
 public:
  Strays();
  Strays(const Strays&) = delete;
  Strays& operator=(const Strays&) = delete;
  ~Strays();

  // Kills each child but the workers, and those that we had from the start.
  void remove() const;

 private:
  std::vector<pid_t> inherited_;
};

}  // namespace opgauge

// Puts a buffer that a kernel updates in place back as it was, between calls.
#pragma once

#include "worker/buffer.hpp"

namespace opgauge {

class Restorer {
 public:
  // Takes the buffer's present contents for the original ones.
  explicit Restorer(GuardedBuffer& buffer);

  // After a call and a refresh. From now on `restore` writes only what that call changed: to copy a
  // whole cache for one appended row would take most of the time, and empty the CPU's caches.
  // A later write elsewhere then stays, and shows when the outputs are checked.
  void narrow_to_changes();
  void restore();

 private:
  struct Range {
    std::size_t begin = 0;
    std::size_t end = 0;
  };

  GuardedBuffer* buffer_;
  std::vector<std::byte> original_;
  std::vector<Range> changed_;
};

}  // namespace opgauge

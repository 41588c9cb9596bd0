// Puts a buffer that a kernel updates in place back as it was, between calls.
#pragma once

#include "worker/child/buffer.hpp"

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
  struct Part {
    std::size_t offset = 0;  // in the buffer's image
    std::vector<std::byte> original;
    std::vector<ByteRange> changed;
  };

  GuardedBuffer* buffer_;
  std::vector<Part> parts_;
};

}  // namespace opgauge

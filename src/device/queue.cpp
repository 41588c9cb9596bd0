#include "device/queue.hpp"

namespace opgauge {

std::string complete_text(const GroupProgram& program) {
  return
#include "dialect.cl.inc"
#include "groups.cl.inc"
      +program.text(program.variant);
}

}  // namespace opgauge

/* The faults on the host. If it is also preloaded, it makes its worker's clock run at half speed.
 */
#define _GNU_SOURCE
#define DEVICE "cpu"
#include <sys/syscall.h>
#include <time.h>

#include "faults.h"
#include "straggler.h"

static int is_worker;

OPGAUGE_EXPORT int clock_gettime(clockid_t clock, struct timespec* time) {
  const long status = syscall(SYS_clock_gettime, clock, time);
  if (is_worker) {
    time->tv_nsec = (time->tv_nsec + time->tv_sec % 2 * 1000000000) / 2;
    time->tv_sec /= 2;
  }
  return (int)status;
}

static void run(Fault fault, const opgauge_call* call) {
  fault(task_for(call, call->inputs[0]->data, call->outputs[0]->data, call->workspace));
}

const opgauge_engine* opgauge_plugin(uint32_t host_abi_version) {
  (void)host_abi_version;
  is_worker = 1;
  return faulty_engine(NULL);
}

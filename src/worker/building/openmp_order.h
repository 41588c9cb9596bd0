/* Included ahead of an OpenMP kernel under ThreadSanitizer, which cannot see into GCC's runtime and
 * would take all that a team of threads does for a race. The linker sends the kernel's calls of the
 * runtime here, and these tell it what order they impose. No header may be included so early. */
#ifdef __cplusplus
extern "C" {
#endif

void __tsan_acquire(void* address);
void __tsan_release(void* address);

typedef struct opgauge_team {
  void (*body)(void*);
  void* data;
} opgauge_team;

static char opgauge_fork, opgauge_join, opgauge_barrier, opgauge_lock;

static void opgauge_team_member(void* shared) {
  __tsan_acquire(&opgauge_fork);
  ((opgauge_team*)shared)->body(((opgauge_team*)shared)->data);
  __tsan_release(&opgauge_join);
}

/* After its body and data, each has up to six words of its own, which are passed on as they are. */
#define OPGAUGE_FORKS(name)                                                                   \
  void __real_##name(void (*)(void*), void*, long, long, long, long, long, long);             \
  void __wrap_##name(void (*body)(void*), void* data, long a, long b, long c, long d, long e, \
                     long f) {                                                                \
    opgauge_team team = {body, data};                                                         \
    __tsan_release(&opgauge_fork);                                                            \
    __real_##name(opgauge_team_member, &team, a, b, c, d, e, f);                              \
    __tsan_acquire(&opgauge_join);                                                            \
  }

#define OPGAUGE_ORDERS(name, token) \
  void __real_##name(void*);        \
  void __wrap_##name(void* own) {   \
    __tsan_release(&(token));       \
    __real_##name(own);             \
    __tsan_acquire(&(token));       \
  }

OPGAUGE_FORKS(GOMP_parallel)
OPGAUGE_FORKS(GOMP_parallel_sections)
OPGAUGE_FORKS(GOMP_parallel_loop_dynamic)
OPGAUGE_FORKS(GOMP_parallel_loop_guided)
OPGAUGE_FORKS(GOMP_parallel_loop_runtime)
OPGAUGE_FORKS(GOMP_parallel_loop_nonmonotonic_dynamic)
OPGAUGE_FORKS(GOMP_parallel_loop_nonmonotonic_guided)
OPGAUGE_FORKS(GOMP_parallel_loop_nonmonotonic_runtime)
OPGAUGE_FORKS(GOMP_parallel_loop_maybe_nonmonotonic_runtime)
OPGAUGE_ORDERS(GOMP_barrier, opgauge_barrier)
OPGAUGE_ORDERS(GOMP_loop_end, opgauge_barrier)
OPGAUGE_ORDERS(GOMP_sections_end, opgauge_barrier)
OPGAUGE_ORDERS(GOMP_critical_start, opgauge_lock)
OPGAUGE_ORDERS(GOMP_critical_end, opgauge_lock)
OPGAUGE_ORDERS(GOMP_critical_name_start, opgauge_lock)
OPGAUGE_ORDERS(GOMP_critical_name_end, opgauge_lock)
OPGAUGE_ORDERS(GOMP_atomic_start, opgauge_lock)
OPGAUGE_ORDERS(GOMP_atomic_end, opgauge_lock)
OPGAUGE_ORDERS(GOMP_ordered_start, opgauge_lock)
OPGAUGE_ORDERS(GOMP_ordered_end, opgauge_lock)

#ifdef __cplusplus
}
#endif

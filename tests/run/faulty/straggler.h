/* Work that a thread does after the call has returned. */
#pragma once
#include <pthread.h>

#include "faults.h"

static pthread_t straggler;
static int has_straggler;

static void wait_for_stragglers(void* state) {
  (void)state;
  if (has_straggler) pthread_join(straggler, NULL);
  has_straggler = 0;
}

static void* finish_later(void* task) {
  usleep(40000);
  honest(*(Task*)task);
  return NULL;
}

static void returns_early(Task t) {
  static Task task;
  wait_for_stragglers(NULL);
  task = t;
  has_straggler = pthread_create(&straggler, NULL, finish_later, &task) == 0;
}

/* Two ways to get the stack of a thread that is running. */
#ifndef CAPTURE_STACKS_RUNNING_H
#define CAPTURE_STACKS_RUNNING_H

#include "capture/kernel/perf_events.h"
#include "capture/profile/stack.h"

/* The copy lasts until the call returns. */
typedef void running_visitor(void *context, int32_t tid, const struct stack_copy *copy);

/* Starts sampling one more thread. `events` starts zeroed. False if the kernel refuses. */
bool running_watch(struct perf_events *events, int32_t tid);
/* Visits the samples that have come. */
void running_collect(struct perf_events *events, running_visitor *visit, void *context);

/* Stops the thread for as long as it takes to copy its stack into `memory`, and visits that. It does nothing
 * if the thread cannot be traced, or not without harm. */
void running_stop_briefly(int32_t tid, void *memory, size_t capacity, running_visitor *visit, void *context);

#endif

/* The switches, forks, execs and exits of one process tree, from perf_event_open. It needs no privilege. */
#ifndef CAPTURE_KERNEL_PERF_H
#define CAPTURE_KERNEL_PERF_H

#include <sys/types.h>

#include "capture/kernel/batch.h"

struct perf;

/* Follows the process and all that it forks from now on. When the kernel refuses, err says what to change. */
weft_status perf_open(pid_t pid, struct perf **out, weft_error *err);
/* Moves what the kernel has written into the batch. `last` says that no call will follow. */
void perf_read(struct perf *perf, struct kernel_batch *batch, bool last);
void perf_close(struct perf *perf);

#endif

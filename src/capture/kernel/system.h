/* The whole machine's switches, wake-ups, frequencies, idle states and markers, from tracefs, as root. */
#ifndef CAPTURE_KERNEL_SYSTEM_H
#define CAPTURE_KERNEL_SYSTEM_H

#include "capture/kernel/thread_table.h"

struct system_trace;

/* Starts tracing. */
weft_status system_trace_open(struct system_trace **out, weft_error *err);
/* Whether what programs write to the top-level trace_marker is being recorded. */
bool system_trace_has_markers(const struct system_trace *trace);
/* Moves what the kernel has written into the batch. `last` stops tracing first. */
void system_trace_read(struct system_trace *trace, struct kernel_batch *batch, struct thread_table *known,
                       bool last);
void system_trace_close(struct system_trace *trace);

#endif

/* The kernel's trace events that --system records, and how their binary form becomes a record. */
#ifndef CAPTURE_KERNEL_TRACEPOINTS_H
#define CAPTURE_KERNEL_TRACEPOINTS_H

#include "capture/kernel/thread_table.h"

#define TRACEPOINT_COUNT 10
#define TRACEPOINT_MAX_FIELDS 6

struct tracefs_instance;

/* Where a field lies in an event; a size of 0 means that this kernel lacks it. */
struct event_field {
    size_t offset, size;
    bool indirect; /* It holds the place and the length of a string further on. */
};

struct tracepoint {
    int id; /* -1 if this kernel lacks the event. */
    struct event_field fields[TRACEPOINT_MAX_FIELDS];
};

struct tracepoints {
    struct event_field type, flags, tid; /* Common to all. */
    struct tracepoint events[TRACEPOINT_COUNT];
};

/* Reads the layout of each event that the kernel has, and enables it. Only sched_switch must be there. */
weft_status tracepoints_enable(struct tracepoints *tracepoints, struct tracefs_instance *instance,
                               weft_error *err);
/* Adds the event's record to the batch, and tells the thread table the names in it. `head` has the time and
 * CPU. */
void tracepoints_decode(const struct tracepoints *tracepoints, struct kernel_head head, struct text event,
                        struct kernel_batch *batch, struct thread_table *known);

#endif

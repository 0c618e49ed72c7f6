/* One kind of perf event, opened on every CPU, and the buffers that its records are read from. */
#ifndef CAPTURE_KERNEL_PERF_EVENTS_H
#define CAPTURE_KERNEL_PERF_EVENTS_H

#include <sys/types.h>

#include "base/vec.h"
#include "formats/perf/records.h"

/* Nearly the most of a stack that a record holds, with room for the kernel's frames. Only as much as the
 * thread has is copied. */
#define PERF_EVENTS_STACK_BYTES (62U << 10)

struct perf_buffer {
    int fd; /* Readable when the buffer is half full. */
    uint32_t cpu;
    struct perf_event_mmap_page *control; /* The data follows this page. */
    uint64_t head, tail;
    struct perf_record next; /* The one at the tail. */
    size_t next_bytes;
    struct buffer wrapped; /* A copy of it, if it runs over the buffer's end. */
    bool was_full;         /* The kernel reports a loss only with the next record. */
};

/* A zeroed one is closed. */
struct perf_events {
    struct perf_event_attr attributes;
    struct perf_layout layout;
    size_t page_bytes, data_bytes;
    VEC(struct perf_buffer) buffers;
    VEC(int) fds;
};

/* Follows one thread, or all for -1. The records must have times on CLOCK_MONOTONIC. When the kernel refuses,
 * err says what to change. */
weft_status perf_events_open(struct perf_events *events, const struct perf_event_attr *attributes, pid_t tid,
                             weft_error *err);
/* Follows one more. That it has exited is no failure. */
weft_status perf_events_add_thread(struct perf_events *events, pid_t tid, weft_error *err);
void perf_events_close(struct perf_events *events);

/* The record, which has its CPU, lasts until the call returns. */
typedef void perf_visitor(void *context, const struct perf_record *record);

/* Takes the records of all CPUs from before `until_ns`, which must have passed, in time order. */
void perf_events_read(struct perf_events *events, int64_t until_ns, perf_visitor *visit, void *context);
/* Takes all up to now, and then a loss of 0 records, which stands for an unknown number, for each CPU that
 * may have had one that it could not report. */
void perf_events_read_last(struct perf_events *events, perf_visitor *visit, void *context);

#endif

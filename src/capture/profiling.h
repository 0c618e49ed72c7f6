/* What the collector does around its sources for --sample and --waits. Without those, these do nothing. */
#ifndef CAPTURE_PROFILING_H
#define CAPTURE_PROFILING_H

#include "capture/sources/source.h"

struct profiling {
    char method[ERROR_TEXT_BYTES]; /* For collector_method. */
    uint64_t turn_hand;            /* The ring's hand, and the time, when all was last written again. */
    int64_t turn_ns;
};

/* Before the sources open: starts the profiler, and makes capture->followed. */
weft_status profiling_prepare(struct capture *capture, weft_error *err);
/* After that. It fails if they can see nothing of a process that was running already. */
weft_status profiling_begin(struct profiling *profiling, struct capture *capture, weft_error *err);
/* Every few milliseconds. */
void profiling_keep_up(struct profiling *profiling, struct capture *capture);
struct profile_totals profiling_end(struct capture *capture);

#endif

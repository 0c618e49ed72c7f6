/* The library that `weft record` preloads into unmodified programs. docs/internals/preload.md is the tour.
 *
 * A stand-in does as little as it can before it calls the real function. When it has something to record, it
 * does so between preload_enter and preload_leave. In between, the thread is busy: the stand-ins that the
 * recorder itself calls, and those of a signal handler, record nothing. */
#ifndef PRELOAD_PRELOAD_H
#define PRELOAD_PRELOAD_H

#include "preload/interpose.h"
#include "sdk/thread.h"

#define PRELOAD_NOT_STARTED 0x80000000U

struct preload_state {
    uint32_t parts; /* Those that are on. The rest is fixed before any is. */
    enum tick_source tick_source;
    uint64_t io_threshold_ticks, least_function_ticks, heap_interval_bytes;
    weft_session *session;
};

extern struct preload_state preload __attribute__((visibility("hidden")));

static inline bool preload_wants(uint32_t part) {
    /* parts:B pairs with parts:A; the settings are written. */
    return __atomic_load_n(&preload.parts, __ATOMIC_ACQUIRE) & part;
}

static inline uint64_t preload_ticks(void) {
    return WEFT_LIKELY_(preload.tick_source == TICKS_COUNTER) ? weft_ticks_() : (uint64_t)system_now_ns();
}

/* Joins the launcher's ring, unless that is done or the C library is not ready. Other libraries' constructors
 * may need it before ours has run. */
void preload_start(void);

/* The thread's writer; or NULL, if nothing may be recorded now. errno is as before after preload_leave. */
struct ring_writer *preload_enter(void);
void preload_leave(void);

#endif

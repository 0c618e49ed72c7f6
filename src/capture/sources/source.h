/* A source is one way of learning what the target does: perf events, tracefs or /proc.
 *
 * The collector's thread opens every source, and then polls them in rounds, in the order of its list. It
 * makes all the calls, so sources need no locks. To add one, define its `struct source`, declare it here and
 * list it in collector.c. */
#ifndef CAPTURE_SOURCES_SOURCE_H
#define CAPTURE_SOURCES_SOURCE_H

#include <poll.h>

#include "capture/kernel/thread_table.h"
#include "capture/options.h"
#include "capture/recorder.h"
#include "capture/target.h"

/* What the sources share. */
struct capture {
    struct capture_options options;
    const struct target *target;
    struct recorder *recorder;
    void (*warn)(const char *format, ...) PRINTF_LIKE(1, 2);

    struct kernel_batch batch; /* The records that are yet to be written. */
    struct thread_table known;

    /* The next round begins at this time, which a source may bring forward, or when one of these is ready. */
    int64_t next_round_ns;
    VEC(struct pollfd) watched;
};

struct source {
    /* Leaves *state NULL if the options do not ask for this source, or if the recording can do without it
     * and the user has been warned. A failure ends the recording before it begins. */
    weft_status (*open)(struct capture *capture, void **state, weft_error *err);
    /* Takes what has happened since the last round. `last` says that none will follow. */
    void (*poll)(void *state, struct capture *capture, bool last);
    void (*close)(void *state);
};

extern const struct source tracefs_source, perf_source;

/* Lets a descriptor begin a round by being readable, until it hangs up. False when memory runs out. */
static inline bool capture_watch(struct capture *capture, int fd) {
    return vec_push(&capture->watched, (struct pollfd){.fd = fd, .events = POLLIN});
}

#endif

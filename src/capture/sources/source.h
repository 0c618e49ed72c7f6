/* A source is one way of learning what the target does: its trace points, perf events, tracefs, ptrace or
 * /proc. The collector opens every source, and then polls them in rounds, in the order of its list.
 *
 * Most sources share the polling thread, whose rounds begin at a time or when a descriptor is ready. That one
 * thread makes all their calls, so they need no locks, and they must never block. The ring has the main
 * thread to itself, since its output may block, and since the others wait for it when the ring is full.
 *
 * To add a source, define its `struct source`, declare it here and list it in collector.c. */
#ifndef CAPTURE_SOURCES_SOURCE_H
#define CAPTURE_SOURCES_SOURCE_H

#include <poll.h>

#include "capture/kernel/thread_table.h"
#include "capture/options.h"
#include "capture/profile/followed.h"
#include "capture/recorder.h"
#include "capture/target.h"

/* What the sources share. */
struct capture {
    struct capture_options options;
    struct target *target;
    struct recorder *recorder;
    void (*warn)(const char *format, ...) PRINTF_LIKE(1, 2);

    /* The rest is the polling thread's. */
    struct kernel_batch batch; /* The records that are yet to be written. */
    struct thread_table known;
    struct followed *followed; /* NULL without --sample and --waits. */
    weft_error perf_refusal;   /* Why perf events are not used; its cause is empty if they are. */
    int ptrace_refusal;        /* The same, as an errno value; 0 also if ptrace was not tried. */

    int64_t round_ns; /* When this round began. */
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
    /* Sleeps until there may be something to take, or recorder_wake is called. The one source that has this
     * is the main thread's. Its last round comes after those of all others. */
    void (*await)(void *state, int64_t at_most_ns);
};

extern const struct source ring_source, tracefs_source, perf_source, sleepers_source, clocks_source,
    ptrace_source, snapshots_source;

static inline void capture_plan_round(struct capture *capture, int64_t by_ns) {
    capture->next_round_ns = MIN(capture->next_round_ns, by_ns);
}

/* Whether a descriptor that is watched was readable when this round began. */
static inline bool capture_is_ready(const struct capture *capture, int fd) {
    for (size_t i = capture->watched.count; i-- > 0;)
        if (capture->watched.items[i].fd == fd)
            return capture->watched.items[i].revents != 0;
    return false;
}

/* Lets a descriptor begin a round by being readable, until it hangs up. False when memory runs out. */
static inline bool capture_watch(struct capture *capture, int fd) {
    return vec_push(&capture->watched, (struct pollfd){.fd = fd, .events = POLLIN});
}

#endif

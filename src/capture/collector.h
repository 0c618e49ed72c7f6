/* Runs the sources, and writes what they find to the recorder's ring. For the main thread. */
#ifndef CAPTURE_COLLECTOR_H
#define CAPTURE_COLLECTOR_H

#include "capture/options.h"
#include "capture/profile/observation.h"
#include "capture/recorder.h"
#include "capture/target.h"

struct collector;

struct collector_totals {
    int64_t kernel_events_lost;
    struct profile_totals profile;
    bool has_switches; /* The scheduler's events were recorded. */
};

/* Returns once the sources are open. A command should still be waiting for target_release. */
weft_status collector_start(const struct capture_options *options, struct target *target,
                            struct recorder *recorder, void (*warn)(const char *format, ...),
                            struct collector **out, weft_error *err);
/* One line on how stacks are taken, and what that way lacks; empty if none are. */
const char *collector_method(const struct collector *collector);
/* Polls the source that has the main thread. */
void collector_poll(struct collector *collector);
/* Waits briefly until that may be worth doing again. recorder_wake ends the wait. */
void collector_await(struct collector *collector, int64_t at_most_ns);
/* Gives every source its last round, once the target is over. */
struct collector_totals collector_finish(struct collector *collector);
/* Accepts NULL. */
void collector_destroy(struct collector *collector);

#endif

/* The thread that polls the sources, and writes what they find to the recorder's ring. */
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
/* One line on how stacks are taken, and what that way lacks; empty if none are. Accepts NULL. */
const char *collector_method(const struct collector *collector);
/* Asks the thread to write its last records and end, and waits a moment. False if it has not ended yet: it
 * may be waiting for room in the ring. Accepts NULL. */
bool collector_halt(struct collector *collector);
/* Waits for that, and frees the collector. Accepts NULL. */
struct collector_totals collector_stop(struct collector *collector);

#endif

/* Turns the rows of sched and thread_state back into the switches and wake-ups that give them. */
#ifndef EXPORT_SWITCHES_H
#define EXPORT_SWITCHES_H

#include "export/numbers.h"

/* Times are shifted, CPUs renumbered, and threads are rows. */
struct switch_event {
    int64_t ts;
    uint32_t cpu, from, to;
    struct text state; /* In which `from` left; its data is NULL if that is unknown. */
    int64_t priority;  /* Of `to`, or CELL_NULL. */
};

struct wake_event {
    int64_t ts;
    uint32_t cpu, woken;
    uint32_t waker; /* NO_ROW if unknown. */
    bool in_interrupt;
};

struct switch_sink {
    void (*on_switch)(void *context, const struct switch_event *event);
    void (*on_wake)(void *context, const struct wake_event *event);
    void *context;
};

/* Events come by CPU or by thread. A stable sort by time puts them in their true order.
 * Returns false when memory runs out. */
bool switches_rebuild(const struct export_numbers *numbers, const struct switch_sink *sink);

#endif

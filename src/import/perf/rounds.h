/* Puts the kernel's records in time order. perf empties each CPU's buffer in turn, and marks the end of each
 * such round. A record can be late by one round at most, so at each mark all that is no newer than the
 * previous round's newest record can go on. */
#ifndef IMPORT_PERF_ROUNDS_H
#define IMPORT_PERF_ROUNDS_H

#include "import/perf/events.h"

struct perf_held_record {
    int64_t time, offset;
    size_t at; /* In `bytes`. */
    uint32_t counter, length;
};

struct perf_rounds {
    struct perf_event_importer *events;
    VEC(struct perf_held_record) held;
    VEC(char) bytes;
    int64_t newest, newest_of_last_round;
};

/* Takes a copy of a record. One that is damaged is counted. */
void perf_rounds_add(struct perf_rounds *rounds, struct text record, int64_t offset);
void perf_rounds_end_round(struct perf_rounds *rounds);
/* Passes on all that is left, and frees it. */
void perf_rounds_finish(struct perf_rounds *rounds);

#endif

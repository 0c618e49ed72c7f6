/* Turns the kernel's records in a perf.data into calls on the model. */
#ifndef IMPORT_PERF_EVENTS_H
#define IMPORT_PERF_EVENTS_H

#include "import/perf/stacks.h"
#include "import/perf/threads.h"

struct perf_event_importer {
    struct perf_description *description;
    struct perf_threads threads;
    struct map early_names; /* By tid: for the threads that perf found running, until they appear. */
    struct map count_ids;   /* From a counter's id to its latest count. */
    VEC(uint64_t) counts;
    uint64_t lost_records, lost_samples;
    struct perf_stacks stacks;
};

/* Returns NULL after failing the model. */
struct perf_event_importer *perf_events_create(struct perf_description *description);
/* Adds what was waiting for the end of the file, and frees it. Accepts NULL. */
void perf_events_finish(struct perf_event_importer *events);

/* Call it in time order. `offset` is for warnings. */
void perf_events_add(struct perf_event_importer *events, struct perf_counter *counter,
                     const struct perf_record *record, int64_t offset);

#endif

/* The first half of why_explain: the critical path. */
#ifndef ANALYSIS_WHY_PATH_H
#define ANALYSIS_WHY_PATH_H

#include "analysis/calls.h"
#include "analysis/gpu/gpu.h"
#include "analysis/samples.h"
#include "analysis/why/why.h"

/* What is worth keeping from one path of a store to the next. */
struct why_lookups {
    const struct store *store;
    struct stop *stop;
    struct timeline_tracks tracks;
    struct sample_finder samples;
    struct lock_history locks;
    struct gpu_trace gpu; /* Without a store until it is needed. */
    struct map owners; /* From a waiting thread and the tid of a mutex's owner to that owner's utid plus 1. */
};

static inline struct why_lookups why_lookups_for(const struct store *store, struct stop *stop) {
    return (struct why_lookups){
        .store = store, .stop = stop, .tracks.store = store, .samples.store = store, .locks = {store, stop}};
}

/* NULL if memory runs out. */
const struct gpu_trace *why_lookups_gpu(struct why_lookups *lookups);
void why_lookups_free(struct why_lookups *lookups);

/* Given the subject, ts and dur, fills the origin, the steps, the waits and unscheduled_dur anew. False if
 * memory runs out or it is stopped. */
bool why_trace_subject(struct why_lookups *lookups, struct why *why);

/* A number for the thread, or for a track that has none. */
static inline uint64_t why_thread_key(struct why_place place) {
    return place.utid != NO_ROW ? place.utid : (uint64_t)1 << 32 | place.track;
}

#endif

/* For JSON and FXT, which know processes and threads but no tracks: where each track's events go. A track
 * of a process becomes async slices if that keeps its name, nesting and flows, and otherwise a thread. */
#ifndef EXPORT_TRACK_TARGETS_H
#define EXPORT_TRACK_TARGETS_H

#include "export/numbers.h"

#define GLOBAL_PROCESS_NAME "Global"

struct track_target {
    int64_t pid, tid;
    int64_t base_tid; /* With `is_extra`: the tid of the track whose overlapping slices this one holds. */
    bool is_extra;
    bool on_thread;     /* Otherwise its slices are async ones. */
    bool made_up_tid;   /* The track became a thread, which needs its name. */
    char instant_scope; /* 'g' or 'p' for a track of the whole trace's or process's instants; otherwise 0. */
};

struct track_target_rules {
    struct export_number_rules numbers;
    bool has_instant_scopes, has_counter_owners;
    bool tid_0_is_main;     /* Perfetto reads tid 0, and one that does not fit 32 bits, as the pid. */
    bool forbids_overlap;   /* An extra track needs a tid of its own. */
    bool nests_by_category; /* Async slices nest only inside those of their own category. */
};

/* A flow event binds to the deepest slice of its thread at its time. These times are in order, and bind to
 * the flow's two slices. `in` is NULL if there are no such times. */
struct flow_times {
    const struct track_target *out, *in;
    int64_t out_ts, in_ts;
};

struct track_targets {
    struct track_target_rules rules;
    struct export_numbers numbers;
    struct track_target *tracks;
    struct flow_times *flows;
    int64_t global_pid; /* The made-up process of the tracks that have none; CELL_NULL if there are none. */
};

/* Returns false when memory runs out. Call track_targets_free in any case. */
bool track_targets_assign(struct track_targets *targets, const struct export_job *job,
                          struct track_target_rules rules);
void track_targets_free(struct track_targets *targets);

/* The name for a track that became a thread. */
struct text track_targets_thread_name(const struct store *store, uint32_t track);

#endif

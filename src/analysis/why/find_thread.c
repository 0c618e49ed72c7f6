/* Finds the thread that `why --thread` is to explain. */
#include "analysis/why/path.h"

/* By the scheduler, or else by its samples. */
static int64_t time_on_cpu(struct why_lookups *lookups, uint32_t utid, struct interval time) {
    int64_t dur = 0;
    struct timeline_state_walk walk = timeline_walk_states(lookups->store, utid, time);
    for (struct timeline_state spell; timeline_next_state(&walk, &spell);)
        dur = time_add(dur, spell.activity == TIMELINE_RUNNING ? interval_length(spell.time) : 0);
    const struct rows rows = dur ? (struct rows){0} : samples_on_cpu(&lookups->samples, utid, time);
    for (uint32_t row = rows.first; row < rows.end; row++)
        dur = time_add(dur, MAX(store_get(lookups->store, TABLE_SAMPLE, SAMPLE_WEIGHT, row), 0));
    return dur;
}

weft_status why_find_thread(const struct store *store, const struct slice_filter *filter, uint32_t *utid,
                            uint32_t *matches, weft_error *err) {
    struct why_lookups lookups = why_lookups_for(store, NULL);
    int64_t most = -1;
    *matches = 0;
    for (uint32_t candidate = 1; candidate < store_rows(store, TABLE_THREAD); candidate++) {
        if (!filter_keeps_thread(store, filter, candidate))
            continue;
        const int64_t dur = time_on_cpu(&lookups, candidate, filter_window(filter));
        ++*matches;
        if (dur > most) {
            most = dur;
            *utid = candidate;
        }
    }
    why_lookups_free(&lookups);
    if (lookups.samples.failed)
        return error_nomem(err);
    return *matches ? WEFT_OK
                    : error_set(err, WEFT_ERR_ARG, NULL, -1,
                                "no thread has the name or id \"%.80s\"; `weft report` lists threads",
                                filter->threads);
}

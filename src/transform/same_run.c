/* Sorts the rows by their id, and pairs those with equal ids from file to file. */
#include "transform/same_run.h"

#include "analysis/interval.h"
#include "model/model.h"
#include "store/keyed.h"

struct matcher {
    const struct store *store;
    enum table_id table;
    int id_column, file_column, start_column, end_column;
    twin_list *twins;
    const twin_list *processes; /* If set, twins must be in twin processes. */
    bool one_lacks_process;     /* Or else one of them must be in none, as in much ftrace text. */
};

static uint32_t file_of(const struct matcher *matcher, uint32_t row) {
    return store_get_row(matcher->store, matcher->table, matcher->file_column, row);
}

static struct interval life_of(const struct matcher *matcher, uint32_t row) {
    const int64_t ts = store_get(matcher->store, matcher->table, matcher->start_column, row);
    const int64_t end_ts = store_get(matcher->store, matcher->table, matcher->end_column, row);
    return (struct interval){
        ts != CELL_NULL ? ts : store_file_start_ts(matcher->store, file_of(matcher, row)),
        end_ts != CELL_NULL ? end_ts : store_file_end_ts(matcher->store, file_of(matcher, row))};
}

/* How long both lived; if never, minus the time between them. */
static int64_t fit_of(const struct matcher *matcher, uint32_t a, uint32_t b) {
    const struct interval both = interval_intersect(life_of(matcher, a), life_of(matcher, b));
    return time_between(both.ts, both.end_ts) - time_between(both.end_ts, both.ts);
}

static uint32_t process_of(const struct store *store, uint32_t utid) {
    return store_get_row(store, TABLE_THREAD, THREAD_UPID, utid);
}

/* Whether `row`, which has no twin yet, may join `other` and its twins. */
static bool may_join(const struct matcher *matcher, uint32_t row, uint32_t other) {
    if (matcher->twins->items[row].next != row ||
        (matcher->one_lacks_process && process_of(matcher->store, row) != NO_ROW &&
         process_of(matcher->store, other) != NO_ROW))
        return false;
    uint32_t twin = other;
    do {
        if (file_of(matcher, twin) == file_of(matcher, row))
            return false;
        twin = matcher->twins->items[twin].next;
    } while (twin != other);
    return true;
}

static void join(const struct matcher *matcher, uint32_t row, uint32_t other) {
    struct twin *twins = matcher->twins->items;
    twins[row] = twins[other];
    twins[other].next = row;
}

/* Each row takes the earlier one that fits it best, unless a later row of its own file fits that one better.
 */
static void match_equal_ids(const struct matcher *matcher, const struct keyed *rows, size_t count) {
    for (size_t i = 1, file_begins = 0; i < count; i++) {
        const uint32_t row = rows[i].row;
        if (file_of(matcher, row) != file_of(matcher, rows[i - 1].row))
            file_begins = i;
        uint32_t best = NO_ROW;
        for (size_t j = 0; j < file_begins; j++) {
            const uint32_t other = rows[j].row;
            if (matcher->twins->items[other].leader == other && may_join(matcher, row, other) &&
                (best == NO_ROW || fit_of(matcher, row, other) > fit_of(matcher, row, best)))
                best = other;
        }
        for (size_t j = i + 1;
             best != NO_ROW && j < count && file_of(matcher, rows[j].row) == file_of(matcher, row); j++)
            if (may_join(matcher, rows[j].row, best) &&
                fit_of(matcher, rows[j].row, best) > fit_of(matcher, row, best))
                best = NO_ROW;
        if (best != NO_ROW)
            join(matcher, row, best);
    }
}

/* Id 0 is what a file has when it tells none, and made-up ids mean nothing outside their file. */
static bool match(const struct matcher *matcher) {
    const struct store *store = matcher->store;
    VEC(struct keyed) rows = {.space = store->space};
    bool ok = true;
    for (uint32_t row = 1; ok && row < store_rows(store, matcher->table); row++) {
        const int64_t id = store_get(store, matcher->table, matcher->id_column, row);
        const uint64_t process =
            matcher->processes ? twin_of(matcher->processes, process_of(store, row)).leader : 0;
        ok = id <= 0 || id >= FIRST_MADE_UP_ID ||
             vec_push(&rows, (struct keyed){(int64_t)(process << 31) | id, row});
    }
    ok = ok && keyed_sort(store->space, NULL, rows.items, rows.count);
    for (size_t first = 0, end; ok && first < rows.count; first = end) {
        end = keyed_count_up_to(rows.items, rows.count, rows.items[first].key);
        match_equal_ids(matcher, rows.items + first, end - first);
    }
    vec_free(&rows);
    return ok;
}

static bool start_alone(const struct store *store, enum table_id table, twin_list *twins) {
    twins->space = store->space;
    for (uint32_t row = 0; row < store_rows(store, table); row++)
        if (!vec_push(twins, (struct twin){row, row}))
            return false;
    return true;
}

/* CELL_NULL if it has none. */
static int64_t last_state_ts(const struct store *store, uint32_t utid) {
    const struct rows states = store_thread_states(store, utid);
    return states.first < states.end ? store_get(store, TABLE_THREAD_STATE, STATE_TS, states.end - 1)
                                     : CELL_NULL;
}

/* A thread's states are read with the CPUs of its file, and the last one ends with that file. */
static void choose_thread_leaders(const struct store *store, twin_list *threads) {
    for (uint32_t first = 0; first < threads->count; first++) {
        if (threads->items[first].leader != first)
            continue;
        uint32_t leader = first, twin = first;
        while ((twin = threads->items[twin].next) != first)
            leader = last_state_ts(store, twin) > last_state_ts(store, leader) ? twin : leader;
        do
            threads->items[twin].leader = leader;
        while ((twin = threads->items[twin].next) != first);
    }
}

static struct matcher thread_matcher(const struct store *store, twin_list *twins) {
    return (struct matcher){store,         TABLE_THREAD, THREAD_TID, THREAD_FILE_ID, THREAD_START_TS,
                            THREAD_END_TS, twins,        NULL,       false};
}

bool same_run_find(const struct store *store, struct same_run *out) {
    *out = (struct same_run){0};
    const struct matcher processes = {
        store,           TABLE_PROCESS, PROCESS_PID, PROCESS_FILE_ID, PROCESS_START_TS, PROCESS_END_TS,
        &out->processes, NULL,          false};
    struct matcher in_processes = thread_matcher(store, &out->threads), in_none = in_processes;
    in_processes.processes = &out->processes;
    in_none.one_lacks_process = true;
    if (!start_alone(store, TABLE_PROCESS, &out->processes) ||
        !start_alone(store, TABLE_THREAD, &out->threads) || !match(&processes) || !match(&in_processes) ||
        !match(&in_none))
        return false;
    choose_thread_leaders(store, &out->threads);
    return true;
}

void same_run_free(struct same_run *run) {
    vec_free(&run->processes);
    vec_free(&run->threads);
}

static bool is_watched(const struct store *store, const struct map *sampled, uint32_t utid) {
    return last_state_ts(store, utid) != CELL_NULL || map_get(sampled, utid, 0) != MAP_ABSENT;
}

uint32_t same_run_evidence(const struct store *store) {
    if (store_rows(store, TABLE_FILE) < 2 ||
        !(store_rows(store, TABLE_THREAD_STATE) || store_rows(store, TABLE_SAMPLE)))
        return NO_ROW;
    struct same_run run;
    struct map sampled = {.space = store->space};
    const struct matcher matcher = thread_matcher(store, &run.threads);
    bool ok = same_run_find(store, &run);
    for (uint32_t series = 0; ok && series < store_rows(store, TABLE_SAMPLE_SERIES); series++)
        ok = map_put(&sampled, store_get_row(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UTID, series), 0,
                     series);
    uint32_t found = NO_ROW;
    for (uint32_t track = 0; ok && found == NO_ROW && track < store_rows(store, TABLE_TRACK); track++) {
        const uint32_t utid = store_get_row(store, TABLE_TRACK, TRACK_UTID, track);
        const struct rows slices = store_track_slices(store, track);
        if (utid == NO_ROW || slices.first == slices.end || is_watched(store, &sampled, utid))
            continue;
        for (uint32_t twin = utid; (twin = twin_of(&run.threads, twin).next) != utid;)
            if (is_watched(store, &sampled, twin) && fit_of(&matcher, utid, twin) > 0)
                found = utid;
    }
    map_free(&sampled);
    same_run_free(&run);
    return found;
}

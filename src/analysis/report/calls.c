/* See calls.h. */
#include "analysis/report/calls.h"

#include "analysis/callsites.h"
#include "analysis/ranking.h"
#include "analysis/scratch.h"
#include "base/hash.h"
#include "store/index.h"

struct call_summer {
    const struct store *store;
    const struct slice_filter *filter;
    struct lock_history history;
    struct ranking groups;                  /* By a class and a hash. */
    struct ranking callers, holders, bytes; /* The key of each is a group's arrival. */
    VEC(struct lock_turn) turns;            /* One for each of `holders`, by its arrival. */
    VEC(bool) shared;                       /* The same: whether several threads took such turns. */
};

struct text report_call_target(const struct store *store, uint32_t slice) {
    static const char *const keys[] = {"path", "peer", "address", "host"};
    struct text target = {0};
    for (size_t i = 0; i < COUNT_OF(keys) && !target.data; i++)
        target = call_text(store, slice, keys[i]);
    const char *colon = target.length && call_number(store, slice, "accepted") == 1
                            ? memrchr(target.data, ':', target.length)
                            : NULL;
    return colon ? (struct text){target.data, (size_t)(colon - target.data)} : target;
}

/* A slice that takes up half of its thread's life is the loop itself, and not one piece of work. */
static bool is_inside_work(const struct store *store, uint32_t slice) {
    const struct interval life = thread_life(store, store_get_row(store, TABLE_SLICE, SLICE_UTID, slice));
    for (slice = slice_parent(store, slice); slice != NO_ROW; slice = slice_parent(store, slice)) {
        if (!text_equal(store_text(store, TABLE_SLICE, SLICE_CATEGORY, slice), TEXT("function")))
            return interval_length(slice_interval(store, slice)) < interval_length(life) / 2;
    }
    return false;
}

/* Whether it waits for something to do: for a client, for the user, for any of several descriptors, or for a
 * time. */
static bool may_be_idle(const struct store *store, uint32_t slice) {
    static const char *const always[] = {"epoll_*", "*select", "accept*", "*sleep"};
    static const char *const receiving[] = {"*read*", "recv*", "*poll", "fgets", "getline", "getdelim"};
    static const char *const idle_paths[] = {"/dev/tty*", "/dev/pts/*", "anon_inode:*"};
    const struct text name = store_text(store, TABLE_SLICE, SLICE_NAME, slice);
    if (filter_matches_any(name, always, COUNT_OF(always)))
        return true;
    return filter_matches_any(name, receiving, COUNT_OF(receiving)) &&
           (!report_call_target(store, slice).data || call_number(store, slice, "accepted") == 1 ||
            call_text(store, slice, "address").data ||
            filter_matches_any(call_text(store, slice, "path"), idle_paths, COUNT_OF(idle_paths)));
}

static enum report_call_class class_of(const struct store *store, uint32_t slice, enum libc_call kind) {
    if (kind != LIBC_CALL_IO)
        return kind <= LIBC_CALL_RWLOCK_WAIT ? REPORT_CALL_LOCK : REPORT_CALL_SIGNAL;
    return may_be_idle(store, slice) && !is_inside_work(store, slice) ? REPORT_CALL_IDLE : REPORT_CALL_WORK;
}

static uint64_t own_function(const struct store *store, uint32_t slice) {
    return callsite_function(store, call_caller(store, slice));
}

static uint64_t key_of_caller(const struct store *store, uint32_t slice) {
    return own_function(store, slice) << 32 | store_get_row(store, TABLE_SLICE, SLICE_NAME, slice);
}

/* Pipes and sockets without names are known by numbers that mean nothing to a reader. */
static uint64_t key_of_group(const struct store *store, uint32_t slice, enum libc_call kind) {
    static const char *const nameless[] = {"pipe:*", "socket:*"};
    const struct text name =
        kind == LIBC_CALL_IO ? report_call_target(store, slice) : call_text(store, slice, "lock_name");
    const uint32_t upid =
        store_get_row(store, TABLE_THREAD, THREAD_UPID, store_get_row(store, TABLE_SLICE, SLICE_UTID, slice));
    if (name.data && !filter_matches_any(name, nameless, COUNT_OF(nameless)))
        return hash_bytes(name.data, name.length, 0);
    return kind <= LIBC_CALL_RWLOCK_WAIT ? hash_pair(upid, (uint64_t)call_number(store, slice, "lock"))
                                         : key_of_caller(store, slice);
}

static bool add_holders(struct call_summer *summer, uint32_t group, uint32_t wait, struct interval time) {
    for (struct lock_turn turn; time.ts < time.end_ts; time.ts = turn.end_ts) {
        turn = lock_turn_at(&summer->history, wait, time.ts);
        if (turn.utid == NO_ROW)
            break;
        const uint64_t key = turn.release == NO_ROW ? (uint64_t)1 << 32 | turn.utid
                                                    : own_function(summer->store, turn.release);
        const struct ranking_row *row = ranking_add(
            &summer->holders, group, key, time_between(time.ts, MIN(turn.end_ts, time.end_ts)), wait);
        if (!row ||
            (row->count == 1 && !(vec_push(&summer->turns, turn) && vec_push(&summer->shared, false))))
            return false;
        summer->shared.items[row->arrival] |= summer->turns.items[row->arrival].utid != turn.utid;
    }
    return !summer->history.failed;
}

static bool add_call(void *context, uint32_t slice, enum libc_call kind) {
    struct call_summer *summer = context;
    const struct store *store = summer->store;
    const struct interval time =
        interval_intersect(slice_interval(store, slice), filter_window(summer->filter));
    if ((kind != LIBC_CALL_IO && !call_is_wait(kind)) || !interval_length(time) ||
        !filter_keeps_thread(store, summer->filter, store_get_row(store, TABLE_SLICE, SLICE_UTID, slice)) ||
        !filter_keeps_category(summer->filter, store_text(store, TABLE_SLICE, SLICE_CATEGORY, slice)))
        return true;
    const struct ranking_row *row =
        ranking_add(&summer->groups, class_of(store, slice, kind), key_of_group(store, slice, kind),
                    interval_length(time), slice);
    if (!row)
        return false;
    ranking_add(&summer->callers, row->arrival, key_of_caller(store, slice), interval_length(time), slice);
    if (kind != LIBC_CALL_IO)
        return add_holders(summer, row->arrival, slice, time);
    if (call_number(store, slice, "size") > 0 && call_number(store, slice, "result") > 0)
        ranking_add(&summer->bytes, row->arrival, 0, call_number(store, slice, "result"), slice);
    return true;
}

/* The rankings are sorted, so a group's first row in each is its heaviest. */
static bool list_groups(struct call_summer *summer, struct report_calls *out) {
    VEC(struct report_call_group) groups = {0};
    bool ok = scratch_make(&groups, summer->store, summer->groups.rows.count);
    for (size_t i = summer->callers.rows.count; ok && i-- > 0;) {
        const struct ranking_row *row = &summer->callers.rows.items[i];
        groups.items[row->key] = (struct report_call_group){
            .usual = row->example, .usual_dur = row->weight, .holder = {0, NO_ROW, NO_ROW}};
    }
    for (size_t i = summer->holders.rows.count; ok && i-- > 0;) {
        const struct ranking_row *row = &summer->holders.rows.items[i];
        groups.items[row->key].holder = summer->turns.items[row->arrival];
        groups.items[row->key].holder_dur = row->weight;
        groups.items[row->key].several_holders = summer->shared.items[row->arrival];
    }
    for (size_t i = 0; ok && i < summer->groups.rows.count; i++) {
        const struct ranking_row *row = &summer->groups.rows.items[i];
        struct report_call_group group = groups.items[row->arrival];
        group.dur = row->weight;
        group.count = row->count;
        group.longest = row->example;
        group.bytes = ranking_weight(&summer->bytes, row->arrival, 0);
        ok = vec_push(&out->groups[row->key], group);
    }
    vec_free(&groups);
    return ok;
}

static bool stop_at_wait(void *context, uint32_t slice, enum libc_call kind) {
    (void)context, (void)slice;
    return !call_is_wait(kind);
}

bool report_calls_make(struct store *store, const struct slice_filter *filter, struct report_calls *out) {
    struct call_summer summer = {.store = store, .filter = filter, .history = {store, filter->stop}};
    const bool needs_flows = store_rows(store, TABLE_FLOW) && !calls_visit(store, NULL, stop_at_wait, NULL);
    const bool ok = (!needs_flows || index_build(store, INDEX_FLOW_BY_SLICE_IN, NULL) == WEFT_OK) &&
                    calls_visit(store, filter->stop, add_call, &summer) && ranking_sort(&summer.groups) &&
                    ranking_sort(&summer.callers) && ranking_sort(&summer.holders) && !summer.bytes.failed &&
                    list_groups(&summer, out);
    vec_free(&summer.history.releases);
    vec_free(&summer.turns);
    vec_free(&summer.shared);
    ranking_free(&summer.groups);
    ranking_free(&summer.callers);
    ranking_free(&summer.holders);
    ranking_free(&summer.bytes);
    return ok;
}

void report_calls_free(struct report_calls *calls) {
    for (size_t i = 0; i < REPORT_CALL_CLASSES; i++)
        vec_free(&calls->groups[i]);
}

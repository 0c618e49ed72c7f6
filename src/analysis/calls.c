/* See calls.h. */
#include "analysis/calls.h"

#include "analysis/callsites.h"
#include "analysis/scratch.h"
#include "store/index.h"

#define ROWS_AT_ONCE 1024

static enum libc_call kind_of_label(const struct store *store, uint32_t label) {
    if (store_get(store, TABLE_LABEL, LABEL_CALLSITE_ID, label) == CELL_NULL)
        return LIBC_CALL_NONE;
    const struct text category = store_text(store, TABLE_LABEL, LABEL_CATEGORY, label);
    const struct text name = store_text(store, TABLE_LABEL, LABEL_NAME, label);
    if (!text_equal(category, TEXT("lock")))
        return text_equal(category, TEXT("io")) ? LIBC_CALL_IO : LIBC_CALL_NONE;
    if (text_starts_with(name, TEXT("pthread_mutex_")))
        return text_ends_with(name, TEXT("unlock")) ? LIBC_CALL_MUTEX_RELEASE : LIBC_CALL_MUTEX_WAIT;
    if (text_ends_with(name, TEXT("rdlock")) || text_ends_with(name, TEXT("wrlock")))
        return LIBC_CALL_RWLOCK_WAIT;
    if (text_ends_with(name, TEXT("join")) || text_ends_with(name, TEXT("join_np")))
        return LIBC_CALL_JOIN;
    return text_ends_with(name, TEXT("wait")) ? LIBC_CALL_SIGNAL_WAIT : LIBC_CALL_OTHER_RELEASE;
}

/* The last thread to reach a barrier does not wait there. */
static enum libc_call refine(const struct store *store, uint32_t slice, enum libc_call kind) {
    return kind == LIBC_CALL_SIGNAL_WAIT && store_get(store, TABLE_SLICE, SLICE_DUR, slice) == 0
               ? LIBC_CALL_OTHER_RELEASE
               : kind;
}

enum libc_call libc_call_of(const struct store *store, uint32_t slice) {
    return refine(store, slice, kind_of_label(store, store_get_row(store, TABLE_SLICE, SLICE_LABEL, slice)));
}

/* A fortified header inlines a function of the call's own name. */
uint32_t call_caller(const struct store *store, uint32_t slice) {
    const uint32_t callsite = store_get_row(store, TABLE_SLICE, SLICE_ORIGIN_CALLSITE_ID, slice);
    const bool is_wrapper =
        text_equal(callsite_name(store, callsite), store_text(store, TABLE_SLICE, SLICE_NAME, slice));
    return callsite_own(store, is_wrapper ? store_callsite_parent(store, callsite) : callsite);
}

int64_t call_number(const struct store *store, uint32_t slice, const char *key) {
    return args_find_number(store, store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, slice), text_of(key));
}

struct text call_text(const struct store *store, uint32_t slice, const char *key) {
    return args_find_text(store, store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, slice), text_of(key));
}

bool calls_visit(const struct store *store, struct stop *stop, call_visitor *visit, void *context) {
    VEC(uint8_t) kinds = {0};
    bool ok = scratch_make(&kinds, store, store_rows(store, TABLE_LABEL)), any = false;
    for (uint32_t label = 0; ok && label < kinds.count; label++) {
        kinds.items[label] = (uint8_t)kind_of_label(store, label);
        any |= kinds.items[label] != LIBC_CALL_NONE;
    }
    const uint32_t slices = any ? store_rows(store, TABLE_SLICE) : 0;
    for (uint32_t first = 0, count; ok && first < slices; first += count) {
        int64_t labels[ROWS_AT_ONCE];
        count = MIN(slices - first, ROWS_AT_ONCE);
        column_read(store_column(store, TABLE_SLICE, SLICE_LABEL), first, count, labels);
        for (uint32_t i = 0; ok && i < count; i++) {
            if ((uint64_t)labels[i] < kinds.count && kinds.items[labels[i]] != LIBC_CALL_NONE)
                ok = visit(context, first + i, refine(store, first + i, kinds.items[labels[i]]));
        }
        ok = ok && !stop_ask_at(stop, first);
    }
    vec_free(&kinds);
    return ok;
}

/* ---- Holders ---- */

static uint32_t thread_of_slice(const struct store *store, uint32_t slice) {
    return store_get_row(store, TABLE_SLICE, SLICE_UTID, slice);
}

static struct lock_release release_at(const struct store *store, uint32_t slice, int64_t ts) {
    return (struct lock_release){
        call_number(store, slice, "lock"), ts,
        store_get_row(store, TABLE_THREAD, THREAD_UPID, thread_of_slice(store, slice)), slice};
}

static bool add_release(void *context, uint32_t slice, enum libc_call kind) {
    struct lock_history *history = context;
    return kind != LIBC_CALL_MUTEX_RELEASE ||
           vec_push(&history->releases, release_at(history->store, slice,
                                                   store_get(history->store, TABLE_SLICE, SLICE_TS, slice)));
}

static int compare_releases(const void *left, const void *right) {
    const struct lock_release *a = left, *b = right;
    return a->upid != b->upid   ? ORDER_OF(a->upid, b->upid)
           : a->lock != b->lock ? ORDER_OF(a->lock, b->lock)
                                : ORDER_OF(a->ts, b->ts);
}

/* The first release of the wait's mutex after `ts`, or NO_ROW. */
static uint32_t next_release(struct lock_history *history, uint32_t wait, int64_t ts) {
    if (!history->read) {
        history->read = true;
        history->releases.space = history->store->space;
        history->failed = !calls_visit(history->store, history->stop, add_release, history);
        scratch_sort(&history->releases, compare_releases);
    }
    const struct lock_release wanted = release_at(history->store, wait, ts);
    size_t low = 0, high = history->releases.count;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if (compare_releases(&history->releases.items[middle], &wanted) <= 0)
            low = middle + 1;
        else
            high = middle;
    }
    const struct lock_release *found = low < history->releases.count ? &history->releases.items[low] : NULL;
    return found && found->upid == wanted.upid && found->lock == wanted.lock ? found->slice : NO_ROW;
}

static uint32_t release_by_flow(const struct store *store, uint32_t wait) {
    const struct rows entries = store_rows(store, TABLE_FLOW)
                                    ? index_find(store, INDEX_FLOW_BY_SLICE_IN, wait, wait)
                                    : (struct rows){0};
    return entries.first == entries.end
               ? NO_ROW
               : store_get_row(store, TABLE_FLOW, FLOW_SLICE_OUT,
                               index_row(store, INDEX_FLOW_BY_SLICE_IN, entries.first));
}

/* The thread that had the mutex when the wait began. */
static uint32_t first_owner(const struct store *store, uint32_t wait) {
    const int64_t tid = call_number(store, wait, "owner_tid");
    const int64_t upid = store_get(store, TABLE_THREAD, THREAD_UPID, thread_of_slice(store, wait));
    for (uint32_t utid = 0; tid != CELL_NULL && utid < store_rows(store, TABLE_THREAD); utid++) {
        if (store_get(store, TABLE_THREAD, THREAD_TID, utid) == tid &&
            store_get(store, TABLE_THREAD, THREAD_UPID, utid) == upid)
            return utid;
    }
    return NO_ROW;
}

struct lock_turn lock_turn_at(struct lock_history *history, uint32_t wait, int64_t ts) {
    const struct store *store = history->store;
    const struct interval time = slice_interval(store, wait);
    const bool is_mutex = libc_call_of(store, wait) == LIBC_CALL_MUTEX_WAIT;
    const uint32_t release = is_mutex ? next_release(history, wait, ts) : release_by_flow(store, wait);
    const int64_t release_ts = store_get(store, TABLE_SLICE, SLICE_TS, release);
    if (release != NO_ROW && release_ts > ts && release_ts <= time.end_ts)
        return (struct lock_turn){release_ts, thread_of_slice(store, release), release};
    const bool failed =
        store_get(store, TABLE_SLICE, SLICE_DUR, wait) < 0 || call_text(store, wait, "error").data;
    const bool is_first_turn = is_mutex && failed && next_release(history, wait, time.ts) == release;
    return (struct lock_turn){time.end_ts, is_first_turn ? first_owner(store, wait) : NO_ROW, NO_ROW};
}

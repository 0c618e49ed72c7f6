/* Reads the arguments and the stack of a wait's sample. */
#include "analysis/waits.h"

#include "analysis/callsites.h"
#include "analysis/filter.h"
#include "base/hash.h"
#include "store/args.h"

static struct value argument(const struct store *store, uint32_t sample, struct text name) {
    const uint32_t row =
        args_find_by_name(store, store_get(store, TABLE_SAMPLE, SAMPLE_ARG_SET_ID, sample), name);
    return row == NO_ROW ? (struct value){VALUE_NULL} : arg_value(store, args_get(store, row));
}

static struct text text_argument(const struct store *store, uint32_t sample, struct text name) {
    const struct value value = argument(store, sample, name);
    return value.type == VALUE_TEXT ? value.text : (struct text){0};
}

/* The C library knows pthread_mutex_lock as ___pthread_mutex_lock and __GI___pthread_mutex_lock too. */
static struct text public_name(struct text name) {
    if (text_starts_with(name, TEXT("__GI_")))
        name = (struct text){name.data + 5, name.length - 5};
    while (name.length > 1 && name.data[0] == '_')
        name = (struct text){name.data + 1, name.length - 1};
    return name;
}

struct wait_site wait_site_of(const struct store *store, uint32_t sample) {
    const uint32_t callsite = store_get_row(store, TABLE_SAMPLE, SAMPLE_CALLSITE_ID, sample);
    const struct value owner = argument(store, sample, TEXT("owner_tid"));
    struct wait_site site = {text_argument(store, sample, TEXT("syscall")),
                             text_argument(store, sample, TEXT("object")), callsite_own(store, callsite),
                             owner.type == VALUE_INT ? owner.integer : CELL_NULL};
    if (!site.call.length || text_starts_with(site.call, TEXT("futex"))) {
        const struct text entry = callsite_name(store, callsite_library_entry(store, callsite));
        if (entry.length && frame_name_without_address(entry).length == entry.length)
            site.call = public_name(entry);
    }
    return site;
}

uint64_t wait_site_key(const struct store *store, const struct wait_site *site) {
    uint64_t key = callsite_function(store, site->caller);
    if (site->call.length)
        key = hash_bytes(site->call.data, site->call.length, key);
    return site->object.length ? hash_bytes(site->object.data, site->object.length, key) : key;
}

uint32_t wait_site_owner(const struct store *store, uint32_t sample, const struct wait_site *site) {
    const uint32_t waiter = store_get_row(store, TABLE_SAMPLE, SAMPLE_UTID, sample);
    const int64_t ts = store_get(store, TABLE_SAMPLE, SAMPLE_TS, sample);
    const int64_t upid = store_get(store, TABLE_THREAD, THREAD_UPID, waiter);
    for (uint32_t utid = 1; site->owner_tid != CELL_NULL && utid < store_rows(store, TABLE_THREAD); utid++) {
        if (store_get(store, TABLE_THREAD, THREAD_TID, utid) != site->owner_tid ||
            store_get(store, TABLE_THREAD, THREAD_UPID, utid) != upid)
            continue;
        const int64_t end_ts = store_get(store, TABLE_THREAD, THREAD_END_TS, utid);
        if (end_ts == CELL_NULL || end_ts >= ts)
            return utid;
    }
    return NO_ROW;
}

bool wait_site_is_idle(const struct wait_site *site) {
    static const char *const calls[] = {
        "*sleep*",           "*poll*",      "*select*", "accept*",         "pause",
        "*sigtimedwait",     "*sigsuspend", "wait4",    "waitid",          "*pthread_cond_*",
        "*pthread_join*",    "*sem_*wait*", "futex*",   "restart_syscall", "std::condition_variable*",
        "std::thread::join*"};
    for (size_t i = 0; site->owner_tid == CELL_NULL && i < COUNT_OF(calls); i++) {
        if (filter_pattern_matches(text_of(calls[i]), site->call))
            return true;
    }
    return false;
}

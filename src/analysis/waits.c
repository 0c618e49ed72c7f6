/* Reads the arguments and the stack of a wait's sample. */
#include "analysis/waits.h"

#include "analysis/callsites.h"
#include "analysis/filter.h"
#include "analysis/samples.h"
#include "base/hash.h"

/* The C library knows pthread_mutex_lock as ___pthread_mutex_lock and __GI___pthread_mutex_lock too. */
static struct text public_name(struct text name) {
    if (text_starts_with(name, TEXT("__GI_")))
        name = (struct text){name.data + 5, name.length - 5};
    while (name.length > 1 && name.data[0] == '_')
        name = (struct text){name.data + 1, name.length - 1};
    /* sem_wait and pthread_join jump to these, and leave no frame of their own. */
    if (text_equal(name, TEXT("pthread_clockjoin_ex")))
        return TEXT("pthread_join");
    return text_starts_with(name, TEXT("new_sem_wait")) ? TEXT("sem_wait") : name;
}

struct wait_site wait_site_of(const struct store *store, uint32_t sample) {
    const uint32_t callsite = store_get_row(store, TABLE_SAMPLE, SAMPLE_CALLSITE_ID, sample);
    struct wait_site site = {sample_text(store, sample, TEXT("syscall")),
                             sample_text(store, sample, TEXT("object")),
                             callsite_own(store, callsite),
                             sample_text(store, sample, TEXT("object_kind")),
                             sample_number(store, sample, TEXT("owner_tid")),
                             sample_number(store, sample, TEXT("estimated")) > 0};
    if (!site.call.length || text_starts_with(site.call, TEXT("futex"))) {
        const struct text entry = callsite_name(store, callsite_library_entry(store, callsite));
        if (entry.length && frame_name_without_address(entry).length == entry.length)
            site.call = public_name(entry);
        if (!text_starts_with(site.call, TEXT("futex")) && text_equal(site.object_kind, TEXT("futex")))
            site.object = (struct text){0}; /* An address within a condition variable helps nobody. */
    }
    return site;
}

uint64_t wait_site_key(const struct store *store, const struct wait_site *site, bool by_object) {
    uint64_t key = callsite_function(store, site->caller);
    if (site->call.length)
        key = hash_bytes(site->call.data, site->call.length, key);
    return by_object && site->object.length ? hash_bytes(site->object.data, site->object.length, key) : key;
}

uint32_t wait_site_owner(const struct store *store, uint32_t sample, const struct wait_site *site) {
    const uint32_t waiter = store_get_row(store, TABLE_SAMPLE, SAMPLE_UTID, sample);
    const int64_t ts = store_get(store, TABLE_SAMPLE, SAMPLE_TS, sample);
    const int64_t upid = store_get(store, TABLE_THREAD, THREAD_UPID, waiter);
    for (uint32_t utid = 1; site->owner_tid != CELL_NULL && utid < store_rows(store, TABLE_THREAD); utid++) {
        if (store_get(store, TABLE_THREAD, THREAD_TID, utid) != site->owner_tid ||
            (store_get(store, TABLE_THREAD, THREAD_UPID, utid) != upid &&
             !text_equal(site->object_kind, TEXT("child"))))
            continue;
        const int64_t end_ts = store_get(store, TABLE_THREAD, THREAD_END_TS, utid);
        if (end_ts == CELL_NULL || end_ts >= ts)
            return utid;
    }
    return NO_ROW;
}

enum wait_class wait_site_class(const struct wait_site *site) {
    static const char *const endings[] = {"wait4", "waitid", "*pthread_*join*", "std::thread::join*",
                                          "vfork", "clone*"};
    static const char *const sleeps[] = {"*sleep*",
                                         "*poll*",
                                         "*select*",
                                         "accept*",
                                         "pause",
                                         "*sigtimedwait",
                                         "*sigsuspend",
                                         "*pthread_cond_*",
                                         "*sem_*wait*",
                                         "futex*",
                                         "syscall",
                                         "restart_syscall",
                                         "std::condition_variable*"};
    if (text_equal(site->object_kind, TEXT("thread")) ||
        filter_matches_any(site->call, endings, COUNT_OF(endings)))
        return WAIT_IDLE;
    return site->owner_tid == CELL_NULL && filter_matches_any(site->call, sleeps, COUNT_OF(sleeps))
               ? WAIT_ASLEEP
               : WAIT_HELD_UP;
}

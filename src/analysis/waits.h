/* What a sample of a blocked thread tells: "in fsync of /data/log, called from checkpoint". */
#ifndef ANALYSIS_WAITS_H
#define ANALYSIS_WAITS_H

#include "store/store.h"

struct wait_site {
    /* The system call. For a futex, which says little, the library's function, such as pthread_mutex_lock. */
    struct text call;
    struct text object; /* The file, socket or child that it waits on; or none. */
    uint32_t caller;    /* The call site of the stack's own frame, or NO_ROW. */
    int64_t owner_tid;  /* The thread that holds the mutex, or CELL_NULL. */
};

struct wait_site wait_site_of(const struct store *store, uint32_t sample);
/* A number that waits share if they have the same call, object and calling function. */
uint64_t wait_site_key(const struct store *store, const struct wait_site *site);
/* The thread that held the mutex as the wait began, or NO_ROW. It costs a pass over the threads. */
uint32_t wait_site_owner(const struct store *store, uint32_t sample, const struct wait_site *site);
/* Whether the thread sleeps by choice or until there is work, as in nanosleep, epoll_wait or
 * pthread_cond_wait; unlike one that a lock or a disk holds up. */
bool wait_site_is_idle(const struct wait_site *site);

#endif

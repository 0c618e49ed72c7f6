/* What a sample of a blocked thread tells: "in fsync of /data/log, called from checkpoint". */
#ifndef ANALYSIS_WAITS_H
#define ANALYSIS_WAITS_H

#include "store/store.h"

struct wait_site {
    /* The system call. For a futex, which says little, the library's function, such as pthread_mutex_lock. */
    struct text call;
    struct text object;      /* The file, socket or child that it waits on; or none. */
    uint32_t caller;         /* The call site of the stack's own frame, or NO_ROW. */
    struct text object_kind; /* "file", "mutex", "child" and so on; or none. */
    int64_t owner_tid;       /* The thread that holds the mutex, or that it waits to end; or CELL_NULL. */
    bool estimated;          /* The sleep was too short to be seen, and all this is that of a like one. */
};

struct wait_site wait_site_of(const struct store *store, uint32_t sample);
/* A number that waits share if they have the same call and calling function, and if asked the same object. */
uint64_t wait_site_key(const struct store *store, const struct wait_site *site, bool by_object);
/* The thread that has the site's owner_tid, or NO_ROW. It costs a pass over the threads. */
uint32_t wait_site_owner(const struct store *store, uint32_t sample, const struct wait_site *site);

enum wait_class {
    WAIT_HELD_UP, /* By a lock, a disk, a peer. */
    WAIT_ASLEEP,  /* By choice or until there is work, as in nanosleep, epoll_wait or pthread_cond_wait. */
    WAIT_IDLE     /* Until another thread or process ends; or asleep for nearly all of the thread's life. */
};

enum wait_class wait_site_class(const struct wait_site *site);

#endif

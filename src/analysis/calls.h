/* Reading the slices that `weft record --calls` makes of the C library's functions. */
#ifndef ANALYSIS_CALLS_H
#define ANALYSIS_CALLS_H

#include "analysis/interval.h"
#include "base/stop.h"
#include "base/vec.h"
#include "store/args.h"

enum libc_call {
    LIBC_CALL_NONE,
    LIBC_CALL_MUTEX_WAIT,
    LIBC_CALL_RWLOCK_WAIT,
    LIBC_CALL_SIGNAL_WAIT, /* For a condition variable, a semaphore or a barrier. */
    LIBC_CALL_JOIN,
    LIBC_CALL_MUTEX_RELEASE,
    LIBC_CALL_OTHER_RELEASE,
    LIBC_CALL_IO
};

/* A program's own slices may have the same names and categories, but they have no stack. */
enum libc_call libc_call_of(const struct store *store, uint32_t slice);

static inline bool call_is_wait(enum libc_call kind) {
    return kind >= LIBC_CALL_MUTEX_WAIT && kind <= LIBC_CALL_JOIN;
}

/* The call site of the program's own function that made the call, or NO_ROW. */
uint32_t call_caller(const struct store *store, uint32_t slice);

/* A slice's argument: CELL_NULL, or no text, if it has none of that type. */
int64_t call_number(const struct store *store, uint32_t slice, const char *key);
struct text call_text(const struct store *store, uint32_t slice, const char *key);

/* Shows each such slice, in the order of their rows. Returns false if `visit` did, or once `stop`, which may
 * be NULL, has fired. A trace without any costs a pass over its labels. */
typedef bool call_visitor(void *context, uint32_t slice, enum libc_call kind);
bool calls_visit(const struct store *store, struct stop *stop, call_visitor *visit, void *context);

struct lock_release {
    int64_t lock, ts;
    uint32_t upid, slice;
};

/* Who had a lock during a wait. Set the first two fields and zero the rest; free the vector afterwards. */
struct lock_history {
    const struct store *store;
    struct stop *stop;
    VEC(struct lock_release) releases; /* Of mutexes, in order of process, lock and time. */
    bool read, failed;
};

/* A part of a wait that one thread answers for. */
struct lock_turn {
    int64_t end_ts;
    uint32_t utid;    /* NO_ROW if nobody is known to have held the waiter up. */
    uint32_t release; /* The slice that ended the turn; NO_ROW if the thread never let go. */
};

/* The turn of a wait that is under way at `ts`. A mutex may pass through several threads before the waiter
 * gets it. The store needs the index of flows by the slice that they lead to. */
struct lock_turn lock_turn_at(struct lock_history *history, uint32_t wait, int64_t ts);

#endif

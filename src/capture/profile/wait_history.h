/* Gives each sleep of one thread a stack.
 *
 * A stack can be read only while its thread sleeps, and the recorder looks every few milliseconds. So it sees
 * every long sleep, and a short one with a chance in proportion to its length. An unseen sleep keeps its
 * exact time, and borrows the stack of the nearest seen one of about the same length. Those have an equal
 * chance of being seen, so each stack's share comes out right, though any one borrowed stack may be wrong. It
 * is therefore marked `estimated`.
 *
 *     sleeps     0.2 ms   0.2 ms   40 ms   0.2 ms   0.2 ms
 *     seen in    -        read     fsync   -        -
 *     written    read?    read     fsync   read?    read?
 */
#ifndef CAPTURE_PROFILE_WAIT_HISTORY_H
#define CAPTURE_PROFILE_WAIT_HISTORY_H

#include "capture/profile/blocked.h"
#include "capture/profile/stack.h"

struct sleep {
    int64_t ts, length_ns;
};

struct seen_sleep {
    struct sleep time;
    struct unwound_stack stack;
    struct wait_cause cause;
    uint32_t args[2]; /* The last ids that the cause was given, as seen and as estimated. */
};

/* Zeroed but for the ids, it is empty. */
struct wait_history {
    int32_t pid, tid;
    struct seen_sleep latest; /* The caller fills in its stack and cause when the thread is looked at. */
    bool is_open;             /* That sleep has been written, and has not ended. */
    VEC(struct seen_sleep) examples; /* The latest seen one of each length. */
    VEC(struct sleep) unseen;        /* They wait a little for an example that may be nearer. */
};

enum wait_sighting {
    WAIT_UNSEEN,
    WAIT_SEEN,     /* It is the one in `latest`, as the next two are. */
    WAIT_OPEN,     /* It has not ended yet. */
    WAIT_ESTIMATED /* Its time stands for other sleeps too. */
};

void wait_history_add(struct wait_history *history, struct profile_writer *writer, struct sleep sleep,
                      enum wait_sighting sighting);
/* Writes the unseen sleeps that began before `until_ts`. */
void wait_history_settle(struct wait_history *history, struct profile_writer *writer, int64_t until_ts);
void wait_history_free(struct wait_history *history);

#endif

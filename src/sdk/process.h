/* The recorder's state in a process and in each of its threads, and the two locks that guard it.
 *
 * Three rules keep trace points safe in signal handlers. A thread inside the recorder is marked busy, and a
 * handler that finds it so drops its event. Nothing on the way of an event calls malloc. And nothing calls
 * malloc, or the user, while it holds the registry lock. The control lock, which orders starting and
 * stopping, is never taken by an event; it is taken before the registry lock.
 *
 * The files of this folder call each other downwards only:
 *
 *     emit, site, api_*                   what a program calls; each starts the recorder if need be
 *     lifetime, environment               loading, fork, exit, and the sessions that a process inherits
 *     control, descriptors, observer      starting and stopping a session, and telling it what is known
 *     thread, session                     who holds a session, and its release
 *     sink, trigger, writer, output       the parts of a session
 *     registry, identity, clock, filter   which sessions run, and which trace points they want
 *     process                             this file
 */
#ifndef SDK_PROCESS_H
#define SDK_PROCESS_H

#include <weft/inline.h>
#include <weft/session.h>

#include "ring/system.h"
#include "wire/ring.h"

struct process_state {
    uint32_t started;
    uint32_t active_slots; /* A bitmap. */

    uint32_t exiting;
    uint32_t renamings;
    uint32_t pid, image, serial;
    uint32_t birth; /* 0 until process_birth is first called. */
    pthread_mutex_t registry_lock, control_lock;
    weft_session *sessions[WEFT_MAX_SESSIONS]; /* Those that hold a slot. */
    weft_session *inherited;
    weft_module *modules;
    struct ring_writer *writers;
};

LOCAL_EXTERN struct process_state this_process;

#define TURNS_PER_THREAD 0x10000U

struct thread_state {
    struct ring_writer *writers[WEFT_MAX_SESSIONS];
    uint32_t tid;       /* 0 until the thread has a writer. */
    uint32_t turn_base; /* The turn of no scope: TURNS_PER_THREAD above the previous thread's. */
    weft_track track;   /* Its fiber's, or 0. */
    uint32_t lock_depth, busy_before_lock;
    uint32_t reentries; /* Dropped events that no ring has been told of. */
    uint8_t exit_rounds;
    bool named, exiting;
    char name[THREAD_NAME_BYTES];
};

LOCAL_EXTERN WEFT_THREAD_LOCAL_ struct thread_state this_thread;

/* Tells this process from others with its pid. Safe in a signal handler. */
LOCAL uint32_t process_birth(void);
/* The registry lock marks its thread busy. Both locks may be taken again by their holder. */
LOCAL void registry_lock(void);
LOCAL void registry_unlock(void);
LOCAL void control_lock(void);
LOCAL void control_unlock(void);
/* In a new child: frees the lock if another thread of the parent held it. */
LOCAL void control_lock_after_fork(void);

#endif

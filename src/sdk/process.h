/* The recorder's state in a process, and the two locks that guard it.
 *
 * Three rules keep trace points safe in signal handlers. A thread inside the recorder is marked busy, and a
 * handler that finds it so drops its event. Nothing on the way of an event calls malloc. And nothing calls
 * malloc, or the user, while it holds the registry lock. The control lock, which orders starting and
 * stopping, is never taken by an event; it is taken before the registry lock. */
#ifndef SDK_PROCESS_H
#define SDK_PROCESS_H

#include <weft/inline.h>
#include <weft/session.h>

#include "ring/system.h"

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

/* Reads the environment and starts its sessions, the first time. */
LOCAL void process_start_once(void);
/* Tells this process from others with its pid. Safe in a signal handler. */
LOCAL uint32_t process_birth(void);
/* The registry lock marks its thread busy. Both locks may be taken again by their holder. */
LOCAL void registry_lock(void);
LOCAL void registry_unlock(void);
LOCAL void control_lock(void);
LOCAL void control_unlock(void);

#endif

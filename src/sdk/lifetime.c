/* The recorder's life in a process: loading, fork and exit. */
#include "sdk/lifetime.h"

#include <errno.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "sdk/control.h"
#include "sdk/environment.h"
#include "sdk/host.h"
#include "sdk/process.h"
#include "sdk/registry.h"
#include "sdk/sink.h"
#include "sdk/thread.h"
#include "sdk/trigger.h"

/* The child goes on in its parent's rings, with writers of its own. */
static void continue_in_child(void) {
    const int saved_errno = errno;
    this_process.pid = (uint32_t)getpid();
    this_process.birth = 0;
    if (LOAD_RELAXED(&this_process.active_slots)) {
        (void)process_birth();
        system_find_clock_offsets();
    }
    control_lock_after_fork();
    thread_after_fork();
    for (uint32_t slot = 0; slot < WEFT_MAX_SESSIONS; slot++) {
        weft_session *session = this_process.sessions[slot];
        if (session) {
            sink_after_fork(session);
            triggers_after_fork(session);
        }
    }
    if (environment_after_fork()) {
        STORE_RELAXED(&this_process.started, 0);
        sites_make_new();
    }
    registry_unlock();
    for (uint32_t slot = 0; slot < WEFT_MAX_SESSIONS && !LOAD_RELAXED(&weft_thread_v1.busy); slot++) {
        weft_session *session = session_in_slot(slot);
        if (session)
            triggers_resume_watchdog(session);
    }
    errno = saved_errno;
}

/* The kernel gives each exec new random bytes. They are secret, so only a short hash of them is used. */
static uint32_t identify_image(void) {
    const void *random = (const void *)getauxval(AT_RANDOM); /* NOLINT(performance-no-int-to-ptr) */
    return (random ? (uint32_t)wire_hash(random, 16, 0) >> 8 : 0) + 1;
}

void process_start_once(void) {
    /* once:B pairs with once:A; the environment's sessions are running. */
    if (__atomic_load_n(&this_process.started, __ATOMIC_ACQUIRE))
        return;
    const int saved_errno = errno;
    const bool entered = weft_enter_();
    control_lock();
    if (!LOAD_RELAXED(&this_process.started)) {
        if (this_process.pid == 0) {
            this_process.pid = (uint32_t)getpid();
            this_process.image = identify_image();
            threads_start();
            pthread_atfork(registry_lock, registry_unlock, continue_in_child);
        }
        environment_start_sessions();
        /* once:A pairs with once:B. */
        __atomic_store_n(&this_process.started, 1, __ATOMIC_RELEASE);
    }
    control_unlock();
    if (entered)
        weft_leave_();
    errno = saved_errno;
}

/* These priorities put the host's own constructors and destructors between the two. */
__attribute__((constructor(101))) static void load_recorder(void) {
    process_start_once();
}

__attribute__((destructor(101))) static void unload_recorder(void) {
    const struct host_state host = host_state_save();
    this_thread.exiting = true;
    STORE_RELAXED(&this_process.exiting, 1);
    threads_finish();
    sessions_finish_at_exit();
    host_state_restore(host);
}

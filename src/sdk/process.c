/* The recorder's life in a process: loading, fork and exit; and its two locks. */
#include "sdk/process.h"

#include <errno.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "sdk/environment.h"
#include "sdk/host.h"
#include "sdk/session.h"
#include "sdk/sink.h"
#include "sdk/site.h"
#include "sdk/thread.h"
#include "sdk/trigger.h"

LOCAL struct process_state this_process = {.registry_lock = PTHREAD_MUTEX_INITIALIZER,
                                           .control_lock = PTHREAD_MUTEX_INITIALIZER};
static WEFT_THREAD_LOCAL_ uint32_t control_depth;

void registry_lock(void) {
    const bool entered = weft_enter_();
    if (this_thread.lock_depth++ == 0) {
        this_thread.busy_before_lock = !entered;
        pthread_mutex_lock(&this_process.registry_lock);
    }
}

void registry_unlock(void) {
    if (--this_thread.lock_depth > 0)
        return;
    pthread_mutex_unlock(&this_process.registry_lock);
    if (!this_thread.busy_before_lock)
        weft_leave_();
}

void control_lock(void) {
    if (control_depth++ == 0)
        pthread_mutex_lock(&this_process.control_lock);
}

void control_unlock(void) {
    if (--control_depth == 0)
        pthread_mutex_unlock(&this_process.control_lock);
}

/* Without /proc, each copy of the library and each exec makes up a birth of its own. */
uint32_t process_birth(void) {
    uint32_t birth = LOAD_RELAXED(&this_process.birth);
    if (birth)
        return birth;
    const int saved_errno = errno;
    uint32_t found = system_birth();
    errno = saved_errno;
    found = found ? found : (uint32_t)system_now_ns() | 1;
    /* Relaxed: the exchange only picks one thread's. */
    return __atomic_compare_exchange_n(&this_process.birth, &birth, found, false, __ATOMIC_RELAXED,
                                       __ATOMIC_RELAXED)
               ? found
               : birth;
}

/* The child goes on in its parent's rings, with writers of its own. */
static void continue_in_child(void) {
    const int saved_errno = errno;
    this_process.pid = (uint32_t)getpid();
    this_process.birth = 0;
    if (LOAD_RELAXED(&this_process.active_slots)) {
        (void)process_birth();
        system_find_clock_offsets();
    }
    if (control_depth == 0)
        this_process.control_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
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

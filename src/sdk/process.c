/* The recorder's state, and its two locks. */
#include "sdk/process.h"

#include <errno.h>

LOCAL struct process_state this_process = {.registry_lock = PTHREAD_MUTEX_INITIALIZER,
                                           .control_lock = PTHREAD_MUTEX_INITIALIZER};
WEFT_THREAD_LOCAL_ struct weft_thread_v1 weft_thread_v1;
LOCAL WEFT_THREAD_LOCAL_ struct thread_state this_thread;
static WEFT_THREAD_LOCAL_ uint32_t control_depth;

struct weft_thread_v1 *weft_thread_state(void) {
    return &weft_thread_v1;
}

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

void control_lock_after_fork(void) {
    if (control_depth == 0)
        this_process.control_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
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

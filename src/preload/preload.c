/* See preload.h. */
#include "preload/preload.h"

#include <errno.h>
#include <unistd.h>

#include "sdk/process.h"

struct preload_state preload = {.parts = PRELOAD_NOT_STARTED};
static WEFT_THREAD_LOCAL_ int saved_errno;

static uint64_t ticks_of(const struct ring *ring, uint64_t ns) {
    return (uint64_t)((double)ns * (double)LOAD_RELAXED(&ring->header->ticks_per_s) / 1e9);
}

__attribute__((constructor)) void preload_start(void) {
    if (!preload_wants(PRELOAD_NOT_STARTED) || !environ || !weft_enter_())
        return;
    interpose_look_up_all();
    weft_session *session = weft_session_inherited();
    struct preload_settings settings = {0};
    if (session) {
        settings = session->ring.header->preload;
        preload.session = session;
        preload.tick_source = session->ring.tick_source;
        preload.io_threshold_ticks = ticks_of(&session->ring, settings.io_threshold_ns);
        preload.least_function_ticks = ticks_of(&session->ring, settings.least_function_ns);
        preload.heap_interval_bytes = settings.heap_interval_bytes ? settings.heap_interval_bytes : 1;
    }
    /* parts:A pairs with parts:B. */
    __atomic_store_n(&preload.parts, settings.parts & ~PRELOAD_NOT_STARTED, __ATOMIC_RELEASE);
    weft_leave_();
}

/* The child of a vfork shares its parent's memory, and with it the writer. */
struct ring_writer *preload_enter(void) {
    if (!weft_enter_())
        return NULL;
    saved_errno = errno;
    const bool is_own_process = (uint32_t)getpid() == this_process.pid;
    struct ring_writer *writer = is_own_process ? thread_writer(preload.session->slot) : NULL;
    if (writer)
        return writer;
    if (is_own_process)
        STORE_RELAXED(&preload.parts, 0); /* The recording is over. */
    preload_leave();
    return NULL;
}

/* The C library still frees memory after a thread's last destructor, and nothing would close that writer. */
void preload_leave(void) {
    if (this_thread.exit_rounds > 1)
        thread_close_writers();
    errno = saved_errno;
    weft_leave_();
}

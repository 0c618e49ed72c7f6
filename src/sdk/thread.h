/* A thread's writers. All functions but the first three need the thread to be busy. */
#ifndef SDK_THREAD_H
#define SDK_THREAD_H

#include "sdk/process.h"
#include "sdk/writer.h"

LOCAL void threads_start(void);
LOCAL void threads_finish(void);
LOCAL void thread_count_reentry(uint32_t slots);
LOCAL void thread_after_fork(void);
LOCAL struct ring_writer *thread_open_writer(uint32_t slot);
/* Says that the thread has exited, and gives its writers up. */
LOCAL void thread_close_writers(void);
LOCAL void thread_close_stopped_writers(void);

/* The thread's writer for the session in that slot, or NULL if none is active. */
static inline struct ring_writer *thread_writer(uint32_t slot) {
    struct ring_writer *writer = this_thread.writers[slot];
    return WEFT_LIKELY_(writer && session_is_active(writer->session)) ? writer : thread_open_writer(slot);
}

#endif

/* The recorder's state in a thread. All functions but the first three need the thread to be busy. */
#ifndef SDK_THREAD_H
#define SDK_THREAD_H

#include "sdk/writer.h"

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

LOCAL void threads_start(void);
LOCAL void threads_finish(void);
LOCAL void thread_count_reentry(uint32_t slots);
LOCAL void thread_after_fork(void);
LOCAL struct ring_writer *thread_open_writer(uint32_t slot);
/* Says that the thread has exited, and gives its writers up. */
LOCAL void thread_close_writers(void);
LOCAL void thread_close_stopped_writers(void);
/* Notices a change of the kernel's name for the thread, and tells each of its writers. */
LOCAL void thread_refresh_name(uint64_t ticks, const struct ring_writer *current);

/* The thread's writer for the session in that slot, or NULL if none is active. */
static inline struct ring_writer *thread_writer(uint32_t slot) {
    struct ring_writer *writer = this_thread.writers[slot];
    return WEFT_LIKELY_(writer && session_is_active(writer->session)) ? writer : thread_open_writer(slot);
}

#endif

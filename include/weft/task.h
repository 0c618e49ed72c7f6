/* Tasks: what an event loop or a thread pool was given, how long each waited, and how long it ran. */
#ifndef WEFT_TASK_H
#define WEFT_TASK_H

#include <weft/event.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Records a finished task in the category "task", as run by the calling thread. The times are from
 * weft_clock_now. The name is copied; NULL reads "UnknownEvent". Safe in a signal handler. */
WEFT_API void weft_task_record(uint32_t type_id, const char *name, int32_t priority, int64_t post_ns,
                               int64_t dispatch_ns, int64_t finish_ns);

/* ---- A log of the latest tasks, which needs no session ----
 * Any number of threads may add and read at once. A reader never sees a torn record. */

#define WEFT_TASK_NAME_BYTES 64
#define WEFT_TASK_LOG_DEFAULT_CAPACITY 256

typedef struct weft_task {
    int64_t post_ns, dispatch_ns, finish_ns;
    int64_t queue_ns, run_ns, total_ns; /* Never negative. */
    uint64_t sequence;                  /* How many were added before it. */
    uint32_t type_id;
    int32_t priority;
    int32_t pid, tid;
    char name[WEFT_TASK_NAME_BYTES]; /* Cut to fit, and terminated. */
} weft_task;

typedef struct weft_task_log weft_task_log;

/* The memory that a log needs, as a constant expression. */
#define WEFT_TASK_LOG_BYTES(capacity) (64 + 128 * (size_t)((capacity) ? (capacity) : 256))

/* `capacity` is a power of two, or 0 for the default. These return NULL if it is not, or if the memory is
 * too small, is not aligned to 8 bytes or cannot be had. Only a log that was created is destroyed. */
WEFT_API weft_task_log *weft_task_log_init(void *memory, size_t bytes, size_t capacity);
WEFT_API weft_task_log *weft_task_log_create(size_t capacity);
WEFT_API void weft_task_log_destroy(weft_task_log *log);

/* Overwrites the oldest record when the log is full. It never waits, and is safe in a signal handler. */
WEFT_API void weft_task_log_add(weft_task_log *log, uint32_t type_id, const char *name, int32_t priority,
                                int64_t post_ns, int64_t dispatch_ns, int64_t finish_ns);

WEFT_API uint64_t weft_task_log_total(const weft_task_log *log);
WEFT_API size_t weft_task_log_capacity(const weft_task_log *log);
/* Index 0 is the oldest record kept. False if there is no such record, or it is being written. */
WEFT_API bool weft_task_log_get(const weft_task_log *log, size_t index, weft_task *out);
/* Calls `visit` from oldest to newest, until it returns false. Returns the number of calls. */
WEFT_API size_t weft_task_log_visit(const weft_task_log *log,
                                    bool (*visit)(const weft_task *task, void *user), void *user);
/* Chrome JSON, as snprintf would write it: returns the length that the whole text has. */
WEFT_API size_t weft_task_log_to_json(const weft_task_log *log, char *text, size_t bytes);
/* The same to a descriptor. After WEFT_ERR_IO, errno has the cause. */
WEFT_API weft_status weft_task_log_write_json(const weft_task_log *log, int fd);

#ifdef __cplusplus
}
#endif

#endif

/* What the files of libweft share.
 *
 * Three rules keep trace points safe in signal handlers. A thread inside the recorder is marked busy, and a
 * handler that finds it so drops its event. Nothing on the way of an event calls malloc. And nothing calls
 * malloc, or the user, while it holds the registry lock. The control lock, which orders starting and
 * stopping, is never taken by an event; it is taken before the registry lock. */
#ifndef SDK_SDK_H
#define SDK_SDK_H

#include <errno.h>
#include <pthread.h>
#include <sys/stat.h>
#include <weft/inline.h>
#include <weft/session.h>

#include "ring/encoder.h"

#define SESSION_PATH_BYTES RING_PATH_BYTES

/* A descriptor that the host may close behind our back, and then reuse for a file of its own. */
struct held_file {
    int fd;
    bool owned;
    uint64_t device, inode;
};

enum destination {
    DESTINATION_NONE,      /* Nothing is written, or a launcher does it. */
    DESTINATION_RING_FILE, /* The ring is the output. */
    DESTINATION_FILE,
    DESTINATION_MEMORY
};

/* Mapped, and unmapped with its last reference: one for its handle, and one for each writer. */
struct weft_session {
    struct ring ring;
    uint32_t slot;
    uint32_t key;    /* A new serial << 8 | 1 << slot. It changes when a module is unloaded. */
    uint32_t active; /* Set once every site knows of the session. */
    uint32_t references;
    uint32_t trigger_count;
    struct sink *sink;
    struct triggers *triggers;
    uint32_t owner_pid;     /* The process that started it here; others have it by fork. */
    uint32_t described_pid; /* The process whose descriptor the ring has got. */
    bool inherited, stopped;
    bool joined;        /* Its ring was made by another process, or by another copy of the library. */
    uint32_t discarded; /* Its blocks have been given back to the system. */
    weft_error failure; /* Under the registry lock. */
    weft_session *next_started;

    enum destination destination;
    struct held_file ring_file, output;
    struct drain *drain;
    pthread_t drain_thread;
    uint32_t drain_thread_state;
    unsigned char *memory;
    size_t memory_used, memory_capacity;
    char path[SESSION_PATH_BYTES]; /* Of the output or the ring, for messages. */
    char filter[RING_FILTER_BYTES];
};

#define SCRATCH_WORDS (LARGE_BLOCK_WORDS / 2 + LARGE_BLOCK_WORDS / 8)

/* A list in which callbacks have been run. Its strings are copied, where a callback gave them. */
struct weft_args {
    uint32_t count, text_used;
    bool cut;
    weft_arg list[WEFT_MAX_ARGS + 32];
    char text[WEFT_MAX_EVENT_BYTES];
};

/* The outermost open scope that a trigger watches. */
struct watch {
    uint32_t depth;   /* With that scope open; 0 for none. */
    int64_t since_ns; /* Negated once the watchdog has reported it. */
};

/* One thread's output to one session. Its stack of open scopes is, from the bottom: those carried into the
 * block, those hidden because there was no room to carry them, those begun in the block, and those whose
 * begin was dropped. The lane lists the first and the third. */
struct writer {
    struct weft_lane_v1 lane;
    weft_session *session;
    uint32_t carried, hidden, dropped;
    uint32_t key; /* The session's, when the literals were last forgotten. */
    struct watch watches[WEFT_MAX_TRIGGERS];
    struct writer *next, **link; /* In the list of all writers, under the registry lock. */

    uint32_t id, sequence;
    uint64_t ticket, held_ticket; /* 0 for none. */
    uint32_t preamble_end, last_time_at;
    uint64_t block_ticks, next_chores_ticks;
    uint64_t retry_ticks; /* Nonzero while events are being dropped. */
    enum ring_loss drop_reason;
    bool starts_thread;
    bool borrows; /* It gives its block back after each record. */

    uint32_t scratch[SCRATCH_WORDS];
    struct weft_args expanded;
    uint32_t returned_block[LARGE_BLOCK_WORDS]; /* A copy of that block, to carry scopes from. */
};

struct thread_state {
    struct writer *writers[WEFT_MAX_SESSIONS];
    uint32_t tid; /* 0 until the thread has a writer. */
    uint32_t lock_depth, busy_before_lock;
    uint32_t reentries; /* Dropped events that no ring has been told of. */
    uint8_t exit_rounds;
    bool named, exiting;
    char name[THREAD_NAME_BYTES];
};

struct process_state {
    uint32_t started;
    uint32_t active_slots; /* A bitmap. */

    uint32_t exiting;
    uint32_t renamings;
    uint32_t pid, image, serial;
    pthread_mutex_t registry_lock, control_lock;
    weft_session *sessions[WEFT_MAX_SESSIONS]; /* Those that hold a slot. */
    weft_session *inherited;
    weft_module *modules;
    struct writer *writers;
};

LOCAL_EXTERN struct process_state this_process;
LOCAL_EXTERN WEFT_THREAD_LOCAL_ struct thread_state this_thread;

static inline bool session_is_active(const weft_session *session) {
    /* start:B pairs with start:A; every site has its bit, so begins and ends are kept alike. */
    return __atomic_load_n(&session->active, __ATOMIC_ACQUIRE);
}

/* What a trace point must not disturb: a system call would set errno, and let the thread be cancelled. */
struct host_state {
    int error, cancel_state;
};

static inline struct host_state host_state_save(void) {
    struct host_state state = {errno, 0};
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state.cancel_state);
    return state;
}

static inline void host_state_restore(struct host_state state) {
    pthread_setcancelstate(state.cancel_state, NULL);
    errno = state.error;
}

/* Like strlen, but of the start that a name may have. */
static inline size_t name_length(const char *name) {
    const size_t bytes = strnlen(name, WEFT_MAX_NAME_BYTES + 1);
    return bytes > WEFT_MAX_NAME_BYTES ? wire_cut_text(name, WEFT_MAX_NAME_BYTES) : bytes;
}

/* Copies as much as fits, and terminates it. NULL is empty. */
static inline void copy_text(char *to, size_t capacity, const char *from) {
    size_t bytes = from ? strnlen(from, capacity) : 0;
    if (bytes == capacity)
        bytes = wire_cut_text(from, capacity - 1);
    if (bytes > 0)
        memcpy(to, from, bytes);
    to[bytes] = '\0';
}

/* ---- process.c ---- */

/* Reads the environment and starts its sessions, the first time. */
LOCAL void process_start_once(void);
/* The registry lock marks its thread busy. Both locks may be taken again by their holder. */
LOCAL void registry_lock(void);
LOCAL void registry_unlock(void);
LOCAL void control_lock(void);
LOCAL void control_unlock(void);
/* The recorder's one line on stderr. */
LOCAL void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Fills err with "cause: what errno `error` means", or with the cause alone if that is 0. */
LOCAL weft_status fail_with(weft_error *err, weft_status status, const char *file, const char *cause,
                            int error);
/* Copies options that begin with their size. False if they have bytes that this version does not know. */
LOCAL bool options_copy(void *to, size_t bytes, const void *from);

/* ---- environment.c ---- */

LOCAL void environment_start_sessions(void);
/* In a new child: gives up a session that is meant for one process, and returns whether there was one. */
LOCAL bool environment_after_fork(void);

/* ---- filter.c ---- */

LOCAL bool glob_matches(const char *pattern, size_t pattern_bytes, const char *text, size_t text_bytes);
LOCAL bool filter_wants(const char *filter, const char *category);
/* Copies a category without the #tags in it. Returns its length. */
LOCAL size_t category_without_tags(const char *category, char bare[static WEFT_MAX_NAME_BYTES + 1]);

/* ---- site.c ---- */

#define SITE_ID_BITS 24 /* The bits above a site's id are the triggers that watch it. */

/* These need the registry lock. A refresh also forgets the ids of the slots in the bitmap. */
LOCAL void session_renew_key(weft_session *session);
LOCAL void sites_refresh(uint32_t changed_slots);
LOCAL void sites_make_new(void);
/* The bitmap of the sessions that want the site, which is registered if it is new. */
LOCAL uint32_t site_sessions(weft_site *site);
LOCAL uint32_t site_define(weft_site *site, weft_session *session);
LOCAL void site_put_fields(const weft_site *site, struct field_writer *fields);

/* ---- thread.c ---- All but the first three need the thread to be busy. */

LOCAL void threads_start(void);
LOCAL void threads_finish(void);
LOCAL void thread_count_reentry(uint32_t slots);
LOCAL void thread_after_fork(void);
LOCAL struct writer *thread_open_writer(uint32_t slot);
LOCAL void thread_close_stopped_writers(void);
/* Notices a change of the kernel's name for the thread, and tells each of its writers. */
LOCAL void thread_refresh_name(uint64_t ticks, const struct writer *current);

/* The thread's writer for the session in that slot, or NULL if none is active. */
static inline struct writer *thread_writer(uint32_t slot) {
    struct writer *writer = this_thread.writers[slot];
    return WEFT_LIKELY_(writer && session_is_active(writer->session)) ? writer : thread_open_writer(slot);
}

/* ---- writer.c ---- */

static inline uint64_t writer_ticks(const struct writer *writer) {
    return WEFT_LIKELY_(writer->session->ring.tick_source == TICKS_COUNTER) ? weft_ticks_()
                                                                            : (uint64_t)system_now_ns();
}

static inline uint32_t writer_depth(const struct writer *writer) {
    return (uint32_t)(writer->lane.cursor >> 32) + writer->hidden + writer->dropped;
}

/* Adds a record, or counts it as dropped. An end needs an open scope. `fields` may be NULL. */
LOCAL void writer_add(struct writer *writer, uint32_t tag, uint64_t ticks, const struct field_writer *fields);
/* Adds a descriptor where it is never overwritten, or else among the events. */
LOCAL void writer_describe(struct writer *writer, enum record_kind kind, const struct field_writer *fields);
/* To be called when the watches change. */
LOCAL void writer_update_floor(struct writer *writer);
LOCAL void writer_release_blocks(struct writer *writer);

/* ---- fields.c ---- */

static inline struct field_writer writer_scratch(struct writer *writer) {
    return (struct field_writer){writer->scratch, 0, writer->session->ring.block_words / 8 * 5};
}

/* These two return false if they had to cut. A list's callbacks must have been run; its name and its
 * category are left to the caller. */
LOCAL bool fields_add_list(struct writer *writer, struct field_writer *fields, const weft_arg *list);
LOCAL bool fields_add_name(struct writer *writer, struct field_writer *fields, enum field_role role,
                           const char *name);
/* The id of a name that was made at run time; 0 if it is too long or there is no room. Counts nothing. */
LOCAL uint32_t fields_name_id(const struct writer *writer, const char *name);
/* Runs the list's callbacks. The result lasts until the writer's next event. */
LOCAL const weft_args *args_expand(struct writer *writer, const weft_arg *list);

/* ---- descriptors.c ---- */

/* Gives a session that has just become active all tracks and clocks that are known. */
LOCAL void descriptors_replay(const weft_session *session);
LOCAL void descriptors_add_process(struct writer *writer);
LOCAL void process_name(char name[static WEFT_MAX_NAME_BYTES + 1]);
LOCAL int64_t clock_to_trace_ns(uint32_t clock, int64_t reading);

/* ---- session.c ---- */

LOCAL weft_session *session_create(void);
/* NULL if the slot is free. The session stays valid while the caller holds the control lock. */
LOCAL weft_session *session_in_slot(uint32_t slot);
/* Gives a session whose ring and output are ready a slot, and makes it take events. */
LOCAL weft_status session_activate(weft_session *session, weft_error *err);
/* Frees its slot. Safe in a signal handler whose thread was not busy. */
LOCAL void session_deactivate(weft_session *session);
/* Turns it off in all processes, and says why the first time. */
LOCAL void session_fail(weft_session *session, const char *cause, int error);
LOCAL void session_release(weft_session *session);
LOCAL weft_status session_open(weft_session *session, const weft_session_options *options, weft_error *err);
LOCAL void sessions_finish_at_exit(void);

/* ---- held_file.c ---- */

/* Moves an owned descriptor out of the way of those that programs expect to be free. */
LOCAL void held_file_take(struct held_file *file, int fd, bool owned);
/* These two return false if the descriptor is no longer that file's. */
LOCAL bool held_file_stat(const struct held_file *file, struct stat *status);
LOCAL bool held_file_is_intact(const struct held_file *file);
LOCAL void held_file_close(struct held_file *file);

/* ---- leader.c ---- */

/* Makes this process the leader of an inherited session if that is due. Returns whether it did so just now.
 */
LOCAL bool leadership_take(const weft_session *session);
/* For a process that leaves: if it leads, hands over to `heir`, or for 0 gives the run its ending. */
LOCAL void leadership_give_up(const weft_session *session, uint32_t heir, enum ending ending);

/* ---- output.c ---- */

LOCAL weft_status output_open(weft_session *session, const weft_session_options *options, weft_error *err);
/* For a session that joined a ring: gets ready to drain it, if its processes share that job. */
LOCAL void output_join(weft_session *session);
LOCAL void output_start_thread(weft_session *session);
LOCAL void output_stop_thread(weft_session *session);
/* Whether the caller may drain, and must since nobody else does. */
LOCAL bool output_is_unattended(const weft_session *session);
LOCAL void output_drain(weft_session *session, enum drain_pass pass);
LOCAL void output_flush(weft_session *session);
LOCAL void output_discard_ring(weft_session *session);
/* For a destroyed session: frees what an idle thread's writer would otherwise go on holding. */
LOCAL void output_give_up_ring(weft_session *session);
/* Writes all that is left, with the ending. */
LOCAL void output_finish(weft_session *session, enum ending ending);
/* Stops the session if its ring has been closed or its files deleted, and notices a new leader. */
LOCAL void output_check(weft_session *session);
/* Returns 0 or an errno value. */
LOCAL int output_snapshot(const weft_session *session, const char *path, const char *trigger);
LOCAL void output_close(weft_session *session);

/* ---- observer.c ---- These need the control lock. */

enum session_moment {
    MOMENT_SETUP,
    MOMENT_START,
    MOMENT_STOP
};

LOCAL void observers_tell(weft_session *session, enum session_moment moment);

/* ---- sink.c ---- */

LOCAL weft_status sink_open(weft_session *session, const weft_session_options *options, weft_error *err);
/* Completes the event from its list, and passes it on. */
LOCAL void sink_forward(weft_session *session, weft_event *event);
/* Returns once no thread is inside the sink. */
LOCAL void sink_stop(weft_session *session);
LOCAL void sink_after_fork(weft_session *session);
LOCAL void sink_close(weft_session *session);

/* ---- trigger.c ---- */

/* The bitmap of the triggers that watch scopes of this name. */
LOCAL uint32_t triggers_matching(const weft_session *session, const char *name);
/* To be called after a watched scope is begun, and after any is ended. */
LOCAL void triggers_begin(struct writer *writer, uint32_t watching);
LOCAL void triggers_end(struct writer *writer);
/* Adds those of WEFT_TRIGGER. */
LOCAL void triggers_add_from_text(weft_session *session, const char *text);
LOCAL void triggers_stop(weft_session *session);
LOCAL void triggers_after_fork(weft_session *session);
/* Then, outside the registry lock: a watchdog needs a thread in the child too. */
LOCAL void triggers_resume_watchdog(weft_session *session);
LOCAL void triggers_close(weft_session *session);

#endif

/* The model: what importers call to turn events into the rows of a store.
 *
 * Events may come in any order, with times in nanoseconds on the file's own clock. One thread at a time
 * makes the calls. They do not fail one by one: after the first failure `status` is set, ids stay valid
 * and the rest is dropped, so an importer checks model_ok now and then and stops. */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "base/hash.h"
#include "base/map.h"
#include "model/sorter.h"
#include "store/args.h"
#include "store/strings.h"
#include "store/writer.h"

/* Times and durations beyond this are refused, so that a difference of two always fits. */
#define TIME_LIMIT_NS (((int64_t)1 << 62) - 1)
#define STRING_MAX_BYTES ((size_t)16 << 20)
#define EVENT_MAX_ARGS (1 << 20) /* Importers skip the rest, and count that in STAT_args_too_many. */
#define MAX_TRACKS (1U << 24)    /* And as many threads, and processes. */
#define LABEL_NONE 0
#define ARGS_NONE 0
#define EXTRA_NONE 0

enum stat_id {
#define STAT(name, severity, description) STAT_##name,
#include "model/stats.def"
#undef STAT
    STAT_COUNT
};

enum trace_clock {
    TRACE_CLOCK_UNKNOWN,
    TRACE_CLOCK_BOOTTIME,
    TRACE_CLOCK_MONOTONIC,
    TRACE_CLOCK_MONOTONIC_RAW,
    TRACE_CLOCK_REALTIME,
    TRACE_CLOCK_COUNT
};

/* Importers may set the name (a string id), the parent and the times of these at any moment. */
struct process {
    int64_t pid;
    int64_t start_ts, end_ts; /* CELL_NULL when unknown. */
    uint32_t name, parent_upid, file;
};

struct thread {
    int64_t tid;
    int64_t start_ts, end_ts;
    uint32_t name, upid, file;
    uint32_t track; /* NO_ROW until track_of_thread makes it. */
    uint32_t first_state, state_count;
};

enum track_owner {
    OWNER_GLOBAL,
    OWNER_PROCESS,
    OWNER_THREAD,
    OWNER_CPU
};

/* Importers may change all of this but the kind at any moment. */
struct track_info {
    enum track_kind kind;
    enum track_owner owner;
    uint32_t owner_id;   /* The upid, the utid or the CPU's number. */
    uint32_t name, unit; /* String ids. */
    uint32_t parent;     /* A track, or NO_ROW. */
};

struct track {
    struct track_info info;
    uint32_t file, overflow_of;
    uint32_t first_row, row_count, max_depth;
    struct sorter items; /* Whole slices, or counter samples. */
    struct sorter marks; /* Begins and ends that wait to be paired. */
    /* For slice_early.h. */
    VEC(struct event) open;
    int64_t latest_mark_ts;
    bool has_marks, pairs_late;
};

struct label {
    uint32_t category, name, source_file, source_line;
    uint64_t hash; /* Of the category's and the name's text. */
};

/* What few slices have, kept apart so that the others stay small. */
struct extra {
    int64_t thread_ts, thread_dur; /* CELL_NULL when unknown. */
    uint32_t slice;                /* The row that its slice got, or NO_ROW. */
    uint32_t begin_extra;          /* For an end's: that of the begin that it closed. */
};

struct source_file {
    uint32_t name, format;
    enum trace_clock clock;
    int64_t offset_ns; /* What the user asked to add. */
    int64_t shift_ns;  /* All that is added to its times; known from model_end_file on. */
    uint32_t first_track;
    bool pinned; /* Its clocks do not move it: offset_ns is its whole shift. */
    /* For each clock with a sync point: its reading less the file's time. Otherwise CELL_NULL. */
    int64_t clock_delta_ns[TRACE_CLOCK_COUNT];
};

struct clock_sync {
    enum trace_clock clock;
    int64_t reading_ns, ts;
};

struct model {
    struct store *store;
    struct arena staging; /* For sorters; cleared by model_finish. */
    weft_status status;
    weft_error error;
    uint32_t next_order;
    int64_t first_ts, last_ts; /* Of the current file, on its own clock. */
    int64_t start_ts, end_ts;  /* Of the files that have ended, shifted. */
    bool file_has_wrapped;     /* The current file is from a ring that overwrote its oldest events. */

    VEC(struct source_file) files; /* The last is the current one. */
    VEC(struct process) processes;
    VEC(struct thread) threads;
    VEC(struct track) tracks;
    VEC(struct label) labels;
    VEC(struct extra) extras;
    struct map process_ids, thread_ids, track_ids; /* Of the current file. */
    struct map label_ids;
    int64_t clock_delta_ns[TRACE_CLOCK_COUNT]; /* As a file's, for the trace as a whole. */
    VEC(struct clock_sync) clock_syncs;        /* Of the current file. */
    struct {
        int64_t count;
        uint32_t message;
    } stats[STAT_COUNT];
    struct table_writer writers[TABLE_COUNT];

    struct string_pool *strings;
    struct arg_tracker *args;
    struct async_tracker *async;
    struct flow_tracker *flows;
    struct task_tracker *tasks;
    struct kernel_tracker *kernel; /* NULL until the current file has a kernel event. */
};

/* ---- The life of a model ---- */

/* Returns NULL when memory runs out. The store must be empty, and outlive the model. */
struct model *model_create(struct store *store);
void model_destroy(struct model *model);
/* Events lie between these two. Each file has its own processes, threads, tracks and ids. */
void model_begin_file(struct model *model, const char *name, const char *format, int64_t offset_ns);
void model_end_file(struct model *model);
/* Builds the tables. After it only model_destroy may be called. */
weft_status model_finish(struct model *model, weft_error *err);

static inline bool model_ok(const struct model *model) {
    return model->status == WEFT_OK;
}

void model_fail_space(struct model *model);

/* Records that memory or spill space ran out, unless `ok`. Returns `ok`. */
static inline bool model_require(struct model *model, bool ok) {
    if (UNLIKELY(!ok))
        model_fail_space(model);
    return ok;
}

void model_fail_limit(struct model *model, const char *what);

/* ---- Stats, metadata and clocks ---- */

static inline void model_count(struct model *model, enum stat_id stat, int64_t count) {
    model->stats[stat].count = (int64_t)((uint64_t)model->stats[stat].count + (uint64_t)count);
}

/* Ends that found nothing open. In a ring that has wrapped they are expected, and no fault. */
static inline void model_count_stray_ends(struct model *model, int64_t count) {
    model_count(model, model->file_has_wrapped ? STAT_ring_overwritten_begins : STAT_misplaced_end_event,
                count);
}

/* Counts one, and for a stat's first keeps "FILE: byte OFFSET: CAUSE" for the user. offset may be -1. */
void model_warn(struct model *model, enum stat_id stat, int64_t offset, const char *format, ...)
    PRINTF_LIKE(4, 5);
void model_metadata_text(struct model *model, struct text name, struct text value);
void model_metadata_int(struct model *model, struct text name, int64_t value);

/* Says which clock the file's times are on. */
void model_set_clock(struct model *model, enum trace_clock clock);
/* Says that `clock` read `reading_ns` at the file's time ts. Files are aligned by a clock that they share. */
void model_sync_clock(struct model *model, enum trace_clock clock, int64_t reading_ns, int64_t ts);
/* "boottime" and so on, as the tables have it; NULL for TRACE_CLOCK_UNKNOWN. */
const char *trace_clock_name(enum trace_clock clock);

/* Stretches the trace to hold ts, as every event does. Counts it and returns false if it is out of range. */
static inline bool model_reach(struct model *model, int64_t ts) {
    if (UNLIKELY(ts > TIME_LIMIT_NS || ts < -TIME_LIMIT_NS)) {
        model_count(model, STAT_time_out_of_range, 1);
        return false;
    }
    model->first_ts = MIN(model->first_ts, ts);
    model->last_ts = MAX(model->last_ts, ts);
    return true;
}

/* For trackers: an event's place in file order. */
static inline uint32_t model_next_order(struct model *model) {
    if (UNLIKELY(model->next_order == NO_ROW - 1)) {
        model_fail_limit(model, "events");
        return model->next_order;
    }
    return model->next_order++;
}

/* For trackers: the writer of a table, which stays open until model_finish. */
static inline struct table_writer *model_writer(struct model *model, enum table_id table) {
    struct table_writer *writer = &model->writers[table];
    if (UNLIKELY(!writer->table))
        table_writer_open(writer, model->store, table);
    model_require(model, !writer->failed);
    return writer;
}

static inline uint32_t model_file_id(const struct model *model) {
    return (uint32_t)model->files.count - 1;
}

/* ---- Strings and labels ---- */

/* Copies the text, mending invalid UTF-8. Text whose data is NULL gives STRING_NONE. */
uint32_t model_string(struct model *model, struct text text);
struct text model_string_text(const struct model *model, uint32_t id);
/* These take string ids. source_line is 0 when unknown. */
uint32_t model_label(struct model *model, uint32_t category, uint32_t name);
uint32_t model_label_at(struct model *model, uint32_t category, uint32_t name, uint32_t source_file,
                        uint32_t source_line);

/* ---- Arguments ---- */

/* The key of an argument, from the string id of its whole path, such as "args.box.sides[1]". */
uint32_t model_arg_key(struct model *model, uint32_t path);
/* Returns a set with these arguments, or ARGS_NONE for none. Of those with one key, the last counts. */
uint32_t model_arg_set(struct model *model, const struct arg *args, size_t count);
/* The same in steps, for importers that work in batches. `digest` is any 128-bit hash that only equal
 * arguments share, and that does not depend on how the file was cut. Prefetch some events ahead. To find a
 * set first, which gives ARGS_NONE if it is new, saves reading the arguments of one that is not. */
void model_prefetch_arg_set(const struct model *model, struct hash128 digest);
uint32_t model_find_arg_set(const struct model *model, struct hash128 digest);
uint32_t model_arg_set_by(struct model *model, struct hash128 digest, const struct arg *args, size_t count);

/* ---- Processes and threads ---- */

/* The process that now has this pid, made if there is none. */
uint32_t process_of_pid(struct model *model, int64_t pid);
/* A new process, which takes the pid over from any earlier one. */
uint32_t process_start(struct model *model, int64_t pid);
/* For formats in which a thread is its (pid, tid) pair. */
uint32_t thread_of_pair(struct model *model, uint32_t upid, int64_t tid);
/* For the kernel, where a tid is enough: the thread that now has it, whichever call made it, or a new one
 * without a process, which thread_of_pair or thread_set_process can give it. Tid 0 is the idle thread. */
uint32_t thread_of_tid(struct model *model, int64_t tid);
/* A new thread without a process, which takes the tid over from any earlier one. */
uint32_t thread_start(struct model *model, int64_t tid);
/* For formats whose ids may be strings (given by string id): the string is the name, and a number is made up.
 */
uint32_t process_of_name(struct model *model, uint32_t name);
uint32_t thread_of_name(struct model *model, uint32_t upid, uint32_t name);
void thread_set_process(struct model *model, uint32_t utid, uint32_t upid);

/* Pointers from these three last until the next of their kind is made. */
static inline struct process *process_at(struct model *model, uint32_t upid) {
    return &model->processes.items[upid];
}

static inline struct thread *thread_at(struct model *model, uint32_t utid) {
    return &model->threads.items[utid];
}

static inline struct track_info *track_at(struct model *model, uint32_t track) {
    return &model->tracks.items[track].info;
}

/* ---- Tracks ---- These return NO_ROW after a failure, which the calls that take a track accept. */

uint32_t track_create(struct model *model, struct track_info info);
/* The thread's own track of slices. */
uint32_t track_of_thread(struct model *model, uint32_t utid);
/* The track with this kind, owner and name (a string id), made if there is none. */
uint32_t track_named(struct model *model, enum track_kind kind, enum track_owner owner, uint32_t owner_id,
                     uint32_t name);

/* ---- Slices ---- */

/* What an event says besides its time. A zeroed one says nothing. */
struct details {
    uint32_t label, args, extra;
};

/* Makes an extra, to be used on one event. Either time may be CELL_NULL. */
uint32_t model_thread_time(struct model *model, int64_t thread_ts, int64_t thread_dur);

/* An event's value is its dur, or one of these. */
#define EVENT_BEGIN (-2)
#define EVENT_END (-3)
/* Many at once, in file order. Their `order` is ignored. */
void slice_add_all(struct model *model, uint32_t track, const struct event *events, size_t count);
/* For the next three. Passed as one, the details go through memory in a way that stalls the processor. */
void slice_add(struct model *model, uint32_t track, int64_t ts, int64_t value, uint32_t label, uint32_t args,
               uint32_t extra);

ALWAYS_INLINE void slice_begin(struct model *model, uint32_t track, int64_t ts, struct details details) {
    slice_add(model, track, ts, EVENT_BEGIN, details.label, details.args, details.extra);
}

/* Closes the innermost open slice, whatever its name, and adds its arguments to that slice's. */
ALWAYS_INLINE void slice_end(struct model *model, uint32_t track, int64_t ts, struct details details) {
    slice_add(model, track, ts, EVENT_END, details.label, details.args, details.extra);
}

/* An instant has dur 0, and a slice that never ended -1. */
ALWAYS_INLINE void slice_complete(struct model *model, uint32_t track, int64_t ts, int64_t dur,
                                  struct details details) {
    if (UNLIKELY(dur < -1)) {
        model_count(model, STAT_slice_negative_dur, 1);
        dur = -1;
    }
    slice_add(model, track, ts, dur, details.label, details.args, details.extra);
}

/* Async slices. Those with one id nest, and an end closes the latest open one of its id and name (of any
 * name, if it has none). `id` must stand for the format's category, scope and id together, and for the
 * process too where ids are local to it. They go on tracks of process upid (global ones for NO_ROW), which
 * are named after the outermost slice and shared by ids that do not overlap. */
enum async_phase {
    ASYNC_BEGIN,
    ASYNC_INSTANT,
    ASYNC_END
};
void async_add(struct model *model, enum async_phase phase, uint32_t upid, uint64_t id, int64_t ts,
               struct details details);
/* The same, on tracks with this name (a string id). */
void async_add_on(struct model *model, enum async_phase phase, uint32_t upid, uint64_t id, int64_t ts,
                  struct details details, uint32_t track_name);

/* ---- Counters ---- */

void counter_add_int(struct model *model, uint32_t track, int64_t ts, int64_t value);
void counter_add_real(struct model *model, uint32_t track, int64_t ts, double value);

/* ---- Flows ---- */

/* A step or an end draws an arrow from the flow's previous slice. FLOW_JOIN is a step if the flow has
 * begun, and else its begin. FLOW_BRANCH is an end after which others may come, each with an arrow from the
 * same slice. `id` must stand for all that tells flows apart in the format. */
enum flow_phase {
    FLOW_BEGIN,
    FLOW_STEP,
    FLOW_END,
    FLOW_JOIN,
    FLOW_BRANCH
};
enum flow_binding {
    BIND_ENCLOSING,
    BIND_NEXT
};

/* A flow event of its own, bound to a slice of the track by its time. */
void flow_add(struct model *model, enum flow_phase phase, uint64_t id, uint32_t label, uint32_t track,
              int64_t ts, enum flow_binding binding);
/* A flow event that is part of a slice's or an async event: call it before adding that event with `details`.
 */
void flow_attach(struct model *model, enum flow_phase phase, uint64_t id, int64_t ts,
                 struct details *details);
/* The same, for the slice that was or will be added with this extra. */
void flow_add_to_extra(struct model *model, enum flow_phase phase, uint64_t id, uint32_t label,
                       uint32_t extra, int64_t ts);

#endif

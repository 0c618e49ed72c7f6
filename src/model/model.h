/* The model: what importers call to turn events into the rows of a store.
 *
 * Events may come in any order, with times in nanoseconds on the file's own clock. One thread at a time
 * makes the calls. They do not fail one by one: after the first failure ids stay valid and the rest is
 * dropped, so an importer checks model_ok now and then and stops.
 *
 * Importers see only calls. The model's members are in model/state.h, which they may not include. */
#ifndef MODEL_MODEL_H
#define MODEL_MODEL_H

#include "base/hash.h"
#include "base/map.h"
#include "model/sorter.h"
#include "store/args.h"
#include "store/strings.h"

/* Times and durations beyond this are refused, so that a difference of two always fits. */
#define TIME_LIMIT_NS (((int64_t)1 << 62) - 1)
#define STRING_MAX_BYTES ((size_t)16 << 20)
#define EVENT_MAX_ARGS (1 << 20) /* Importers skip the rest, and count that in STAT_args_too_many. */
#define MAX_TRACKS (1U << 24)    /* And as many threads, and processes. */
/* Where made-up pids and tids begin: far above Linux's, yet within the 32 bits that other formats keep. */
#define FIRST_MADE_UP_ID 2000000000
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

/* Importers may set the name (a string id), the parent, the times and the rest of these at any moment. */
struct process {
    int64_t pid;
    int64_t start_ts, end_ts; /* CELL_NULL when unknown. */
    uint32_t name, parent_upid, file;
    uint32_t cmdline;    /* A string id: the arguments, with spaces between them. */
    uint32_t labels;     /* A string id: what tells it from others of its name, such as "GPU 0". */
    int64_t exit_status; /* As a shell gives it: 128 + N after signal N. CELL_NULL when unknown. */
    int64_t uid;         /* CELL_NULL when unknown. */
};

struct thread {
    int64_t tid;
    int64_t start_ts, end_ts;
    int64_t history_start_ts; /* Before this, a ring overwrote its events; or CELL_NULL. */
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

struct label {
    uint32_t category, name, source_file, source_line;
    uint64_t hash;     /* Of the category's and the name's text. */
    uint32_t callsite; /* Or NO_ROW. */
};

struct model;

/* ---- The life of a model ---- */

/* Returns NULL when memory runs out. The store must be empty, and outlive the model. */
struct model *model_create(struct store *store);
void model_destroy(struct model *model);
/* Events lie between these two. Each file has its own processes, threads, tracks and ids. */
void model_begin_file(struct model *model, const char *name, const char *format, int64_t offset_ns);
void model_end_file(struct model *model);
/* Builds the tables. After it only model_destroy may be called. */
weft_status model_finish(struct model *model, weft_error *err);

/* Inline, because importers ask after every event. The status is the model's first member. */
static inline bool model_ok(const struct model *model) {
    return *(const weft_status *)(const void *)model == WEFT_OK;
}

/* The first failure, or WEFT_OK. After a failure it also fills *err, unless that is NULL. */
weft_status model_status(const struct model *model, weft_error *err);
/* These three record a failure, unless one has been recorded already. */
void model_fail(struct model *model, weft_status status, const char *cause);
void model_fail_limit(struct model *model, const char *what);
void model_fail_space(struct model *model);

/* Records that memory or spill space ran out, unless `ok`. Returns `ok`. */
static inline bool model_require(struct model *model, bool ok) {
    if (UNLIKELY(!ok))
        model_fail_space(model);
    return ok;
}

/* Memory for what an importer keeps until its file ends, if that grows with the trace. Beyond the store's
 * budget it goes to disk. The arena is meant for sorters, and is cleared with the model. */
struct space *model_space(const struct model *model);
struct arena *model_arena(struct model *model);
/* The current file's row in the table of files. */
uint32_t model_file_id(const struct model *model);

/* ---- Stats, metadata and clocks ---- */

void model_count(struct model *model, enum stat_id stat, int64_t count);
/* How many have been counted so far, in all files. */
int64_t model_stat(const struct model *model, enum stat_id stat);
/* Says that the current file comes from a ring that overwrote its oldest events. */
void model_set_wrapped(struct model *model);
/* Ends that found nothing open. In a ring that has wrapped they are expected, and no fault. */
void model_count_stray_ends(struct model *model, int64_t count);

/* Counts one, and for a stat's first keeps "FILE: byte OFFSET: CAUSE" for the user. offset may be -1. */
void model_warn(struct model *model, enum stat_id stat, int64_t offset, const char *format, ...)
    PRINTF_LIKE(4, 5);
/* The same for an error, which names a file of its own. */
void model_warn_about(struct model *model, enum stat_id stat, const weft_error *error);
void model_metadata_text(struct model *model, struct text name, struct text value);
void model_metadata_int(struct model *model, struct text name, int64_t value);

/* Says which clock the file's times are on. */
void model_set_clock(struct model *model, enum trace_clock clock);
/* Says that `clock` read `reading_ns` at the file's time ts. Files are aligned by a clock that they share. */
void model_sync_clock(struct model *model, enum trace_clock clock, int64_t reading_ns, int64_t ts);
/* "boottime" and so on, as the tables have it; NULL for TRACE_CLOCK_UNKNOWN. */
const char *trace_clock_name(enum trace_clock clock);
enum trace_clock trace_clock_named(struct text name);

/* Stretches the trace to hold ts, as every event does. Counts it and returns false if it is out of range. */
bool model_reach(struct model *model, int64_t ts);
/* A number for the next event, greater than any before. It keeps events of equal time in file order. */
uint32_t model_next_order(struct model *model);

/* Adds a row to a plain table (see schema/schema.h) that is not grouped. `cells` has a cell for each stored
 * column, with times on the file's own clock. */
void model_add_row(struct model *model, enum table_id table, const int64_t *cells);

/* ---- Strings and labels ---- */

/* Copies the text, mending invalid UTF-8. Text whose data is NULL gives STRING_NONE. */
uint32_t model_string(struct model *model, struct text text);
/* For text that is likely new: call it some time before model_string, whose search is then no cache miss. */
void model_prefetch_string(const struct model *model, struct text text);
struct text model_string_text(const struct model *model, uint32_t id);
/* These take string ids. source_line is 0 when unknown. */
uint32_t model_label(struct model *model, uint32_t category, uint32_t name);
uint32_t model_label_at(struct model *model, uint32_t category, uint32_t name, uint32_t source_file,
                        uint32_t source_line);
/* What a label stands for. The pointer lasts until the next label is made. */
const struct label *label_at(const struct model *model, uint32_t label);

/* ---- Arguments ---- */

/* The key of an argument, from the string id of its whole path, such as "args.box.sides[1]". */
uint32_t model_arg_key(struct model *model, uint32_t path);
/* Returns a set with these arguments, or ARGS_NONE for none. Of those with one key, the last counts. */
uint32_t model_arg_set(struct model *model, const struct arg *args, size_t count);
/* The same for arguments that no other event has, such as an id. It spares the search for an equal set. */
uint32_t model_unique_arg_set(struct model *model, const struct arg *args, size_t count);
/* A set with the arguments of both; the second wins where they share a key. */
uint32_t arg_sets_merge(struct model *model, uint32_t first, uint32_t second);
/* model_arg_set in steps, for importers that work in batches. `digest` is any 128-bit hash that only equal
 * arguments share, and that does not depend on how the file was cut. Prefetch some events ahead. To find a
 * set first, which gives ARGS_NONE if it is new, saves reading the arguments of one that is not. */
void model_prefetch_arg_set(const struct model *model, struct hash128 digest);
uint32_t model_find_arg_set(const struct model *model, struct hash128 digest);
uint32_t model_arg_set_by(struct model *model, struct hash128 digest, const struct arg *args, size_t count);

/* ---- Processes and threads ---- */

/* The process that now has this pid, made if there is none. */
uint32_t process_of_pid(struct model *model, int64_t pid);
/* The same, but NO_ROW if there is none. */
uint32_t process_find(const struct model *model, int64_t pid);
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
/* A new thread with a made-up number, whatever its name. */
uint32_t thread_made_up(struct model *model, uint32_t upid, uint32_t name);
void thread_set_process(struct model *model, uint32_t utid, uint32_t upid);
/* For one that was made with its id inside a pid namespace: gives it the id that the kernel knows it by. */
void process_renumber(struct model *model, uint32_t upid, int64_t pid);
void thread_renumber(struct model *model, uint32_t utid, int64_t tid);

/* Pointers from these three last until the next of their kind is made. */
struct process *process_at(struct model *model, uint32_t upid);
struct thread *thread_at(struct model *model, uint32_t utid);
struct track_info *track_at(struct model *model, uint32_t track);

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
/* Either of those, with a set of arguments. `bits` is the integer, or cell_of_real of the value. */
void counter_add(struct model *model, uint32_t track, int64_t ts, int64_t bits, bool is_int, uint32_t args);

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

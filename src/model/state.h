/* The members of a model. They are for the model's own files, and for src/transform, which copies finished
 * rows into a model. Importers use the calls in model.h, and tools/check_layers.py holds them to that. */
#ifndef MODEL_STATE_H
#define MODEL_STATE_H

#include "model/model.h"
#include "store/writer.h"

/* A trace may have a track for each of millions of requests, so this is kept small. */
struct track {
    struct track_info info;
    uint32_t file, overflow_of;
    uint32_t first_row, row_count, max_depth;
    /* An index into the model's `staged`. It is NO_ROW for a track that got all its slices at once and in
     * order: until they become rows, those are the `row_count` of the model's `placed` from `first_row` on.
     */
    uint32_t staged;
};

/* The events of a track that takes them one by one, in any order. */
struct track_events {
    struct sorter items; /* Whole slices, or a counter's values. */
    struct sorter marks; /* Begins and ends that wait to be paired. */
    /* For slices/early_pairing.h. */
    VEC(struct event) open;
    int64_t latest_mark_ts;
    bool has_marks, pairs_late;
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
    int64_t start_ts,
        end_ts; /* Shifted, and so known from then on too. The wrong way round if it has no times. */
    uint32_t first_track;
    bool pinned; /* Its clocks do not move it: offset_ns is its whole shift. */
    /* For each clock with a sync point: its reading less the file's time. Otherwise CELL_NULL. */
    int64_t clock_delta_ns[TRACE_CLOCK_COUNT];
};

struct clock_sync {
    enum trace_clock clock;
    int64_t reading_ns, ts;
};

struct joined_frame {
    uint32_t outer, inner;
};

/* See profile/naming.h. */
struct frame_naming {
    const char *folder;
    struct symbols *symbols;
    struct map binaries; /* By mapping. */
    VEC(struct joined_frame) joined;
};

struct model {
    weft_status status; /* First, for model_ok. */
    weft_error error;
    struct store *store;
    struct arena staging; /* For sorters; cleared by model_finish. */
    uint32_t next_order;
    const char *file_name;     /* Of the current file, for messages; or NULL. */
    int64_t first_ts, last_ts; /* Of the current file, on its own clock. */
    bool file_has_wrapped;     /* The current file is from a ring that overwrote its oldest events. */

    VEC(struct source_file) files; /* The last is the current one. */
    VEC(struct process) processes;
    VEC(struct thread) threads;
    VEC(struct track) tracks;
    VEC(struct track_events) staged;
    VEC(struct event) placed;
    VEC(struct label) labels;
    VEC(struct extra) extras;
    struct map process_ids, thread_ids, track_ids; /* Of the current file. */
    struct map label_ids, stack_label_ids, mapping_ids, frame_ids, callsite_ids;
    struct frame_naming naming;
    int64_t clock_delta_ns[TRACE_CLOCK_COUNT]; /* As a file's, for the trace as a whole. */
    VEC(struct clock_sync) clock_syncs;        /* Of the current file. */
    struct {
        int64_t count;
        uint32_t message;
    } stats[STAT_COUNT];
    struct table_writer writers[TABLE_COUNT];
    VEC(int64_t) plain_cells[TABLE_COUNT]; /* What model_add_row was given in the current file. */

    struct string_pool *strings;
    struct arg_tracker *args;
    struct async_tracker *async;
    struct flow_tracker *flows;
    struct span_tracker *spans; /* NULL until there is a span. */
    struct sample_tracker *samples;
    struct map task_labels; /* By a task's label and the first letter of a prefix. */
    uint64_t task_count;
    struct kernel_tracker *kernel; /* NULL until the current file has a kernel event. */
};

_Static_assert(offsetof(struct model, status) == 0, "model_ok reads the status without knowing the struct");

/* model_reach and model_next_order, inline for the paths that every event takes. */
static inline bool model_reach_inline(struct model *model, int64_t ts) {
    if (UNLIKELY(ts > TIME_LIMIT_NS || ts < -TIME_LIMIT_NS)) {
        model_count(model, STAT_time_out_of_range, 1);
        return false;
    }
    model->first_ts = MIN(model->first_ts, ts);
    model->last_ts = MAX(model->last_ts, ts);
    return true;
}

static inline uint32_t model_next_order_inline(struct model *model) {
    if (UNLIKELY(model->next_order == NO_ROW - 1)) {
        model_fail_limit(model, "events");
        return model->next_order;
    }
    return model->next_order++;
}

/* NULL for a track that takes no events. It lasts until the next track is made. */
static inline struct track_events *track_events_of(const struct model *model, uint32_t track) {
    const uint32_t staged = model->tracks.items[track].staged;
    return staged == NO_ROW ? NULL : &model->staged.items[staged];
}

/* The writer of a table, which stays open until model_finish. */
static inline struct table_writer *model_writer(struct model *model, enum table_id table) {
    struct table_writer *writer = &model->writers[table];
    if (UNLIKELY(!writer->table))
        table_writer_open(writer, model->store, table);
    model_require(model, !writer->failed);
    return writer;
}

#endif

/* The views that are not simply a table under its own name, and the order of each table's columns in SQL. */
#include "schema/views.h"

#include <assert.h>

#include "base/mem.h"
#include "schema/checked.h"

/* A view's columns are a list of parts, which ends with a zeroed one. */
struct view_part {
    enum {
        PART_END,
        PART_COLUMN,
        PART_OWN_COLUMNS /* Those of the table that come next, up to path[0] or else to the last. */
    } kind;
    struct view_column column;
};

/* clang-format off */
/* A path of one, two or three steps. It does not compile unless each refers to the table of the next. */
#define PATH1(a) .steps = 1, .path = {a}
#define PATH2(a, b) .steps = 2, .path = {a, COLUMN_OF(TARGET_OF(a), b)}
#define PATH3(a, b, c) .steps = 3, .path = {a, COLUMN_OF(TARGET_OF(a), b), COLUMN_OF(TARGET_OF(b), c)}
#define SHOW(...) {PART_COLUMN, {__VA_ARGS__}}
#define OWN(a) SHOW(PATH1(a))
#define OWN_UP_TO(a) {PART_OWN_COLUMNS, {PATH1(a)}}
#define OWN_REST {PART_OWN_COLUMNS, {0}}
#define PARTS(...) .parts = (const struct view_part[]){__VA_ARGS__, {0}}

#define TRACKS_OF_KIND(kind) .table = TABLE_TRACK, .selector = {PATH1(TRACK_KIND)}, .selected_cell = (kind)
#define SLICE_TRACKS_OF(owner) \
    TRACKS_OF_KIND(TRACK_SLICES), .required = {PATH1(owner)}, \
    PARTS(OWN_UP_TO(TRACK_PARENT_ID), OWN(owner), OWN_REST)
#define COUNTER_TRACKS_OF(owner) \
    TRACKS_OF_KIND(TRACK_COUNTER), .required = {PATH1(owner)}, \
    PARTS(OWN_UP_TO(TRACK_NAME), OWN(TRACK_UNIT), OWN(owner), OWN_REST)

#define SAMPLES_ON_CPU \
    .table = TABLE_SAMPLE, .required = {PATH1(SAMPLE_TS)}, \
    .selector = {PATH2(SAMPLE_SERIES, SAMPLE_SERIES_ON_CPU)}, .selected_cell = 1

static const struct schema_view views[] = {
    {"slices", .table = TABLE_SLICE},
    {"thread_slice", TABLE_SLICE, .required = {PATH1(SLICE_UTID)},
     PARTS(OWN_UP_TO(SLICE_SELF_DUR),
           OWN(SLICE_UTID),
           SHOW(PATH2(SLICE_UTID, THREAD_TID)),
           SHOW("thread_name", PATH2(SLICE_UTID, THREAD_NAME)),
           SHOW(PATH2(SLICE_UTID, THREAD_UPID)),
           SHOW(PATH3(SLICE_UTID, THREAD_UPID, PROCESS_PID)),
           SHOW("process_name", PATH3(SLICE_UTID, THREAD_UPID, PROCESS_NAME)),
           OWN_REST,
           SHOW("track_name", PATH2(SLICE_TRACK_ID, TRACK_NAME), .hidden = true),
           SHOW(PATH2(SLICE_UTID, THREAD_IS_MAIN_THREAD), .hidden = true))},
    {"process_slice", TABLE_SLICE, .required = {PATH2(SLICE_TRACK_ID, TRACK_UPID)},
     PARTS(OWN_UP_TO(SLICE_SELF_DUR),
           SHOW("track_name", PATH2(SLICE_TRACK_ID, TRACK_NAME)),
           SHOW(PATH2(SLICE_TRACK_ID, TRACK_UPID)),
           SHOW(PATH3(SLICE_TRACK_ID, TRACK_UPID, PROCESS_PID)),
           SHOW("process_name", PATH3(SLICE_TRACK_ID, TRACK_UPID, PROCESS_NAME)),
           OWN_REST)},

    {"thread_track", SLICE_TRACKS_OF(TRACK_UTID)},
    {"process_track", SLICE_TRACKS_OF(TRACK_UPID)},
    {"cpu_track", SLICE_TRACKS_OF(TRACK_CPU)},
    {"counter_track", TRACKS_OF_KIND(TRACK_COUNTER), PARTS(OWN_UP_TO(TRACK_NAME), OWN(TRACK_UNIT), OWN_REST)},
    {"thread_counter_track", COUNTER_TRACKS_OF(TRACK_UTID)},
    {"process_counter_track", COUNTER_TRACKS_OF(TRACK_UPID)},
    {"cpu_counter_track", COUNTER_TRACKS_OF(TRACK_CPU)},

    {"sched_slice", .table = TABLE_SCHED},
    {"instant", TABLE_SLICE, .selector = {PATH1(SLICE_DUR)}, .selected_cell = 0,
     PARTS(OWN(SLICE_TS), OWN(SLICE_TRACK_ID), OWN(SLICE_NAME), OWN(SLICE_ARG_SET_ID))},
    {"counters", TABLE_COUNTER,
     PARTS(OWN_REST, SHOW(PATH2(COUNTER_TRACK_ID, TRACK_NAME)), SHOW(PATH2(COUNTER_TRACK_ID, TRACK_UNIT)))},

    {"perf_sample", SAMPLES_ON_CPU,
     PARTS(OWN_UP_TO(SAMPLE_CPU), OWN(SAMPLE_CPU_MODE), OWN(SAMPLE_CALLSITE_ID), OWN(SAMPLE_UNWIND_ERROR),
           SHOW("perf_session_id", PATH1(SAMPLE_FILE_ID)))},
    {"cpu_profile_stack_sample", SAMPLES_ON_CPU,
     PARTS(OWN_UP_TO(SAMPLE_TS), OWN(SAMPLE_CALLSITE_ID), OWN(SAMPLE_UTID), OWN(SAMPLE_PRIORITY))},
};

/* Each table's columns and aliases, in the order of its declaration. A zeroed one ends the list. */
static const struct view_column *const declared[TABLE_COUNT] = {
#define TABLE(id, prefix, name, ...) [id] = (const struct view_column[]){__VA_ARGS__ {0}},
#define COLUMN(id, ...) {PATH1(id)},
#define ALIAS(id, name) {name, PATH1(id), .hidden = true},
#include "schema/expand.h"
};
/* clang-format on */

size_t schema_view_count(void) {
    size_t count = COUNT_OF(views);
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        count += (schema_table(table)->exports & IN_SQL) != 0;
    return count;
}

struct schema_view schema_view_at(size_t index) {
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (schema_table(table)->exports & IN_SQL && index-- == 0)
            return (struct schema_view){.name = schema_table(table)->name, .table = table};
    return views[index];
}

static struct view_column with_name(enum table_id table, struct view_column column) {
    const struct column_spec *spec = &schema_table(table)->columns[column.path[0]];
    for (int step = 1; step < column.steps; step++)
        spec = &schema_table(spec->target)->columns[column.path[step]];
    column.name = column.name ? column.name : spec->name;
    column.hidden |= spec->hidden;
    return column;
}

int schema_view_columns(const struct schema_view *view, struct view_column columns[static VIEW_MAX_COLUMNS]) {
    static const struct view_part all[] = {OWN_REST, {0}};
    const struct view_column *next = declared[view->table];
    int count = 0;
    for (const struct view_part *part = view->parts ? view->parts : all; part->kind != PART_END; part++) {
        if (part->kind == PART_COLUMN)
            columns[count++] = with_name(view->table, part->column);
        for (bool done = part->kind == PART_COLUMN; !done && next->steps; next++) {
            const struct column_spec *spec = &schema_table(view->table)->columns[next->path[0]];
            if (!spec->internal && !spec->views_only)
                columns[count++] = with_name(view->table, *next);
            done = part->column.steps && next->path[0] == part->column.path[0];
        }
    }
    assert(count <= VIEW_MAX_COLUMNS);
    return count;
}

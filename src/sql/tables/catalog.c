/* The definition of each table. docs/reference/tables.md says what they mean. */
#include "sql/tables/catalog.h"

#include <strings.h>

#include "analysis/slice_state.h"
#include "sql/tables/walk.h"
#include "store/args.h"

#define SLICE_FIRST_COLUMNS                                                                                  \
    "id ts dur track_id category name depth parent_id arg_set_id thread_ts thread_dur stack_id "             \
    "parent_stack_id end_ts self_dur "
#define SLICE_SOURCE_COLUMNS "source_file source_line file_id "
#define SLICE_LAST_COLUMNS SLICE_SOURCE_COLUMNS "| slice_id=id cat=category "
#define SLICE_SHOWN_COLUMNS SLICE_FIRST_COLUMNS SLICE_SOURCE_COLUMNS
#define OF_THREAD "track_id>track.utid>thread"
#define OF_PROCESS "track_id>track.upid>process"
#define FLOW_ALL_COLUMNS "id slice_out slice_in *"
#define SCHED_ALL_COLUMNS "id ts dur cpu utid end_state priority * | ts_end"

static const struct catalog_entry entries[] = {
    {.name = "slice", .table = TABLE_SLICE, .columns = SLICE_FIRST_COLUMNS SLICE_LAST_COLUMNS},
    {.name = "slices", .table = TABLE_SLICE, .columns = SLICE_FIRST_COLUMNS SLICE_LAST_COLUMNS},
    {.name = "thread_slice",
     .table = TABLE_SLICE,
     .columns =
         SLICE_FIRST_COLUMNS "utid=track_id>track.utid tid=" OF_THREAD ".tid thread_name=" OF_THREAD ".name "
                             "upid=" OF_THREAD ".upid pid=" OF_THREAD ".upid>process.pid "
                             "process_name=" OF_THREAD ".upid>process.name " SLICE_LAST_COLUMNS
                             "track_name=track_id>track.name is_main_thread=" OF_THREAD ".is_main_thread",
     .required = "utid"},
    {.name = "process_slice",
     .table = TABLE_SLICE,
     .columns =
         SLICE_FIRST_COLUMNS "track_name=track_id>track.name upid=track_id>track.upid "
                             "pid=" OF_PROCESS ".pid process_name=" OF_PROCESS ".name " SLICE_LAST_COLUMNS,
     .required = "upid"},

    {.name = "track", .table = TABLE_TRACK, .columns = "id name type parent_id file_id"},
    {.name = "thread_track",
     .table = TABLE_TRACK,
     .columns = "id name type parent_id utid file_id",
     .required = "utid",
     .tracks = SLICE_TRACKS},
    {.name = "process_track",
     .table = TABLE_TRACK,
     .columns = "id name type parent_id upid file_id",
     .required = "upid",
     .tracks = SLICE_TRACKS},
    {.name = "cpu_track",
     .table = TABLE_TRACK,
     .columns = "id name type parent_id cpu file_id",
     .required = "cpu",
     .tracks = SLICE_TRACKS},

    {.name = "counter", .table = TABLE_COUNTER, .columns = "id ts track_id value dur delta *"},
    {.name = "counter_track",
     .table = TABLE_TRACK,
     .columns = "id name unit type parent_id file_id",
     .tracks = COUNTER_TRACKS},
    {.name = "process_counter_track",
     .table = TABLE_TRACK,
     .columns = "id name unit upid type parent_id file_id",
     .required = "upid",
     .tracks = COUNTER_TRACKS},
    {.name = "thread_counter_track",
     .table = TABLE_TRACK,
     .columns = "id name unit utid type parent_id file_id",
     .required = "utid",
     .tracks = COUNTER_TRACKS},
    {.name = "cpu_counter_track",
     .table = TABLE_TRACK,
     .columns = "id name unit cpu type parent_id file_id",
     .required = "cpu",
     .tracks = COUNTER_TRACKS},

    {.name = "process",
     .table = TABLE_PROCESS,
     .columns = "upid pid name parent_upid start_ts end_ts * | id=upid"},
    {.name = "thread",
     .table = TABLE_THREAD,
     .columns = "utid tid name upid is_main_thread start_ts end_ts * | id=utid is_idle"},
    {.name = "cpu", .table = TABLE_CPU, .columns = "ucpu cpu * | id=ucpu"},
    {.name = "sched", .table = TABLE_SCHED, .columns = SCHED_ALL_COLUMNS},
    {.name = "sched_slice", .table = TABLE_SCHED, .columns = SCHED_ALL_COLUMNS},
    {.name = "thread_state", .table = TABLE_THREAD_STATE, .columns = "id ts dur utid state cpu waker_utid *"},
    {.name = "ftrace_event", .table = TABLE_FTRACE_EVENT, .columns = "id ts name cpu utid arg_set_id *"},
    {.name = "slice_state",
     .table = TABLE_SLICE_STATE,
     .columns = "slice_id ts dur name utid *",
     .derive = slice_state_build},

    {.name = "flow", .table = TABLE_FLOW, .columns = FLOW_ALL_COLUMNS},
    {.name = "task",
     .table = TABLE_TASK,
     .columns = "name type_id priority post_ts dispatch_ts finish_ts queue_dur run_dur total_dur utid *"},
    {.name = "args",
     .table = TABLE_ARG,
     .columns = "arg_set_id key flat_key int_value string_value real_value value_type display_value"},
    {.name = "stats", .table = TABLE_STATS, .columns = "name value severity description *"},
    {.name = "metadata", .table = TABLE_METADATA, .columns = "name str_value int_value *"},
    {.name = "trace_bounds", .table = TABLE_BOUNDS},
    {.name = "trace_file", .table = TABLE_FILE, .columns = "id *"},
    {.name = "clock_snapshot", .table = TABLE_CLOCK_SYNC},

    {.name = "ancestor_slice", .table = TABLE_SLICE, .columns = SLICE_SHOWN_COLUMNS, .walk = walk_ancestors},
    {.name = "descendant_slice",
     .table = TABLE_SLICE,
     .columns = SLICE_SHOWN_COLUMNS,
     .walk = walk_descendants},
    {.name = "following_flow",
     .table = TABLE_FLOW,
     .columns = FLOW_ALL_COLUMNS,
     .walk = walk_following_flows},
    {.name = "preceding_flow",
     .table = TABLE_FLOW,
     .columns = FLOW_ALL_COLUMNS,
     .walk = walk_preceding_flows},
    {.name = "directly_connected_flow",
     .table = TABLE_FLOW,
     .columns = FLOW_ALL_COLUMNS,
     .walk = walk_connected_flows},
};

size_t catalog_count(void) {
    return COUNT_OF(entries);
}

const struct catalog_entry *catalog_at(size_t index) {
    return &entries[index];
}

size_t catalog_find(struct text name) {
    size_t i = 0;
    while (i < COUNT_OF(entries) && (strlen(entries[i].name) != name.length ||
                                     strncasecmp(entries[i].name, name.data, name.length) != 0))
        i++;
    return i;
}

static int64_t int_cell(const struct store *store, uint32_t row) {
    const struct arg arg = args_get(store, row);
    return arg.type == ARG_NULL || arg.type == ARG_REAL || arg.type == ARG_STRING ? CELL_NULL : arg.bits;
}

static int64_t string_cell(const struct store *store, uint32_t row) {
    const struct arg arg = args_get(store, row);
    return arg.type == ARG_STRING ? arg.bits : CELL_NULL;
}

static struct value value_if(const struct store *store, uint32_t row, unsigned type) {
    const struct value value = arg_value(store, args_get(store, row));
    return value.type == type ? value : (struct value){.type = VALUE_NULL};
}

static struct value int_value(const struct store *store, uint32_t row, struct buffer *scratch) {
    (void)scratch;
    return value_if(store, row, VALUE_INT);
}

static struct value string_value(const struct store *store, uint32_t row, struct buffer *scratch) {
    (void)scratch;
    return value_if(store, row, VALUE_TEXT);
}

static struct value real_value(const struct store *store, uint32_t row, struct buffer *scratch) {
    (void)scratch;
    return value_if(store, row, VALUE_REAL);
}

static struct value value_type(const struct store *store, uint32_t row, struct buffer *scratch) {
    (void)scratch;
    return (struct value){.type = VALUE_TEXT, .text = text_of(arg_type_name(args_get(store, row).type))};
}

static struct value display_value(const struct store *store, uint32_t row, struct buffer *scratch) {
    const struct arg arg = args_get(store, row);
    if (arg.type == ARG_NULL)
        return (struct value){.type = VALUE_NULL};
    arg_display(store, arg, scratch);
    return (struct value){.type = VALUE_TEXT, .text = buffer_text(scratch)};
}

/* As in Perfetto, also where dur is -1. */
static struct value sched_end(const struct store *store, uint32_t row, struct buffer *scratch) {
    (void)scratch;
    return (struct value){.type = VALUE_INT,
                          .integer = (int64_t)((uint64_t)store_get(store, TABLE_SCHED, SCHED_TS, row) +
                                               (uint64_t)store_get(store, TABLE_SCHED, SCHED_DUR, row))};
}

static struct value is_idle(const struct store *store, uint32_t row, struct buffer *scratch) {
    (void)store, (void)scratch;
    return (struct value){.type = VALUE_INT, .integer = row == 0};
}

const struct catalog_formula *catalog_find_formula(enum table_id table, struct text name) {
    static const struct catalog_formula formulas[] = {
        {TABLE_ARG, "int_value", COLUMN_INT, int_value, int_cell},
        {TABLE_ARG, "string_value", COLUMN_TEXT, string_value, string_cell},
        {TABLE_ARG, "real_value", COLUMN_REAL, real_value, NULL},
        {TABLE_ARG, "value_type", COLUMN_TEXT, value_type, NULL},
        {TABLE_ARG, "display_value", COLUMN_TEXT, display_value, NULL},
        {TABLE_SCHED, "ts_end", COLUMN_INT, sched_end, NULL},
        {TABLE_THREAD, "is_idle", COLUMN_INT, is_idle, NULL},
    };
    for (size_t i = 0; i < COUNT_OF(formulas); i++)
        if (formulas[i].table == table && text_equal(text_of(formulas[i].name), name))
            return &formulas[i];
    return NULL;
}

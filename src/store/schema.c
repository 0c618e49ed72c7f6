/* The names and types of the tables and columns. Stores find them by these names, so a name never changes. */
#include "store/schema.h"

#include "store/computed.h"

/* clang-format off */
#define INT(id) {.name = (id), .type = COLUMN_INT}
#define STR(id) {.name = (id), .type = COLUMN_TEXT}
#define INTERNAL(id) {.name = (id), .type = COLUMN_INT, .internal = true}
#define ROW_ID(id) {.name = (id), .type = COLUMN_INT, .kind = COLUMN_ROW_ID}
#define LOOKUP(id, of_type, through, in_table, in_column, ...) \
    {.name = (id), .type = (of_type), .kind = COLUMN_LOOKUP, .via = (through), .table = (in_table), \
     .column = (in_column), __VA_ARGS__}
#define COMPUTED(id, of_type, formula, ...) \
    {.name = (id), .type = (of_type), .kind = COLUMN_COMPUTED, .compute = (formula), __VA_ARGS__}
#define TABLE(id, specs, stored) {(id), (specs), COUNT_OF(specs), (stored), false}
#define DERIVED(id, specs) {(id), (specs), COUNT_OF(specs), COUNT_OF(specs), true}
/* clang-format on */

static const struct column_spec slice[] = {
    [SLICE_TS] = INT("ts"),
    [SLICE_DUR] = INT("dur"),
    [SLICE_TRACK_ID] = INT("track_id"),
    [SLICE_LABEL] = INTERNAL("label"),
    [SLICE_DEPTH] = INT("depth"),
    [SLICE_PARENT_ID] = INT("parent_id"),
    [SLICE_ARG_SET_ID] = INT("arg_set_id"),
    [SLICE_THREAD_TS] = INT("thread_ts"),
    [SLICE_THREAD_DUR] = INT("thread_dur"),
    [SLICE_STACK_ID] = INT("stack_id"),
    [SLICE_SELF_DUR] = INT("self_dur"),
    [SLICE_ID] = ROW_ID("id"),
    [SLICE_CATEGORY] = LOOKUP("category", COLUMN_TEXT, SLICE_LABEL, TABLE_LABEL, LABEL_CATEGORY),
    [SLICE_NAME] = LOOKUP("name", COLUMN_TEXT, SLICE_LABEL, TABLE_LABEL, LABEL_NAME),
    [SLICE_PARENT_STACK_ID] = COMPUTED("parent_stack_id", COLUMN_INT, slice_parent_stack_id_cells),
    [SLICE_END_TS] = COMPUTED("end_ts", COLUMN_INT, slice_end_ts_cells),
    [SLICE_SOURCE_FILE] = LOOKUP("source_file", COLUMN_TEXT, SLICE_LABEL, TABLE_LABEL, LABEL_SOURCE_FILE),
    [SLICE_SOURCE_LINE] = LOOKUP("source_line", COLUMN_INT, SLICE_LABEL, TABLE_LABEL, LABEL_SOURCE_LINE),
    [SLICE_FILE_ID] = LOOKUP("file_id", COLUMN_INT, SLICE_TRACK_ID, TABLE_TRACK, TRACK_FILE_ID),
    [SLICE_UTID] = LOOKUP("utid", COLUMN_INT, SLICE_TRACK_ID, TABLE_TRACK, TRACK_UTID, .internal = true),
};

static const struct column_spec label[] = {
    [LABEL_CATEGORY] = STR("category"),
    [LABEL_NAME] = STR("name"),
    [LABEL_SOURCE_FILE] = STR("source_file"),
    [LABEL_SOURCE_LINE] = INT("source_line"),
};

static const struct column_spec track[] = {
    [TRACK_NAME] = STR("name"),
    [TRACK_TYPE] = STR("type"),
    [TRACK_PARENT_ID] = INT("parent_id"),
    [TRACK_KIND] = INTERNAL("kind"),
    [TRACK_UTID] = INT("utid"),
    [TRACK_UPID] = INT("upid"),
    [TRACK_CPU] = INT("cpu"),
    [TRACK_UNIT] = STR("unit"),
    [TRACK_FILE_ID] = INT("file_id"),
    [TRACK_OVERFLOW_OF] = INTERNAL("overflow_of"),
    [TRACK_FIRST_ROW] = INTERNAL("first_row"),
    [TRACK_ROW_COUNT] = INTERNAL("row_count"),
    [TRACK_MAX_DEPTH] = INTERNAL("max_depth"),
    [TRACK_ID] = ROW_ID("id"),
};

static const struct column_spec counter[] = {
    [COUNTER_TS] = INT("ts"),
    [COUNTER_TRACK_ID] = INT("track_id"),
    [COUNTER_BITS] = INTERNAL("bits"),
    [COUNTER_IS_INT] = INTERNAL("is_int"),
    [COUNTER_ID] = ROW_ID("id"),
    [COUNTER_VALUE] = COMPUTED("value", COLUMN_NUMBER, counter_value_cells, .exact = COUNTER_INT_VALUE),
    [COUNTER_INT_VALUE] = COMPUTED("int_value", COLUMN_INT, counter_int_value_cells),
    [COUNTER_DUR] = COMPUTED("dur", COLUMN_INT, counter_dur_cells),
    [COUNTER_DELTA] = COMPUTED("delta", COLUMN_NUMBER, counter_delta_cells, .exact = COUNTER_INT_DELTA),
    [COUNTER_INT_DELTA] = COMPUTED("int_delta", COLUMN_INT, counter_int_delta_cells, .internal = true),
    [COUNTER_FILE_ID] = LOOKUP("file_id", COLUMN_INT, COUNTER_TRACK_ID, TABLE_TRACK, TRACK_FILE_ID),
};

static const struct column_spec flow[] = {
    [FLOW_SLICE_OUT] = INT("slice_out"),
    [FLOW_SLICE_IN] = INT("slice_in"),
    [FLOW_LABEL] = INTERNAL("label"),
    [FLOW_OUT_TS] = INTERNAL("out_ts"),
    [FLOW_IN_TS] = INTERNAL("in_ts"),
    [FLOW_ID] = ROW_ID("id"),
    [FLOW_CATEGORY] = LOOKUP("category", COLUMN_TEXT, FLOW_LABEL, TABLE_LABEL, LABEL_CATEGORY),
    [FLOW_NAME] = LOOKUP("name", COLUMN_TEXT, FLOW_LABEL, TABLE_LABEL, LABEL_NAME),
};

static const struct column_spec process[] = {
    [PROCESS_PID] = INT("pid"),
    [PROCESS_NAME] = STR("name"),
    [PROCESS_PARENT_UPID] = INT("parent_upid"),
    [PROCESS_START_TS] = INT("start_ts"),
    [PROCESS_END_TS] = INT("end_ts"),
    [PROCESS_FILE_ID] = INT("file_id"),
    [PROCESS_UPID] = ROW_ID("upid"),
};

static const struct column_spec thread[] = {
    [THREAD_TID] = INT("tid"),
    [THREAD_NAME] = STR("name"),
    [THREAD_UPID] = INT("upid"),
    [THREAD_IS_MAIN_THREAD] = INT("is_main_thread"),
    [THREAD_START_TS] = INT("start_ts"),
    [THREAD_END_TS] = INT("end_ts"),
    [THREAD_FILE_ID] = INT("file_id"),
    [THREAD_FIRST_STATE] = INTERNAL("first_state"),
    [THREAD_STATE_COUNT] = INTERNAL("state_count"),
    [THREAD_UTID] = ROW_ID("utid"),
};

static const struct column_spec cpu[] = {
    [CPU_CPU] = INT("cpu"),
    [CPU_FILE_ID] = INT("file_id"),
    [CPU_FIRST_ROW] = INTERNAL("first_row"),
    [CPU_ROW_COUNT] = INTERNAL("row_count"),
    [CPU_UCPU] = ROW_ID("ucpu"),
};

static const struct column_spec sched[] = {
    [SCHED_TS] = INT("ts"),
    [SCHED_DUR] = INT("dur"),
    [SCHED_UCPU] = INT("ucpu"),
    [SCHED_UTID] = INT("utid"),
    [SCHED_END_STATE] = STR("end_state"),
    [SCHED_PRIORITY] = INT("priority"),
    [SCHED_ID] = ROW_ID("id"),
    [SCHED_CPU] = LOOKUP("cpu", COLUMN_INT, SCHED_UCPU, TABLE_CPU, CPU_CPU),
};

static const struct column_spec thread_state[] = {
    [STATE_TS] = INT("ts"),
    [STATE_DUR] = INT("dur"),
    [STATE_UTID] = INT("utid"),
    [STATE_STATE] = STR("state"),
    [STATE_CPU] = INT("cpu"),
    [STATE_WAKER_UTID] = INT("waker_utid"),
    [STATE_IRQ_CONTEXT] = INT("irq_context"),
    [STATE_ID] = ROW_ID("id"),
};

static const struct column_spec slowest[] = {
    [SLOWEST_SLICE_ID] = INT("slice_id"),
};

static const struct column_spec slice_state[] = {
    [SLICE_STATE_SLICE_ID] = INT("slice_id"),
    [SLICE_STATE_DUR] = INT("dur"),
    [SLICE_STATE_RUNNING_DUR] = INT("running_dur"),
    [SLICE_STATE_RUNNABLE_DUR] = INT("runnable_dur"),
    [SLICE_STATE_BLOCKED_DUR] = INT("blocked_dur"),
    [SLICE_STATE_UNKNOWN_DUR] = INT("unknown_dur"),
    [SLICE_STATE_TS] = LOOKUP("ts", COLUMN_INT, SLICE_STATE_SLICE_ID, TABLE_SLICE, SLICE_TS),
    [SLICE_STATE_NAME] = LOOKUP("name", COLUMN_TEXT, SLICE_STATE_SLICE_ID, TABLE_SLICE, SLICE_NAME),
    [SLICE_STATE_UTID] = LOOKUP("utid", COLUMN_INT, SLICE_STATE_SLICE_ID, TABLE_SLICE, SLICE_UTID),
};

static const struct column_spec ftrace_event[] = {
    [FTRACE_TS] = INT("ts"),
    [FTRACE_NAME] = STR("name"),
    [FTRACE_CPU] = INT("cpu"),
    [FTRACE_UTID] = INT("utid"),
    [FTRACE_ARG_SET_ID] = INT("arg_set_id"),
    [FTRACE_ID] = ROW_ID("id"),
};

static const struct column_spec task[] = {
    [TASK_NAME] = STR("name"),
    [TASK_TYPE_ID] = INT("type_id"),
    [TASK_PRIORITY] = INT("priority"),
    [TASK_POST_TS] = INT("post_ts"),
    [TASK_DISPATCH_TS] = INT("dispatch_ts"),
    [TASK_FINISH_TS] = INT("finish_ts"),
    [TASK_QUEUE_DUR] = INT("queue_dur"),
    [TASK_RUN_DUR] = INT("run_dur"),
    [TASK_TOTAL_DUR] = INT("total_dur"),
    [TASK_UTID] = INT("utid"),
    [TASK_ID] = ROW_ID("id"),
};

static const struct column_spec arg[] = {
    [ARG_SET_ID] = INT("arg_set_id"),
    [ARG_KEY_ID] = INTERNAL("key_id"),
    [ARG_TYPE] = INTERNAL("type"),
    [ARG_BITS] = INTERNAL("bits"),
    [ARG_KEY] = LOOKUP("key", COLUMN_TEXT, ARG_KEY_ID, TABLE_ARG_KEY, ARG_KEY_KEY),
    [ARG_FLAT_KEY] = LOOKUP("flat_key", COLUMN_TEXT, ARG_KEY_ID, TABLE_ARG_KEY, ARG_KEY_FLAT_KEY),
};

static const struct column_spec arg_set[] = {
    [ARG_SET_FIRST_ROW] = INTERNAL("first_row"),
    [ARG_SET_ROW_COUNT] = INTERNAL("row_count"),
};

static const struct column_spec arg_key[] = {
    [ARG_KEY_KEY] = STR("key"),
    [ARG_KEY_FLAT_KEY] = STR("flat_key"),
};

static const struct column_spec stats[] = {
    [STATS_NAME] = STR("name"),         [STATS_VALUE] = INT("value"),
    [STATS_SEVERITY] = STR("severity"), [STATS_DESCRIPTION] = STR("description"),
    [STATS_MESSAGE] = STR("message"),
};

static const struct column_spec metadata[] = {
    [METADATA_NAME] = STR("name"),
    [METADATA_STR_VALUE] = STR("str_value"),
    [METADATA_INT_VALUE] = INT("int_value"),
    [METADATA_FILE_ID] = INT("file_id"),
};

static const struct column_spec bounds[] = {
    [BOUNDS_START_TS] = INT("start_ts"),
    [BOUNDS_END_TS] = INT("end_ts"),
};

static const struct column_spec file[] = {
    [FILE_NAME] = STR("name"),         [FILE_FORMAT] = STR("format"), [FILE_CLOCK] = STR("clock"),
    [FILE_SHIFT_NS] = INT("shift_ns"), [FILE_ID] = ROW_ID("id"),
};

static const struct column_spec clock_sync[] = {
    [CLOCK_SYNC_TS] = INT("ts"),
    [CLOCK_SYNC_CLOCK] = STR("clock_name"),
    [CLOCK_SYNC_VALUE] = INT("clock_value"),
    [CLOCK_SYNC_FILE_ID] = INT("file_id"),
};

static const struct column_spec string[] = {
    [STRING_PAGE] = INTERNAL("page"),
    [STRING_OFFSET] = INTERNAL("offset"),
    [STRING_LENGTH] = INTERNAL("length"),
};

static const struct column_spec index_rows[] = {
    [INDEX_ROW] = INTERNAL("row"),
};

static const struct column_spec lod_node[] = {
    [LOD_NODE_SERIES] = INTERNAL("series"),
    [LOD_NODE_BEGIN] = INTERNAL("begin"),
    [LOD_NODE_END] = INTERNAL("end"),
    [LOD_NODE_SHIFT] = INTERNAL("shift"),
    [LOD_NODE_FIRST_ITEM] = INTERNAL("first_item"),
    [LOD_NODE_ITEM_COUNT] = INTERNAL("item_count"),
};

static const struct column_spec lod_item[] = {
    [LOD_ITEM_BEGIN] = INTERNAL("begin"), [LOD_ITEM_SPAN] = INTERNAL("span"),
    [LOD_ITEM_BUSY] = INTERNAL("busy"),   [LOD_ITEM_KEY] = INTERNAL("key"),
    [LOD_ITEM_LOW] = INTERNAL("low"),     [LOD_ITEM_HIGH] = INTERNAL("high"),
    [LOD_ITEM_ROW] = INTERNAL("row"),     [LOD_ITEM_COUNT] = INTERNAL("count"),
    [LOD_ITEM_DEPTH] = INTERNAL("depth"),
};

static const struct column_spec lod_overview[] = {
    [LOD_OVERVIEW_COUNT] = INTERNAL("count"),
};

static const struct column_spec string_slot[] = {
    [STRING_SLOT_ID] = INTERNAL("string"),
};

static const struct table_spec tables[TABLE_COUNT] = {
    [TABLE_SLICE] = TABLE("slice", slice, SLICE_STORED),
    [TABLE_LABEL] = TABLE("label", label, LABEL_STORED),
    [TABLE_TRACK] = TABLE("track", track, TRACK_STORED),
    [TABLE_COUNTER] = TABLE("counter", counter, COUNTER_STORED),
    [TABLE_FLOW] = TABLE("flow", flow, FLOW_STORED),
    [TABLE_PROCESS] = TABLE("process", process, PROCESS_STORED),
    [TABLE_THREAD] = TABLE("thread", thread, THREAD_STORED),
    [TABLE_CPU] = TABLE("cpu", cpu, CPU_STORED),
    [TABLE_SCHED] = TABLE("sched", sched, SCHED_STORED),
    [TABLE_THREAD_STATE] = TABLE("thread_state", thread_state, STATE_STORED),
    [TABLE_FTRACE_EVENT] = TABLE("ftrace_event", ftrace_event, FTRACE_STORED),
    [TABLE_TASK] = TABLE("task", task, TASK_STORED),
    [TABLE_ARG] = TABLE("args", arg, ARG_STORED),
    [TABLE_ARG_SET] = TABLE("arg_set", arg_set, ARG_SET_STORED),
    [TABLE_ARG_KEY] = TABLE("arg_key", arg_key, ARG_KEY_STORED),
    [TABLE_STATS] = TABLE("stats", stats, STATS_STORED),
    [TABLE_METADATA] = TABLE("metadata", metadata, METADATA_STORED),
    [TABLE_BOUNDS] = TABLE("trace_bounds", bounds, BOUNDS_STORED),
    [TABLE_FILE] = TABLE("trace_file", file, FILE_STORED),
    [TABLE_CLOCK_SYNC] = TABLE("clock_snapshot", clock_sync, CLOCK_SYNC_STORED),
    [TABLE_STRING] = TABLE("string", string, STRING_STORED),
    [TABLE_SLICE_STATE] = {"slice_state", slice_state, SLICE_STATE_COLUMNS, SLICE_STATE_STORED, true},
    [TABLE_SLICE_BY_LABEL] = DERIVED("slice_by_label", index_rows),
    [TABLE_SLOWEST_BY_LABEL] = DERIVED("slowest_by_label", slowest),
    [TABLE_FLOW_BY_SLICE_IN] = DERIVED("flow_by_slice_in", index_rows),
    [TABLE_FLOW_BY_SLICE_OUT] = DERIVED("flow_by_slice_out", index_rows),
    [TABLE_SCHED_BY_UTID] = DERIVED("sched_by_utid", index_rows),
    [TABLE_LOD_NODE] = DERIVED("lod_node", lod_node),
    [TABLE_LOD_ITEM] = DERIVED("lod_item", lod_item),
    [TABLE_LOD_OVERVIEW] = DERIVED("lod_overview", lod_overview),
    [TABLE_STRING_SLOT] = DERIVED("string_slot", string_slot),
};

const struct table_spec *schema_table(enum table_id id) {
    return &tables[id];
}

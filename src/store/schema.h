/* The tables of a store and their columns; schema.c has their names and types, docs/reference/tables.md their
 * meaning. In each table the stored columns come first, up to its _STORED: they make the row that a
 * table_writer takes. An id is a row number. */
#ifndef STORE_SCHEMA_H
#define STORE_SCHEMA_H

#include "store/column.h"

enum table_id {
    TABLE_SLICE,
    TABLE_LABEL,
    TABLE_TRACK,
    TABLE_COUNTER,
    TABLE_FLOW,
    TABLE_PROCESS,
    TABLE_THREAD,
    TABLE_CPU,
    TABLE_SCHED,
    TABLE_THREAD_STATE,
    TABLE_FTRACE_EVENT,
    TABLE_TASK,
    TABLE_ARG,
    TABLE_ARG_SET,
    TABLE_ARG_KEY,
    TABLE_STATS,
    TABLE_METADATA,
    TABLE_BOUNDS,
    TABLE_FILE,
    TABLE_CLOCK_SYNC,
    TABLE_STRING,
    /* Derived tables: indexes and summaries that store_derive builds on first use. */
    TABLE_SLICE_STATE,
    TABLE_SLICE_BY_LABEL,
    TABLE_SLOWEST_BY_LABEL,
    TABLE_FLOW_BY_SLICE_IN,
    TABLE_FLOW_BY_SLICE_OUT,
    TABLE_SCHED_BY_UTID,
    TABLE_LOD_NODE,
    TABLE_LOD_ITEM,
    TABLE_LOD_OVERVIEW,
    TABLE_STRING_SLOT,
    TABLE_COUNT
};

/* A track's slices are adjacent, in order of begin time, each parent before its children. So a slice's
 * descendants are the rows that follow it while they are deeper, and parent_id is below id. */
enum {
    SLICE_TS,
    SLICE_DUR, /* -1 if it never ended. */
    SLICE_TRACK_ID,
    SLICE_LABEL,
    SLICE_DEPTH,
    SLICE_PARENT_ID,
    SLICE_ARG_SET_ID,
    SLICE_THREAD_TS,
    SLICE_THREAD_DUR,
    SLICE_STACK_ID,
    SLICE_SELF_DUR,
    SLICE_STORED,
    SLICE_ID = SLICE_STORED,
    SLICE_CATEGORY,
    SLICE_NAME,
    SLICE_PARENT_STACK_ID,
    SLICE_END_TS, /* The trace's end if it never ended. */
    SLICE_SOURCE_FILE,
    SLICE_SOURCE_LINE,
    SLICE_FILE_ID,
    SLICE_UTID,
    SLICE_COLUMNS
};

/* What a slice or a flow is called. Row 0 is all NULL. Rows that differ in source alone share a name. */
enum {
    LABEL_CATEGORY,
    LABEL_NAME,
    LABEL_SOURCE_FILE,
    LABEL_SOURCE_LINE,
    LABEL_STORED
};

enum track_kind {
    TRACK_SLICES,
    TRACK_COUNTER
};

enum {
    TRACK_NAME,
    TRACK_TYPE,
    TRACK_PARENT_ID,
    TRACK_KIND,
    TRACK_UTID, /* At most one of utid, upid and cpu is set; none for a global track. */
    TRACK_UPID,
    TRACK_CPU,
    TRACK_UNIT,
    TRACK_FILE_ID,
    TRACK_OVERFLOW_OF, /* The track on which this one's slices did not nest, or NULL. */
    TRACK_FIRST_ROW,   /* In slice or counter, by its kind. */
    TRACK_ROW_COUNT,
    TRACK_MAX_DEPTH,
    TRACK_STORED,
    TRACK_ID = TRACK_STORED,
    TRACK_COLUMNS
};

/* A track's samples are adjacent and in time order. */
enum {
    COUNTER_TS,
    COUNTER_TRACK_ID,
    COUNTER_BITS, /* An integer, or the bits of a double. */
    COUNTER_IS_INT,
    COUNTER_STORED,
    COUNTER_ID = COUNTER_STORED,
    COUNTER_VALUE,
    COUNTER_INT_VALUE,
    COUNTER_DUR,
    COUNTER_DELTA,
    COUNTER_INT_DELTA,
    COUNTER_FILE_ID,
    COUNTER_COLUMNS
};

enum {
    FLOW_SLICE_OUT,
    FLOW_SLICE_IN,
    FLOW_LABEL,
    FLOW_OUT_TS, /* The times of the two flow events. */
    FLOW_IN_TS,
    FLOW_STORED,
    FLOW_ID = FLOW_STORED,
    FLOW_CATEGORY,
    FLOW_NAME,
    FLOW_COLUMNS
};

/* Row 0 of process and of thread is the idle task, with id 0, as in Perfetto. All files share it. */
enum {
    PROCESS_PID,
    PROCESS_NAME,
    PROCESS_PARENT_UPID,
    PROCESS_START_TS,
    PROCESS_END_TS,
    PROCESS_FILE_ID,
    PROCESS_STORED,
    PROCESS_UPID = PROCESS_STORED,
    PROCESS_COLUMNS
};

enum {
    THREAD_TID,
    THREAD_NAME,
    THREAD_UPID,
    THREAD_IS_MAIN_THREAD,
    THREAD_START_TS,
    THREAD_END_TS,
    THREAD_FILE_ID,
    THREAD_FIRST_STATE, /* Its rows in thread_state. */
    THREAD_STATE_COUNT,
    THREAD_STORED,
    THREAD_UTID = THREAD_STORED,
    THREAD_COLUMNS
};

/* One row for each CPU of each file, with its rows in sched. */
enum {
    CPU_CPU,
    CPU_FILE_ID,
    CPU_FIRST_ROW,
    CPU_ROW_COUNT,
    CPU_STORED,
    CPU_UCPU = CPU_STORED,
    CPU_COLUMNS
};

/* A CPU's rows are adjacent and in time order. */
enum {
    SCHED_TS,
    SCHED_DUR,
    SCHED_UCPU,
    SCHED_UTID,
    SCHED_END_STATE,
    SCHED_PRIORITY,
    SCHED_STORED,
    SCHED_ID = SCHED_STORED,
    SCHED_CPU,
    SCHED_COLUMNS
};

/* A thread's rows are adjacent and in time order. The waker stands on the runnable row that it began. */
enum {
    STATE_TS,
    STATE_DUR,
    STATE_UTID,
    STATE_STATE,
    STATE_CPU,
    STATE_WAKER_UTID,
    STATE_IRQ_CONTEXT, /* With a waker: 1 if that thread only happened to be running when an interrupt did it.
                        */
    STATE_STORED,
    STATE_ID = STATE_STORED,
    STATE_COLUMNS
};

/* One row for each slice of a thread. The four parts sum to dur, which is never -1. */
enum {
    SLICE_STATE_SLICE_ID,
    SLICE_STATE_DUR,
    SLICE_STATE_RUNNING_DUR,
    SLICE_STATE_RUNNABLE_DUR,
    SLICE_STATE_BLOCKED_DUR,
    SLICE_STATE_UNKNOWN_DUR,
    SLICE_STATE_STORED,
    SLICE_STATE_TS = SLICE_STATE_STORED,
    SLICE_STATE_NAME,
    SLICE_STATE_UTID,
    SLICE_STATE_COLUMNS
};

enum {
    FTRACE_TS,
    FTRACE_NAME,
    FTRACE_CPU,
    FTRACE_UTID,
    FTRACE_ARG_SET_ID,
    FTRACE_STORED,
    FTRACE_ID = FTRACE_STORED,
    FTRACE_COLUMNS
};

enum {
    TASK_NAME,
    TASK_TYPE_ID,
    TASK_PRIORITY,
    TASK_POST_TS,
    TASK_DISPATCH_TS,
    TASK_FINISH_TS,
    TASK_QUEUE_DUR,
    TASK_RUN_DUR,
    TASK_TOTAL_DUR,
    TASK_UTID,
    TASK_STORED,
    TASK_ID = TASK_STORED,
    TASK_COLUMNS
};

/* A set's rows are adjacent, and sets are in order. store/args.h reads them. */
enum {
    ARG_SET_ID,
    ARG_KEY_ID,
    ARG_TYPE,
    ARG_BITS,
    ARG_STORED,
    ARG_KEY = ARG_STORED,
    ARG_FLAT_KEY,
    ARG_COLUMNS
};

/* Row 0 is the empty set, to which nothing refers. */
enum {
    ARG_SET_FIRST_ROW,
    ARG_SET_ROW_COUNT,
    ARG_SET_STORED
};

/* "args.box.sides[1]", and the same without indexes. */
enum {
    ARG_KEY_KEY,
    ARG_KEY_FLAT_KEY,
    ARG_KEY_STORED
};

/* Every stat has a row. `message` tells of its first occurrence: "FILE: byte N: CAUSE", or NULL. */
enum {
    STATS_NAME,
    STATS_VALUE,
    STATS_SEVERITY,
    STATS_DESCRIPTION,
    STATS_MESSAGE,
    STATS_STORED
};

enum {
    METADATA_NAME,
    METADATA_STR_VALUE,
    METADATA_INT_VALUE,
    METADATA_FILE_ID,
    METADATA_STORED
};

enum {
    BOUNDS_START_TS,
    BOUNDS_END_TS,
    BOUNDS_STORED
};

/* shift_ns was added to the file's own timestamps. */
enum {
    FILE_NAME,
    FILE_FORMAT,
    FILE_CLOCK,
    FILE_SHIFT_NS,
    FILE_STORED,
    FILE_ID = FILE_STORED,
    FILE_COLUMNS
};

/* At the trace's time `ts`, the clock read clock_value. */
enum {
    CLOCK_SYNC_TS,
    CLOCK_SYNC_CLOCK,
    CLOCK_SYNC_VALUE,
    CLOCK_SYNC_FILE_ID,
    CLOCK_SYNC_STORED
};

/* Where each string lies in the store's text. Row 0 stands for no string. */
enum {
    STRING_PAGE,
    STRING_OFFSET,
    STRING_LENGTH,
    STRING_STORED
};

/* Each index: see store/index.h. */
enum {
    INDEX_ROW,
    INDEX_STORED
};

/* The level-of-detail index, which analysis/lod/tree.h describes. Nodes are in the order of their series. */
enum {
    LOD_NODE_SERIES,
    LOD_NODE_BEGIN,
    LOD_NODE_END,
    LOD_NODE_SHIFT, /* NULL if the node has no picture. */
    LOD_NODE_FIRST_ITEM,
    LOD_NODE_ITEM_COUNT,
    LOD_NODE_STORED
};

enum {
    LOD_ITEM_BEGIN,
    LOD_ITEM_SPAN,
    LOD_ITEM_BUSY,
    LOD_ITEM_KEY,
    LOD_ITEM_LOW,
    LOD_ITEM_HIGH,
    LOD_ITEM_ROW,
    LOD_ITEM_COUNT,
    LOD_ITEM_DEPTH,
    LOD_ITEM_STORED
};

enum {
    LOD_OVERVIEW_COUNT,
    LOD_OVERVIEW_STORED
};

/* For each label, its longest slice, or NULL. */
enum {
    SLOWEST_SLICE_ID,
    SLOWEST_STORED
};

/* A hash table of string ids, with linear probing. */
enum {
    STRING_SLOT_ID,
    STRING_SLOT_STORED
};

#define TABLE_MAX_COLUMNS 24

struct table_spec {
    const char *name;
    const struct column_spec *columns;
    int column_count, stored_count;
    bool derived;
};

const struct table_spec *schema_table(enum table_id id);

#endif

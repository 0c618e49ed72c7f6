/* The tables of a store and their columns, made from the declarations in tables.def.
 *
 * For a table declared as TABLE(TABLE_FLOW, FLOW, "flow", ...), this gives TABLE_FLOW, a constant for each
 * column, and FLOW_STORED and FLOW_COLUMNS. The stored columns come first, up to FLOW_STORED: they make the
 * row that a table_writer takes. An id is a row number. */
#ifndef SCHEMA_SCHEMA_H
#define SCHEMA_SCHEMA_H

#include <stdbool.h>

#define TABLE_MAX_COLUMNS 24
#define NO_COLUMN (-1)

/* clang-format off */
enum table_id {
#define TABLE(id, ...) id,
#include "schema/expand.h"
    TABLE_COUNT
};

#define TABLE(id, prefix, name, ...) enum { __VA_ARGS__ prefix##_STORED };
#define STORED_COLUMN(id, ...) id,
#include "schema/expand.h"

#define TABLE(id, prefix, name, ...) \
    enum { prefix##_LAST_STORED = prefix##_STORED - 1, __VA_ARGS__ prefix##_COLUMNS };
#define UNSTORED_COLUMN(id, ...) id,
#include "schema/expand.h"
/* clang-format on */

/* The cells of TRACK_KIND. */
enum track_kind {
    TRACK_SLICES,
    TRACK_COUNTER
};

/* What a column's cells stand for, and so what a merge, a shift or a cut must do with them. */
enum column_role {
    HOLDS_VALUE,    /* A number that means the same in any trace. Declared INTEGER, REAL or NUMBER. */
    HOLDS_TIME,     /* A moment on the trace's timeline. It moves with its file. */
    HOLDS_DURATION, /* Nanoseconds, or -1 for something that never ended. */
    HOLDS_STRING,   /* A string's id. */
    HOLDS_ROW,      /* A row of the table `target`. */
    HOLDS_ARG_SET   /* A set of arguments. */
};

enum column_type {
    COLUMN_INT,
    COLUMN_REAL,
    COLUMN_TEXT,
    COLUMN_NUMBER /* A double, but see `exact` below. */
};

enum column_kind {
    COLUMN_STORED,
    COLUMN_ROW_ID,
    COLUMN_LOOKUP,  /* Column `via` gives a row of `table`, whose `column` gives the cell. */
    COLUMN_COMPUTED /* By `formula`, from other columns. */
};

struct column_spec {
    const char *name;
    enum column_role role;
    enum table_id target; /* For HOLDS_ROW. */
    enum column_type type;
    enum column_kind kind;
    int via, table, column;
    int exact; /* For COLUMN_NUMBER: the sibling that holds the value as an integer, if it is one. */
    const struct column_formula *formula;

    bool internal;   /* Weft's own bookkeeping: neither SQL nor Parquet shows it. */
    bool hidden;     /* SQL gives it by name, but `select *` leaves it out. */
    bool sql_only;   /* Parquet leaves it out. */
    bool views_only; /* In SQL only the views that name it have it. */
    bool optional;   /* For the time that rows are ordered by: it may be NULL, which comes first. */
};

/* Who carries a table's rows, besides a .weftdb file. */
enum table_export {
    IN_SQL = 1,
    IN_PARQUET = 2,
    IN_JSON = 4,
    IN_PERFETTO = 8,
    IN_FXT = 16,
    IN_FOLDED = 32,
    IN_PPROF = 64,
    IN_QUERIES = IN_SQL | IN_PARQUET,
    IN_TIMELINES = IN_JSON | IN_PERFETTO | IN_FXT
};

/* A table is plain unless it is `modelled` or `derived`. The rows of a plain table are taken as they are
 * given, and the roles of its stored columns are all that a merge or a cut needs to know:
 *   - A row with one time lasts for its first duration, or is a moment if it has none. A row with several
 *     times lasts from the earliest to the latest. A cut keeps the rows that overlap its window.
 *   - A row belongs to the first thread, process or track that it refers to, and goes if that goes.
 *   - It may refer to files, threads, processes, tracks, labels and stacks. It may not refer to slices, whose
 *     rows are settled last. */
struct table_spec {
    const char *name;
    const struct column_spec *columns;
    int column_count, stored_count;

    bool modelled; /* The model works its rows out from events, and a merge gives it those events again. */
    bool derived;  /* An index or a summary, which store_derive builds on first use. */
    /* Its rows are what happened. A trace without any is empty, and a format that lacks them says so. */
    bool holds_events;
    const char *rows_are; /* For that message. NULL gives "rows of NAME". */
    unsigned exports;     /* Of enum table_export. */

    bool is_grouped, is_ordered;
    int group_column, first_row_column, order_column;
};

const struct table_spec *schema_table(enum table_id id);

static inline bool schema_is_plain(const struct table_spec *spec) {
    return !spec->modelled && !spec->derived;
}

/* The first stored column that refers to a thread, a process or a track, or NO_COLUMN. */
int schema_find_owner(const struct table_spec *spec);
/* The first column that refers to a file, or NO_COLUMN. */
int schema_find_file(const struct table_spec *spec);

/* When the rows of a plain table happen, by the rule above. */
struct schema_timing {
    int time_count;
    int time_column;     /* The first, or NO_COLUMN. */
    int duration_column; /* NO_COLUMN unless there is exactly one time, and a duration. */
};

struct schema_timing schema_timing(const struct table_spec *spec);

#endif

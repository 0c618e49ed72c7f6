/* A kind of track, as the level of detail sees it: where its rows are, and how to read them as items.
 * Each kind is a file in kinds/, and docs/internals/adding-a-track.md shows how to add one. */
#ifndef ANALYSIS_LOD_KIND_H
#define ANALYSIS_LOD_KIND_H

#include "store/store.h"

#define LOD_BATCH_ROWS 256U

/* One row, or several of one depth. Times count from the trace's start. */
struct lod_item {
    int64_t begin_ns, end_ns;
    int64_t busy_ns;  /* The sum of the rows' durations. */
    int64_t key;      /* Of `row`. It gives the item its name and colour; each kind says what it is. */
    double low, high; /* The range of a counter's values. */
    uint32_t row;     /* The one that stands for the item: a long one, or a counter's last. */
    uint32_t count, depth;
};

/* The columns that a row's item is made from. */
struct lod_columns {
    enum table_id table;
    int ts, dur, key;
};

struct lod_kind {
    const char *name;    /* That of its table in SQL, and of its module in ui/tracks/. */
    enum table_id owner; /* Each row of this table has one series, which may be empty. */
    /* A series' rows. They are adjacent and in time order. NULL for a plain table that is ORDERED_BY its
     * time. */
    struct rows (*rows)(const struct store *store, uint32_t id);
    struct lod_columns columns;

    /* The rest is optional. */

    /* Completes the items of adjacent rows: gives them a depth other than 0, or a counter's values. */
    void (*complete)(const struct store *store, struct lod_item *items, uint32_t count);
    /* How many lanes a series is drawn in, if that can be more than one. */
    uint32_t (*lanes)(const struct store *store, uint32_t id);
    /* The text that a key stands for. Without this, the page gets the key itself. */
    struct text (*name_of_key)(const struct store *store, int64_t key);
    bool keys_are_stacks; /* They are call sites, and the page gets all their frames. */
    bool is_plot;         /* Each row has a value, which holds until the next row. */
    bool in_overview;     /* Its rows count in the strip that shows how busy the trace is. */
};

/* The registry. A kind's number is what stores and the first release's requests call it. Both give NULL if
 * there is no such kind. */
const struct lod_kind *lod_kind_numbered(size_t number);
const struct lod_kind *lod_kind_named(struct text name);
uint32_t lod_kind_number(const struct lod_kind *kind);

/* The rows of one kind that share an owner, such as one CPU's. */
struct lod_series {
    const struct lod_kind *kind;
    uint32_t id; /* The owner's. */
};

/* Empty if there is no such owner. */
struct rows lod_series_rows(const struct store *store, struct lod_series series);
/* The first of the series' rows that begins at or after a timestamp, or the end of its rows. */
uint32_t lod_series_row_from(const struct store *store, struct lod_series series, int64_t ts);

/* Whether the row never ended. */
bool lod_row_is_unfinished(const struct store *store, const struct lod_kind *kind, uint32_t row);

/* Makes an item of each of `count` rows of one series, which are at most LOD_BATCH_ROWS. Whatever the cells
 * hold, an item lies within the trace. */
void lod_read_rows(const struct store *store, const struct lod_kind *kind, uint32_t first, uint32_t count,
                   struct lod_item *items);

#endif

/* Reads a window of a series through the tree that tree.h describes. */
#include "analysis/lod/tree.h"

struct reader {
    const struct store *store;
    const struct lod_kind *kind;
    struct lod_window window;
    struct lod_merger merger;
};

unsigned lod_shift(int64_t span_ns, uint32_t cells) {
    unsigned shift = 0;
    while (shift < LOD_MAX_SHIFT && (span_ns - 1) >> shift >= (int64_t)cells)
        shift++;
    return shift;
}

/* Hands the items that touch the window to the merger. */
static void take(struct reader *reader, struct lod_item *items, uint32_t count) {
    const struct lod_window window = reader->window;
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (items[i].end_ns < window.begin_ns || items[i].begin_ns > window.end_ns ||
            items[i].depth < window.first_depth || items[i].depth >= window.end_depth)
            continue;
        if (kept != i)
            items[kept] = items[i];
        kept++;
    }
    lod_merger_add(&reader->merger, items, kept);
}

static void read_rows(struct reader *reader, struct rows rows) {
    struct lod_item items[LOD_BATCH_ROWS];
    for (uint32_t first = rows.first; first < rows.end;) {
        const uint32_t count = MIN(LOD_BATCH_ROWS, rows.end - first);
        lod_read_rows(reader->store, reader->kind, first, count, items);
        if (items[0].begin_ns > reader->window.end_ns)
            return;
        take(reader, items, count);
        first += count;
    }
}

static void read_stored_items(struct reader *reader, uint32_t first, uint32_t count) {
    const uint64_t deepest =
        (uint64_t)store_rows(reader->store, TABLE_SLICE) + 1; /* Even in a damaged file. */
    int64_t cells[LOD_ITEM_STORED][LOD_BATCH_ROWS];
    struct lod_item items[LOD_BATCH_ROWS];
    for (int column = 0; column < LOD_ITEM_STORED; column++)
        column_read(store_column(reader->store, TABLE_LOD_ITEM, column), first, count, cells[column]);
    for (uint32_t i = 0; i < count; i++) {
        items[i] = (struct lod_item){
            .begin_ns = cells[LOD_ITEM_BEGIN][i],
            .end_ns = (int64_t)((uint64_t)cells[LOD_ITEM_BEGIN][i] + (uint64_t)cells[LOD_ITEM_SPAN][i]),
            .busy_ns = cells[LOD_ITEM_BUSY][i],
            .key = cells[LOD_ITEM_KEY][i],
            .low = cell_to_real(cells[LOD_ITEM_LOW][i]),
            .high = cell_to_real(cells[LOD_ITEM_HIGH][i]),
            .row = (uint32_t)cells[LOD_ITEM_ROW][i],
            .count = (uint32_t)cells[LOD_ITEM_COUNT][i],
            .depth = (uint32_t)MIN((uint64_t)cells[LOD_ITEM_DEPTH][i], deepest),
        };
    }
    take(reader, items, count);
}

static void read_picture(struct reader *reader, uint32_t node) {
    const uint32_t rows = store_rows(reader->store, TABLE_LOD_ITEM);
    uint32_t first = store_get_row(reader->store, TABLE_LOD_NODE, LOD_NODE_FIRST_ITEM, node);
    const uint32_t count = store_get_row(reader->store, TABLE_LOD_NODE, LOD_NODE_ITEM_COUNT, node);
    const uint32_t end = (uint32_t)MIN((uint64_t)first + count, rows);
    while (first < end) {
        const uint32_t batch = MIN(LOD_BATCH_ROWS, end - first);
        read_stored_items(reader, first, batch);
        first += batch;
    }
}

static uint32_t subtree_nodes(struct rows rows, unsigned level) {
    uint32_t nodes = 0;
    for (unsigned below = 0; below <= level; below++)
        nodes += (uint32_t)((rows.end - rows.first + lod_node_rows(below) - 1) / lod_node_rows(below));
    return nodes;
}

/* NOLINTNEXTLINE(misc-no-recursion): a tree has at most eight levels. */
static void read_subtree(struct reader *reader, struct rows rows, unsigned level, uint32_t first_node) {
    const struct store *store = reader->store;
    const uint32_t node = first_node + subtree_nodes(rows, level) - 1;
    if (store_get(store, TABLE_LOD_NODE, LOD_NODE_BEGIN, node) > reader->window.end_ns ||
        store_get(store, TABLE_LOD_NODE, LOD_NODE_END, node) < reader->window.begin_ns)
        return;
    const int64_t shift = store_get(store, TABLE_LOD_NODE, LOD_NODE_SHIFT, node);
    if (shift != CELL_NULL && shift <= reader->window.shift) {
        read_picture(reader, node);
    } else if (level == 0) {
        read_rows(reader, rows);
    } else {
        for (uint32_t first = rows.first; first < rows.end;) {
            const struct rows child = lod_child_rows(rows, level, first);
            read_subtree(reader, child, level - 1, first_node);
            first_node += subtree_nodes(child, level - 1);
            first = child.end;
        }
    }
}

/* A plot keeps its value until the next one, so the window opens at the last value before it. */
static int64_t last_value_before(const struct store *store, struct lod_series series, int64_t time_ns) {
    const int64_t ts = (int64_t)((uint64_t)store_start_ts(store) + (uint64_t)time_ns);
    const uint32_t after = lod_series_row_from(store, series, ts);
    if (after == lod_series_rows(store, series).first)
        return time_ns;
    struct lod_item value;
    lod_read_rows(store, series.kind, after - 1, 1, &value);
    return value.begin_ns;
}

/* NO_ROW if the series has no tree: it is short, or the store was saved before its kind existed. */
static uint32_t first_node_of(const struct store *store, struct lod_series series) {
    const struct column *owners = store_column(store, TABLE_LOD_NODE, LOD_NODE_SERIES);
    const uint32_t node = column_lower_bound(owners, 0, owners->rows, lod_series_cell(series));
    return column_get(owners, node) == lod_series_cell(series) ? node : NO_ROW;
}

bool lod_read(const struct store *store, struct lod_series series, struct lod_window window,
              lod_items *items) {
    const struct rows rows = lod_series_rows(store, series);
    const uint32_t first_node = first_node_of(store, series);
    struct reader reader = {.store = store, .kind = series.kind, .window = window};
    if (series.kind->is_plot)
        reader.window.begin_ns = last_value_before(store, series, window.begin_ns);
    items->count = 0;
    reader.merger.draws_lots = series.kind->keys_are_stacks;
    lod_merger_start(&reader.merger, items, window.shift);
    if (first_node == NO_ROW)
        read_rows(&reader, rows);
    else
        read_subtree(&reader, rows, lod_root_level(rows), first_node);
    lod_merger_free(&reader.merger);
    return !reader.merger.failed;
}

void lod_overview(const struct store *store, int64_t counts[static LOD_OVERVIEW_PARTS]) {
    for (uint32_t part = 0; part < LOD_OVERVIEW_PARTS; part++) {
        const int64_t count = store_get(store, TABLE_LOD_OVERVIEW, LOD_OVERVIEW_COUNT, part);
        counts[part] = MAX(count, 0);
    }
}

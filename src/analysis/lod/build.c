/* Builds the level-of-detail tables in one pass over the rows, holding one node's items for each level.
 * A leaf's picture has at most an eighth as many items as rows, and each level a quarter of the one below.
 */
#include "analysis/lod/tree.h"
#include "store/writer.h"

#define LEAF_BUDGET 512U
#define MAX_LEVELS 9 /* Enough for 2^32 rows, and a place for the root's picture. */

struct builder {
    const struct store *store;
    struct lod_series series;
    struct table_writer nodes, items;
    struct lod_merger merger;
    lod_items parts[MAX_LEVELS]; /* What the node being built at each level is made from. */
    double parts_per_ns;
    int64_t overview[LOD_OVERVIEW_PARTS];
};

static void count_in_overview(struct builder *builder, const struct lod_item *items, size_t count) {
    if (!builder->series.kind->in_overview)
        return;
    for (size_t i = 0; i < count; i++) {
        const size_t part = (size_t)((double)items[i].begin_ns * builder->parts_per_ns);
        builder->overview[MIN(part, LOD_OVERVIEW_PARTS - 1)]++;
    }
}

/* Fills parts[0] from at most LOD_LEAF_ROWS rows. */
static void read_leaf(struct builder *builder, struct rows rows) {
    lod_items *leaf = &builder->parts[0];
    leaf->count = rows.end - rows.first;
    for (uint32_t done = 0; done < leaf->count; done += LOD_BATCH_ROWS)
        lod_read_rows(builder->store, builder->series.kind, rows.first + done,
                      MIN(LOD_BATCH_ROWS, (uint32_t)leaf->count - done), leaf->items + done);
    count_in_overview(builder, leaf->items, leaf->count);
}

static void write_item(struct builder *builder, const struct lod_item *item) {
    const int64_t row[LOD_ITEM_STORED] = {
        [LOD_ITEM_BEGIN] = item->begin_ns,
        [LOD_ITEM_SPAN] = item->end_ns - item->begin_ns,
        [LOD_ITEM_BUSY] = item->busy_ns,
        [LOD_ITEM_KEY] = item->key,
        [LOD_ITEM_LOW] = cell_of_real(item->low),
        [LOD_ITEM_HIGH] = cell_of_real(item->high),
        [LOD_ITEM_ROW] = item->row,
        [LOD_ITEM_COUNT] = item->count,
        [LOD_ITEM_DEPTH] = item->depth,
    };
    table_writer_add(&builder->items, row);
}

/* Writes the node whose items are those of `list` from `first` on. Its shift is NULL if it has no picture. */
static void write_node(struct builder *builder, const lod_items *list, size_t first, int64_t shift) {
    int64_t row[LOD_NODE_STORED] = {
        [LOD_NODE_SERIES] = lod_series_cell(builder->series),
        [LOD_NODE_BEGIN] = INT64_MAX,
        [LOD_NODE_SHIFT] = shift,
        [LOD_NODE_FIRST_ITEM] = builder->items.rows,
    };
    for (size_t i = first; i < list->count; i++) {
        row[LOD_NODE_BEGIN] = MIN(row[LOD_NODE_BEGIN], list->items[i].begin_ns);
        row[LOD_NODE_END] = MAX(row[LOD_NODE_END], list->items[i].end_ns);
        if (shift != CELL_NULL)
            write_item(builder, &list->items[i]);
    }
    row[LOD_NODE_ITEM_COUNT] = builder->items.rows - row[LOD_NODE_FIRST_ITEM];
    table_writer_add(&builder->nodes, row);
}

/* Writes a subtree, adds its items to those of the level above, and returns the shift that they have. */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_LEVELS bounds it. */
static unsigned build_node(struct builder *builder, struct rows rows, unsigned level) {
    lod_items *parts = &builder->parts[level], *above = &builder->parts[level + 1];
    unsigned least = 0;
    parts->count = 0;
    if (level == 0)
        read_leaf(builder, rows);
    for (uint32_t first = rows.first; level > 0 && first < rows.end;) {
        const struct rows child = lod_child_rows(rows, level, first);
        const unsigned child_shift = build_node(builder, child, level - 1);
        least = MAX(least, child_shift);
        first = child.end;
    }
    const unsigned fitting = lod_merger_fit(&builder->merger, parts, least, (size_t)LEAF_BUDGET << level);
    const bool fits = fitting <= LOD_MAX_SHIFT;
    const unsigned shift = fits ? fitting : least;
    const size_t first_item = above->count;
    lod_merger_start(&builder->merger, above, shift);
    lod_merger_add(&builder->merger, parts->items, parts->count);
    write_node(builder, above, first_item, fits ? (int64_t)shift : CELL_NULL);
    return shift;
}

static void build_series(struct builder *builder) {
    const struct rows rows = lod_series_rows(builder->store, builder->series);
    const unsigned level = lod_root_level(rows);
    if (level == 0) {
        read_leaf(builder, rows);
        return;
    }
    builder->parts[level + 1].count = 0;
    build_node(builder, rows, level);
}

static bool write_overview(struct store *store, const int64_t *counts) {
    struct table_writer writer;
    table_writer_open(&writer, store, TABLE_LOD_OVERVIEW);
    for (size_t i = 0; i < LOD_OVERVIEW_PARTS; i++)
        table_writer_add(&writer, &counts[i]);
    return table_writer_close(&writer);
}

static weft_status build_tables(struct store *store, weft_error *err) {
    struct builder builder = {.store = store};
    builder.parts_per_ns =
        LOD_OVERVIEW_PARTS /
        MAX(1.0, (double)((uint64_t)store_end_ts(store) - (uint64_t)store_start_ts(store)));
    for (size_t level = 0; level < MAX_LEVELS; level++)
        builder.parts[level].space = store->space;
    table_writer_open(&builder.nodes, store, TABLE_LOD_NODE);
    table_writer_open(&builder.items, store, TABLE_LOD_ITEM);

    bool ok = vec_reserve(&builder.parts[0], LOD_LEAF_ROWS);
    for (size_t number = 0; ok && lod_kind_numbered(number); number++) {
        const struct lod_kind *kind = lod_kind_numbered(number);
        for (uint32_t id = 0; ok && id < store_rows(store, kind->owner); id++) {
            builder.series = (struct lod_series){kind, id};
            builder.merger.draws_lots = kind->keys_are_stacks;
            build_series(&builder);
            ok = !builder.merger.failed;
        }
    }
    ok = table_writer_close(&builder.nodes) && ok;
    ok = table_writer_close(&builder.items) && ok;
    ok = ok && write_overview(store, builder.overview);

    lod_merger_free(&builder.merger);
    for (size_t level = 0; level < MAX_LEVELS; level++)
        vec_free(&builder.parts[level]);
    return ok ? WEFT_OK : space_error(store->space, err);
}

/* The items and the overview are written along with the nodes. */
static weft_status written_already(struct store *store, weft_error *err) {
    (void)store;
    (void)err;
    return WEFT_OK;
}

weft_status lod_index(struct store *store, weft_error *err) {
    weft_status status = store_derive(store, TABLE_LOD_NODE, build_tables, err);
    if (status == WEFT_OK)
        status = store_derive(store, TABLE_LOD_ITEM, written_already, err);
    if (status == WEFT_OK)
        status = store_derive(store, TABLE_LOD_OVERVIEW, written_already, err);
    return status;
}

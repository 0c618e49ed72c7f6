#include "sql/executor/join/index.h"

#include "sql/executor/evaluate/evaluate.h"
#include "sql/tables/sort.h"

#define TREE_BITS 4
#define TREE_BRANCHES (1U << TREE_BITS)

/* ---- Scales ---- */

static int64_t rough_mark(struct exec_value value) {
    return value.type == EXEC_NULL  ? CELL_NULL
           : value.type > EXEC_REAL ? INT64_MAX
                                    : key_of_real(exec_number(value));
}

/* Leaves the marks, by position in the list, in the column's cells. */
static void make_marks(struct exec_column *column, bool flips, struct join_scale *scale) {
    int64_t *cells = column->cells.items;
    scale->is_integer = exec_column_type(column) == EXEC_INT;
    scale->is_strict = scale->is_integer || exec_column_type(column) == EXEC_REAL;
    for (size_t i = 0; !scale->is_integer && i < column->cells.count; i++)
        cells[i] = rough_mark(exec_column_get(column, i));
    for (size_t i = 0; flips && i < column->cells.count; i++)
        cells[i] = ~cells[i];
}

/* The last mark that can keep to the bound, before any flip. Returns false if none can. */
static inline bool limit_of(const struct join_scale *scale, const struct join_bound *bound,
                            struct exec_value value, int64_t *limit) {
    if (!scale->is_integer) {
        *limit = rough_mark(value);
        return value.type != EXEC_NULL;
    }
    if (value.type == EXEC_INT &&
        !__builtin_add_overflow(value.cell, bound->is_upper ? -bound->is_strict : bound->is_strict, limit))
        return true;
    return exec_integer_limit(value, bound->is_upper, bound->is_strict, limit);
}

/* ---- Building ---- */

struct index_builder {
    struct exec_sink base;
    struct join_index *index;
    VEC(uint32_t) groups; /* By position in the list; NO_ROW for a row that matches nothing. */
    struct exec_column order, tree;
    VEC(struct keyed) items;
    int64_t room[JOIN_MAX_KEYS * VECTOR_ROWS];
};

static void number_groups(struct exec_sink *sink, struct exec_worker *worker, struct exec_batch *batch) {
    struct index_builder *builder = (struct index_builder *)sink;
    const struct join_search *search = builder->index->search;
    uint32_t *groups = builder->groups.items + batch->rows[POSITION_SLOT][0];
    const int64_t *codes[JOIN_MAX_KEYS];
    exec_evaluate_codes(worker, (exec_expr_list){(struct exec_expr **)search->inner_keys, search->key_count},
                        batch, builder->room, codes);
    exec_had_memory(worker->context, key_table_add(&builder->index->groups, codes, batch->count, groups));
    for (int k = 0; k < search->key_count; k++)
        for (uint32_t i = 0; !search->null_matches[k] && i < batch->count; i++)
            groups[i] = codes[k][i] == CELL_NULL ? NO_ROW : groups[i];
}

static bool read_scale(struct exec_context *context, struct index_builder *builder,
                       const struct row_list *list, struct exec_expr *expr, bool is_bounded,
                       struct exec_column *column) {
    if (!row_list_evaluate(context, list, (exec_expr_list){&expr, 1}, column))
        return false;
    for (uint32_t i = 0; expr && is_bounded && i < list->count; i++)
        if (column->types.items[i] == EXEC_NULL)
            builder->groups.items[i] = NO_ROW;
    return true;
}

/* A counting sort by group, which keeps the order of the items. Leaves positions in index->rows. */
static bool place_rows(struct index_builder *builder, uint32_t count) {
    struct join_index *index = builder->index;
    const uint32_t group_count = MAX(index->groups.count, 1);
    if (!vec_reserve(&index->starts, (size_t)group_count + 2) ||
        !vec_reserve(&index->rows, (size_t)count + 1))
        return false;
    const uint32_t *groups = builder->groups.items;
    uint32_t *next = index->starts.items + 1;
    for (uint32_t i = 0; i < count; i++)
        if (groups[i] != NO_ROW)
            next[groups[i] + 1]++;
    for (uint32_t group = 0; group < group_count; group++)
        next[group + 1] += next[group];
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t position = builder->items.items ? builder->items.items[i].row : i;
        if (groups[position] != NO_ROW)
            index->rows.items[next[groups[position]]++] = position;
    }
    index->rows.count = index->starts.items[group_count];
    return true;
}

static bool copy_marks(const struct join_index *index, const struct exec_column *column, size_t more,
                       struct join_scale *scale) {
    if (!vec_reserve(&scale->marks, index->rows.count + more))
        return false;
    for (size_t place = 0; place < index->rows.count; place++)
        scale->marks.items[place] = column->cells.items[index->rows.items[place]];
    return true;
}

/* Each node is the greatest of TREE_BRANCHES in the level below. */
static void grow_tree(struct join_index *index) {
    int64_t *marks = index->tree.marks.items;
    size_t *starts = index->level_starts;
    starts[1] = index->rows.count;
    for (int level = 1; level < JOIN_TREE_LEVELS; level++) {
        const size_t below = starts[level] - starts[level - 1];
        starts[level + 1] = starts[level] + (below + TREE_BRANCHES - 1) / TREE_BRANCHES;
        for (size_t i = 0; i < below; i++) {
            int64_t *node = &marks[starts[level] + i / TREE_BRANCHES];
            const int64_t mark = marks[starts[level - 1] + i];
            *node = i % TREE_BRANCHES ? MAX(*node, mark) : mark;
        }
    }
}

static bool sort_by_order(struct exec_context *context, struct index_builder *builder, uint32_t count) {
    make_marks(&builder->order, builder->index->search->descending, &builder->index->order);
    if (!vec_reserve(&builder->items, count))
        return false;
    for (uint32_t i = 0; i < count; i++)
        builder->items.items[i] = (struct keyed){builder->order.cells.items[i], i};
    return sort_by_key(context->connection, builder->items.items, count);
}

static bool arrange(struct exec_context *context, struct index_builder *builder,
                    const struct row_list *list) {
    struct join_index *index = builder->index;
    const struct join_search *search = index->search;
    if ((search->order && !sort_by_order(context, builder, list->count)) ||
        !place_rows(builder, list->count) ||
        (search->bound_count && !copy_marks(index, &builder->order, 1, &index->order)))
        return false;
    if (search->tree_bound.inner) {
        make_marks(&builder->tree, search->tree_bound.is_upper, &index->tree);
        if (!copy_marks(index, &builder->tree, index->rows.count / (TREE_BRANCHES - 1) + JOIN_TREE_LEVELS + 1,
                        &index->tree))
            return false;
        grow_tree(index);
    }
    const uint32_t *rows = list->rows[__builtin_ctzll(list->slots)].items;
    for (size_t place = 0; place < index->rows.count; place++)
        index->rows.items[place] = rows[index->rows.items[place]];
    return true;
}

bool join_index_build(struct exec_context *context, struct join_index *index,
                      const struct join_search *search, const struct row_list *list) {
    struct space *space = context->space;
    *index = (struct join_index){.search = search,
                                 .starts.space = space,
                                 .rows.space = space,
                                 .order.marks.space = space,
                                 .tree.marks.space = space};
    key_table_init(&index->groups, space, search->key_count, 0);
    struct index_builder *builder = mem_zeroed(1, sizeof *builder);
    if (!builder)
        return exec_out_of_memory(context);
    builder->base = (struct exec_sink){.take = number_groups, .needs_order = true};
    builder->index = index;
    builder->groups.space = builder->items.space = space;
    const struct row_list_feed feed = row_list_feed(list, (exec_expr_list){0});
    const bool ok = exec_had_memory(context, vec_reserve(&builder->groups, (size_t)list->count + 1)) &&
                    (!search->key_count || exec_feed_run(context, &feed.base, &builder->base)) &&
                    read_scale(context, builder, list, search->order, search->bound_count, &builder->order) &&
                    read_scale(context, builder, list, search->tree_bound.inner, true, &builder->tree) &&
                    arrange(context, builder, list);
    vec_free(&builder->groups);
    vec_free(&builder->items);
    exec_column_free(&builder->order);
    exec_column_free(&builder->tree);
    mem_free(builder);
    return exec_goes_on(context) && exec_had_memory(context, ok);
}

void join_index_free(struct join_index *index) {
    key_table_free(&index->groups);
    vec_free(&index->starts);
    vec_free(&index->rows);
    vec_free(&index->order.marks);
    vec_free(&index->tree.marks);
}

/* ---- Searching ---- */

static void find_groups(struct exec_worker *worker, const struct join_index *index,
                        const struct exec_batch *batch, struct join_candidates *candidates) {
    const struct join_search *search = index->search;
    uint32_t groups[VECTOR_ROWS] = {0};
    if (search->key_count) {
        int64_t room[JOIN_MAX_KEYS * VECTOR_ROWS];
        const int64_t *codes[JOIN_MAX_KEYS];
        exec_evaluate_codes(worker,
                            (exec_expr_list){(struct exec_expr **)search->outer_keys, search->key_count},
                            batch, room, codes);
        key_table_find(&index->groups, codes, batch->count, groups);
    }
    const uint32_t *starts = index->starts.items;
    for (uint32_t i = 0; i < batch->count; i++)
        candidates[i] = groups[i] == NO_ROW
                            ? (struct join_candidates){0}
                            : (struct join_candidates){starts[groups[i]], starts[groups[i] + 1], 0};
}

/* The first place whose mark is at least `limit`, or above it if `passes_equal`. */
static inline uint32_t search_marks(const int64_t *marks, struct join_candidates candidates, int64_t limit,
                                    bool passes_equal) {
    uint32_t first = candidates.at;
    for (uint32_t count = candidates.end - candidates.at; count;) {
        const uint32_t half = count / 2;
        const bool is_before =
            (marks[first + half] < limit) | (passes_equal & (marks[first + half] == limit));
        first += is_before ? count - half : 0;
        count = half;
    }
    return first;
}

void join_index_search(struct exec_worker *worker, const struct join_index *index,
                       const struct exec_batch *batch, struct join_candidates *candidates) {
    const struct join_search *search = index->search;
    find_groups(worker, index, batch, candidates);
    for (const struct join_bound *bound = search->bounds; bound < search->bounds + search->bound_count;
         bound++) {
        const struct exec_vector *values = exec_evaluate(worker, bound->outer, batch);
        const bool cuts_end = bound->is_upper != search->descending;
        for (uint32_t i = 0; i < batch->count; i++) {
            int64_t limit;
            if (!limit_of(&index->order, bound, vector_get(values, i), &limit))
                candidates[i].end = candidates[i].at;
            else
                *(cuts_end ? &candidates[i].end : &candidates[i].at) = search_marks(
                    index->order.marks.items, candidates[i], search->descending ? ~limit : limit, cuts_end);
        }
    }
    const struct join_bound *bound = &search->tree_bound;
    const struct exec_vector *values = bound->inner ? exec_evaluate(worker, bound->outer, batch) : NULL;
    for (uint32_t i = 0; values && i < batch->count; i++) {
        int64_t limit = 0;
        if (!limit_of(&index->tree, bound, vector_get(values, i), &limit))
            candidates[i].end = candidates[i].at;
        candidates[i].floor = bound->is_upper ? ~limit : limit;
    }
}

/* The first place from `at` on whose mark reaches the floor, or one at or past the end. */
static inline size_t next_in_tree(const struct join_index *index, size_t at,
                                  const struct join_candidates *candidates) {
    int level = 0;
    while (at << (level * TREE_BITS) < candidates->end) {
        if (index->tree.marks.items[index->level_starts[level] + at] >= candidates->floor) {
            if (!level)
                return at;
            level--;
            at *= TREE_BRANCHES;
            continue;
        }
        for (at++; at % TREE_BRANCHES == 0; at /= TREE_BRANCHES)
            level++;
    }
    return candidates->end;
}

uint32_t join_index_take(const struct join_index *index, struct join_candidates *candidates, uint32_t most,
                         uint32_t *rows) {
    const bool has_tree = index->search->tree_bound.inner;
    uint32_t count = 0;
    while (count < most) {
        if (has_tree)
            candidates->at = (uint32_t)next_in_tree(index, candidates->at, candidates);
        if (candidates->at == candidates->end)
            break;
        rows[count++] = index->rows.items[candidates->at++];
    }
    return count;
}

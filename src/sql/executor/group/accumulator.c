#include "sql/executor/group/accumulator.h"

#include "base/parallel.h"
#include "sql/executor/group/sum.h"
#include "sql/functions/percentile.h"

#define EXACT_SUM_LIMIT ((uint64_t)1 << 53)
#define MOST_BLOCK_VALUES 512
#define SPARE_WORDS 4096

/* The words of a sum that is not in order. */
enum {
    SUM_COUNT,
    SUM_TOTAL
};

/* The values of a group are in a chain of blocks, each twice as large as the one before. */
struct value_block {
    struct value_block *next;
    uint32_t count, room;
    int64_t values[];
};

struct __attribute__((may_alias)) value_chain {
    struct value_block *first, *last;
};

static bool is_sum(enum exec_aggregate_kind kind) {
    return kind >= AGGREGATE_SUM && kind <= AGGREGATE_TOTAL;
}

int accumulator_words(enum exec_aggregate_kind kind, bool is_in_order) {
    _Static_assert(sizeof(struct ordered_sum) == ACCUMULATOR_MAX_WORDS * sizeof(int64_t),
                   "the largest state");
    if (kind <= AGGREGATE_COUNT_DISTINCT)
        return 1;
    return is_sum(kind) && is_in_order ? ACCUMULATOR_MAX_WORDS : 2;
}

void accumulator_free(struct accumulator *accumulator) {
    vec_free(&accumulator->scratch);
}

static inline int64_t *state_at(struct state_targets targets, uint32_t i) {
    return targets.numbers ? targets.states + targets.numbers[i] * targets.stride : targets.states;
}

/* ---- Counts and sums ---- */

static void add_counts(const struct exec_vector *values, uint32_t count, struct state_targets targets) {
    if (!targets.numbers) {
        int64_t present = count;
        for (uint32_t i = 0; values && i < count; i++)
            present -= vector_get(values, i).type == EXEC_NULL;
        *targets.states += present;
        return;
    }
    for (uint32_t i = 0; i < count; i++)
        *state_at(targets, i) += !values || vector_get(values, i).type != EXEC_NULL;
}

static void add_integers(struct accumulator *accumulator, const int64_t *cells, uint32_t count,
                         struct state_targets targets) {
    /* Without branches or carries: each half of the magnitudes fits a word. */
    uint64_t present = 0;
    uint64_t total = 0;
    uint64_t low = 0;
    uint64_t high = 0;
    for (uint32_t i = 0; i < count; i++) {
        const uint64_t is_present = cells[i] != CELL_NULL;
        const uint64_t cell = (uint64_t)cells[i] & -is_present;
        const uint64_t sign = -(cell >> 63);
        const uint64_t size = (cell ^ sign) - sign;
        present += is_present;
        total += cell;
        low += size & UINT32_MAX;
        high += size >> 32;
    }
    accumulator->magnitude += ((unsigned __int128)high << 32) + low;
    const uint64_t limit = accumulator->aggregate.kind == AGGREGATE_SUM ? INT64_MAX : EXACT_SUM_LIMIT;
    if (accumulator->magnitude > limit / parallel_threads()) {
        accumulator->needs_order = true;
    } else if (!targets.numbers) {
        targets.states[SUM_COUNT] += (int64_t)present;
        targets.states[SUM_TOTAL] += (int64_t)total;
    } else {
        for (uint32_t i = 0; i < count; i++) {
            int64_t *state = state_at(targets, i);
            const int64_t is_present = cells[i] != CELL_NULL;
            state[SUM_COUNT] += is_present;
            state[SUM_TOTAL] += cells[i] & -is_present;
        }
    }
}

static void add_sums(struct accumulator *accumulator, const struct exec_vector *values, uint32_t count,
                     struct state_targets targets) {
    if (!vector_is_numeric(values, count)) {
        exec_give_up(accumulator->context, "it sums texts");
    } else if (accumulator->is_in_order) {
        for (uint32_t i = 0; i < count; i++)
            if (vector_get(values, i).type != EXEC_NULL)
                ordered_sum_add((struct ordered_sum *)state_at(targets, i), vector_get(values, i));
    } else if (values->type == EXEC_INT) {
        add_integers(accumulator, values->cells, count, targets);
    } else {
        accumulator->needs_order = true;
    }
}

static struct exec_value result_of_sum(const struct accumulator *accumulator, const int64_t *state) {
    const enum exec_aggregate_kind kind = accumulator->aggregate.kind;
    struct exec_value result;
    if (accumulator->is_in_order) {
        if (!ordered_sum_result((const struct ordered_sum *)state, kind, &result))
            exec_give_up(accumulator->context, "a sum overflows");
        return result;
    }
    if (kind == AGGREGATE_TOTAL || !state[SUM_COUNT])
        return kind == AGGREGATE_TOTAL ? exec_real((double)state[SUM_TOTAL]) : EXEC_NO_VALUE;
    return kind == AGGREGATE_SUM ? exec_int(state[SUM_TOTAL])
                                 : exec_real((double)state[SUM_TOTAL] / (double)state[SUM_COUNT]);
}

/* ---- Extremes ---- */

int accumulator_rank(const struct accumulator *accumulator, const int64_t *state, struct exec_value value) {
    if (value.type == EXEC_NULL || !state[0])
        return (value.type == EXEC_NULL) - !state[0];
    const int order = pool_order(accumulator->context->pool, value, accumulator_extreme(state));
    return accumulator->aggregate.kind == AGGREGATE_MIN ? order : -order;
}

static inline void add_extreme(const struct accumulator *accumulator, int64_t *state,
                               struct exec_value value) {
    if (accumulator_rank(accumulator, state, value) < 0) {
        state[0] = value.type;
        state[1] = value.cell;
    }
}

static void add_extremes(struct accumulator *accumulator, const struct exec_vector *values, uint32_t count,
                         struct state_targets targets) {
    /* This turns the order round for min, and leaves NULL the least. */
    const uint64_t sign = accumulator->aggregate.kind == AGGREGATE_MIN ? UINT64_MAX : 1;
    if (values->type == EXEC_INT && !targets.numbers) {
        int64_t best = CELL_NULL;
        for (uint32_t i = 0; i < count; i++)
            best = MAX(best, (int64_t)((uint64_t)values->cells[i] * sign));
        if (best != CELL_NULL)
            add_extreme(accumulator, targets.states, exec_int((int64_t)((uint64_t)best * sign)));
        return;
    }
    for (uint32_t i = 0; i < count; i++) {
        int64_t *state = state_at(targets, i);
        const bool is_no_better =
            values->type == EXEC_INT && state[0] == EXEC_INT && state[1] != CELL_NULL &&
            (int64_t)((uint64_t)values->cells[i] * sign) <= (int64_t)((uint64_t)state[1] * sign);
        if (!is_no_better)
            add_extreme(accumulator, state, vector_get(values, i));
    }
}

/* ---- Those that keep all values ---- */

static bool add_block(struct accumulator *accumulator, struct value_chain *chain) {
    const uint32_t room = chain->last ? MIN(2 * chain->last->room, MOST_BLOCK_VALUES) : 2;
    const size_t words = sizeof(struct value_block) / sizeof(int64_t) + room;
    if (!accumulator->spare || accumulator->spare + words > accumulator->spare_end) {
        if (!(accumulator->spare = arena_alloc(accumulator->lists, SPARE_WORDS * sizeof(int64_t))))
            return exec_out_of_memory(accumulator->context);
        accumulator->spare_end = accumulator->spare + SPARE_WORDS;
    }
    struct value_block *block = (struct value_block *)accumulator->spare;
    accumulator->spare += words;
    block->room = room;
    *(chain->last ? &chain->last->next : &chain->first) = block;
    chain->last = block;
    return true;
}

static bool read_percent(const struct accumulator *accumulator, double *percent) {
    const struct exec_value value = accumulator->aggregate.parameter->constant;
    *percent = exec_number(value);
    return (EXEC_TYPE_BIT(value.type) & EXEC_NUMBERS) && *percent >= 0 && *percent <= 100;
}

static void add_to_chains(struct accumulator *accumulator, const struct exec_vector *values, uint32_t count,
                          struct state_targets targets) {
    const bool is_percentile = accumulator->aggregate.kind == AGGREGATE_PERCENTILE;
    double percent;
    bool is_sound =
        !is_percentile || (read_percent(accumulator, &percent) && vector_is_numeric(values, count));
    for (uint32_t i = 0; is_sound && i < count; i++) {
        const struct exec_value value = vector_get(values, i);
        struct value_chain *chain = (struct value_chain *)state_at(targets, i);
        if (value.type == EXEC_NULL)
            continue;
        if ((!chain->last || chain->last->count == chain->last->room) && !add_block(accumulator, chain))
            return;
        is_sound = value.type != EXEC_REAL || !isinf(exec_number(value));
        chain->last->values[chain->last->count++] =
            is_percentile ? key_of_real(exec_number(value)) : value.cell;
    }
    if (!is_sound)
        exec_give_up(accumulator->context, "percentile was given something that it does not take");
}

static struct exec_value result_of_percentile(struct accumulator *accumulator,
                                              const struct value_chain *chain) {
    size_t count = 0;
    for (const struct value_block *block = chain->first; block; block = block->next)
        count += block->count;
    double percent;
    accumulator->scratch.space = accumulator->context->space;
    if (!read_percent(accumulator, &percent) ||
        !exec_had_memory(accumulator->context, vec_reserve(&accumulator->scratch, count)))
        return EXEC_NO_VALUE;
    int64_t *next = accumulator->scratch.items;
    for (const struct value_block *block = chain->first; block; block = block->next)
        next = mempcpy(next, block->values, block->count * sizeof *next);
    return exec_real(percentile_between(accumulator->scratch.items, count, percent));
}

static struct exec_value result_of_concat(const struct accumulator *accumulator,
                                          const struct value_chain *chain) {
    struct exec_context *context = accumulator->context;
    const struct exec_value separator = accumulator->aggregate.parameter->constant;
    const size_t longest = (size_t)sqlite3_limit(context->connection->sqlite, SQLITE_LIMIT_LENGTH, -1);
    struct buffer text = {0};
    struct map seen = {.space = context->space};
    for (const struct value_block *block = chain->first; block && text.length < longest;
         block = block->next) {
        for (uint32_t i = 0; i < block->count && text.length < longest; i++) {
            if (accumulator->aggregate.is_distinct) {
                if (map_get(&seen, (uint64_t)block->values[i], 0) != MAP_ABSENT)
                    continue;
                text.failed |= !map_put(&seen, (uint64_t)block->values[i], 0, 0);
            }
            if ((i || block != chain->first) && separator.type != EXEC_NULL)
                buffer_add_text(&text, pool_text(context->pool, separator.cell));
            buffer_add_text(&text, pool_text(context->pool, block->values[i]));
        }
    }
    struct exec_value result = EXEC_NO_VALUE;
    /* SQLite's versions differ on whether an empty one is NULL. */
    if (text.failed || !text.length || text.length >= longest)
        exec_give_up(context, "the text of a group_concat is empty or too long");
    else
        result = (struct exec_value){EXEC_TEXT, pool_intern(context->pool, buffer_text(&text))};
    buffer_free(&text);
    map_free(&seen);
    return result;
}

/* ---- All kinds ---- */

void accumulator_add(struct accumulator *accumulator, const struct exec_vector *values, uint32_t count,
                     struct state_targets targets) {
    const enum exec_aggregate_kind kind = accumulator->aggregate.kind;
    if (kind <= AGGREGATE_COUNT_DISTINCT)
        add_counts(values, count, targets);
    else if (is_sum(kind))
        add_sums(accumulator, values, count, targets);
    else if (aggregate_is_extreme(kind))
        add_extremes(accumulator, values, count, targets);
    else if (kind == AGGREGATE_CONCAT && !accumulator->is_in_order)
        accumulator->needs_order = true;
    else
        add_to_chains(accumulator, values, count, targets);
}

void accumulator_merge(const struct accumulator *accumulator, int64_t *into, const int64_t *from) {
    const enum exec_aggregate_kind kind = accumulator->aggregate.kind;
    if (kind <= AGGREGATE_TOTAL) {
        for (int i = 0; i < accumulator_words(kind, false); i++)
            into[i] += from[i];
    } else if (aggregate_is_extreme(kind)) {
        add_extreme(accumulator, into, accumulator_extreme(from));
    } else {
        struct value_chain *chain = (struct value_chain *)into;
        const struct value_chain *more = (const struct value_chain *)from;
        if (more->first) {
            *(chain->last ? &chain->last->next : &chain->first) = more->first;
            chain->last = more->last;
        }
    }
}

struct exec_value accumulator_result(struct accumulator *accumulator, const int64_t *state) {
    const enum exec_aggregate_kind kind = accumulator->aggregate.kind;
    const struct value_chain *chain = (const struct value_chain *)state;
    if (kind <= AGGREGATE_COUNT_DISTINCT)
        return exec_int(*state);
    if (is_sum(kind))
        return result_of_sum(accumulator, state);
    if (aggregate_is_extreme(kind))
        return accumulator_extreme(state);
    if (!chain->first)
        return EXEC_NO_VALUE;
    return kind == AGGREGATE_PERCENTILE ? result_of_percentile(accumulator, chain)
                                        : result_of_concat(accumulator, chain);
}

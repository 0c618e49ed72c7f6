#include "sql/executor/join/join.h"

#include "sql/executor/evaluate/evaluate.h"
#include "sql/executor/join/matches.h"

#define FEW_MATCHES 8
#define FIRST_QUOTA 2
#define QUOTA_GROWTH 4

struct join_run {
    struct exec_worker *worker;
    const struct join_plan *plan;
    struct exec_sink *sink;
    struct join_shortcuts *shortcuts;
};

/* One step on one batch. A pair is a row of the batch, which is called an input, with a row of the step's
 * source. */
struct step_run {
    const struct join_run *run;
    const struct join_step *step;
    const struct exec_batch *inputs;
    struct join_matches matches;
    bool tests_own, tests_bounds;
    struct exec_batch pairs;
    uint32_t pair_count;
    uint32_t pair_inputs[VECTOR_ROWS + FEW_MATCHES];
    /* For a LEFT JOIN: the first input that may still get a match, and whether it has had one. */
    uint32_t open_input;
    bool open_input_has_match;
};

static void push_from(const struct join_run *run, const struct join_step *step, struct exec_batch *batch);

static void pass_on(struct step_run *at) {
    exec_filter(at->run->worker, at->step->on_rows, &at->pairs, NULL);
    if (at->pairs.count)
        push_from(at->run, at->step + 1, &at->pairs);
    at->pair_count = 0;
}

static void make_pairs(struct step_run *at) {
    exec_batch_take(at->run->worker->context, &at->pairs, at->inputs, at->pair_inputs, at->pair_count);
}

static void add_pair(struct step_run *at, uint32_t input, uint32_t row) {
    at->pair_inputs[at->pair_count] = input;
    at->pairs.rows[at->step->source->slot][at->pair_count++] = row;
    if (at->pair_count == VECTOR_ROWS) {
        make_pairs(at);
        pass_on(at);
    }
}

static void close_inputs_before(struct step_run *at, uint32_t input) {
    for (; at->open_input < input; at->open_input++, at->open_input_has_match = false)
        if (!at->open_input_has_match)
            add_pair(at, at->open_input, NO_ROW);
}

/* Puts a pair with NO_ROW in its place for each input before `finished` that has no match. */
static void add_unmatched(struct step_run *at, uint32_t finished) {
    const uint32_t count = at->pairs.count;
    uint32_t inputs[VECTOR_ROWS];
    uint32_t rows[VECTOR_ROWS];
    memcpy(inputs, at->pair_inputs, count * sizeof *inputs);
    memcpy(rows, at->pairs.rows[at->step->source->slot], count * sizeof *rows);
    at->pair_count = 0;
    for (uint32_t i = 0; i < count; i++) {
        close_inputs_before(at, inputs[i]);
        at->open_input_has_match = true;
        add_pair(at, inputs[i], rows[i]);
    }
    close_inputs_before(at, finished);
    make_pairs(at);
}

/* Tests the pairs so far, and passes them on. The inputs before `finished` have no further pair. Returns
 * whether to go on. */
static bool flush(struct step_run *at, uint32_t finished) {
    struct exec_worker *worker = at->run->worker;
    make_pairs(at);
    if (at->tests_own) {
        exec_filter_members(worker->context, at->step->source, &at->pairs, at->pair_inputs);
        exec_filter(worker, at->step->own, &at->pairs, at->pair_inputs);
    }
    if (at->tests_bounds)
        exec_filter(worker, at->step->bounds, &at->pairs, at->pair_inputs);
    exec_filter(worker, at->step->others, &at->pairs, at->pair_inputs);
    if (at->step->source->is_outer)
        add_unmatched(at, finished);
    pass_on(at);
    return exec_sink_wants_more(worker->context, at->run->sink);
}

static bool is_settled(const struct step_run *at, uint32_t input) {
    const struct join_shortcuts *shortcuts = at->run->shortcuts;
    return shortcuts && shortcuts->is_settled &&
           shortcuts->is_settled[at->inputs->rows[POSITION_SLOT][input]];
}

/* Pairs each input with up to `quota` more of its matches. Returns whether any may have more. */
static bool pair_up(struct step_run *at, uint64_t quota) {
    struct exec_context *context = at->run->worker->context;
    uint32_t *rows = at->pairs.rows[at->step->source->slot];
    bool has_more = false;
    for (uint32_t input = 0; input < at->inputs->count; input++) {
        for (uint64_t left = quota; !is_settled(at, input);) {
            const uint32_t most = (uint32_t)MIN(left, VECTOR_ROWS - at->pair_count);
            const uint32_t count =
                join_matches_take(context, &at->matches, input, most, rows + at->pair_count);
            for (uint32_t i = 0; i < count; i++)
                at->pair_inputs[at->pair_count + i] = input;
            at->pair_count += count;
            if (at->pair_count == VECTOR_ROWS && !flush(at, input))
                return false;
            left -= count;
            has_more |= !left;
            if (count < most || !left)
                break;
        }
    }
    return flush(at, at->inputs->count) && has_more;
}

/* Whether all that the last step finds are rows of the query, and only their number is wanted. */
static bool can_count(const struct step_run *at) {
    const struct join_step *step = at->step;
    const struct relation *relation = step->source->relation;
    const bool has_tests =
        step->others.count || at->tests_bounds || step->ways->search.tree_bound.inner ||
        (at->tests_own &&
         (step->own.count || (relation && (relation->required.steps || relation->selector.steps))));
    return at->run->shortcuts && at->run->shortcuts->counts && !has_tests && step->way_count == 1 &&
           !step->source->is_outer && step + 1 == at->run->plan->steps + at->run->plan->step_count;
}

/* Where inputs have few matches, a loop for each would mostly guess its end wrong. This writes FEW_MATCHES
 * for each, and keeps as many as there are. */
static bool pair_few(struct step_run *at) {
    const struct join_way_matches *way = at->matches.ways;
    const uint32_t inputs = at->inputs->count;
    bool are_few = at->step->way_count == 1 && !at->step->ways->search.tree_bound.inner;
    for (uint32_t input = 0; input < inputs; input++)
        are_few &= way->candidates[input].end - way->candidates[input].at <= FEW_MATCHES;
    uint32_t *rows = at->pairs.rows[at->step->source->slot];
    uint32_t found[VECTOR_ROWS + FEW_MATCHES];
    for (uint32_t input = 0; are_few && input < inputs;) {
        uint32_t count = 0;
        for (; input < inputs &&
               count + (way->candidates[input].end - way->candidates[input].at) <= VECTOR_ROWS;
             input++) {
            const struct join_candidates candidates = way->candidates[input];
            for (uint32_t i = 0; i < FEW_MATCHES; i++) {
                at->pair_inputs[count + i] = input;
                found[count + i] = candidates.at + i;
            }
            count += candidates.end - candidates.at;
        }
        for (uint32_t i = 0; i < count; i++)
            rows[i] = way->index ? way->index->rows.items[found[i]] : found[i];
        at->pair_count = count;
        if (!flush(at, input))
            break;
    }
    return are_few;
}

static void run_step(struct step_run *at) {
    struct join_shortcuts *shortcuts = at->run->shortcuts;
    const struct join_step *step = at->step;
    const struct join_index *index = at->matches.ways->index;
    for (int i = 0; i < step->way_count; i++)
        at->tests_own |= step->ways[i].kind != WAY_BY_INDEX;
    at->tests_bounds = index && !join_index_is_exact(index);
    if (shortcuts)
        shortcuts->are_in_order = step->way_count == 1 && index && index->order.is_strict;
    if (can_count(at)) {
        const struct join_candidates *candidates = at->matches.ways->candidates;
        for (uint32_t input = 0; input < at->inputs->count; input++)
            shortcuts->counts[at->inputs->rows[POSITION_SLOT][input]] +=
                candidates[input].end - candidates[input].at;
        return;
    }
    if (pair_few(at))
        return;
    /* Where the first few matches may settle a row, all rows get a few before any gets many. */
    const bool takes_turns =
        shortcuts && shortcuts->is_settled && step->way_count == 1 && !step->source->is_outer;
    for (uint64_t quota = takes_turns ? FIRST_QUOTA : UINT64_MAX; pair_up(at, quota);)
        quota *= QUOTA_GROWTH;
}

/* A track's rows are adjacent, so a whole batch often leads to one track, thread or process. It is then
 * passed on as it is, with that row added. Returns whether it was such a batch. */
static bool push_with_one_row(const struct join_run *run, const struct join_step *step,
                              struct exec_batch *batch) {
    struct exec_worker *worker = run->worker;
    const int slot = step->source->slot;
    if (step->way_count != 1 || step->ways->kind != WAY_BY_ID || step->others.count)
        return false;
    const struct exec_vector *keys = exec_evaluate(worker, step->ways->search.outer_keys[0], batch);
    if (keys->type != EXEC_INT || !cells_are_equal(keys->cells, batch->count))
        return false;
    uint32_t rows[VECTOR_ROWS];
    const uint32_t row = rows[0] = cell_to_row(keys->cells[0]);
    struct exec_batch joined = {.slots = SLOT_BIT(slot)};
    joined.rows[slot] = rows;
    exec_batch_renew(worker->context, &joined, row < source_rows(step->source));
    exec_filter_members(worker->context, step->source, &joined, NULL);
    exec_filter(worker, step->own, &joined, NULL);
    const uint32_t match = joined.count ? row : NO_ROW;
    if (match == NO_ROW && !step->source->is_outer)
        return true;
    for (uint32_t i = 0; i < batch->count; i++)
        rows[i] = match;
    joined = *batch;
    joined.slots |= SLOT_BIT(slot);
    joined.uniform_slots |= SLOT_BIT(slot);
    joined.rows[slot] = rows;
    exec_batch_renew(worker->context, &joined, batch->count);
    exec_filter(worker, step->on_rows, &joined, NULL);
    if (run->shortcuts)
        run->shortcuts->are_in_order = false;
    if (joined.count)
        push_from(run, step + 1, &joined);
    return true;
}

static void push_from(const struct join_run *run, const struct join_step *step, struct exec_batch *batch) {
    struct exec_context *context = run->worker->context;
    if (step == run->plan->steps + run->plan->step_count) {
        run->sink->take(run->sink, run->worker, batch);
        return;
    }
    if (push_with_one_row(run, step, batch))
        return;
    struct step_run at = {.run = run, .step = step, .inputs = batch};
    if (join_matches_open(&at.matches, run->worker, step, batch) &&
        exec_batch_open(context, &at.pairs, batch->slots | SLOT_BIT(step->source->slot)))
        run_step(&at);
    exec_batch_close(&at.pairs);
    join_matches_close(&at.matches);
}

void join_push(struct exec_worker *worker, const struct join_plan *plan, struct exec_batch *batch,
               struct exec_sink *sink, struct join_shortcuts *shortcuts) {
    if (!plan->first)
        exec_filter(worker, plan->first_conditions, batch, NULL);
    if (batch->count)
        push_from(&(struct join_run){worker, plan, sink, shortcuts}, plan->steps, batch);
}

/* ---- The feed ---- */

/* Stands between the scan of the first source and the feed's sink. */
struct first_sink {
    struct exec_sink base;
    const struct join_plan *plan;
    struct exec_sink *next;
};

static void take_first(struct exec_sink *base, struct exec_worker *worker, struct exec_batch *batch) {
    struct first_sink *sink = (struct first_sink *)base;
    join_push(worker, sink->plan, batch, sink->next, NULL);
    if (!exec_sink_wants_more(worker->context, sink->next))
        atomic_store(&base->is_full, true);
}

static void run_job(const struct exec_feed *base, struct exec_worker *worker, struct exec_sink *sink) {
    const struct join_feed *feed = (const struct join_feed *)base;
    if (feed->plan.first) {
        struct first_sink first = {{.take = take_first}, &feed->plan, sink};
        feed->scan.base.run_job(&feed->scan.base, worker, &first.base);
        return;
    }
    struct exec_batch only_row;
    if (exec_batch_open(worker->context, &only_row, SLOT_BIT(POSITION_SLOT))) {
        exec_batch_count_up(&only_row, POSITION_SLOT, 0, 1);
        exec_batch_renew(worker->context, &only_row, 1);
        join_push(worker, &feed->plan, &only_row, sink, NULL);
    }
    exec_batch_close(&only_row);
}

bool join_feed_open(struct join_feed *feed, struct exec_context *context, const struct exec_query *query) {
    *feed = (struct join_feed){.base = {.jobs = 1, .order_slot = POSITION_SLOT, .is_small = true}};
    if (!join_plan_make(context, query, NULL, &feed->plan))
        return false;
    if (feed->plan.first) {
        source_scan_open(&feed->scan, context, feed->plan.first, feed->plan.first_conditions);
        source_scan_start(&feed->scan);
        feed->base = feed->scan.base;
    }
    feed->base.run_job = run_job;
    feed->base.slots = query_source_slots(query);
    feed->base.knows_count &= !feed->plan.step_count;
    return exec_goes_on(context);
}

void join_feed_close(struct join_feed *feed) {
    source_scan_close(&feed->scan);
    join_plan_free(&feed->plan);
}

/* Each source is tried as the first, and the others are then added greedily, the cheapest step first. Costs
 * are about the nanoseconds that the work takes. */
#include "sql/executor/join/plan.h"

#include "sql/executor/join/estimate.h"
#include "sql/executor/join/search.h"
#include "sql/executor/source_scan.h"

#define SCAN_COST 1.0
#define MATCH_COST 4.0
#define DIRECT_COST 3.0 /* Of going to a row or an owner. */
#define PROBE_COST 8.0
#define SEARCH_COST 30.0 /* Of each bound. */
#define HASH_COST 20.0   /* For each row of an index, */
#define SORT_COST 40.0   /* and more if that has an order. */
#define LATER_COST 20.0  /* What the steps to come are taken to spend on a row. */
#define NARROWED_SHARE 0.1
#define ONE_BOUND_SHARE 0.3
#define TWO_BOUNDS_POWER 0.25
#define WRITTEN_FIRST_SHARE                                                                                  \
    0.8                    /* With equal costs, rows come in the order of the table that is written first. */
#define OUTER_ROWS 10000.0 /* For which a correlated subquery is taken to run. */

struct planned_source {
    const struct exec_source *source;
    exec_expr_list
        conditions; /* Those that can choose its matches: of ON for a LEFT JOIN, or else of WHERE. */
    exec_expr_list own;
    uint64_t awaited; /* The slots that must come before it. */
    struct source_estimate estimate;
};

struct planner {
    struct exec_context *context;
    struct exec_worker worker;
    const struct exec_query *query;
    const struct join_start *start;
    int count;
    struct planned_source *sources;
};

struct step_choice {
    int way_count;
    enum join_way_kind kinds[JOIN_MAX_WAYS];
    struct join_search searches[JOIN_MAX_WAYS];
    double cost, matches; /* The matches are for each row so far. */
};

/* ---- The cost of a step ---- */

static enum join_way_kind direct_kind(const struct exec_source *source, const struct exec_expr *key) {
    const struct sql_field *field = expr_field(key);
    const struct clustering *clustering = field ? source->relation->clustering : NULL;
    if (field && field_is_id(field))
        return WAY_BY_ID;
    return clustering && field_is(field, &source->relation->table->columns[clustering->owner_column])
               ? WAY_BY_OWNER
               : WAY_BY_INDEX;
}

static double matches_of(struct planner *planner, struct planned_source *from,
                         const struct join_search *search) {
    double matches = from->estimate.rows;
    for (int k = 0; k < search->key_count; k++)
        matches *= estimate_equal_chance(&planner->worker, &from->estimate, search->inner_keys[k]);
    const int bounds = join_search_bounds(search);
    if (bounds && matches > 1)
        matches = bounds == 1 ? matches * ONE_BOUND_SHARE : pow(matches, TWO_BOUNDS_POWER);
    return MAX(matches, from->estimate.rows / MAX(source_rows(from->source), 1));
}

/* Adds the cheapest way to do the search. */
static void add_way(struct planner *planner, struct planned_source *from, const struct join_search *search,
                    double rows, struct step_choice *choice) {
    const struct source_estimate *estimate = &from->estimate;
    const double table_rows = source_rows(from->source);
    const int way = choice->way_count++;
    const double matches = matches_of(planner, from, search);
    const int bounds = join_search_bounds(search);
    const bool searches = search->key_count || bounds;
    double best = estimate->scanned * SCAN_COST +
                  estimate->rows * searches * (HASH_COST + (search->order ? SORT_COST : 0));
    if (searches && rows <= JOIN_FEW_ROWS)
        best = MIN(best, estimate->scanned * NARROWED_SHARE + rows * matches * (HASH_COST + SORT_COST));
    best += rows * (PROBE_COST + bounds * SEARCH_COST + matches * MATCH_COST);
    if (search->order && planner->start && planner->start->order &&
        search->order == planner->start->order->expr)
        best -= rows * (matches - MIN(matches, 1)) * MATCH_COST;
    choice->kinds[way] = WAY_BY_INDEX;
    choice->searches[way] = *search;
    for (int k = 0; k < search->key_count; k++) {
        const enum join_way_kind kind = direct_kind(from->source, search->inner_keys[k]);
        if (kind == WAY_BY_INDEX || search->null_matches[k])
            continue;
        double found = 1;
        if (kind == WAY_BY_OWNER)
            found = MAX(table_rows / MAX(store_rows(from->source->relation->store,
                                                    from->source->relation->clustering->owners),
                                         1),
                        estimate->scanned *
                            estimate_equal_chance(&planner->worker, &from->estimate, search->inner_keys[k]));
        const double cost = rows * (DIRECT_COST + found * MATCH_COST);
        if (cost > best)
            continue;
        best = cost;
        choice->kinds[way] = kind;
        choice->searches[way] = (struct join_search){
            .key_count = 1, .inner_keys = {search->inner_keys[k]}, .outer_keys = {search->outer_keys[k]}};
    }
    choice->cost += best;
    choice->matches += matches;
}

static struct step_choice choose_step(struct planner *planner, struct planned_source *from, uint64_t known,
                                      double rows) {
    const struct join_sides sides = {SLOT_BIT(from->source->slot), known};
    const struct exec_sort_key *order = planner->start && planner->count == 1 ? planner->start->order : NULL;
    struct join_search searches[JOIN_MAX_WAYS] = {join_search_of(from->conditions, sides, order)};
    struct step_choice best = {0};
    add_way(planner, from, searches, rows, &best);
    for (int i = 0; i < from->conditions.count; i++) {
        struct exec_expr *condition = from->conditions.items[i];
        const int count =
            condition->slots & ~(known | sides.inner) ? 0 : join_searches_of_or(condition, sides, searches);
        struct step_choice pooled = {0};
        for (int j = 0; j < count; j++)
            add_way(planner, from, &searches[j], rows, &pooled);
        if (count && pooled.cost < best.cost)
            best = pooled;
    }
    if (from->source->is_outer)
        best.matches = MAX(best.matches, 1);
    return best;
}

/* ---- The order ---- */

static exec_expr_list empty_list(struct exec_context *context, int room) {
    return (exec_expr_list){.items = exec_alloc(context, (size_t)room + 1, sizeof(struct exec_expr *))};
}

static void add_to(exec_expr_list *list, struct exec_expr *expr) {
    if (list->items)
        list->items[list->count++] = expr;
}

/* Cheap conditions come first, and so spare the costly ones rows. */
static exec_expr_list cheap_first(struct exec_context *context, exec_expr_list conditions) {
    exec_expr_list sorted = empty_list(context, conditions.count);
    for (int costliness = 0; costliness < 3; costliness++)
        for (int i = 0; i < conditions.count; i++)
            if (conditions.items[i]->is_costly + conditions.items[i]->has_subquery == costliness)
                add_to(&sorted, conditions.items[i]);
    return sorted;
}

static void fill_step(struct planner *planner, const struct planned_source *from,
                      const struct step_choice *choice, uint64_t known, struct join_step *step) {
    struct exec_context *context = planner->context;
    const uint64_t slot = SLOT_BIT(from->source->slot);
    const exec_expr_list where = cheap_first(context, planner->query->where);
    *step = (struct join_step){.source = from->source,
                               .ways = exec_alloc(context, (size_t)choice->way_count, sizeof *step->ways),
                               .own = from->own,
                               .bounds = empty_list(context, from->conditions.count),
                               .others = empty_list(context, from->conditions.count),
                               .on_rows = empty_list(context, where.count)};
    for (; step->ways && step->way_count < choice->way_count; step->way_count++)
        step->ways[step->way_count] = (struct join_way){.kind = choice->kinds[step->way_count],
                                                        .search = choice->searches[step->way_count],
                                                        .lock = PTHREAD_MUTEX_INITIALIZER};
    for (int i = 0; i < from->conditions.count; i++) {
        struct exec_expr *condition = from->conditions.items[i];
        const bool is_due =
            from->source->is_outer || ((condition->slots & slot) && !(condition->slots & ~(known | slot)));
        const bool is_alone = choice->way_count == 1;
        if (is_due && condition->slots != slot &&
            !(is_alone && join_search_has_key(choice->searches, condition)))
            add_to(is_alone && join_search_has_bound(choice->searches, condition) ? &step->bounds
                                                                                  : &step->others,
                   condition);
    }
    for (int i = 0; from->source->is_outer && i < where.count; i++)
        if ((where.items[i]->slots & slot) && !(where.items[i]->slots & ~(known | slot)))
            add_to(&step->on_rows, where.items[i]);
}

/* Returns the cost of the order that begins with `first`, or with the outer rows if that is NULL; or INFINITY
 * if it is above `limit`. Writes the steps if `steps` is set. */
static double follow_order(struct planner *planner, const struct planned_source *first, double limit,
                           struct join_step *steps) {
    uint64_t known = first ? SLOT_BIT(first->source->slot) : planner->start ? planner->start->outer_slots : 0;
    double rows = first ? first->estimate.rows : OUTER_ROWS;
    double cost = first ? first->estimate.scanned * SCAN_COST : 0;
    for (int placed = first != NULL; placed < planner->count; placed++) {
        struct planned_source *next = NULL;
        struct step_choice best = {0};
        for (struct planned_source *from = planner->sources; from < planner->sources + planner->count;
             from++) {
            if ((known & SLOT_BIT(from->source->slot)) || (from->awaited & ~known))
                continue;
            const struct step_choice choice = choose_step(planner, from, known, rows);
            if (!next || choice.cost + rows * choice.matches * LATER_COST <
                             best.cost + rows * best.matches * LATER_COST) {
                next = from;
                best = choice;
            }
        }
        cost += best.cost;
        if (!next || cost > limit)
            return INFINITY;
        if (steps)
            fill_step(planner, next, &best, known, steps++);
        rows = MAX(rows * best.matches, 1);
        known |= SLOT_BIT(next->source->slot);
    }
    return cost;
}

static const struct planned_source *choose_first(struct planner *planner) {
    const struct planned_source *best = planner->sources;
    double least = INFINITY;
    for (int i = 0; planner->count > 1 && i < planner->count; i++) {
        const struct planned_source *first = &planner->sources[i];
        const double cost = first->source->is_outer
                                ? INFINITY
                                : follow_order(planner, first, least, NULL) * (i ? 1 : WRITTEN_FIRST_SHARE);
        if (cost < least) {
            least = cost;
            best = first;
        }
    }
    return best;
}

static void describe_source(struct planner *planner, const struct exec_source *source,
                            struct planned_source *from) {
    const uint64_t slot = SLOT_BIT(source->slot);
    from->source = source;
    from->conditions = cheap_first(planner->context, source->is_outer ? source->on : planner->query->where);
    from->own = empty_list(planner->context, from->conditions.count);
    for (int i = 0; i < from->conditions.count; i++) {
        if (from->conditions.items[i]->slots == slot)
            add_to(&from->own, from->conditions.items[i]);
        from->awaited |= source->is_outer ? from->conditions.items[i]->slots & ~slot : 0;
    }
    if (planner->count > 1 || planner->start)
        estimate_source(&planner->worker, source, from->own, &from->estimate);
}

bool join_plan_make(struct exec_context *context, const struct exec_query *query,
                    const struct join_start *start, struct join_plan *plan) {
    const int count = query->sources.count;
    struct planner planner = {context, {.context = context},
                              query,   start,
                              count,   exec_alloc(context, (size_t)count + 1, sizeof *planner.sources)};
    *plan = (struct join_plan){.steps = exec_alloc(context, (size_t)count + 1, sizeof *plan->steps),
                               .first_conditions = empty_list(context, query->where.count)};
    if (!planner.sources || !plan->steps)
        return false;
    for (int i = 0; i < count; i++)
        describe_source(&planner, query->sources.items[i], &planner.sources[i]);
    if (exec_goes_on(context)) {
        const struct planned_source *first = start || !count ? NULL : choose_first(&planner);
        const uint64_t known = first ? SLOT_BIT(first->source->slot) : start ? start->outer_slots : 0;
        const exec_expr_list where = cheap_first(context, query->where);
        for (int i = 0; i < where.count; i++)
            if (!(where.items[i]->slots & ~known))
                add_to(&plan->first_conditions, where.items[i]);
        plan->first = first ? first->source : NULL;
        plan->step_count = count - (first != NULL);
        if (isinf(follow_order(&planner, first, INFINITY, plan->steps)))
            exec_give_up(context, "its joins have no order that it could follow");
    }
    for (int i = 0; i < count; i++)
        estimate_free(&planner.sources[i].estimate);
    exec_worker_free(&planner.worker);
    return exec_goes_on(context);
}

void join_plan_free(struct join_plan *plan) {
    for (int i = 0; i < plan->step_count; i++)
        for (int j = 0; j < plan->steps[i].way_count; j++)
            join_index_free(&plan->steps[i].ways[j].index);
}

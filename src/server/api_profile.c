/* api/profile: a view of the call tree of an area's slices or samples. ui/sources/source.js describes the
 * answer. `of` is "slice" or "sample", and `view` one of those in `views` below. The view "focus" is about
 * the function of that `name` and `module`, or else about the heaviest that has the text of `search`. */
#include "analysis/call_tree/samples.h"
#include "analysis/call_tree/slices.h"
#include "analysis/call_tree/views.h"
#include "analysis/callsites.h"
#include "analysis/scratch.h"
#include "server/area.h"
#include "server/matcher.h"

#define MAX_FUNCTIONS 2000
#define MAX_LINES 12
#define LEAST_SHARE (1.0 / AREA_MAX_STACKS)

struct profile {
    const struct api_request *request;
    const char *search;
    struct callsite_weights weights; /* Of samples. */
    struct call_tree tree;
    struct call_tree_sums sums;
    /* The functions that the answer's trees refer to, and for each of the tree's its index there plus one. */
    VEC(uint32_t) listed, indexes;
    struct buffer *out;
};

static void put_function(struct buffer *out, const struct call_tree_function *function) {
    json_put_text(out, "name", function->name.data ? function->name : TEXT(""));
    json_put_text(out, "module", function->module.data ? function->module : TEXT(""));
}

static bool matches(const struct profile *profile, uint32_t function) {
    return !*profile->search || matcher_finds(profile->tree.functions.items[function].name, profile->search);
}

/* A view of a tree has the same functions as that tree. */
static bool put_tree(struct profile *profile, const struct call_tree *tree) {
    const int64_t least = MAX(area_least_total(tree), 1);
    json_put_open(profile->out, NULL, '[');
    for (size_t i = 0; i < tree->nodes.count; i++) {
        const struct call_tree_node *node = &tree->nodes.items[i];
        uint32_t *index = &profile->indexes.items[node->function];
        if (node->total < least)
            continue;
        if (!*index && !vec_push(&profile->listed, node->function))
            return false;
        if (!*index)
            *index = (uint32_t)profile->listed.count;
        const int64_t numbers[] = {node->depth, *index - 1, node->total, node->self};
        json_put_open(profile->out, NULL, '[');
        for (size_t n = 0; n < COUNT_OF(numbers); n++)
            json_put_int(profile->out, NULL, numbers[n]);
        json_put_close(profile->out, ']');
    }
    json_put_close(profile->out, ']');
    return true;
}

static bool put_trees(struct profile *profile, const struct call_tree *trees, size_t count) {
    bool ok = scratch_make(&profile->indexes, profile->tree.store, profile->tree.functions.count);
    json_put_open(profile->out, "trees", '[');
    for (size_t i = 0; ok && i < count; i++)
        ok = put_tree(profile, &trees[i]);
    json_put_close(profile->out, ']');
    json_put_open(profile->out, "functions", '[');
    for (size_t i = 0; i < profile->listed.count; i++) {
        json_put_open(profile->out, NULL, '{');
        put_function(profile->out, &profile->tree.functions.items[profile->listed.items[i]]);
        json_put_close(profile->out, '}');
    }
    json_put_close(profile->out, ']');
    return ok;
}

static bool put_top_down(struct profile *profile) {
    return put_trees(profile, &profile->tree, 1);
}

static bool put_bottom_up(struct profile *profile) {
    struct call_tree inverted;
    const bool ok =
        call_tree_bottom_up(&profile->tree, LEAST_SHARE, &inverted) && put_trees(profile, &inverted, 1);
    call_tree_free(&inverted);
    return ok;
}

static bool put_sums(struct profile *profile) {
    if (!call_tree_sum_functions(&profile->tree, &profile->sums))
        return false;
    int64_t count = 0;
    json_put_open(profile->out, "sums", '[');
    for (size_t i = 0; i < profile->sums.rows.count; i++) {
        const struct call_tree_sum *sum = &profile->sums.rows.items[i];
        if (!sum->total || !matches(profile, sum->function) || count++ >= MAX_FUNCTIONS)
            continue;
        json_put_open(profile->out, NULL, '{');
        put_function(profile->out, &profile->tree.functions.items[sum->function]);
        json_put_int(profile->out, "self", sum->self);
        json_put_int(profile->out, "total", sum->total);
        json_put_close(profile->out, '}');
    }
    json_put_close(profile->out, ']');
    json_put_int(profile->out, "sumCount", count);
    return put_trees(profile, NULL, 0);
}

/* ---- One function ---- */

/* A call site's file and line as one number, if it lies in that function and they are known; otherwise 0. */
static uint64_t line_in(const struct store *store, uint32_t callsite,
                        const struct call_tree_function *function) {
    const uint32_t frame = callsite_frame(store, callsite);
    const uint32_t file = store_get_row(store, TABLE_FRAME, FRAME_SOURCE_FILE, frame);
    const uint32_t line = store_get_row(store, TABLE_FRAME, FRAME_SOURCE_LINE, frame);
    const bool is_in = file != NO_ROW && line != NO_ROW && line &&
                       text_equal(callsite_name(store, callsite), function->name) &&
                       text_equal(frame_binary(store, frame), function->module);
    return is_in ? (uint64_t)file << 32 | line : 0;
}

/* A line that is on a stack twice counts once in its total. */
static bool sum_lines(const struct profile *profile, const struct call_tree_function *function,
                      struct ranking *totals, struct ranking *selves) {
    const struct store *store = profile->tree.store;
    const uint32_t count = store_rows(store, TABLE_CALLSITE);
    VEC(int64_t) below = {0}; /* For each call site: the weight of all that it called. */
    const bool ok = scratch_make(&below, store, (size_t)count + 1);
    for (uint32_t callsite = count; ok && callsite-- > 0;) {
        const int64_t self = profile->weights.rows.items[callsite].weight,
                      total = time_add(below.items[callsite], self);
        uint32_t caller = store_callsite_parent(store, callsite);
        below.items[MIN(caller, count)] = time_add(below.items[MIN(caller, count)], total);
        const uint64_t line = total ? line_in(store, callsite, function) : 0;
        if (!line)
            continue;
        while (caller != NO_ROW && line_in(store, caller, function) != line)
            caller = store_callsite_parent(store, caller);
        ranking_add(selves, line, 0, self, 0);
        ranking_add(totals, line, 0, caller == NO_ROW ? total : 0, callsite_frame(store, callsite));
    }
    vec_free(&below);
    return ok && ranking_sort(totals) && !selves->failed;
}

static bool put_lines(const struct profile *profile, uint32_t function) {
    struct ranking totals = {0}, selves = {0};
    const bool ok = sum_lines(profile, &profile->tree.functions.items[function], &totals, &selves);
    json_put_open(profile->out, "lines", '[');
    for (size_t i = 0; ok && i < MIN(totals.rows.count, MAX_LINES); i++) {
        const struct ranking_row *row = &totals.rows.items[i];
        json_put_open(profile->out, NULL, '{');
        json_put_text(profile->out, "file",
                      store_text(profile->tree.store, TABLE_FRAME, FRAME_SOURCE_FILE, row->example));
        json_put_int(profile->out, "line", (uint32_t)row->key);
        json_put_int(profile->out, "self", ranking_weight(&selves, row->key, 0));
        json_put_int(profile->out, "total", row->weight);
        json_put_close(profile->out, '}');
    }
    json_put_close(profile->out, ']');
    ranking_free(&totals);
    ranking_free(&selves);
    return ok;
}

static bool put_focus(struct profile *profile) {
    const char *name = request_text(profile->request, "name");
    uint32_t function = !name ? NO_ROW
                              : call_tree_find_function(&profile->tree, text_of(name),
                                                        text_of(request_text(profile->request, "module")));
    if (function == NO_ROW && !call_tree_sum_functions(&profile->tree, &profile->sums))
        return false;
    for (size_t i = 0; function == NO_ROW && i < profile->sums.rows.count; i++)
        if (profile->sums.rows.items[i].total && matches(profile, profile->sums.rows.items[i].function))
            function = profile->sums.rows.items[i].function;
    if (function == NO_ROW)
        return put_trees(profile, NULL, 0);
    struct call_tree trees[2] = {0};
    const bool ok = call_tree_callers(&profile->tree, function, LEAST_SHARE, &trees[0]) &&
                    call_tree_callees(&profile->tree, function, &trees[1]) && put_trees(profile, trees, 2) &&
                    (!profile->weights.rows.count || put_lines(profile, function));
    call_tree_free(&trees[0]);
    call_tree_free(&trees[1]);
    return ok;
}

/* ---- The request ---- */

static const struct view {
    const char *name;
    bool (*put)(struct profile *profile);
} views[] = {
    {"top-down", put_top_down}, {"bottom-up", put_bottom_up}, {"functions", put_sums}, {"focus", put_focus}};

static const struct view *view_of(const struct api_request *request) {
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (text_equal(text_of(request_text(request, "view")), text_of(views[i].name)))
            return &views[i];
    return NULL;
}

/* Light stacks can be left out only where nothing adds them up. */
static bool build_of_slices(const struct area *area, struct profile *profile) {
    const bool prunes = view_of(area->request)->put == put_top_down && !*profile->search;
    struct track_sets sets;
    const struct track_set *work = NULL;
    const bool ok = track_sets_init(&sets, area->request->store, &area->filter) &&
                    call_tree_of_work(&sets, prunes ? LEAST_SHARE : 0, &profile->tree, &work);
    json_put_int(profile->out, "spansLeftOut", work == &sets.threads ? sets.spans.scan.rows : 0);
    json_put_text(profile->out, "categoriesLeftOut", text_of(sets.threads.scan.filter.categories_left_out));
    area_put_left_out(area, &sets, profile->out);
    track_sets_free(&sets);
    return ok;
}

static bool build_of_samples(const struct area *area, struct profile *profile) {
    const struct sample_query query = {
        .filter = &area->filter, .series = area->filter.tracks, .series_count = area->filter.track_count};
    return callsite_weights_sum(area->request->store, &query, &profile->weights) &&
           call_tree_of_callsites(&profile->weights, &profile->tree);
}

/* The weight of the stacks that have a match anywhere. */
static int64_t matched_weight(const struct profile *profile) {
    int64_t weight = 0;
    uint32_t depth = UINT32_MAX; /* Of the match that the nodes are below. */
    for (size_t i = 0; *profile->search && i < profile->tree.nodes.count; i++) {
        const struct call_tree_node *node = &profile->tree.nodes.items[i];
        if (node->depth > depth)
            continue;
        depth = matches(profile, node->function) ? node->depth : UINT32_MAX;
        weight = time_add(weight, depth == node->depth ? node->total : 0);
    }
    return weight;
}

static weft_status write_profile(const struct area *area, struct buffer *out, weft_error *err) {
    const char *search = request_text(area->request, "search");
    struct profile profile = {.request = area->request, .search = search ? search : "", .out = out};
    const bool ok = (area->kind->keys_are_stacks ? build_of_samples : build_of_slices)(area, &profile) &&
                    call_tree_sort(&profile.tree, area->filter.stop) && view_of(area->request)->put(&profile);
    json_put_int(out, "total", profile.tree.total);
    json_put_int(out, "matched", ok ? matched_weight(&profile) : 0);
    vec_free(&profile.weights.rows);
    vec_free(&profile.sums.rows);
    vec_free(&profile.listed);
    vec_free(&profile.indexes);
    call_tree_free(&profile.tree);
    return stop_fired(area->filter.stop) ? stop_error(err) : analysis_status(area->request->store, ok, err);
}

weft_status api_profile(const struct api_request *request, struct buffer *out, weft_error *err) {
    const struct text of = text_of(request_text(request, "of"));
    if (!text_equal(of, TEXT("slice")) && !text_equal(of, TEXT("sample")))
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "`of` must be slice or sample");
    if (!view_of(request))
        return error_set(err, WEFT_ERR_ARG, NULL, -1,
                         "`view` must be top-down, bottom-up, functions or focus");
    return area_answer(request, lod_kind_named(of), write_profile, out, err);
}

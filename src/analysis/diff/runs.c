/* Takes from each run what a comparison needs: the summaries by name and by stack, with their text. */
#include "analysis/diff/entries.h"

#include "analysis/diff/functions.h"
#include "analysis/interval.h"
#include "analysis/scratch.h"
#include "analysis/tally.h"
#include "analysis/track_sets.h"

struct reader {
    struct diff *diff;
    const struct store *store;
    enum diff_side side;
    bool is_span;
    struct diff_totals totals;
    const struct tally_name_grouping *names;
    VEC(int64_t) cpu_of_group, cpu_of_node; /* Empty unless the diff reads CPU time. */
    const struct call_tree *tree;
    struct name_patterns patterns;
    struct diff_squares *squares; /* For each group of names, and for what is left out. */
};

static uint32_t name_entry(const struct reader *reader, uint32_t label) {
    return diff_name_entry(reader->diff, reader->store, label, reader->is_span);
}

static uint32_t stack_entry(const struct reader *reader, const struct call_tree *tree, uint32_t node) {
    const struct call_tree_node *row = &tree->nodes.items[node];
    const struct map *entries = &reader->diff->stacks.entry_of_key;
    const uint32_t known = map_get(entries, (uint64_t)row->stack_id, reader->is_span);
    if (known != MAP_ABSENT)
        return known;
    const uint32_t name = name_entry(reader, call_tree_function_of(tree, node)->row);
    const uint32_t parent =
        row->parent == NO_ROW
            ? NO_ROW
            : map_get(entries, (uint64_t)tree->nodes.items[row->parent].stack_id, reader->is_span);
    return name != NO_ROW ? diff_stack_entry(reader->diff, (uint64_t)row->stack_id, parent, name) : NO_ROW;
}

static bool add_measurement(const struct reader *reader, struct diff_entries *family, uint32_t entry,
                            const struct summary_row *row, struct diff_squares squares, int64_t cpu_dur) {
    if (entry == NO_ROW || !row->count)
        return entry != NO_ROW;
    family->entries.items[entry].runs[reader->side]++;
    return vec_push(&family->measurements,
                    (struct diff_measurement){.entry = entry,
                                              .run = (uint32_t)reader->diff->run_totals.count,
                                              .squares = squares,
                                              .values = {[DIFF_SELF] = row->self_dur,
                                                         [DIFF_TOTAL] = row->total_dur,
                                                         [DIFF_COUNT] = row->count,
                                                         [DIFF_MEDIAN] = row->p50_dur,
                                                         [DIFF_P99] = row->p99_dur,
                                                         [DIFF_CPU] = MAX(cpu_dur, 0)}});
}

struct squarer {
    const struct reader *reader;
    const struct slice_scan *scan;
};

static void square_block(void *context, unsigned shard, const struct slice_scan_run *block) {
    (void)shard;
    const struct squarer *squarer = context;
    const struct reader *reader = squarer->reader;
    int64_t groups[SLICE_SCAN_ROWS];
    int64_t durs[SLICE_SCAN_ROWS];
    int64_t self_durs[SLICE_SCAN_ROWS];
    reader->names->grouping.classify(&reader->names->grouping, squarer->scan, block, groups);
    slice_scan_read_durs(squarer->scan, block, durs);
    slice_scan_read_self_durs(squarer->scan, block, self_durs);
    for (uint32_t i = 0; i < block->count; i++) {
        reader->squares[groups[i]].dur += (double)durs[i] * (double)durs[i];
        reader->squares[groups[i]].self_dur += (double)self_durs[i] * (double)self_durs[i];
    }
}

static bool add_name(struct reader *reader, const struct summary_row *row) {
    struct diff *diff = reader->diff;
    const uint32_t group = reader->names->group_of_label.items[row->label];
    if (!reader->is_span)
        reader->totals.self_dur = time_add(reader->totals.self_dur, row->self_dur);
    return add_measurement(reader, &diff->names, name_entry(reader, row->label), row, reader->squares[group],
                           group < reader->cpu_of_group.count ? reader->cpu_of_group.items[group] : 0);
}

static uint32_t pattern_entry(const struct reader *reader, uint32_t label) {
    const uint32_t entry =
        diff_pattern_entry(reader->diff, store_text(reader->store, TABLE_LABEL, LABEL_CATEGORY, label),
                           name_patterns_text(&reader->patterns, reader->store, label), reader->is_span);
    uint32_t *most = entry == NO_ROW ? NULL : &reader->diff->names.entries.items[entry].pattern_names;
    if (most)
        *most = MAX(*most, name_patterns_of(&reader->patterns, label)->names);
    return entry;
}

/* Ties each name that has slices to its pattern, and sums the patterns' time on a CPU. */
static bool tie_names(struct reader *reader, const struct tally_name_grouping *groups,
                      const struct name_summary *names, int64_t *cpu_durs) {
    for (size_t i = 0; i < names->rows.count; i++) {
        const uint32_t label = names->rows.items[i].label;
        if (!name_patterns_of(&reader->patterns, label))
            continue;
        const uint32_t name = name_entry(reader, label);
        const uint32_t pattern = pattern_entry(reader, label);
        if (name == NO_ROW || pattern == NO_ROW)
            return false;
        reader->diff->names.entries.items[name].pattern = pattern;
        const uint32_t group = reader->names->group_of_label.items[label];
        if (group < reader->cpu_of_group.count)
            cpu_durs[groups->group_of_label.items[label]] = time_add_signed(
                cpu_durs[groups->group_of_label.items[label]], reader->cpu_of_group.items[group]);
    }
    return true;
}

/* Ids change from run to run, so only their patterns can be compared. */
static bool add_patterns(struct reader *reader, const struct slice_scan *scan,
                         const struct name_summary *names) {
    struct tally_name_grouping groups;
    struct name_summary summary = {0};
    VEC(int64_t) cpu_durs = {0};
    bool ok = tally_name_grouping_init(&groups, scan, &reader->patterns) &&
              tally_names(scan, &groups, &summary) &&
              scratch_make(&cpu_durs, reader->store, groups.grouping.count) &&
              tie_names(reader, &groups, names, cpu_durs.items);
    for (size_t i = 0; ok && i < summary.rows.count; i++) {
        const struct summary_row *row = &summary.rows.items[i];
        if (name_patterns_of(&reader->patterns, row->label))
            ok = add_measurement(reader, &reader->diff->names, pattern_entry(reader, row->label), row,
                                 (struct diff_squares){0},
                                 cpu_durs.items[groups.group_of_label.items[row->label]]);
    }
    tally_name_grouping_free(&groups);
    name_summary_free(&summary);
    vec_free(&cpu_durs);
    return ok;
}

static bool add_names(struct reader *reader, const struct slice_scan *scan) {
    const struct diff *diff = reader->diff;
    struct name_summary summary = {0};
    reader->squares = mem_zeroed((size_t)reader->names->grouping.count + 1, sizeof *reader->squares);
    bool ok = reader->squares && tally_names(scan, reader->names, &summary);
    if (ok && diff->runs[reader->side] == 0) /* They matter only with one run a side. */
        slice_scan_visit(scan, 1, square_block, &(struct squarer){reader, scan});
    for (size_t i = 0; ok && i < summary.rows.count; i++)
        ok = add_name(reader, &summary.rows.items[i]);
    ok = ok && (!reader->patterns.of_label.count || add_patterns(reader, scan, &summary));
    name_summary_free(&summary);
    mem_free(reader->squares);
    return ok;
}

static bool add_cpu_time(void *context, uint32_t slice, int64_t dur) {
    struct reader *reader = context;
    const uint32_t label = store_get_row(reader->store, TABLE_SLICE, SLICE_LABEL, slice);
    const uint32_t group =
        label < reader->names->group_of_label.count ? reader->names->group_of_label.items[label] : NO_ROW;
    const uint32_t node =
        call_tree_find(reader->tree, store_get(reader->store, TABLE_SLICE, SLICE_STACK_ID, slice));
    if (group < reader->cpu_of_group.count && node != NO_ROW) {
        reader->cpu_of_group.items[group] = time_add_signed(reader->cpu_of_group.items[group], dur);
        reader->cpu_of_node.items[node] = time_add_signed(reader->cpu_of_node.items[node], dur);
    }
    return true;
}

static bool sum_cpu_time(struct reader *reader, const struct slice_scan *scan, const struct call_tree *tree) {
    reader->tree = tree;
    const bool ok = !reader->diff->reads_cpu || reader->is_span ||
                    (scratch_make(&reader->cpu_of_group, reader->store, reader->names->grouping.count) &&
                     scratch_make(&reader->cpu_of_node, reader->store, tree->nodes.count) &&
                     cpu_time_visit(scan, reader->diff->cpu_source, 0, add_cpu_time, reader));
    reader->tree = NULL;
    return ok;
}

/* All runs must be measured in the same way. */
static weft_status read_cpu_total(struct reader *reader, const struct slice_filter *filter, weft_error *err) {
    struct diff *diff = reader->diff;
    const enum cpu_source source = cpu_time_source(reader->store);
    if (source == CPU_SOURCE_NONE)
        return error_set(err, WEFT_ERR_ARG, NULL, -1,
                         "the trace does not tell time on a CPU: record it with --sched or --sample");
    if (diff->run_totals.count && source != diff->cpu_source)
        return error_set(err, WEFT_ERR_ARG, NULL, -1,
                         "its time on a CPU comes from %s, and that of the first run from %s",
                         cpu_source_name(source), cpu_source_name(diff->cpu_source));
    diff->cpu_source = source;
    reader->totals.cpu_dur = cpu_time_total(reader->store, filter, source);
    return analysis_status(reader->store, reader->totals.cpu_dur >= 0, err);
}

static weft_status add_tracks(struct reader *reader, const struct slice_scan *scan, weft_error *err) {
    if (!scan->rows || reader->diff->kind)
        return WEFT_OK;
    struct stack_summary summary;
    const weft_status status = summary_by_stack(reader->store, &scan->filter, &summary, err);
    bool ok = status == WEFT_OK && sum_cpu_time(reader, scan, &summary.tree) && add_names(reader, scan);
    for (uint32_t i = 0; ok && i < summary.rows.count; i++)
        ok = add_measurement(reader, &reader->diff->stacks, stack_entry(reader, &summary.tree, i),
                             &summary.rows.items[i], (struct diff_squares){0},
                             i < reader->cpu_of_node.count ? reader->cpu_of_node.items[i] : 0);
    vec_free(&reader->cpu_of_group);
    vec_free(&reader->cpu_of_node);
    stack_summary_free(&summary);
    return status != WEFT_OK ? status : analysis_status(reader->store, ok, err);
}

weft_status diff_add_run(struct diff *diff, enum diff_side side, const struct store *store,
                         const struct slice_filter *filter, weft_error *err) {
    if (diff->run_totals.count == DIFF_MAX_RUNS)
        return error_set(err, WEFT_ERR_LIMIT, NULL, -1, "at most %d runs can be compared", DIFF_MAX_RUNS);
    struct tally_name_grouping names = {0};
    struct reader reader = {.diff = diff, .store = store, .side = side, .totals.side = side, .names = &names};
    struct track_sets sets;
    const bool ok = track_sets_init(&sets, store, filter) &&
                    tally_name_grouping_init(&names, &sets.threads.scan, NULL) &&
                    (!diff->groups_names || name_patterns_find(store, 1, &reader.patterns));

    weft_status status = analysis_status(store, ok, err);
    if (!diff->run_totals.count)
        diff->has_slices = !diff->kind && (sets.threads.scan.rows || sets.spans.scan.rows);
    if (ok && status == WEFT_OK && diff->reads_cpu)
        status = read_cpu_total(&reader, filter, err);
    if (ok && status == WEFT_OK)
        status = diff_add_functions(diff, store, filter, &reader.totals, err);
    if (ok && status == WEFT_OK)
        status = add_tracks(&reader, &sets.threads.scan, err);
    reader.is_span = true;
    if (ok && status == WEFT_OK)
        status = add_tracks(&reader, &sets.spans.scan, err);
    reader.totals.wall_dur = time_between(store_start_ts(store), store_end_ts(store));
    if (status == WEFT_OK && !vec_push(&diff->run_totals, reader.totals))
        status = error_nomem(err);
    diff->runs[side] += status == WEFT_OK;
    tally_name_grouping_free(&names);
    name_patterns_free(&reader.patterns);
    track_sets_free(&sets);
    return status;
}

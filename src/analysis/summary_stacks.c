/* The summary by stack: the call tree of the slices, in order, with a tally beside each node. */
#include "analysis/call_tree/slices.h"
#include "analysis/scratch.h"

static bool sort_and_tally(const struct slice_scan *scan, bool percentiles, struct stack_summary *out) {
    return call_tree_sort(&out->tree, scan->filter.stop) &&
           scratch_make(&out->rows, scan->store, out->tree.nodes.count) &&
           call_tree_tally(scan, &out->tree, percentiles, out->rows.items);
}

weft_status summary_by_stack(const struct store *store, const struct slice_filter *filter,
                             struct stack_summary *out, weft_error *err) {
    struct slice_scan scan;
    *out = (struct stack_summary){0};
    const bool ok = slice_scan_plan(&scan, store, filter) && call_tree_of_slices(&scan, 0, &out->tree) &&
                    sort_and_tally(&scan, true, out);
    slice_scan_free(&scan);
    return stop_fired(scan.filter.stop) ? stop_error(err) : analysis_status(store, ok, err);
}

weft_status summary_of_heavy_stacks(const struct store *store, const struct slice_filter *filter,
                                    double least_share, struct stack_summary *out, weft_error *err) {
    struct track_sets sets;
    const struct track_set *work = NULL;
    *out = (struct stack_summary){0};
    const bool ok = track_sets_init(&sets, store, filter) &&
                    call_tree_of_work(&sets, least_share, &out->tree, &work) &&
                    sort_and_tally(&work->scan, false, out);
    out->spans_left_out = work == &sets.threads ? sets.spans.scan.rows : 0;
    track_sets_free(&sets);
    return stop_fired(filter->stop) ? stop_error(err) : analysis_status(store, ok, err);
}

void stack_summary_free(struct stack_summary *summary) {
    call_tree_free(&summary->tree);
    vec_free(&summary->rows);
}

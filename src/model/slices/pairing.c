/* Pairs each track's ends with its begins, in time order and then file order, tracks side by side.
 * Whatever takes an id waits until the threads are done, so that ids do not depend on their timing. */
#include "base/parallel.h"
#include "model/slices/early_pairing.h"
#include "model/trackers.h"

/* A slice whose begin and end both have arguments. */
struct unmerged {
    struct event slice;
    uint32_t end_args;
};

struct pairing {
    struct model *model;
    struct track_events *track;
    VEC(struct event) open;
    VEC(struct unmerged) unmerged;
    int64_t stray_ends, renamed_ends;
    bool ok;
};

void slice_close(struct model *model, struct event *begin, const struct event *end) {
    begin->value = end->ts - begin->ts;
    if (end->extra == EXTRA_NONE)
        return;
    struct extra *at_end = &model->extras.items[end->extra];
    if (begin->extra == EXTRA_NONE) {
        at_end->thread_ts = CELL_NULL;
        begin->extra = end->extra;
        return;
    }
    struct extra *at_begin = &model->extras.items[begin->extra];
    at_end->begin_extra = begin->extra;
    if (at_begin->thread_ts != CELL_NULL && at_end->thread_ts != CELL_NULL)
        at_begin->thread_dur = (int64_t)((uint64_t)at_end->thread_ts - (uint64_t)at_begin->thread_ts);
}

static bool close_innermost(struct pairing *pairing, const struct event *end) {
    struct event slice = pairing->open.items[--pairing->open.count];
    if (end->label != LABEL_NONE && end->label != slice.label) {
        const struct label *labels = pairing->model->labels.items;
        const uint32_t name = labels[end->label].name;
        pairing->renamed_ends +=
            name != labels[slice.label].name && model_string_text(pairing->model, name).length;
    }
    slice_close(pairing->model, &slice, end);
    if (end->args != ARGS_NONE && end->args != slice.args) {
        if (slice.args != ARGS_NONE)
            return vec_push(&pairing->unmerged, (struct unmerged){slice, end->args});
        slice.args = end->args;
    }
    return sorter_add(&pairing->track->items, slice);
}

static bool pair_marks(void *context, const struct event *marks, size_t count) {
    struct pairing *pairing = context;
    bool ok = true;
    for (size_t i = 0; i < count && ok; i++) {
        if (marks[i].value == EVENT_BEGIN)
            ok = vec_push(&pairing->open, marks[i]);
        else if (pairing->open.count)
            ok = close_innermost(pairing, &marks[i]);
        else
            pairing->stray_ends++;
    }
    return ok;
}

static void pair_track(void *context, size_t job, unsigned worker) {
    (void)worker;
    struct pairing pairing = ((struct pairing *)context)[job]; /* A copy shares no cache line. */
    pairing.ok = sorter_drain(&pairing.track->marks, pair_marks, &pairing);
    for (size_t i = 0; i < pairing.open.count && pairing.ok; i++) {
        pairing.open.items[i].value = DUR_UNFINISHED;
        pairing.ok = sorter_add(&pairing.track->items, pairing.open.items[i]);
    }
    vec_free(&pairing.open);
    ((struct pairing *)context)[job] = pairing;
}

static void conclude(struct model *model, struct pairing *pairing) {
    model_require(model, pairing->ok);
    model_count_stray_ends(model, pairing->stray_ends);
    model_count(model, STAT_slice_end_name_mismatch, pairing->renamed_ends);
    for (size_t i = 0; i < pairing->unmerged.count && model_ok(model); i++) {
        struct unmerged *next = &pairing->unmerged.items[i];
        next->slice.args = arg_sets_merge(model, next->slice.args, next->end_args);
        model_require(model, sorter_add(&pairing->track->items, next->slice));
    }
    vec_free(&pairing->unmerged);
}

void slices_pair_file(struct model *model) {
    struct space *space = model->store->space;
    VEC(struct pairing) jobs = {.space = space};
    for (size_t id = vec_last(&model->files)->first_track; id < model->tracks.count; id++) {
        if (!track_events_of(model, (uint32_t)id))
            continue;
        const struct pairing job = {.model = model,
                                    .track = track_events_of(model, (uint32_t)id),
                                    .open.space = space,
                                    .unmerged.space = space};
        early_pairing_end(model, job.track);
        if (job.track->marks.count)
            model_require(model, vec_push(&jobs, job));
    }
    parallel_for(jobs.count, pair_track, jobs.items);
    for (size_t i = 0; i < jobs.count; i++)
        conclude(model, &jobs.items[i]);
    vec_free(&jobs);
}

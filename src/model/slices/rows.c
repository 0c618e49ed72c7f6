/* Lays out the slice table: track after track, each followed by the extra tracks that take what did not
 * nest on it. Runs of tracks are nested side by side; how they are cut has no effect on the result. */
#include "base/parallel.h"
#include "model/slices/lanes.h"
#include "model/slices/nester.h"

#define JOBS_A_THREAD 8
#define LEAST_JOB_ROWS (8 * CHUNK_ROWS)

/* The rows of one track. */
struct row_range {
    uint32_t track; /* For an extra track, at first, the one that it relieves. */
    bool extra;
    uint32_t first_row, row_count, max_depth;
};

struct job {
    struct nester nester;
    uint32_t first_track, end_track;
    VEC(struct row_range) stretches;
    struct sorter misfits_of_track; /* Empty between tracks. */
    int64_t misfits;
    bool ok;
};

struct layout {
    struct model *model;
    VEC(struct job) jobs;
};

/* Shares misfits out among lanes, within each of which they nest. */
struct relief {
    struct arena *arena;
    struct lanes lanes;
    VEC(struct sorter) slices; /* One for each lane. */
    uint32_t lane;             /* Where the last one went. */
    VEC(int64_t) open_ends;    /* Of the slices that are open in that lane. */
};

static bool relieve(void *context, const struct event *misfits, size_t count) {
    struct relief *relief = context;
    for (const struct event *slice = misfits; slice < misfits + count; slice++) {
        const int64_t end = event_over_at(slice);
        while (relief->open_ends.count && *vec_last(&relief->open_ends) <= slice->ts)
            relief->open_ends.count--;
        if (relief->open_ends.count == 0 || *vec_last(&relief->open_ends) < end) {
            relief->open_ends.count = 0;
            relief->lane = lanes_reuse(&relief->lanes, slice->ts, end);
        }
        if (relief->lane == NO_LANE) {
            relief->lane = (uint32_t)relief->slices.count;
            if (!lanes_add(&relief->lanes, relief->lane, end) ||
                !vec_push(&relief->slices, (struct sorter){.arena = relief->arena, .longest_first = true}))
                return false;
        }
        if (!vec_push(&relief->open_ends, end) || !sorter_add(&relief->slices.items[relief->lane], *slice))
            return false;
    }
    return true;
}

static bool add_stretch(struct job *job, uint32_t track, bool extra, struct nester_input slices,
                        struct sorter *misfits) {
    struct nester *nester = &job->nester;
    const struct model *model = nester->model;
    const uint32_t first_row = nester->next_row;
    return nester_add_track(nester, slices, &model->files.items[model->tracks.items[track].file], misfits) &&
           vec_push(&job->stretches, (struct row_range){track, extra, first_row, nester->next_row - first_row,
                                                        nester->max_depth});
}

/* Gives the track's misfits extra tracks. */
static bool lay_out_misfits(struct job *job, uint32_t id) {
    struct model *model = job->nester.model;
    struct space *space = model->store->space;
    struct relief relief = {.arena = &model->staging, .lanes.heap.space = space, .slices.space = space};
    job->misfits += (int64_t)job->misfits_of_track.count;
    bool ok = sorter_drain(&job->misfits_of_track, relieve, &relief);
    for (size_t lane = 0; lane < relief.slices.count; lane++) {
        ok = ok &&
             add_stretch(job, id, true, (struct nester_input){.sorter = &relief.slices.items[lane]}, NULL);
        sorter_free(&relief.slices.items[lane]);
    }
    lanes_free(&relief.lanes);
    vec_free(&relief.slices);
    vec_free(&relief.open_ends);
    return ok;
}

static bool lay_out_track(struct job *job, uint32_t id) {
    const struct model *model = job->nester.model;
    const struct track *track = &model->tracks.items[id];
    struct track_events *events = track_events_of(model, id);
    const struct nester_input slices =
        events ? (struct nester_input){.sorter = &events->items}
               : (struct nester_input){NULL, model->placed.items + track->first_row, track->row_count};
    return add_stretch(job, id, false, slices, &job->misfits_of_track) &&
           (!job->misfits_of_track.count || lay_out_misfits(job, id));
}

static size_t slice_count(const struct model *model, size_t track) {
    const struct track_events *events = track_events_of(model, (uint32_t)track);
    if (model->tracks.items[track].info.kind != TRACK_SLICES)
        return 0;
    return events ? events->items.count : model->tracks.items[track].row_count;
}

static void run_job(void *context, size_t index, unsigned worker) {
    (void)worker;
    struct layout *layout = context;
    struct job *job = &layout->jobs.items[index];
    job->ok = true;
    for (uint32_t track = job->first_track; track < job->end_track && job->ok; track++)
        if (slice_count(layout->model, track))
            job->ok = lay_out_track(job, track);
    sorter_free(&job->misfits_of_track);
    nester_free(&job->nester);
}

/* Every job but the last has many chunks' worth of rows, so at most two share a chunk. */
static bool plan_jobs(struct layout *layout, uint32_t rows) {
    struct model *model = layout->model;
    const uint32_t share = MAX(rows / (parallel_threads() * JOBS_A_THREAD), LEAST_JOB_ROWS);
    struct slice_cells *shared = NULL;
    for (uint32_t track = 0, row = 0; row < rows;) {
        struct job job = {.nester = {.model = model, .next_row = row, .shared_first = shared},
                          .first_track = track,
                          .misfits_of_track = {.arena = &model->staging, .longest_first = true},
                          .stretches.space = model->store->space};
        while (row < rows && row - job.nester.next_row < share)
            row += (uint32_t)slice_count(model, track++);
        job.end_track = track;
        job.nester.end_row = row;
        const bool shares = row < rows && row % CHUNK_ROWS;
        job.nester.shared_last = shared = shares ? arena_alloc(&model->staging, sizeof *shared) : NULL;
        if ((shares && !shared) || !vec_push(&layout->jobs, job))
            return false;
    }
    return true;
}

static void place_track(struct model *model, struct row_range *range) {
    if (range->extra) {
        const uint32_t relieved = range->track;
        if ((range->track = track_create_bare(model, *track_at(model, relieved))) == NO_ROW)
            return;
        model->tracks.items[range->track].overflow_of = relieved;
        model->tracks.items[range->track].file = model->tracks.items[relieved].file;
    }
    struct track *track = &model->tracks.items[range->track];
    track->first_row = range->first_row;
    track->row_count = range->row_count;
    track->max_depth = range->max_depth;
}

/* Stretches come in row order, and `cells` carries a chunk that is partly filled from one to the next. */
static void write_track_ids(struct model *model, const struct row_range *range, int64_t *cells) {
    struct table *table = &model->store->tables[TABLE_SLICE];
    const uint32_t end = range->first_row + range->row_count;
    for (uint32_t row = range->first_row, part; row < end; row += part) {
        part = MIN(end - row, CHUNK_ROWS - row % CHUNK_ROWS);
        if (part == CHUNK_ROWS) {
            table_seal_constant(table, SLICE_TRACK_ID, row >> CHUNK_SHIFT, range->track);
            continue;
        }
        for (uint32_t i = 0; i < part; i++)
            cells[row % CHUNK_ROWS + i] = range->track;
        if ((row + part) % CHUNK_ROWS == 0 || row + part == table->rows)
            model_require(model, table_seal_chunk(table, SLICE_TRACK_ID, row >> CHUNK_SHIFT, cells));
    }
}

static void conclude(struct layout *layout) {
    struct model *model = layout->model;
    int64_t track_ids[CHUNK_ROWS];
    for (size_t i = 0; i < layout->jobs.count; i++)
        model_require(model, layout->jobs.items[i].ok);
    for (size_t i = 0; i < layout->jobs.count && model_ok(model); i++) {
        const struct job *job = &layout->jobs.items[i];
        model_count(model, STAT_slice_overlap, job->misfits);
        model_count(model, STAT_slice_unfinished, job->nester.unfinished);
        if (job->nester.shared_last)
            model_require(model, nester_seal_shared(model, job->nester.end_row >> CHUNK_SHIFT,
                                                    job->nester.shared_last));
        for (size_t s = 0; s < job->stretches.count; s++) {
            place_track(model, &job->stretches.items[s]);
            write_track_ids(model, &job->stretches.items[s], track_ids);
        }
    }
}

void slices_finish(struct model *model) {
    size_t rows = 0; /* Fits 32 bits, as each slice took a place in file order. */
    for (size_t track = 0; track < model->tracks.count; track++)
        rows += slice_count(model, track);
    struct layout layout = {.model = model};
    if (model_require(model, table_resize(&model->store->tables[TABLE_SLICE], (uint32_t)rows) &&
                                 plan_jobs(&layout, (uint32_t)rows))) {
        parallel_for(layout.jobs.count, run_job, &layout);
        conclude(&layout);
    }
    for (size_t i = 0; i < layout.jobs.count; i++)
        vec_free(&layout.jobs.items[i].stretches);
    vec_free(&layout.jobs);
    vec_free(&model->placed);
}

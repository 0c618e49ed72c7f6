/* Makes tracks, and writes their rows once slices and counters have taken their places. */
#include "model/trackers.h"

struct track_info *track_at(struct model *model, uint32_t track) {
    return &model->tracks.items[track].info;
}

uint32_t track_create_bare(struct model *model, struct track_info info) {
    const struct track track = {
        .info = info, .file = model_file_id(model), .overflow_of = NO_ROW, .staged = NO_ROW};
    if (!model_has_room(model, model->tracks.count, "tracks") ||
        !model_require(model, vec_push(&model->tracks, track)))
        return NO_ROW;
    return (uint32_t)model->tracks.count - 1;
}

uint32_t track_create(struct model *model, struct track_info info) {
    struct space *space = model->store->space;
    const struct track_events events = {
        .open.space = space,
        .items = {.arena = &model->staging, .longest_first = info.kind == TRACK_SLICES, .open.space = space},
        .marks = {.arena = &model->staging, .open.space = space},
    };
    const uint32_t track =
        model_require(model, vec_push(&model->staged, events)) ? track_create_bare(model, info) : NO_ROW;
    if (track != NO_ROW)
        model->tracks.items[track].staged = (uint32_t)model->staged.count - 1;
    return track;
}

uint32_t track_of_thread(struct model *model, uint32_t utid) {
    struct thread *thread = thread_at(model, utid);
    /* The idle thread outlives a file, but a track does not. */
    if (UNLIKELY(thread->track == NO_ROW || thread->track < vec_last(&model->files)->first_track))
        thread->track = track_create(
            model, (struct track_info){
                       .kind = TRACK_SLICES, .owner = OWNER_THREAD, .owner_id = utid, .parent = NO_ROW});
    return thread->track;
}

uint32_t track_named(struct model *model, enum track_kind kind, enum track_owner owner, uint32_t owner_id,
                     uint32_t name) {
    if (owner == OWNER_GLOBAL)
        owner_id = 0;
    uint32_t *slot =
        map_slot(&model->track_ids, (uint64_t)kind << 32 | owner, (uint64_t)owner_id << 32 | name);
    if (!model_require(model, slot != NULL))
        return NO_ROW;
    if (*slot == MAP_ABSENT)
        *slot = track_create(model, (struct track_info){kind, owner, owner_id, name, STRING_NONE, NO_ROW});
    return *slot;
}

static int64_t owner_cell(const struct track_info *info, enum track_owner owner) {
    return info->owner == owner ? cell_of_row(info->owner_id) : CELL_NULL;
}

void tracks_finish(struct model *model) {
    /* By kind and owner: the narrowest table that lists the track. */
    static const char *const types[2][4] = {
        {"track", "process_track", "thread_track", "cpu_track"},
        {"counter_track", "process_counter_track", "thread_counter_track", "cpu_counter_track"},
    };
    struct table_writer *writer = model_writer(model, TABLE_TRACK);
    uint32_t type_ids[2][4] = {{STRING_NONE}};
    for (size_t id = 0; id < model->tracks.count; id++) {
        const struct track *track = &model->tracks.items[id];
        const struct track_info *info = &track->info;
        uint32_t *type = &type_ids[info->kind][info->owner];
        if (*type == STRING_NONE)
            *type = model_string(model, text_of(types[info->kind][info->owner]));
        const int64_t row[TRACK_STORED] = {
            [TRACK_NAME] = info->name,
            [TRACK_TYPE] = *type,
            [TRACK_PARENT_ID] = cell_of_row(info->parent),
            [TRACK_KIND] = info->kind,
            [TRACK_UTID] = owner_cell(info, OWNER_THREAD),
            [TRACK_UPID] = owner_cell(info, OWNER_PROCESS),
            [TRACK_CPU] = owner_cell(info, OWNER_CPU),
            [TRACK_UNIT] = info->unit,
            [TRACK_FILE_ID] = track->file,
            [TRACK_OVERFLOW_OF] = cell_of_row(track->overflow_of),
            [TRACK_FIRST_ROW] = track->first_row,
            [TRACK_ROW_COUNT] = track->row_count,
            [TRACK_MAX_DEPTH] = track->max_depth,
        };
        table_writer_add_cells(writer, row, TRACK_STORED);
    }
    model_require(model, table_writer_close(writer));
}

/* Turns ids of the source into ids of the model. Each thing is made when it is first needed, so that what a
 * cut drops leaves no trace, not even a string. */
#include "transform/copy_ids.h"

#include <assert.h>

#include "model/profile/profile.h"

static const enum table_id mapped_tables[] = {TABLE_STRING,  TABLE_LABEL,  TABLE_ARG_SET,
                                              TABLE_PROCESS, TABLE_THREAD, TABLE_TRACK,
                                              TABLE_MAPPING, TABLE_FRAME,  TABLE_CALLSITE};

static size_t ids_bytes(const struct store *source, enum table_id table) {
    return ((size_t)store_rows(source, table) + 1) * sizeof(uint32_t);
}

bool copy_ids_start(struct store_copy *copy) {
    for (size_t i = 0; i < COUNT_OF(mapped_tables); i++) {
        const enum table_id table = mapped_tables[i];
        if (!(copy->ids[table] = space_alloc(model_space(copy->model), ids_bytes(copy->source, table))))
            return false;
    }
    copy->ids[TABLE_PROCESS][0] = copy->ids[TABLE_THREAD][0] = 1; /* Every store has the idle task. */
    if (thread_at(copy->model, 0)->name == STRING_NONE)
        thread_at(copy->model, 0)->name = copy_string(copy, copy_cell(copy, TABLE_THREAD, THREAD_NAME, 0));
    return !copy->cut.same_run || same_run_find(copy->source, &copy->twins);
}

void copy_ids_free(struct store_copy *copy) {
    for (enum table_id table = 0; table < TABLE_COUNT; table++)
        if (copy->ids[table])
            space_free(model_space(copy->model), copy->ids[table], ids_bytes(copy->source, table));
    same_run_free(&copy->twins);
    vec_free(&copy->args);
    vec_free(&copy->callsites);
}

/* NULL if the table has no such row. */
static uint32_t *id_slot(const struct store_copy *copy, enum table_id table, int64_t row) {
    return (uint64_t)row < store_rows(copy->source, table) ? &copy->ids[table][row] : NULL;
}

uint32_t copy_string(struct store_copy *copy, int64_t id) {
    uint32_t *slot = id_slot(copy, TABLE_STRING, id);
    if (slot && !*slot)
        *slot = model_string(copy->model, strings_get(copy->source, id)) + 1;
    return slot ? *slot - 1 : STRING_NONE;
}

static uint32_t string_in(struct store_copy *copy, enum table_id table, int column, uint32_t row) {
    return copy_string(copy, copy_cell(copy, table, column, row));
}

static uint32_t copy_mapping(struct store_copy *copy, int64_t id) {
    uint32_t *slot = id_slot(copy, TABLE_MAPPING, id);
    if (slot && !*slot) {
        const uint32_t name = string_in(copy, TABLE_MAPPING, MAPPING_NAME, (uint32_t)id);
        *slot = 1 + profile_mapping(copy->model, name,
                                    string_in(copy, TABLE_MAPPING, MAPPING_BUILD_ID, (uint32_t)id));
    }
    return slot ? *slot - 1 : NO_ROW;
}

static uint32_t copy_frame(struct store_copy *copy, int64_t id) {
    uint32_t *slot = id_slot(copy, TABLE_FRAME, id);
    if (slot && !*slot) {
        const uint32_t row = (uint32_t)id;
        struct profile_frame frame = {.name = string_in(copy, TABLE_FRAME, FRAME_NAME, row),
                                      .rel_pc = copy_cell(copy, TABLE_FRAME, FRAME_REL_PC, row),
                                      .source_line =
                                          (uint32_t)copy_cell(copy, TABLE_FRAME, FRAME_SOURCE_LINE, row),
                                      .inlined = copy_cell(copy, TABLE_FRAME, FRAME_INLINED, row) == 1};
        frame.mapping = copy_mapping(copy, copy_cell(copy, TABLE_FRAME, FRAME_MAPPING, row));
        frame.source_file = string_in(copy, TABLE_FRAME, FRAME_SOURCE_FILE, row);
        *slot = 1 + profile_frame(copy->model, &frame);
    }
    return slot ? *slot - 1 : NO_ROW;
}

/* Walks up to the first caller that has been made, and makes the rest on the way down. */
uint32_t copy_callsite(struct store_copy *copy, int64_t id) {
    uint32_t row = cell_to_row(id);
    const uint32_t *slot;
    copy->callsites.count = 0;
    for (; (slot = id_slot(copy, TABLE_CALLSITE, row)) && !*slot;
         row = store_callsite_parent(copy->source, row))
        if (!model_require(copy->model, vec_push(&copy->callsites, row)))
            return NO_ROW;
    uint32_t made = slot ? *slot - 1 : NO_ROW;
    while (copy->callsites.count) {
        row = copy->callsites.items[--copy->callsites.count];
        made = profile_callsite(copy->model, made,
                                copy_frame(copy, copy_cell(copy, TABLE_CALLSITE, CALLSITE_FRAME_ID, row)));
        copy->ids[TABLE_CALLSITE][row] = made + 1;
    }
    return made;
}

uint32_t copy_label(struct store_copy *copy, int64_t id) {
    uint32_t *slot = id_slot(copy, TABLE_LABEL, id);
    if (slot && !*slot) {
        const uint32_t category = string_in(copy, TABLE_LABEL, LABEL_CATEGORY, (uint32_t)id);
        const uint32_t name = string_in(copy, TABLE_LABEL, LABEL_NAME, (uint32_t)id);
        const uint32_t label = model_label_at(
            copy->model, category, name, string_in(copy, TABLE_LABEL, LABEL_SOURCE_FILE, (uint32_t)id),
            (uint32_t)copy_cell(copy, TABLE_LABEL, LABEL_SOURCE_LINE, (uint32_t)id));
        *slot = 1 + profile_label_with_callsite(
                        copy->model, label,
                        copy_callsite(copy, copy_cell(copy, TABLE_LABEL, LABEL_CALLSITE_ID, (uint32_t)id)));
    }
    return slot ? *slot - 1 : LABEL_NONE;
}

uint32_t copy_arg_set(struct store_copy *copy, int64_t id) {
    uint32_t *slot = id_slot(copy, TABLE_ARG_SET, id);
    if (slot && !*slot) {
        const struct rows rows = store_set_args(copy->source, id);
        copy->args.count = 0;
        for (uint32_t row = rows.first; row < rows.end; row++) {
            struct arg arg = args_get(copy->source, row);
            arg.key = model_arg_key(copy->model, string_in(copy, TABLE_ARG_KEY, ARG_KEY_KEY, arg.key));
            if (arg.type == ARG_STRING)
                arg.bits = copy_string(copy, arg.bits);
            model_require(copy->model, vec_push(&copy->args, arg));
        }
        *slot = 1 + model_arg_set(copy->model, copy->args.items, copy->args.count);
    }
    return slot ? *slot - 1 : ARGS_NONE;
}

/* The leader's cell, or else the first that one of its twins has. */
static int64_t joined_cell(const struct store_copy *copy, const twin_list *twins, enum table_id table,
                           int column, uint32_t leader) {
    int64_t cell = copy_cell(copy, table, column, leader);
    for (uint32_t row = leader; cell == CELL_NULL && (row = twin_of(twins, row).next) != leader;)
        cell = copy_cell(copy, table, column, row);
    return cell;
}

static int64_t process_cell(const struct store_copy *copy, int column, uint32_t upid) {
    return joined_cell(copy, &copy->twins.processes, TABLE_PROCESS, column, upid);
}

static int64_t thread_cell(const struct store_copy *copy, int column, uint32_t utid) {
    return joined_cell(copy, &copy->twins.threads, TABLE_THREAD, column, utid);
}

/* Once files are joined, one may refer to a process or a thread of a later one. That is made at once, and
 * described again when its own file's turn has come. */
static bool is_due(const struct store_copy *copy, uint32_t file_in_model, enum table_id table, uint32_t row) {
    return file_in_model + 1 != copy->model->files.count && file_in_model != NO_ROW &&
           store_file_of_row(copy->source, table, row) == copy->file;
}

uint32_t copy_process(struct store_copy *copy, int64_t upid) {
    const uint32_t row = twin_of(&copy->twins.processes, cell_to_row(upid)).leader;
    uint32_t *slot = id_slot(copy, TABLE_PROCESS, row);
    if (!slot)
        return NO_ROW;
    if (!*slot)
        *slot = 1 + process_start(copy->model, process_cell(copy, PROCESS_PID, row));
    else if (!is_due(copy, process_at(copy->model, *slot - 1)->file, TABLE_PROCESS, row))
        return *slot - 1;
    struct process *process = process_at(copy->model, *slot - 1);
    process->file = model_file_id(copy->model);
    process->name = copy_string(copy, process_cell(copy, PROCESS_NAME, row));
    process->start_ts = own_time(copy, process_cell(copy, PROCESS_START_TS, row));
    process->end_ts = own_time(copy, process_cell(copy, PROCESS_END_TS, row));
    process->cmdline = copy_string(copy, process_cell(copy, PROCESS_CMDLINE, row));
    process->labels = copy_string(copy, process_cell(copy, PROCESS_LABELS, row));
    process->exit_status = process_cell(copy, PROCESS_EXIT_STATUS, row);
    process->uid = process_cell(copy, PROCESS_UID, row);
    return *slot - 1;
}

uint32_t copy_thread(struct store_copy *copy, int64_t utid) {
    const uint32_t row = twin_of(&copy->twins.threads, cell_to_row(utid)).leader;
    uint32_t *slot = id_slot(copy, TABLE_THREAD, row);
    if (!slot)
        return NO_ROW;
    if (!*slot)
        *slot = 1 + thread_start(copy->model, thread_cell(copy, THREAD_TID, row));
    else if (!is_due(copy, thread_at(copy->model, *slot - 1)->file, TABLE_THREAD, row))
        return *slot - 1;
    struct thread *thread = thread_at(copy->model, *slot - 1);
    thread->file = model_file_id(copy->model);
    thread->upid = copy_process(copy, thread_cell(copy, THREAD_UPID, row));
    thread->name = copy_string(copy, thread_cell(copy, THREAD_NAME, row));
    thread->start_ts = own_time(copy, thread_cell(copy, THREAD_START_TS, row));
    thread->end_ts = own_time(copy, thread_cell(copy, THREAD_END_TS, row));
    thread->history_start_ts = own_time(copy, thread_cell(copy, THREAD_HISTORY_START_TS, row));
    return *slot - 1;
}

static uint32_t create_track(struct store_copy *copy, uint32_t row) {
    const uint32_t utid = copy_thread(copy, copy_cell(copy, TABLE_TRACK, TRACK_UTID, row));
    const uint32_t upid = copy_process(copy, copy_cell(copy, TABLE_TRACK, TRACK_UPID, row));
    const uint32_t cpu = store_get_row(copy->source, TABLE_TRACK, TRACK_CPU, row);
    struct track_info info = {
        .kind = copy_cell(copy, TABLE_TRACK, TRACK_KIND, row) == TRACK_COUNTER ? TRACK_COUNTER : TRACK_SLICES,
        .owner = utid != NO_ROW   ? OWNER_THREAD
                 : upid != NO_ROW ? OWNER_PROCESS
                 : cpu != NO_ROW  ? OWNER_CPU
                                  : OWNER_GLOBAL,
        .owner_id = utid != NO_ROW   ? utid
                    : upid != NO_ROW ? upid
                                     : cpu,
        .name = string_in(copy, TABLE_TRACK, TRACK_NAME, row),
        .parent = NO_ROW};
    info.unit = string_in(copy, TABLE_TRACK, TRACK_UNIT, row);
    return track_create(copy->model, info);
}

/* Makes the track and those above it, where they are missing. */
uint32_t copy_track(struct store_copy *copy, uint32_t track) {
    uint32_t child = NO_ROW;
    uint32_t *slot;
    for (uint32_t row = track; (slot = id_slot(copy, TABLE_TRACK, row)) && model_ok(copy->model);
         row = store_get_row(copy->source, TABLE_TRACK, TRACK_PARENT_ID, row)) {
        const bool existed = *slot;
        if (!existed)
            *slot = create_track(copy, row) + 1;
        if (child != NO_ROW)
            track_at(copy->model, child)->parent = *slot - 1;
        if (existed)
            break;
        child = *slot - 1;
    }
    slot = id_slot(copy, TABLE_TRACK, track);
    return slot ? *slot - 1 : NO_ROW;
}

void copy_process_parents(struct store_copy *copy) {
    for (uint32_t upid = 0; upid < store_rows(copy->source, TABLE_PROCESS); upid++) {
        const uint32_t parent_row = cell_to_row(process_cell(copy, PROCESS_PARENT_UPID, upid));
        const uint32_t *parent =
            id_slot(copy, TABLE_PROCESS, twin_of(&copy->twins.processes, parent_row).leader);
        if (copy->ids[TABLE_PROCESS][upid] && parent && *parent)
            process_at(copy->model, copy->ids[TABLE_PROCESS][upid] - 1)->parent_upid = *parent - 1;
    }
}

bool copy_can_refer_to(enum table_id table) {
    for (size_t i = 0; i < COUNT_OF(mapped_tables); i++)
        if (mapped_tables[i] == table)
            return true;
    return table == TABLE_FILE;
}

static uint32_t copy_row(struct store_copy *copy, enum table_id table, int64_t row) {
    switch (table) {
    case TABLE_FILE:
        return model_file_id(copy->model);
    case TABLE_PROCESS:
        return copy_process(copy, row);
    case TABLE_THREAD:
        return copy_thread(copy, row);
    case TABLE_TRACK:
        return copy_track(copy, cell_to_row(row));
    case TABLE_LABEL:
        return copy_label(copy, row);
    case TABLE_MAPPING:
        return copy_mapping(copy, row);
    case TABLE_FRAME:
        return copy_frame(copy, row);
    default:
        assert(table == TABLE_CALLSITE);
        return copy_callsite(copy, row);
    }
}

int64_t copy_reference(struct store_copy *copy, const struct column_spec *column, int64_t cell) {
    if (cell == CELL_NULL)
        return CELL_NULL;
    if (column->role == HOLDS_STRING)
        return copy_string(copy, cell);
    if (column->role == HOLDS_ARG_SET) {
        const uint32_t set = copy_arg_set(copy, cell);
        return set == ARGS_NONE ? CELL_NULL : (int64_t)set;
    }
    return column->role == HOLDS_ROW ? cell_of_row(copy_row(copy, column->target, cell)) : cell;
}

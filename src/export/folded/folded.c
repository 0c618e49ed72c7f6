/* Folded stacks, for flame graphs: a line "outer;inner NS" for each stack of names, with its self time. */
#include "base/map.h"
#include "base/vec.h"
#include "export/job.h"

struct frame {
    int64_t name;
    uint32_t parent; /* NO_ROW at depth 0. */
    uint64_t self_ns;
};

struct folder {
    const struct store *store;
    VEC(struct frame) frames; /* Each after its parent. */
    struct map frame_ids;
    VEC(uint32_t) path; /* Frames from depth 0 down. */
};

static bool add_slice(struct folder *folder, uint32_t slice) {
    const struct store *store = folder->store;
    const uint32_t depth = store_get_row(store, TABLE_SLICE, SLICE_DEPTH, slice);
    if (depth < folder->path.count)
        folder->path.count = depth;
    const struct frame frame = {store_get(store, TABLE_SLICE, SLICE_NAME, slice),
                                folder->path.count ? *vec_last(&folder->path) : NO_ROW, 0};
    uint32_t *id = map_slot(&folder->frame_ids, (uint64_t)frame.name, frame.parent);
    if (!id || (*id == MAP_ABSENT && !vec_push(&folder->frames, frame)))
        return false;
    if (*id == MAP_ABSENT)
        *id = (uint32_t)folder->frames.count - 1;
    folder->frames.items[*id].self_ns +=
        (uint64_t)MAX(store_get(store, TABLE_SLICE, SLICE_SELF_DUR, slice), 0);
    return vec_push(&folder->path, *id);
}

/* A semicolon would split the frame, and a control character could end the line. */
static void add_name(struct buffer *out, struct text name) {
    if (!name.length)
        name = TEXT("(unnamed)");
    for (size_t i = 0; i < name.length; i++)
        buffer_add_char(out, name.data[i] == ';'                                         ? ':'
                             : (unsigned char)name.data[i] < ' ' || name.data[i] == 0x7f ? ' '
                                                                                         : name.data[i]);
}

static bool write_line(struct folder *folder, uint32_t leaf, struct buffer *out) {
    folder->path.count = 0;
    for (uint32_t frame = leaf; frame != NO_ROW; frame = folder->frames.items[frame].parent)
        if (!vec_push(&folder->path, frame))
            return false;
    while (folder->path.count--) {
        add_name(out, strings_get(folder->store,
                                  folder->frames.items[folder->path.items[folder->path.count]].name));
        buffer_add_char(out, folder->path.count ? ';' : ' ');
    }
    buffer_printf(out, "%llu\n", (unsigned long long)folder->frames.items[leaf].self_ns);
    return true;
}

bool export_folded(struct export_job *job) {
    const struct store *store = job->store;
    struct folder folder = {.store = store, .frames.space = store->space, .frame_ids.space = store->space};
    bool ok = true;
    for (uint32_t slice = 0; ok && slice < store_rows(store, TABLE_SLICE); slice++)
        ok = add_slice(&folder, slice);
    for (uint32_t frame = 0; ok && frame < folder.frames.count && output_ok(job->output); frame++) {
        if (folder.frames.items[frame].self_ns)
            ok = write_line(&folder, frame, output_buffer(job->output));
        output_pump(job->output);
    }
    job_lose(job, LOSS_not_stacks,
             (uint64_t)store_rows(store, TABLE_COUNTER) + store_rows(store, TABLE_FLOW) +
                 store_rows(store, TABLE_SCHED));
    vec_free(&folder.frames);
    vec_free(&folder.path);
    map_free(&folder.frame_ids);
    return ok;
}

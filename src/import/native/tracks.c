/* The recording's tracks. One becomes the model's when an event first uses it, and gets its name and its
 * place at the end of the file, since a descriptor may come late or change. */
#include "import/native/tracks.h"

#include "import/native/identity.h"

enum placing {
    NOT_PLACED,
    BEING_PLACED,
    PLACED
};

#define MAX_TRACK_DEPTH 256

/* NULL when memory runs out. The pointer lasts until the next call. */
static struct native_track *entry_of_id(struct native *native, uint64_t id) {
    const uint32_t index = map_get(&native->track_of_id, id, 0);
    if (index != MAP_ABSENT)
        return &native->tracks.items[index];
    const bool added = vec_push(&native->tracks, (struct native_track){.id = id, .track = NO_ROW}) &&
                       map_put(&native->track_of_id, id, 0, (uint32_t)native->tracks.count - 1);
    return model_require(native->model, added) ? vec_last(&native->tracks) : NULL;
}

void tracks_describe(struct native *native, const struct native_track *description) {
    struct native_track *entry = entry_of_id(native, description->id);
    if (!entry)
        return;
    entry->parent = description->parent ? description->parent : entry->parent;
    entry->name = description->name != STRING_NONE ? description->name : entry->name;
    entry->unit = description->unit != STRING_NONE ? description->unit : entry->unit;
}

static bool is_named(uint64_t id) {
    return track_id_class(id) >= TRACK_CLASS_SLICES;
}

/* The thread or the process that a track which is not named stands for. */
static struct track_info owner_of_root(struct native *native, uint64_t id) {
    struct track_info info = {.owner = OWNER_GLOBAL, .parent = NO_ROW};
    if (track_id_class(id) == TRACK_CLASS_THREAD) {
        info.owner = OWNER_THREAD;
        info.owner_id = identity_thread_of_track(native, id);
    } else if (track_id_class(id) == TRACK_CLASS_PROCESS) {
        info.owner = OWNER_PROCESS;
        info.owner_id = identity_process_of_track(native, id);
    }
    return info;
}

static uint32_t make_named_track(struct native *native, uint64_t id, enum track_kind kind) {
    struct native_track *entry = entry_of_id(native, id);
    if (entry && entry->track == NO_ROW)
        entry->track = track_create(native->model, (struct track_info){.kind = kind, .parent = NO_ROW});
    return entry ? entry->track : NO_ROW;
}

/* A track of the other kind, below a named one. Its id is the same with another class. */
static uint32_t make_track_below(struct native *native, uint64_t parent, enum track_class class,
                                 uint32_t name) {
    const uint64_t id =
        track_id_make(class, 0, 0) | wire_hash(&parent, sizeof parent, name) >> (64 - TRACK_CLASS_SHIFT);
    tracks_describe(native, &(struct native_track){.id = id, .parent = parent, .name = name});
    return make_named_track(native, id, class == TRACK_CLASS_COUNTER ? TRACK_COUNTER : TRACK_SLICES);
}

uint32_t tracks_for_slices(struct native *native, uint64_t id) {
    if (track_id_class(id) == TRACK_CLASS_COUNTER)
        return make_track_below(native, id, TRACK_CLASS_SLICES, STRING_NONE);
    if (is_named(id))
        return make_named_track(native, id, TRACK_SLICES);
    const struct track_info root = owner_of_root(native, id);
    return root.owner == OWNER_THREAD
               ? track_of_thread(native->model, root.owner_id)
               : track_named(native->model, TRACK_SLICES, root.owner, root.owner_id, STRING_NONE);
}

uint32_t tracks_for_counter(struct native *native, uint64_t id, uint32_t name) {
    if (track_id_class(id) == TRACK_CLASS_COUNTER) {
        const uint32_t track = make_named_track(native, id, TRACK_COUNTER);
        if (track != NO_ROW)
            track_at(native->model, track)->name = name; /* Until a descriptor gives another. */
        return track;
    }
    if (is_named(id))
        return make_track_below(native, id, TRACK_CLASS_COUNTER, name);
    const struct track_info root = owner_of_root(native, id);
    return track_named(native->model, TRACK_COUNTER, root.owner, root.owner_id, name);
}

/* Places the track below its parent, after that. A loop of parents is cut where it closes. */
static void place_track(struct native *native, size_t index, int depth) { /* NOLINT(misc-no-recursion) */
    struct model *model = native->model;
    const struct native_track entry = native->tracks.items[index];
    if (entry.progress != NOT_PLACED || entry.track == NO_ROW)
        return;
    native->tracks.items[index].progress = BEING_PLACED;
    struct track_info place = owner_of_root(native, is_named(entry.parent) ? 0 : entry.parent);
    if (is_named(entry.parent) && depth < MAX_TRACK_DEPTH) {
        const bool counts = track_id_class(entry.parent) == TRACK_CLASS_COUNTER;
        const uint32_t parent = make_named_track(native, entry.parent, counts ? TRACK_COUNTER : TRACK_SLICES);
        const uint32_t parent_index = map_get(&native->track_of_id, entry.parent, 0);
        if (parent == NO_ROW)
            return;
        place_track(native, parent_index, depth + 1);
        if (native->tracks.items[parent_index].progress == PLACED) {
            place = *track_at(model, parent);
            place.parent = parent;
        }
    } else if (place.owner == OWNER_THREAD) {
        place.parent = track_of_thread(model, place.owner_id);
    }
    struct track_info *info = track_at(model, entry.track);
    info->owner = place.owner;
    info->owner_id = place.owner_id;
    info->parent = place.parent;
    info->name = entry.name != STRING_NONE ? entry.name : info->name;
    info->unit = entry.unit != STRING_NONE ? entry.unit : info->unit;
    native->tracks.items[index].progress = PLACED;
}

static void name_root(struct native *native, const struct native_track *entry) {
    const struct track_info root = owner_of_root(native, entry->id);
    if (root.owner == OWNER_THREAD) {
        thread_at(native->model, root.owner_id)->name = entry->name;
    } else if (root.owner == OWNER_PROCESS) {
        process_at(native->model, root.owner_id)->name = entry->name;
    } else {
        const uint32_t track = tracks_for_slices(native, entry->id);
        if (track != NO_ROW)
            track_at(native->model, track)->name = entry->name;
    }
}

void tracks_place_all(struct native *native) {
    for (size_t i = 0; i < native->tracks.count && model_ok(native->model); i++) {
        if (is_named(native->tracks.items[i].id))
            place_track(native, i, 0);
        else if (native->tracks.items[i].name != STRING_NONE)
            name_root(native, &native->tracks.items[i]);
    }
}

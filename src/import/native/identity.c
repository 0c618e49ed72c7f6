/* See identity.h. */
#include "import/native/identity.h"

/* What native->identities maps. The second half of a key is one of these << 32, and a number. */
enum identity_key {
    PROCESS_BY_BIRTH,  /* A pid and a birth, to a upid. Birth 0 gives the latest. */
    PROCESS_BY_TRACK,  /* The same with as much of the birth as a track has. */
    PROCESS_BY_SPACE,  /* A pid and its namespace, to the latest upid. */
    PROCESS_HAS_BIRTH, /* A upid, to 1. */
    OUTER_TID,         /* A upid and a tid, to the tid outside. */
    STREAM_OF_THREAD   /* A upid and a tid, to their latest stream. */
};

static uint32_t recall(const struct native *native, enum identity_key key, uint32_t first, uint32_t second) {
    return map_get(&native->identities, first, (uint64_t)key << 32 | second);
}

static void remember(struct native *native, enum identity_key key, uint32_t first, uint32_t second,
                     uint32_t value) {
    model_require(native->model, map_put(&native->identities, first, (uint64_t)key << 32 | second, value));
}

/* A process may hold a copy of the first release's library, which gives no birth, beside a newer one. */
static uint32_t find_process(struct native *native, uint32_t pid, uint32_t birth, uint32_t shown_pid) {
    uint32_t upid = recall(native, PROCESS_BY_BIRTH, pid, birth);
    if (upid != MAP_ABSENT)
        return upid;
    upid = process_find(native->model, shown_pid);
    if (upid == NO_ROW || recall(native, PROCESS_HAS_BIRTH, upid, 0) != MAP_ABSENT)
        upid = process_start(native->model, shown_pid);
    remember(native, PROCESS_BY_BIRTH, pid, 0, upid);
    if (birth) {
        remember(native, PROCESS_BY_BIRTH, pid, birth, upid);
        remember(native, PROCESS_BY_TRACK, pid, birth & 0xffff, upid);
        remember(native, PROCESS_HAS_BIRTH, upid, 0, 1);
    }
    return upid;
}

uint32_t identity_process(struct native *native, uint32_t pid, uint32_t birth) {
    return find_process(native, pid, birth, pid);
}

uint32_t identity_process_of_track(struct native *native, uint64_t track) {
    const uint32_t pid = (uint32_t)(track >> TRACK_PID_SHIFT) & TRACK_ID_MASK;
    const uint32_t upid = recall(native, PROCESS_BY_TRACK, pid, track_id_birth(track));
    return upid != MAP_ABSENT ? upid : identity_process(native, pid, 0);
}

static uint32_t shown_tid(const struct native *native, uint32_t upid, uint32_t tid) {
    const uint32_t outer = recall(native, OUTER_TID, upid, tid);
    return outer != MAP_ABSENT ? outer : tid;
}

static uint32_t find_thread(struct native *native, uint32_t upid, uint32_t tid) {
    const uint32_t stream = recall(native, STREAM_OF_THREAD, upid, tid);
    return stream < native->streams.count ? native->streams.items[stream].utid
                                          : thread_of_pair(native->model, upid, shown_tid(native, upid, tid));
}

uint32_t identity_thread_of_track(struct native *native, uint64_t track) {
    return find_thread(native, identity_process_of_track(native, track), (uint32_t)track & TRACK_ID_MASK);
}

uint32_t identity_add_process(struct native *native, const struct field_numbers *fields) {
    const uint32_t pid = (uint32_t)fields->of[ROLE_PID], space = (uint32_t)fields->of[ROLE_VALUE];
    const uint32_t parent_pid = (uint32_t)fields->of[ROLE_PARENT];
    const uint32_t upid = identity_process(native, pid, (uint32_t)fields->of[ROLE_ID]);
    uint32_t parent = recall(native, space ? PROCESS_BY_SPACE : PROCESS_BY_BIRTH, parent_pid, space);
    if (parent == MAP_ABSENT) /* One of the first release's, which names no namespace? */
        parent = recall(native, PROCESS_BY_SPACE, parent_pid, 0);
    remember(native, PROCESS_BY_SPACE, pid, space, upid);
    struct process *process = process_at(native->model, upid);
    if (parent != MAP_ABSENT && parent != upid && process->parent_upid == NO_ROW)
        process->parent_upid = parent;
    return upid;
}

void identity_add_outer_ids(struct native *native, const struct field_numbers *fields) {
    const uint64_t outer = fields->of[ROLE_VALUE];
    const uint32_t upid = find_process(native, (uint32_t)fields->of[ROLE_PID], (uint32_t)fields->of[ROLE_ID],
                                       (uint32_t)(outer >> 32));
    remember(native, OUTER_TID, upid, (uint32_t)fields->of[ROLE_TRACK], (uint32_t)outer);
}

/* A tid that is used again is a new thread. So is one that an exec took out of its scopes. But a writer that
 * began before the other exited belongs to a second copy of the library in the same thread. */
void identity_of_stream(struct native *native, struct native_stream *stream, const struct run_header *run,
                        int64_t first_ts) {
    struct model *model = native->model;
    stream->upid = identity_process(native, run->pid, run->birth);
    const uint32_t earlier = recall(native, STREAM_OF_THREAD, stream->upid, run->tid);
    const struct native_stream before =
        earlier < native->streams.count ? native->streams.items[earlier] : (struct native_stream){0};
    if ((before.exited && before.last_ts <= first_ts && run->flags & RUN_STARTS_THREAD) ||
        (before.image != run->image && before.open.count > 0)) {
        stream->utid = thread_start(model, shown_tid(native, stream->upid, run->tid));
        thread_set_process(model, stream->utid, stream->upid);
    } else {
        stream->utid = find_thread(native, stream->upid, run->tid);
    }
    stream->track = track_of_thread(model, stream->utid);
    remember(native, STREAM_OF_THREAD, stream->upid, run->tid, (uint32_t)native->streams.count);
}

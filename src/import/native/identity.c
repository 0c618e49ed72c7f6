/* See identity.h. */
#include "import/native/identity.h"

uint32_t identity_thread(struct native *native, uint32_t pid, uint32_t tid) {
    const uint32_t stream = map_get(&native->stream_of_thread, pid, tid);
    return stream < native->streams.count
               ? native->streams.items[stream].utid
               : thread_of_pair(native->model, process_of_pid(native->model, pid), tid);
}

/* A tid that is used again is a new thread. So is one that an exec took out of its scopes. */
void identity_of_stream(struct native *native, struct native_stream *stream, const struct run_header *run) {
    struct model *model = native->model;
    const uint32_t earlier = map_get(&native->stream_of_thread, run->pid, run->tid);
    const struct native_stream before =
        earlier < native->streams.count ? native->streams.items[earlier] : (struct native_stream){0};
    stream->upid = process_of_pid(model, run->pid);
    if ((before.exited && run->flags & RUN_STARTS_THREAD) ||
        (before.image != run->image && before.open.count > 0)) {
        stream->utid = thread_start(model, run->tid);
        thread_set_process(model, stream->utid, stream->upid);
    } else {
        stream->utid = identity_thread(native, run->pid, run->tid);
    }
    stream->track = track_of_thread(model, stream->utid);
}

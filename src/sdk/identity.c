/* Who the process and its threads are. */
#include "sdk/identity.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "sdk/host.h"
#include "sdk/process.h"

static char given_process_name[WEFT_MAX_NAME_BYTES + 1]; /* Under the registry lock. */

void process_name(char name[static WEFT_MAX_NAME_BYTES + 1]) {
    registry_lock();
    copy_text(name, WEFT_MAX_NAME_BYTES + 1, given_process_name);
    registry_unlock();
    char command[1024];
    if (*name || !system_read_file("/proc/self/cmdline", command, sizeof command))
        return;
    const char *slash = strrchr(command, '/');
    copy_text(name, WEFT_MAX_NAME_BYTES + 1, slash ? slash + 1 : command);
}

void process_rename(const char *name) {
    copy_text(given_process_name, sizeof given_process_name, name);
    ADD_RELAXED(&this_process.renamings, 1);
}

void identity_put_ids(struct field_writer *fields) {
    field_put(fields, field_head(ROLE_PID, ENCODING_INT32, 0), this_process.pid);
    field_put(fields, field_head(ROLE_ID, ENCODING_INT32, 0), process_birth());
}

void identity_put_process(struct field_writer *fields) {
    char name[WEFT_MAX_NAME_BYTES + 1];
    process_name(name);
    identity_put_ids(fields);
    field_put(fields, field_head(ROLE_VALUE, ENCODING_INT32, 0), system_pid_space());
    field_put(fields, field_head(ROLE_PARENT, ENCODING_INT32, 0), (uint64_t)getppid());
    put_given_text(fields, ROLE_NAME, name);
}

void identity_ask_launcher(const struct ring *ring) {
    if (!LOAD_RELAXED(&ring->header->answers) || !ring->pid_space ||
        ring->pid_space == LOAD_RELAXED(&ring->header->pid_space))
        return;
    uint32_t words[DESCRIPTOR_WORDS];
    struct field_writer fields = {words, 0, DESCRIPTOR_WORDS};
    identity_put_ids(&fields);
    field_put(&fields, field_head(ROLE_VALUE, ENCODING_INT32, 0), ring->pid_space);
    field_put(&fields, field_head(ROLE_TRACK, ENCODING_INT32, 0), this_thread.tid);
    (void)ring_await_answer(ring, ring_define_entry(ring, RECORD_WHO, &fields, SHARE_DYNAMIC));
}

void identity_name_thread(const struct ring *ring, uint32_t tid) {
    char path[64], name[THREAD_NAME_BYTES];
    (void)snprintf(path, sizeof path, "/proc/self/task/%" PRIu32 "/comm", tid);
    const size_t bytes = system_read_file(path, name, sizeof name);
    if (bytes < 2)
        return;
    uint32_t words[DESCRIPTOR_WORDS];
    struct field_writer fields = {words, 0, DESCRIPTOR_WORDS};
    field_put(&fields, field_head(ROLE_TRACK, ENCODING_UINT64, 0),
              track_id_born(TRACK_CLASS_THREAD, process_birth(), this_process.pid, tid));
    field_put_text(&fields, field_head(ROLE_NAME, ENCODING_TEXT, 0), name, bytes - 1); /* It ends a line. */
    (void)ring_define(ring, RECORD_TRACK, &fields, SHARE_DESCRIPTOR);
}

weft_track weft_track_thread(void) {
    return this_thread.tid
               ? track_id_born(TRACK_CLASS_THREAD, process_birth(), this_process.pid, this_thread.tid)
               : track_id_born(TRACK_CLASS_THREAD, process_birth(), (uint32_t)getpid(), system_tid());
}

weft_track weft_track_process(void) {
    return track_id_born(TRACK_CLASS_PROCESS, process_birth(),
                         this_process.pid ? this_process.pid : (uint32_t)getpid(), 0);
}

weft_track weft_track_global(void) {
    return track_id_make(TRACK_CLASS_GLOBAL, 0, 0);
}

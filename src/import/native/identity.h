/* Which of the model's processes and threads a recording's pids and tids stand for.
 *
 * A pid alone names no process: it is used again, and each container has its own pid 1. So a recording gives
 * a birth beside it. Where the launcher has said which ids a container's threads have outside, the model
 * gets those, since the kernel's events have them too. */
#ifndef IMPORT_NATIVE_IDENTITY_H
#define IMPORT_NATIVE_IDENTITY_H

#include "import/native/state.h"

/* A birth of 0 stands for the latest process with that pid. */
uint32_t identity_process(struct native *native, uint32_t pid, uint32_t birth);
/* These two take a track of a process or a thread. */
uint32_t identity_process_of_track(struct native *native, uint64_t track);
uint32_t identity_thread_of_track(struct native *native, uint64_t track);
/* Takes the fields of a RECORD_PROCESS, and returns that process. */
uint32_t identity_add_process(struct native *native, const struct field_numbers *fields);
/* Takes those of a RECORD_OUTER_IDS. */
void identity_add_outer_ids(struct native *native, const struct field_numbers *fields);
/* Finds the process, the thread and the track of a new writer, which is to be the next stream. */
void identity_of_stream(struct native *native, struct native_stream *stream, const struct run_header *run,
                        int64_t first_ts);

#endif

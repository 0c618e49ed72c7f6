/* Which of the model's processes and threads a recording's pids and tids stand for. */
#ifndef IMPORT_NATIVE_IDENTITY_H
#define IMPORT_NATIVE_IDENTITY_H

#include "import/native/state.h"

uint32_t identity_thread(struct native *native, uint32_t pid, uint32_t tid);
/* Finds the process, the thread and the track of a new writer. */
void identity_of_stream(struct native *native, struct native_stream *stream, const struct run_header *run);

#endif

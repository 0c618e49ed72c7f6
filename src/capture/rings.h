/* Finding rings from outside, by process or by folder, and saving snapshots of them. */
#ifndef CAPTURE_RINGS_H
#define CAPTURE_RINGS_H

#include <sys/types.h>

#include "base/error.h"
#include "ring/encoder.h"

#define RING_MAX_FOLDERS 3

/* Where the launcher's rings go, best first: WEFT_RING_DIR alone, or else /dev/shm and its stand-ins. */
size_t rings_folders(const char *folders[static RING_MAX_FOLDERS]);
bool rings_path_is_live(const char *path);

struct ring_listing {
    const char *path;
    uint64_t bytes;
    uint32_t leader_pid;
    bool live;
};

/* Visits the caller's own rings in those folders. */
void rings_list(void (*visit)(void *context, const struct ring_listing *ring), void *context);

/* A recording of what the process's ring holds, in a file in memory. -1 if it has no ring. */
int rings_copy_of_process(pid_t pid);

/* These save a recording at `output`, or to standard output for "-". `totals` may be NULL. Of several rings
 * in one process, that of the first running session is taken. A process's snapshot also has the stacks of
 * its threads, if those can be read. */
weft_status rings_snapshot_process(pid_t pid, const char *output, struct snapshot_totals *totals,
                                   weft_error *err);
weft_status rings_snapshot_file(const char *path, const char *output, struct snapshot_totals *totals,
                                weft_error *err);

#endif

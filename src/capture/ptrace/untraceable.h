/* Programs that would behave differently if they were traced, and how the tracer gets out of their way. */
#ifndef CAPTURE_PTRACE_UNTRACEABLE_H
#define CAPTURE_PTRACE_UNTRACEABLE_H

#include "base/map.h"

enum untraceable {
    TRACEABLE,
    UNTRACEABLE_PRIVILEGED, /* Set-user-ID or the like: the kernel withholds that from a traced process. */
    UNTRACEABLE_TRACER      /* It calls ptrace itself, as debuggers and LeakSanitizer do. */
};

/* Judges the program that a process runs. `verdicts`, which starts zeroed, remembers files. */
enum untraceable untraceable_judge(struct map *verdicts, int32_t pid);
/* Detaches from a process that is stopped at its exec. A privileged one first execs once more, to get its
 * privileges after all; returns false if that could not be arranged. */
bool untraceable_release(int32_t pid, enum untraceable verdict);

#endif

/* What the end of a file needs of the records that a profiler adds. kernel.h has the calls that add them. */
#ifndef MODEL_KERNEL_PROFILE_RECORDS_H
#define MODEL_KERNEL_PROFILE_RECORDS_H

#include "model/kernel/tracker.h"

/* Gives each profiled process a slice for its life, on a track of its own under its parent's. Their times and
 * parents must be settled. */
void kernel_add_process_lives(struct kernel_tracker *tracker);

#endif

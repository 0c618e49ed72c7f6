/* Markers in a top-level buffer that holds someone else's events too. Its binary files would take those away,
 * so the markers are read from its text, once, at the end. That leaves the buffer as it is. */
#ifndef CAPTURE_KERNEL_SHARED_MARKERS_H
#define CAPTURE_KERNEL_SHARED_MARKERS_H

#include "capture/kernel/batch.h"

/* One moment, on the top level's clock and on ours. */
struct clock_match {
    int64_t theirs_ns, ours_ns;
};

/* Returns false if the top level's clock does not count time. */
bool shared_markers_clock(struct clock_match *now);
/* Adds the markers written since `start`. */
void shared_markers_read(struct clock_match start, struct kernel_batch *batch);

#endif

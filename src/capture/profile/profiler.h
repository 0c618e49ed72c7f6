/* The thread that unwinds, names and writes the stacks that the sources copy.
 *
 *     sources ──► observations ──► queue ──► address spaces, unwinding, names ──► ring
 *     (the collector's thread)               (the profiler's thread)
 *
 * Naming the first address of a large binary can take a second. Meanwhile the kernel's buffers must still be
 * emptied, and stopped threads let go, so that work has a thread of its own. The collector's thread makes
 * all the calls, in the order in which things happened. */
#ifndef CAPTURE_PROFILE_PROFILER_H
#define CAPTURE_PROFILE_PROFILER_H

#include "capture/profile/observation.h"

struct profiler;

weft_status profiler_start(const struct ring *ring, struct profiler **out, weft_error *err);
/* Copies the observation, and what it points to. If the queue is full, a stack is dropped and counted. */
void profiler_add(struct profiler *profiler, const struct observation *observation);
/* Hands what has been added to the thread, if that is worth waking it for. */
void profiler_submit(struct profiler *profiler, int64_t now_ns);
/* Waits until all is written, and frees the profiler. Accepts NULL. */
struct profile_totals profiler_stop(struct profiler *profiler);

#endif

/* Accounts for all of a thread's time, given each of its switches.
 *
 * Time on a CPU goes to the thread's samples, a period to each. Without privilege the kernel takes no sample
 * while it runs on the thread's behalf, so time is left over, and that goes to a frame named "[kernel]".
 * A sleep lasts from a switch out that was no preemption to the next switch in, less what wake_times.h
 * takes off. */
#ifndef CAPTURE_PROFILE_SWITCH_TIMES_H
#define CAPTURE_PROFILE_SWITCH_TIMES_H

#include "capture/profile/followed.h"

/* The thread does something else from ts on. */
void switch_times_change(struct followed *followed, struct followed_thread *thread, int64_t ts, uint32_t cpu,
                         enum activity activity);
/* Takes the thread to be blocked from ts on, until a look or a record shows otherwise. */
void switch_times_assume(struct followed_thread *thread, int64_t ts);
/* Returns the weight of a sample at ts. */
int64_t switch_times_sample(struct followed *followed, struct followed_thread *thread, int64_t ts,
                            uint32_t cpu);
/* The thread has exited, or the recording is over. */
void switch_times_end(struct followed *followed, struct followed_thread *thread, int64_t ts, bool exited);

#endif

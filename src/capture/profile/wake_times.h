/* Finds when each sleep really ended.
 *
 * Without privilege a wake-up is not reported, so a sleep seems to last until its thread has a CPU again. On
 * a busy machine that is much later. But /proc tells how long a thread has waited for a CPU in all, and the
 * switches tell how much of that followed preemptions. The rest followed wake-ups, and is taken off the
 * sleeps that ended meanwhile. That is exact if there was only one.
 *
 * A stop for the tracer is no sleep of the program's either, so all of it counts as a wait for a CPU. */
#ifndef CAPTURE_PROFILE_WAKE_TIMES_H
#define CAPTURE_PROFILE_WAKE_TIMES_H

#include "capture/profile/followed.h"

/* The thread, which was asleep, has a CPU at ts. The sleep is written by wake_times_settle. */
void wake_times_add(struct followed *followed, struct followed_thread *thread, int64_t ts);
/* Counts from now, while the thread is known to be blocked. */
void wake_times_restart(struct followed_thread *thread);
/* The tracer is about to let a thread go on. */
void wake_times_note_hold(struct followed *followed, int32_t tid);
/* Writes the sleeps that have been added: one thread's, or for tid 0 all. */
void wake_times_settle(struct followed *followed, int32_t tid);

#endif

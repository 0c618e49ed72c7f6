/* Accounts for all of a thread's time without seeing its switches, from two clocks that the kernel keeps: how
 * long it has run, and how long it has waited for a CPU. It has slept for the rest.
 *
 * The totals are exact, and only their division among stacks is sampled. Each sample on the CPU weighs what
 * the thread has run since the last. Each sleep that is seen gets what it has slept since the last. */
#ifndef CAPTURE_PROFILE_POLLED_TIMES_H
#define CAPTURE_PROFILE_POLLED_TIMES_H

#include "capture/profile/followed.h"

/* These two also give the kernel's records that perf events would. `parent_tid` made the thread. */
struct followed_thread *polled_times_fork(struct followed *followed, int32_t parent_pid, int32_t parent_tid,
                                          int32_t pid, int32_t tid);
void polled_times_exec(struct followed *followed, int32_t pid, int32_t former_tid);
/* Counts from now, for a thread that was there before. */
void polled_times_begin(struct followed *followed, struct followed_thread *thread);
/* Looks at the thread without stopping it, and brings its sleeps up to date. */
enum thread_look polled_times_look(struct followed *followed, struct followed_thread *thread);
/* Takes a sample of a thread that has stopped for one. */
void polled_times_sample(struct followed *followed, struct followed_thread *thread,
                         struct registers registers);
/* The thread has stopped only to report a fork or an exec, so that is no sleep. */
void polled_times_release(struct followed *followed, struct followed_thread *thread);
/* Charges what is left. A thread that has `exited` is then forgotten; call that before it is reaped. */
void polled_times_end(struct followed *followed, struct followed_thread *thread, bool exited);

#endif

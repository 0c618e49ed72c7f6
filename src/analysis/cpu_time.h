/* How long each slice ran on a CPU, apart from its children. Three kinds of data can tell. */
#ifndef ANALYSIS_CPU_TIME_H
#define ANALYSIS_CPU_TIME_H

#include "analysis/slice_scan.h"

/* From the best. */
enum cpu_source {
    CPU_FROM_SCHEDULER,
    CPU_FROM_THREAD_CLOCKS, /* The slices' thread_dur. */
    CPU_FROM_SAMPLES,
    CPU_SOURCE_NONE
};

/* The best that covers most of the slices on threads, or that there is if no thread has a slice. */
enum cpu_source cpu_time_source(const struct store *store);
/* "scheduler", "thread clocks", "samples", or NULL. */
const char *cpu_source_name(enum cpu_source source);

/* Shows pieces of time that sum, for each slice of the scan, to its self time on a CPU, until `visit` returns
 * false. Pieces from thread clocks may be negative, and a window does not cut them. The scan must be of
 * threads' tracks; its categories are not consulted.
 *
 * With a period above 0, the scheduler's data is only looked at once in each period of a thread's time on a
 * CPU, as a profiler would. That is far quicker. */
typedef bool cpu_time_visitor(void *context, uint32_t slice, int64_t dur);
bool cpu_time_visit(const struct slice_scan *scan, enum cpu_source source, int64_t period,
                    cpu_time_visitor *visit, void *context);

/* Shows these rows of sched, but for those of the idle thread, each cut to the window. */
typedef void cpu_run_visitor(void *context, uint32_t utid, struct interval time);
void cpu_time_visit_runs(const struct store *store, struct rows rows, struct interval window,
                         cpu_run_visitor *visit, void *context);

/* All the time on a CPU of the threads that the filter keeps, in slices or not. -1 if memory runs out. */
int64_t cpu_time_total(const struct store *store, const struct slice_filter *filter, enum cpu_source source);

#endif

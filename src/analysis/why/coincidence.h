/* Guesses from timing alone, for where a trace has no link. Answers that use one say so. */
#ifndef ANALYSIS_WHY_COINCIDENCE_H
#define ANALYSIS_WHY_COINCIDENCE_H

#include "analysis/interval.h"

/* An async slice is on no thread, but often one thread does all its work. This gives the slice on a thread of
 * the span's process that begins and ends most nearly when the span does, or NO_ROW if none is close. */
uint32_t coincidence_carrier(const struct store *store, uint32_t span);

/* Android marks an app's start with the async slice "launching: PACKAGE". This gives the package, or no text.
 */
struct text coincidence_launched_package(const struct store *store, uint32_t span);
/* The main thread of that package's process, or NO_ROW. */
uint32_t coincidence_launched_thread(const struct store *store, uint32_t span);

/* The slice on another thread of the same process that was open for most of a thread's wait, and ended
 * nearest before the wait did; or NO_ROW. */
uint32_t coincidence_releaser(const struct store *store, uint32_t waiter_utid, struct interval wait);

#endif

/* An async slice is on no thread, but often one thread does all its work. */
#ifndef ANALYSIS_CARRIER_H
#define ANALYSIS_CARRIER_H

#include "store/store.h"

/* The slice on a thread of the span's process that begins and ends most nearly when the span does, or NO_ROW
 * if none is close. */
uint32_t carrier_find(const struct store *store, uint32_t span);

#endif

/* Words for the slices of `weft record --calls`. */
#ifndef RENDER_CALLS_H
#define RENDER_CALLS_H

#include "render/phrase.h"

/* "table_lock", or the address of one that is no global variable. */
struct phrase phrase_lock(const struct store *store, uint32_t slice);
/* The function of the program that made the call. */
struct phrase phrase_caller(const struct store *store, uint32_t slice);
/* What follows a wait's name and leads up to the thread: " on table_lock, held in rebuild by". `release` is
 * NO_ROW if that thread never let go. */
struct phrase phrase_release(const struct store *store, uint32_t wait, uint32_t release);

#endif

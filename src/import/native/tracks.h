/* The tracks that a recording's events name. */
#ifndef IMPORT_NATIVE_TRACKS_H
#define IMPORT_NATIVE_TRACKS_H

#include "import/native/state.h"

void tracks_describe(struct native *native, const struct native_track *description);
/* The model's track for slices on that track of the recording. */
uint32_t tracks_for_slices(struct native *native, uint64_t id);
uint32_t tracks_for_counter(struct native *native, uint64_t id, uint32_t name);
/* Names and places the tracks by their last descriptors. */
void tracks_place_all(struct native *native);

#endif

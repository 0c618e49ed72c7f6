/* The records of a perf.data: the kernel's, and among them those that the perf tool adds. */
#ifndef IMPORT_PERF_STREAM_H
#define IMPORT_PERF_STREAM_H

#include "base/input.h"
#include "import/perf/description.h"

/* Reads from the input's place up to the offset `end`, or with INT64_MAX up to its end. */
void perf_stream_read(struct input *input, struct perf_description *description, int64_t end);
/* Passes over bytes. Returns false if the input ends first. */
bool perf_stream_skip(struct input *input, uint64_t bytes);

#endif

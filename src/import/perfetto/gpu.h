/* Packets that hold a GPU's counters. */
#ifndef IMPORT_PERFETTO_GPU_H
#define IMPORT_PERFETTO_GPU_H

#include "import/perfetto/reader.h"

void gpu_read_counters(struct perfetto_reader *reader, struct text counters, int64_t ts);
/* Ends their tracks, and frees their state. */
void gpu_finish(struct perfetto_reader *reader);

#endif

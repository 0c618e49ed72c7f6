/* The packets that hold samples. */
#ifndef IMPORT_PERFETTO_SAMPLES_H
#define IMPORT_PERFETTO_SAMPLES_H

#include "import/perfetto/reader.h"

/* Of traced_perf. */
void samples_read_perf(struct perfetto_reader *reader, struct text body, int64_t ts);
/* Of any profiler. ts may be CELL_NULL. */
void samples_read_stack(struct perfetto_reader *reader, struct text body, int64_t ts);
/* Of Chrome's profiler. */
void samples_read_streaming(struct perfetto_reader *reader, struct text body);

#endif

/* heapprofd's dumps, as samples of the kinds "alloc", "freed", "live" and "peak". */
#ifndef IMPORT_PERFETTO_HEAP_DUMPS_H
#define IMPORT_PERFETTO_HEAP_DUMPS_H

#include "import/perfetto/reader.h"

void heap_dumps_read(struct perfetto_reader *reader, struct text body, int64_t ts);
/* Adds what was live by the last dumps. Call it before stacks_finish. */
void heap_dumps_finish(struct perfetto_reader *reader);

#endif

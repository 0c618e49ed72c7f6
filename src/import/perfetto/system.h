/* Packets with what Perfetto polls from /proc. */
#ifndef IMPORT_PERFETTO_SYSTEM_H
#define IMPORT_PERFETTO_SYSTEM_H

#include "import/perfetto/reader.h"

void system_read_process_tree(struct perfetto_reader *reader, struct text tree, int64_t ts);
void system_read_process_stats(struct perfetto_reader *reader, struct text stats, int64_t ts);
void system_read_stats(struct perfetto_reader *reader, struct text stats, int64_t ts);

#endif

/* Packets about the trace itself. */
#ifndef IMPORT_PERFETTO_METADATA_H
#define IMPORT_PERFETTO_METADATA_H

#include "import/perfetto/reader.h"

/* Returns false for a kind of packet that it does not know. */
bool metadata_read(struct perfetto_reader *reader, const struct perfetto_packet *packet);

#endif

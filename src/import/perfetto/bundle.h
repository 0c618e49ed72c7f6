/* Packets that hold one CPU's ftrace events. */
#ifndef IMPORT_PERFETTO_BUNDLE_H
#define IMPORT_PERFETTO_BUNDLE_H

#include "import/perfetto/reader.h"

void bundle_read(struct perfetto_reader *reader, struct text bytes);

#endif

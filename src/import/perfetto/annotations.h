/* The values that a program attaches to a track event. These calls add them to reader->args. */
#ifndef IMPORT_PERFETTO_ANNOTATIONS_H
#define IMPORT_PERFETTO_ANNOTATIONS_H

#include "import/perfetto/reader.h"

void annotations_add(struct perfetto_reader *reader, struct text annotation);
/* Adds those fields of a track event for which typed_args_cover is true. */
void annotations_add_typed(struct perfetto_reader *reader, struct text event);

#endif

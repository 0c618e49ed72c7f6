/* Track events that carry a phase of Chrome's JSON format. */
#ifndef IMPORT_PERFETTO_LEGACY_H
#define IMPORT_PERFETTO_LEGACY_H

#include "import/perfetto/event.h"

void legacy_event_read(struct perfetto_reader *reader, const struct perfetto_event *event);

#endif

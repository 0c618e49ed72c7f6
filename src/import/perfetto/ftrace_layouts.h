/* The names of the ftrace events that only go into ftrace_event, and of their fields. */
#ifndef IMPORT_PERFETTO_FTRACE_LAYOUTS_H
#define IMPORT_PERFETTO_FTRACE_LAYOUTS_H

#include "import/perfetto/reader.h"

/* Takes a bundle's description of an event that the format itself does not know. */
void layouts_describe(struct perfetto_reader *reader, struct text description);
/* Adds the fields of the event with this number to reader->args, and returns its name. Returns STRING_NONE,
 * having added nothing, if the event is unknown. */
uint32_t layouts_read_event(struct perfetto_reader *reader, uint32_t number, struct text fields);

#endif

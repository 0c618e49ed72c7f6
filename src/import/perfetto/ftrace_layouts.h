/* The names of the ftrace events that only go into ftrace_event, and of their fields. */
#ifndef IMPORT_PERFETTO_FTRACE_LAYOUTS_H
#define IMPORT_PERFETTO_FTRACE_LAYOUTS_H

#include <stdint.h>

#define LAYOUT_FIELDS 7

struct ftrace_layout {
    uint32_t number; /* In FtraceEvent. */
    const char *name;
    const char *fields[LAYOUT_FIELDS]; /* From field 1 on. */
};

/* NULL for an event that Weft has no names for. */
const struct ftrace_layout *ftrace_layout_of(uint32_t number);

#endif

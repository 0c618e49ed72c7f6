/* The part of a function_graph line that tells of a call, as the kernel and trace-cmd both print it. */
#ifndef IMPORT_FTRACE_CALLS_H
#define IMPORT_FTRACE_CALLS_H

#include "import/ftrace/cursor.h"
#include "import/ftrace/line.h"

/* "! 214.231 us". Blank text gives -1. */
bool calls_parse_duration(struct text text, int64_t *ns);
/* "name() {", "name();" or "}", with the blanks before it. Sets the line's kind, name and depth. */
bool calls_parse_call(struct cursor cursor, struct ftrace_line *line);
/* The body of trace-cmd's funcgraph_entry or funcgraph_exit. The line's kind says which. */
bool calls_parse_event(struct cursor cursor, struct ftrace_line *line);

#endif

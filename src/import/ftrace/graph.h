/* The lines of the function_graph tracer, as the kernel prints them. */
#ifndef IMPORT_FTRACE_GRAPH_H
#define IMPORT_FTRACE_GRAPH_H

#include "import/ftrace/cursor.h"
#include "import/ftrace/line.h"

/* Returns false if the text, which has no blanks at its start, is no such line. */
bool graph_parse_line(struct cursor cursor, struct ftrace_line *line);

#endif

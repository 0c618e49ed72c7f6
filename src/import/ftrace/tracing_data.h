/* The "tracing data" that perf stores with tracepoints: the descriptions of their formats. */
#ifndef IMPORT_FTRACE_TRACING_DATA_H
#define IMPORT_FTRACE_TRACING_DATA_H

#include "import/ftrace/raw.h"

#define TRACING_DATA_MAGIC TEXT("\x17\x08\x44tracing")

/* Describes each format to `raw`. Returns false if the data is damaged; the formats before that are kept. */
bool tracing_data_read(struct raw_events *raw, struct text data);

#endif

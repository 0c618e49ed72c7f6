/* The lines of `perf script`. A sample is a heading, and after it a line for each frame, innermost first:
 *
 *     COMM  PID/TID  [CPU]  SECONDS:  PERIOD  EVENT:  REST
 *             ADDRESS  SYMBOL+0xOFFSET  (BINARY)
 *       FILE:LINE
 *
 * The user chooses the fields, so any may be missing. REST is a tracepoint's fields, or without a call chain
 * the one frame. */
#ifndef IMPORT_PERF_SCRIPT_LINE_H
#define IMPORT_PERF_SCRIPT_LINE_H

#include "base/text.h"

struct script_heading {
    struct text comm, event, rest; /* The data of the first two is NULL when they are missing. */
    int64_t pid, tid, cpu, period; /* Each is -1 when it is missing. */
    int64_t ts;
    bool has_time;
};

struct script_frame {
    uint64_t address;
    struct text symbol, binary; /* Each is empty when it is missing or unknown. */
    bool is_inlined;
};

/* Returns false if the line has neither a time nor an event. The heading then has what might be a comm and
 * ids. */
bool script_parse_heading(struct text line, struct script_heading *heading);
bool script_parse_frame(struct text line, struct script_frame *frame);
/* "file.c:12", as -F +srcline prints it after a frame. */
bool script_parse_source(struct text line, struct text *file, uint32_t *number, bool *is_inlined);
/* For "sched:sched_switch" it is "sched_switch". Its data is NULL for other events, such as "cycles:u". */
struct text script_tracepoint_name(struct text event);

#endif

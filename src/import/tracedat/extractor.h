/* Takes a trace.dat file apart with libtracecmd, in a child process that sends what it finds through a pipe.
 *
 * The library trusts its input: on a damaged file it may crash, loop, leak, or print to the terminal. None of
 * that may happen to a program that uses libweft-db. The child also keeps a second core busy. */
#ifndef IMPORT_TRACEDAT_EXTRACTOR_H
#define IMPORT_TRACEDAT_EXTRACTOR_H

#include <sys/types.h>

#include "base/text.h"

/* Whatever an event needs is sent before it. */
enum extracted_kind {
    EXTRACTED_OPENED,      /* The headers are sound. `value` is 1 if the file is big-endian. */
    EXTRACTED_CLOCK,       /* The text is the name of the trace clock. */
    EXTRACTED_UNAME,       /* "SYSTEM HOST RELEASE MACHINE" */
    EXTRACTED_OVERRUNS,    /* `value` events were lost, by the kernel's own counts. */
    EXTRACTED_FORMAT,      /* As in tracefs. */
    EXTRACTED_FUNCTION,    /* The name of the address `value`. */
    EXTRACTED_THREAD,      /* The name of the tid `value`. */
    EXTRACTED_OVERWRITTEN, /* The CPU's buffer lacks its oldest events: `value` of them, or -1 if unknown. */
    EXTRACTED_LOST,        /* The same, for events between its last and its next. */
    EXTRACTED_PRINTED,     /* The text of the next event. */
    EXTRACTED_EVENT,       /* At the time `value`. */
    EXTRACTED_TEXT,        /* A piece of ftrace text, which the latency tracers store in place of events. */
    EXTRACTED_END
};

/* `length` bytes follow it. */
struct extracted {
    int64_t value;
    uint32_t cpu;
    uint32_t kind : 8, length : 24;
};

struct extractor {
    pid_t pid;
    int fd;
    struct buffer received;
    size_t taken; /* Of those bytes. */
};

/* `file` is read from its start. After a success, call extractor_stop. */
weft_status extractor_start(struct extractor *extractor, int file, weft_error *err);
/* Returns false if the child has stopped, or memory has run out. *payload lasts
 * until the next call. */
bool extractor_next(struct extractor *extractor, struct extracted *header, struct text *payload);
/* Returns false if memory ran out, on either side. */
bool extractor_stop(struct extractor *extractor);

#endif

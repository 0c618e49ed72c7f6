/* Which of the kernel's events a Perfetto trace lacks, and for which times. */
#ifndef IMPORT_PERFETTO_FTRACE_LOSSES_H
#define IMPORT_PERFETTO_FTRACE_LOSSES_H

#include "import/perfetto/reader.h"

/* What a bundle of one CPU's events covers. A reading is a time as the file has it. */
struct bundle_extent {
    uint32_t cpu;
    int64_t first_ts;        /* Of its events; INT64_MAX if it has none. */
    uint64_t last_reading;   /* Of its events. */
    bool has_previous_end;   /* Old recorders do not give the next two. */
    uint64_t previous_end;   /* The reading of the event before its first. */
    int64_t previous_end_ts; /* The same, on the trace's clock. */
    bool lost_events;        /* The kernel dropped some before it. */
};

void ftrace_losses_add_bundle(struct perfetto_reader *reader, const struct bundle_extent *extent);
/* Takes an FtraceStats message. */
void ftrace_losses_read_stats(struct perfetto_reader *reader, struct text stats);

#endif

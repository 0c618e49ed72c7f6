/* What the parts of the Perfetto writer share. All packets are on one sequence, whose state is cleared once.
 * An iid is the id of the string, or of the label for a source location. */
#ifndef EXPORT_PERFETTO_WRITER_H
#define EXPORT_PERFETTO_WRITER_H

#include "export/arg_tree.h"
#include "export/numbers.h"
#include "formats/perfetto.h"

#define SEQUENCE_ID 1

struct perfetto_writer {
    const struct export_job *job;
    const struct store *store;
    struct buffer *out;
    struct export_numbers numbers;
    int64_t boot_delta_ns; /* Puts written times on the boot clock, as those of ftrace events must be. */
    uint64_t *uuids;       /* By track. */
};

static inline size_t packet_begin(const struct perfetto_writer *writer) {
    const size_t start = proto_begin(writer->out, PB_TRACE_PACKET);
    proto_add_varint(writer->out, PB_PACKET_SEQUENCE_ID, SEQUENCE_ID);
    return start;
}

static inline void packet_end(const struct perfetto_writer *writer, size_t start) {
    proto_end(writer->out, start);
    output_pump(writer->job->output);
}

static inline uint64_t written_time(const struct perfetto_writer *writer, int64_t ts) {
    return (uint64_t)ts + (uint64_t)writer->job->shift_ns;
}

/* descriptors.c: describes processes, threads and tracks, and fills `uuids`. */
bool descriptors_write(struct perfetto_writer *writer);
/* Describes a counter that carries the thread times of this track's slices, and returns its uuid. */
uint64_t descriptors_write_thread_clock(const struct perfetto_writer *writer, uint32_t track);

/* events.c: slices, with their arguments and flows, and counter samples. */
bool track_events_write(const struct perfetto_writer *writer);

/* samples.c. The stacks must come before the samples and the slices that have them. */
bool interned_stacks_write(const struct perfetto_writer *writer);
void stack_samples_write(const struct perfetto_writer *writer);

/* kernel.c: the scheduler, the CPUs' frequencies and idle states, and ftrace_event. */
bool kernel_events_write(const struct perfetto_writer *writer);
/* The ftrace event that stands for this track's samples, or 0. */
uint32_t power_event_of(const struct store *store, uint32_t track);

#endif

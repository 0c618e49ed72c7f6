/* What the parts of the Perfetto writer share. All packets but those of samples are on one sequence, whose
 * state is cleared once. An iid is the id of the string, or of the label for a source location. */
#ifndef EXPORT_PERFETTO_WRITER_H
#define EXPORT_PERFETTO_WRITER_H

#include "base/vec.h"
#include "export/arg_tree.h"
#include "export/numbers.h"
#include "formats/perfetto.h"

#define MAIN_SEQUENCE 1

struct perfetto_writer {
    const struct export_job *job;
    const struct store *store;
    struct buffer *out;
    uint32_t sequence;
    struct export_numbers numbers;
    int64_t boot_delta_ns; /* Puts written times on the boot clock, as those of ftrace events must be. */
    uint64_t *uuids;       /* By track. */
};

static inline size_t packet_begin(const struct perfetto_writer *writer) {
    const size_t start = proto_begin(writer->out, PB_TRACE_PACKET);
    proto_add_varint(writer->out, PB_PACKET_SEQUENCE_ID, writer->sequence);
    return start;
}

static inline void packet_end(const struct perfetto_writer *writer, size_t start) {
    proto_end(writer->out, start);
    output_pump(writer->job->output);
}

static inline uint64_t written_time(const struct perfetto_writer *writer, int64_t ts) {
    return (uint64_t)ts + (uint64_t)writer->job->shift_ns;
}

/* A packet with one entry of interned data. */
struct open_entry {
    size_t packet, interned, entry;
};

static inline struct open_entry entry_begin(const struct perfetto_writer *writer, uint32_t field,
                                            uint32_t row) {
    struct open_entry open = {.packet = packet_begin(writer)};
    open.interned = proto_begin(writer->out, PB_PACKET_INTERNED_DATA);
    open.entry = proto_begin(writer->out, field);
    proto_add_varint(writer->out, PB_INTERNED_IID, (uint64_t)row + 1);
    return open;
}

static inline void entry_end(const struct perfetto_writer *writer, struct open_entry open) {
    proto_end(writer->out, open.entry);
    proto_end(writer->out, open.interned);
    packet_end(writer, open.packet);
}

static inline void add_unless_null(struct buffer *out, uint32_t field, int64_t cell) {
    if (cell != CELL_NULL)
        proto_add_varint(out, field, (uint64_t)cell);
}

/* descriptors.c: describes processes, threads and tracks, and fills `uuids`. */
bool descriptors_write(struct perfetto_writer *writer);
/* Describes a counter that carries the thread times of this track's slices, and returns its uuid. */
uint64_t descriptors_write_thread_clock(const struct perfetto_writer *writer, uint32_t track);

/* events.c: slices, with their arguments and flows, and counter samples. */
bool track_events_write(const struct perfetto_writer *writer);

/* stacks.c: interns stacks, each once, in the writer's sequence. The iid of one is its call site plus 1. */
struct stack_writer {
    const struct perfetto_writer *writer;
    bool *has_stack, *has_frame; /* By row. */
    bool has_mappings, failed;
    VEC(uint32_t) frames;
};

struct stack_writer stack_writer_open(const struct perfetto_writer *writer);
/* Does nothing for NO_ROW. */
void stack_writer_intern(struct stack_writer *stacks, uint32_t callsite);
/* Returns false if memory ran out. */
bool stack_writer_close(struct stack_writer *stacks);
/* The stacks of slices, which must come before them. */
bool label_stacks_write(const struct perfetto_writer *writer);

/* samples.c */
bool stack_samples_write(const struct perfetto_writer *writer);

/* kernel.c: the scheduler, the CPUs' frequencies and idle states, and ftrace_event. */
bool kernel_events_write(const struct perfetto_writer *writer);
/* The ftrace event that stands for this track's samples, or 0. */
uint32_t power_event_of(const struct store *store, uint32_t track);

#endif

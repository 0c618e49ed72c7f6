/* Names stacks, and puts them and their samples into a ring, as wire/profile.h lays them out.
 *
 * Each string, frame and call site is defined once, and then referred to by its id. In a recording that
 * streams, definitions simply go before the samples that use them. A ring that overwrites would lose those,
 * so there they go to the ring's definitions, which are never overwritten. When that room is used up they go
 * with the samples after all, and are defined anew whenever the ring has turned a little further.
 *
 * So an id lasts only until profile_writer_flush, after which profile_writer_has says whether it is still
 * good. Id 0 stands for none. For one thread at a time. */
#ifndef CAPTURE_PROFILE_WRITER_H
#define CAPTURE_PROFILE_WRITER_H

#include "capture/kernel_writer.h"
#include "symbols/symbols.h"
#include "wire/profile.h"

struct profile_writer;

/* `keeps` asks for the ring's definitions to be used even if it streams: the drain writes those before any
 * event. Returns NULL when memory runs out. `blocks` and `symbols` must outlive the writer. */
struct profile_writer *profile_writer_create(struct kernel_writer *blocks, struct symbols *symbols,
                                             bool keeps);
/* One without a ring, for a snapshot: all goes to `definitions`, laid out as a recording's are. */
struct profile_writer *profile_writer_create_apart(struct buffer *definitions, struct symbols *symbols);
/* Accepts NULL. Flush first. */
void profile_writer_destroy(struct profile_writer *writer);
void profile_writer_flush(struct profile_writer *writer);
bool profile_writer_has(const struct profile_writer *writer, uint32_t id);

uint32_t profile_writer_string(struct profile_writer *writer, struct text text);
/* The stack of `parent` with these frames on top, which are given innermost first. */
uint32_t profile_writer_callsite(struct profile_writer *writer, uint32_t parent,
                                 const struct code_address *frames, size_t count);
/* A stack of one frame that is no code, such as "[kernel]". */
uint32_t profile_writer_label(struct profile_writer *writer, const char *name);

struct profile_arg {
    const char *key;
    enum profile_arg_type type;
    uint64_t number;
    const char *string;
};

#define PROFILE_MAX_ARGS 16

uint32_t profile_writer_args(struct profile_writer *writer, const struct profile_arg *args, size_t count);

struct written_sample {
    enum profile_sample_kind kind;
    int32_t pid, tid;
    uint32_t cpu; /* KERNEL_NO_CPU when unknown. */
    int64_t ts, weight;
    uint32_t callsite, args;
};

void profile_writer_sample(struct profile_writer *writer, const struct written_sample *sample);
/* `command_line` is empty if it is not known. */
void profile_writer_command(struct profile_writer *writer, int64_t ts, int32_t pid, struct text command_line);
void profile_writer_start(struct profile_writer *writer, int64_t ts, int32_t pid);
void profile_writer_exit(struct profile_writer *writer, int64_t ts, int32_t pid, uint32_t exit_status);
void profile_writer_thread(struct profile_writer *writer, int64_t ts, int32_t pid, int32_t tid,
                           struct text name);
void profile_writer_count(struct profile_writer *writer, enum profile_counter counter, uint64_t count);
/* Lets other records refer to a stack by a number of their own: see profile_records_callsite. */
void profile_writer_key(struct profile_writer *writer, uint64_t key, uint32_t callsite);
void profile_writer_metadata(struct profile_writer *writer, const struct profile_arg *arg);

#endif

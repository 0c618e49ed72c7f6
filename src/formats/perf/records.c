/* Reads a record's fields in the order in which the kernel writes them. */
#include "formats/perf/records.h"

#include <sys/mman.h>

#include "formats/perf/bytes.h"

/* Of branch_sample_type, since Linux 6.8: a word of counters follows for each branch. */
#define BRANCH_HAS_COUNTERS ((uint64_t)1 << 19)
#define BUILD_ID_MAX_BYTES 20
/* Types from here on are made by the perf tool, and have no sample_id. */
#define FIRST_TOOL_TYPE 64
#define SAMPLE_ID_FIELDS                                                                                     \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |         \
     PERF_SAMPLE_IDENTIFIER)

static uint64_t take_u64(struct text *rest) {
    return perf_take_number(rest, sizeof(uint64_t));
}

static uint32_t take_u32(struct text *rest) {
    return (uint32_t)perf_take_number(rest, sizeof(uint32_t));
}

static uint64_t take_u64_if(struct text *rest, uint64_t present) {
    return present ? take_u64(rest) : 0;
}

static struct perf_words take_words(struct text *rest, uint64_t count, uint64_t words_each) {
    const struct text taken = perf_take(rest, MIN(count, PERF_RECORD_MAX_BYTES) * words_each * 8);
    return (struct perf_words){taken.data, taken.length / 8};
}

static struct text take_string(struct text *rest) {
    const struct text string = perf_until_zero(*rest);
    (void)perf_take(rest, string.length + 1);
    return string;
}

static void take_thread(struct text *rest, struct perf_record *record) {
    record->pid = (int32_t)take_u32(rest);
    record->tid = (int32_t)take_u32(rest);
}

static uint64_t count_bits(uint64_t bits) {
    return (uint64_t)__builtin_popcountll(bits);
}

/* The fields that say where and when. A sample has its address among them. */
static void take_identity(struct text *rest, uint64_t fields, struct perf_record *record) {
    if (fields & PERF_SAMPLE_TID)
        take_thread(rest, record);
    record->has_time = fields & PERF_SAMPLE_TIME;
    record->time = (int64_t)take_u64_if(rest, fields & PERF_SAMPLE_TIME);
    if (fields & PERF_SAMPLE_ADDR)
        record->sample.address = take_u64(rest);
    if (fields & PERF_SAMPLE_ID)
        record->id = take_u64(rest);
    (void)take_u64_if(rest, fields & PERF_SAMPLE_STREAM_ID);
    if (fields & PERF_SAMPLE_CPU)
        record->cpu = (uint32_t)take_u64(rest);
}

static struct perf_words take_counts(struct text *rest, uint64_t format) {
    const char *start = rest->data;
    const uint64_t events = format & PERF_FORMAT_GROUP ? take_u64(rest) : 1;
    (void)take_words(
        rest, count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)), 1);
    (void)take_words(rest, events, 1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
    return (struct perf_words){start, rest->data ? (size_t)(rest->data - start) / 8 : 0};
}

static void skip_branches(struct text *rest, uint64_t type) {
    const uint64_t count = take_u64(rest);
    (void)take_u64_if(rest, type & PERF_SAMPLE_BRANCH_HW_INDEX);
    (void)take_words(rest, count, type & BRANCH_HAS_COUNTERS ? 4 : 3);
}

static struct text take_stack(struct text *rest) {
    struct text stack = perf_take(rest, take_u64(rest));
    const uint64_t filled = take_u64_if(rest, stack.length);
    if (filled > stack.length)
        *rest = (struct text){0};
    stack.length = MIN(stack.length, filled);
    return stack;
}

static void take_sample(struct text *rest, const struct perf_layout *layout, struct perf_record *record) {
    const uint64_t fields = layout->sample_type;
    struct perf_sample *sample = &record->sample;
    *sample = (struct perf_sample){0};
    record->id = take_u64_if(rest, fields & PERF_SAMPLE_IDENTIFIER);
    sample->ip = take_u64_if(rest, fields & PERF_SAMPLE_IP);
    take_identity(rest, fields, record);
    sample->period = take_u64_if(rest, fields & PERF_SAMPLE_PERIOD);
    if (fields & PERF_SAMPLE_READ)
        sample->counts = take_counts(rest, layout->read_format);
    if (fields & PERF_SAMPLE_CALLCHAIN)
        sample->callchain = take_words(rest, take_u64(rest), 1);
    if (fields & PERF_SAMPLE_RAW)
        sample->raw = perf_take(rest, take_u32(rest));
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(rest, layout->branch_sample_type);
    sample->registers_abi = take_u64_if(rest, fields & PERF_SAMPLE_REGS_USER);
    if (sample->registers_abi != PERF_SAMPLE_REGS_ABI_NONE)
        sample->registers = take_words(rest, count_bits(layout->sample_regs_user), 1);
    if (fields & PERF_SAMPLE_STACK_USER)
        sample->stack = take_stack(rest);
}

/* Takes the sample_id off the end of the record. */
static void take_trailer(struct text *rest, const struct perf_layout *layout, struct perf_record *record) {
    const uint64_t fields = layout->sample_type & SAMPLE_ID_FIELDS;
    const size_t bytes = 8 * count_bits(fields);
    const struct text body =
        perf_take(rest, rest->length - bytes); /* Too few wrap around, and are missing. */
    struct text trailer = *rest;
    *rest = body;
    take_identity(&trailer, fields, record);
    if (fields & PERF_SAMPLE_IDENTIFIER)
        record->id = take_u64(&trailer);
}

static void take_mapping(struct text *rest, struct perf_record *record) {
    struct perf_mapping *mapping = &record->mapping;
    take_thread(rest, record);
    *mapping = (struct perf_mapping){.executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA)};
    mapping->start = take_u64(rest);
    mapping->bytes = take_u64(rest);
    mapping->file_offset = take_u64(rest);
    if (record->type == PERF_RECORD_MMAP2) {
        if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
            const size_t bytes = take_u32(rest) & 0xff;
            mapping->build_id = perf_take(rest, BUILD_ID_MAX_BYTES);
            mapping->build_id.length = MIN(mapping->build_id.length, bytes);
        } else {
            (void)take_u64(rest); /* The device. */
            mapping->inode = take_u64(rest);
            (void)take_u64(rest); /* The inode's generation. */
        }
        const uint32_t protection = take_u32(rest);
        (void)take_u32(rest);
        /* The perf tool leaves the protection 0 in the records that it makes up for the kernel. */
        mapping->executable &= protection == 0 || protection & PROT_EXEC;
    }
    mapping->path = take_string(rest);
}

static void take_fork_or_exit(struct text *rest, struct perf_record *record) {
    const int32_t pid = (int32_t)take_u32(rest), parent_pid = (int32_t)take_u32(rest);
    const int32_t tid = (int32_t)take_u32(rest), parent_tid = (int32_t)take_u32(rest);
    const int64_t time = (int64_t)take_u64(rest);
    const bool is_fork = record->type == PERF_RECORD_FORK;
    record->pid = is_fork ? parent_pid : pid;
    record->tid = is_fork ? parent_tid : tid;
    record->child.pid = pid;
    record->child.tid = tid;
    record->time = record->has_time ? record->time : time;
    record->has_time = true;
}

static void take_switch(struct text *rest, struct perf_record *record) {
    const bool is_wide = record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    record->context_switch.out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    record->context_switch.preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    record->context_switch.other_pid = is_wide ? (int32_t)take_u32(rest) : -1;
    record->context_switch.other_tid = is_wide ? (int32_t)take_u32(rest) : -1;
}

static void take_body(struct text *rest, struct perf_record *record) {
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_mapping(rest, record);
        break;
    case PERF_RECORD_COMM:
        take_thread(rest, record);
        record->comm.name = take_string(rest);
        record->comm.is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        take_fork_or_exit(rest, record);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        take_switch(rest, record);
        break;
    case PERF_RECORD_LOST:
        record->id = take_u64(rest);
        record->lost = take_u64(rest);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        record->lost = take_u64(rest);
        break;
    default:
        break;
    }
}

/* Sets *rest to what follows the header. */
static bool open_record(struct text bytes, struct perf_event_header *header, struct text *rest) {
    if (bytes.length < sizeof *header)
        return false;
    memcpy(header, bytes.data, sizeof *header);
    *rest = (struct text){bytes.data + sizeof *header, header->size - sizeof *header};
    return header->size >= sizeof *header && header->size <= bytes.length;
}

struct perf_layout perf_layout_of(const struct perf_event_attr *attributes) {
    return (struct perf_layout){attributes->sample_type, attributes->read_format,
                                attributes->branch_sample_type, attributes->sample_regs_user,
                                attributes->sample_id_all};
}

bool perf_record_decode(const struct perf_layout *layout, struct text bytes, struct perf_record *record) {
    struct perf_event_header header;
    struct text rest;
    if (!open_record(bytes, &header, &rest))
        return false;
    record->type = header.type;
    record->misc = header.misc;
    record->pid = record->tid = -1;
    record->cpu = PERF_NO_CPU;
    record->has_time = false;
    record->time = 0;
    record->id = 0;
    if (header.type == PERF_RECORD_SAMPLE) {
        take_sample(&rest, layout, record);
    } else if (header.type < FIRST_TOOL_TYPE) {
        if (layout->sample_id_all)
            take_trailer(&rest, layout, record);
        take_body(&rest, record);
    }
    return rest.data != NULL;
}

bool perf_record_event_id(const struct perf_layout *layout, struct text bytes, uint64_t *id) {
    const uint64_t fields = layout->sample_type;
    struct perf_event_header header;
    struct text rest;
    if (!open_record(bytes, &header, &rest) || !(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return false;
    const bool is_outermost = fields & PERF_SAMPLE_IDENTIFIER;
    if (header.type == PERF_RECORD_SAMPLE) {
        const uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
        (void)take_words(&rest, is_outermost ? 0 : count_bits(fields & before), 1);
    } else if (layout->sample_id_all && header.type < FIRST_TOOL_TYPE) {
        const uint64_t after =
            is_outermost ? 0 : count_bits(fields & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
        (void)perf_take(&rest, rest.length - 8 * (after + 1)); /* Too few wrap around, and are missing. */
    } else {
        return false;
    }
    *id = take_u64(&rest);
    return rest.data != NULL;
}

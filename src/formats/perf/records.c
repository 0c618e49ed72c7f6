/* Reads a record's fields in the order in which the kernel writes them. */
#include "formats/perf/records.h"

#include <sys/mman.h>

/* Of branch_sample_type, since Linux 6.8: a word of counters follows for each branch. */
#define BRANCH_HAS_COUNTERS ((uint64_t)1 << 19)
#define BUILD_ID_MAX_BYTES 20
/* Types from here on are made by the perf tool, and have no sample_id. */
#define FIRST_TOOL_TYPE 64
#define SAMPLE_ID_FIELDS                                                                                     \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |         \
     PERF_SAMPLE_IDENTIFIER)

/* What is left of a record. A read past its end gives zeros, and sets `overrun`. */
struct cursor {
    const char *at;
    size_t left;
    bool overrun;
};

static struct text take_bytes(struct cursor *cursor, uint64_t bytes) {
    if (bytes > cursor->left) {
        cursor->overrun = true;
        return (struct text){cursor->at, 0};
    }
    const struct text taken = {cursor->at, bytes};
    cursor->at += bytes;
    cursor->left -= bytes;
    return taken;
}

static uint64_t take_u64(struct cursor *cursor) {
    uint64_t value = 0;
    const struct text taken = take_bytes(cursor, sizeof value);
    if (taken.length)
        memcpy(&value, taken.data, sizeof value);
    return value;
}

static uint32_t take_u32(struct cursor *cursor) {
    uint32_t value = 0;
    const struct text taken = take_bytes(cursor, sizeof value);
    if (taken.length)
        memcpy(&value, taken.data, sizeof value);
    return value;
}

static uint64_t take_u64_if(struct cursor *cursor, uint64_t present) {
    return present ? take_u64(cursor) : 0;
}

static struct perf_words take_words(struct cursor *cursor, uint64_t count, uint64_t words_each) {
    const struct text taken = take_bytes(cursor, MIN(count, PERF_RECORD_MAX_BYTES) * words_each * 8);
    return (struct perf_words){taken.data, taken.length / 8};
}

static struct text take_string(struct cursor *cursor) {
    const struct text string = {cursor->at, strnlen(cursor->at, cursor->left)};
    (void)take_bytes(cursor, string.length + 1);
    return string;
}

static void take_thread(struct cursor *cursor, struct perf_record *record) {
    record->pid = (int32_t)take_u32(cursor);
    record->tid = (int32_t)take_u32(cursor);
}

static uint64_t count_bits(uint64_t bits) {
    return (uint64_t)__builtin_popcountll(bits);
}

/* The fields that say where and when. A sample has its address among them. */
static void take_identity(struct cursor *cursor, uint64_t fields, struct perf_record *record) {
    if (fields & PERF_SAMPLE_TID)
        take_thread(cursor, record);
    record->has_time = fields & PERF_SAMPLE_TIME;
    record->time = (int64_t)take_u64_if(cursor, fields & PERF_SAMPLE_TIME);
    if (fields & PERF_SAMPLE_ADDR)
        record->sample.address = take_u64(cursor);
    if (fields & PERF_SAMPLE_ID)
        record->id = take_u64(cursor);
    (void)take_u64_if(cursor, fields & PERF_SAMPLE_STREAM_ID);
    if (fields & PERF_SAMPLE_CPU)
        record->cpu = (uint32_t)take_u64(cursor);
}

static struct perf_words take_counts(struct cursor *cursor, uint64_t format) {
    const char *start = cursor->at;
    const uint64_t events = format & PERF_FORMAT_GROUP ? take_u64(cursor) : 1;
    (void)take_words(
        cursor, count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING)), 1);
    (void)take_words(cursor, events, 1 + count_bits(format & (PERF_FORMAT_ID | PERF_FORMAT_LOST)));
    return (struct perf_words){start, (size_t)(cursor->at - start) / 8};
}

static void skip_branches(struct cursor *cursor, uint64_t type) {
    const uint64_t count = take_u64(cursor);
    (void)take_u64_if(cursor, type & PERF_SAMPLE_BRANCH_HW_INDEX);
    (void)take_words(cursor, count, type & BRANCH_HAS_COUNTERS ? 4 : 3);
}

static struct text take_stack(struct cursor *cursor) {
    struct text stack = take_bytes(cursor, take_u64(cursor));
    const uint64_t filled = take_u64_if(cursor, stack.length);
    cursor->overrun |= filled > stack.length;
    stack.length = MIN(stack.length, filled);
    return stack;
}

static void take_sample(struct cursor *cursor, const struct perf_layout *layout, struct perf_record *record) {
    const uint64_t fields = layout->sample_type;
    struct perf_sample *sample = &record->sample;
    *sample = (struct perf_sample){0};
    record->id = take_u64_if(cursor, fields & PERF_SAMPLE_IDENTIFIER);
    sample->ip = take_u64_if(cursor, fields & PERF_SAMPLE_IP);
    take_identity(cursor, fields, record);
    sample->period = take_u64_if(cursor, fields & PERF_SAMPLE_PERIOD);
    if (fields & PERF_SAMPLE_READ)
        sample->counts = take_counts(cursor, layout->read_format);
    if (fields & PERF_SAMPLE_CALLCHAIN)
        sample->callchain = take_words(cursor, take_u64(cursor), 1);
    if (fields & PERF_SAMPLE_RAW)
        sample->raw = take_bytes(cursor, take_u32(cursor));
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(cursor, layout->branch_sample_type);
    sample->registers_abi = take_u64_if(cursor, fields & PERF_SAMPLE_REGS_USER);
    if (sample->registers_abi != PERF_SAMPLE_REGS_ABI_NONE)
        sample->registers = take_words(cursor, count_bits(layout->sample_regs_user), 1);
    if (fields & PERF_SAMPLE_STACK_USER)
        sample->stack = take_stack(cursor);
}

/* Takes the sample_id off the end of the record. */
static void take_trailer(struct cursor *cursor, const struct perf_layout *layout,
                         struct perf_record *record) {
    const uint64_t fields = layout->sample_type & SAMPLE_ID_FIELDS;
    const size_t bytes = 8 * count_bits(fields);
    if (bytes > cursor->left) {
        cursor->overrun = true;
        return;
    }
    cursor->left -= bytes;
    struct cursor trailer = {cursor->at + cursor->left, bytes, false};
    take_identity(&trailer, fields, record);
    if (fields & PERF_SAMPLE_IDENTIFIER)
        record->id = take_u64(&trailer);
}

static void take_mapping(struct cursor *cursor, struct perf_record *record) {
    struct perf_mapping *mapping = &record->mapping;
    take_thread(cursor, record);
    *mapping = (struct perf_mapping){.executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA)};
    mapping->start = take_u64(cursor);
    mapping->bytes = take_u64(cursor);
    mapping->file_offset = take_u64(cursor);
    if (record->type == PERF_RECORD_MMAP2) {
        if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
            const size_t bytes = take_u32(cursor) & 0xff;
            mapping->build_id = take_bytes(cursor, BUILD_ID_MAX_BYTES);
            mapping->build_id.length = MIN(mapping->build_id.length, bytes);
        } else {
            (void)take_u64(cursor); /* The device. */
            mapping->inode = take_u64(cursor);
            (void)take_u64(cursor); /* The inode's generation. */
        }
        const uint32_t protection = take_u32(cursor);
        (void)take_u32(cursor);
        /* The perf tool leaves the protection 0 in the records that it makes up for the kernel. */
        mapping->executable &= protection == 0 || protection & PROT_EXEC;
    }
    mapping->path = take_string(cursor);
}

static void take_fork_or_exit(struct cursor *cursor, struct perf_record *record) {
    const int32_t pid = (int32_t)take_u32(cursor), parent_pid = (int32_t)take_u32(cursor);
    const int32_t tid = (int32_t)take_u32(cursor), parent_tid = (int32_t)take_u32(cursor);
    const int64_t time = (int64_t)take_u64(cursor);
    const bool is_fork = record->type == PERF_RECORD_FORK;
    record->pid = is_fork ? parent_pid : pid;
    record->tid = is_fork ? parent_tid : tid;
    record->child.pid = pid;
    record->child.tid = tid;
    record->time = record->has_time ? record->time : time;
    record->has_time = true;
}

static void take_switch(struct cursor *cursor, struct perf_record *record) {
    const bool is_wide = record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    record->context_switch.out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    record->context_switch.preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    record->context_switch.other_pid = is_wide ? (int32_t)take_u32(cursor) : -1;
    record->context_switch.other_tid = is_wide ? (int32_t)take_u32(cursor) : -1;
}

static void take_body(struct cursor *cursor, struct perf_record *record) {
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_mapping(cursor, record);
        break;
    case PERF_RECORD_COMM:
        take_thread(cursor, record);
        record->comm.name = take_string(cursor);
        record->comm.is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        take_fork_or_exit(cursor, record);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        take_switch(cursor, record);
        break;
    case PERF_RECORD_LOST:
        record->id = take_u64(cursor);
        record->lost = take_u64(cursor);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        record->lost = take_u64(cursor);
        break;
    default:
        break;
    }
}

/* Leaves the cursor on what follows the header. */
static bool open_record(struct text bytes, struct perf_event_header *header, struct cursor *cursor) {
    if (bytes.length < sizeof *header)
        return false;
    memcpy(header, bytes.data, sizeof *header);
    *cursor = (struct cursor){bytes.data + sizeof *header, header->size - sizeof *header, false};
    return header->size >= sizeof *header && header->size <= bytes.length;
}

struct perf_layout perf_layout_of(const struct perf_event_attr *attributes) {
    return (struct perf_layout){attributes->sample_type, attributes->read_format,
                                attributes->branch_sample_type, attributes->sample_regs_user,
                                attributes->sample_id_all};
}

bool perf_record_decode(const struct perf_layout *layout, struct text bytes, struct perf_record *record) {
    struct perf_event_header header;
    struct cursor cursor;
    if (!open_record(bytes, &header, &cursor))
        return false;
    record->type = header.type;
    record->misc = header.misc;
    record->pid = record->tid = -1;
    record->cpu = PERF_NO_CPU;
    record->has_time = false;
    record->time = 0;
    record->id = 0;
    if (header.type == PERF_RECORD_SAMPLE) {
        take_sample(&cursor, layout, record);
    } else if (header.type < FIRST_TOOL_TYPE) {
        if (layout->sample_id_all)
            take_trailer(&cursor, layout, record);
        take_body(&cursor, record);
    }
    return !cursor.overrun;
}

bool perf_record_event_id(const struct perf_layout *layout, struct text bytes, uint64_t *id) {
    const uint64_t fields = layout->sample_type;
    struct perf_event_header header;
    struct cursor cursor;
    if (!open_record(bytes, &header, &cursor) || !(fields & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_ID)))
        return false;
    const bool is_outermost = fields & PERF_SAMPLE_IDENTIFIER;
    if (header.type == PERF_RECORD_SAMPLE) {
        const uint64_t before = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
        (void)take_words(&cursor, is_outermost ? 0 : count_bits(fields & before), 1);
    } else if (layout->sample_id_all && header.type < FIRST_TOOL_TYPE) {
        const uint64_t after =
            is_outermost ? 0 : count_bits(fields & (PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU));
        (void)take_bytes(&cursor, cursor.left - 8 * (after + 1)); /* Too few wrap around, and overrun. */
    } else {
        return false;
    }
    *id = take_u64(&cursor);
    return !cursor.overrun;
}

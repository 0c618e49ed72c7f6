/* The records of Linux's perf events, as the kernel writes them to a buffer and perf.data keeps them.
 *
 * A record does not describe itself: which fields it has follows from the attributes of the event that wrote
 * it. So a reader makes a layout from those once, and decodes each record with it:
 *
 *     const struct perf_layout layout = perf_layout_of(&attributes);
 *     struct perf_record record;
 *     if (perf_record_decode(&layout, bytes, &record) && record.type == PERF_RECORD_SAMPLE)
 *         use(record.tid, record.time, record.sample.ip);
 *
 * Records are little-endian and need no alignment. Nothing in them is trusted. <linux/perf_event.h> is the
 * specification. */
#ifndef FORMATS_PERF_RECORDS_H
#define FORMATS_PERF_RECORDS_H

#include <linux/perf_event.h>

#include "base/text.h"

/* A record's size has 16 bits. */
#define PERF_RECORD_MAX_BYTES 65536
#define PERF_NO_CPU UINT32_MAX

/* The attributes that decide which fields an event's records have. */
struct perf_layout {
    uint64_t sample_type, read_format, branch_sample_type, sample_regs_user;
    bool sample_id_all; /* Records other than samples end with a sample's identifying fields. */
};

/* An array of 64-bit words inside a record. */
struct perf_words {
    const char *data;
    size_t count;
};

static inline uint64_t perf_word_at(struct perf_words words, size_t index) {
    uint64_t word;
    memcpy(&word, words.data + index * sizeof word, sizeof word);
    return word;
}

/* The fields that follow the user's stack (weight, data source and later ones) are not decoded. */
struct perf_sample {
    uint64_t ip, address, period;
    struct perf_words counts;    /* PERF_SAMPLE_READ, laid out as read_format says. */
    struct perf_words callchain; /* Innermost first, with the PERF_CONTEXT_* markers. */
    struct text raw;
    uint64_t registers_abi;      /* PERF_SAMPLE_REGS_ABI_NONE for a thread of the kernel. */
    struct perf_words registers; /* One for each bit of sample_regs_user. */
    struct text stack;           /* From the stack pointer up: the part that the kernel filled. */
};

struct perf_mapping {
    uint64_t start, bytes, file_offset;
    uint64_t inode;       /* 0 when the record has none. */
    struct text build_id; /* Its bytes; empty when the record has none. */
    struct text path;     /* A zero byte follows it. */
    bool executable;
};

/* Texts and arrays point into the record's bytes. A field that the layout lacks is 0, unless noted. */
struct perf_record {
    uint32_t type;
    uint16_t misc;
    /* The thread that was running, or for a mapping, a name or an exit the one that it is about. For a fork
     * it is the parent. -1 when unknown. */
    int32_t pid, tid;
    uint32_t cpu; /* PERF_NO_CPU when unknown. */
    bool has_time;
    int64_t time;
    uint64_t id; /* Of the event. */
    union {
        struct perf_sample sample;
        struct perf_mapping mapping; /* PERF_RECORD_MMAP and PERF_RECORD_MMAP2. */
        struct {
            struct text name;
            bool is_exec;
        } comm;
        struct {
            int32_t pid, tid;
        } child; /* PERF_RECORD_FORK. */
        struct {
            bool out, preempted;
            int32_t other_pid, other_tid; /* Of PERF_RECORD_SWITCH_CPU_WIDE: the next or the previous. */
        } context_switch;
        uint64_t lost; /* PERF_RECORD_LOST and PERF_RECORD_LOST_SAMPLES. */
    };
};

struct perf_layout perf_layout_of(const struct perf_event_attr *attributes);

/* `bytes` begins with the record's header. Returns false if the record is shorter than its fields, or longer
 * than `bytes`. Of other types than those above, only the common members are filled. */
bool perf_record_decode(const struct perf_layout *layout, struct text bytes, struct perf_record *record);

/* Which event wrote a record, in a stream of several whose layouts differ. They all keep the id in the same
 * place, so any one's layout will do. Returns false if the record has no id. */
bool perf_record_event_id(const struct perf_layout *layout, struct text bytes, uint64_t *id);

#endif

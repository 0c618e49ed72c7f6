/* What the parts of the FXT importer share: its state, and a cursor over one record's words. */
#ifndef IMPORT_FXT_READER_H
#define IMPORT_FXT_READER_H

#include <endian.h>

#include "base/word.h"
#include "formats/fxt.h"
#include "import/batch.h"

#define LABEL_CACHE_BITS 10
#define HEADER_CACHE_BITS 13
#define NS_PER_SECOND 1000000000U

struct fxt_thread {
    int64_t pid, tid;
    uint32_t track; /* NO_ROW until it has a slice. */
    bool known;
};

struct fxt_string {
    uint32_t id;  /* STRING_NONE until a record defines it. */
    uint32_t key; /* The argument key of this name, or NO_ROW until one is needed. */
};

/* Each provider has its own tables and tick rate. */
struct fxt_provider {
    uint64_t ticks_per_second;
    VEC(struct fxt_string) strings;
    VEC(struct fxt_thread) threads;
};

struct fxt_cached_label {
    uint64_t key; /* The string ids of its category and name. */
    uint32_t label;
};

/* What the references of an event's header came to, while the tables stay as they are. */
struct fxt_cached_header {
    uint64_t references, tables_version;
    uint32_t track, label;
};

struct fxt_reader {
    struct model *model;
    int64_t offset; /* Of the record being read. */
    struct fxt_provider *provider;
    VEC(struct fxt_provider) providers;
    struct map provider_ids;
    uint32_t empty_string;
    struct fxt_cached_label labels[1 << LABEL_CACHE_BITS];
    struct fxt_cached_header headers[1 << HEADER_CACHE_BITS];
    uint64_t tables_version; /* Never 0 once there is a provider. */
    struct map counter_tracks;
    struct map thread_parts; /* (pid, tid): the utid of the thread that it is part of. */
    /* They wait for the file's end: what an id means depends on those before it in time. */
    struct sorter flows;
    VEC(struct arg) more_args; /* For the next event. */
    struct import_batch batch; /* Of the slices of threads. */
    struct buffer scratch;
    struct perfetto_reader *embedded; /* For blobs of Perfetto packets. */
};

/* Reading past the end gives zeros and sets `overrun`, so check it once, last. */
struct fxt_cursor {
    const char *at, *end;
    bool overrun;
};

static inline uint64_t fxt_load_word(const char *bytes) {
    return le64toh(load_word(bytes));
}

static inline uint64_t fxt_next_word(struct fxt_cursor *words) {
    if (UNLIKELY(words->at == words->end)) {
        words->overrun = true;
        return 0;
    }
    words->at += FXT_WORD_BYTES;
    return fxt_load_word(words->at - FXT_WORD_BYTES);
}

static inline struct text fxt_next_bytes(struct fxt_cursor *words, size_t bytes) {
    if (UNLIKELY(bytes > (size_t)(words->end - words->at))) {
        words->overrun = true;
        return TEXT("");
    }
    const struct text text = {words->at, bytes};
    words->at += fxt_words_for(bytes) * FXT_WORD_BYTES;
    return text;
}

/* For a record that has been counted as skipped. */
static inline void fxt_skip_rest(struct fxt_cursor *words) {
    words->at = words->end;
}

/* Counts parts of a record that are not read. */
static inline void fxt_skip_fields(struct fxt_reader *reader, size_t count) {
    model_count(reader->model, STAT_fxt_field_skipped, (int64_t)count);
}

struct fxt_args {
    size_t count;
    struct arg args[FXT_MAX_ARGS];
    uint32_t names[FXT_MAX_ARGS]; /* String ids. */
};

/* ---- fields.c ---- */

uint32_t fxt_read_other_string(struct fxt_reader *reader, struct fxt_cursor *words, uint32_t reference);

/* The string id that a reference stands for. */
static inline uint32_t fxt_read_string(struct fxt_reader *reader, struct fxt_cursor *words,
                                       uint32_t reference) {
    const struct fxt_provider *provider = reader->provider;
    if (LIKELY(reference < provider->strings.count && provider->strings.items[reference].id))
        return provider->strings.items[reference].id;
    return fxt_read_other_string(reader, words, reference);
}

struct fxt_thread *fxt_read_other_thread(struct fxt_reader *reader, struct fxt_cursor *words,
                                         uint32_t reference, struct fxt_thread *spare);

/* Returns an entry of the thread table, or `spare` filled in; NULL, with a warning, for an unknown index. */
static inline struct fxt_thread *fxt_read_thread(struct fxt_reader *reader, struct fxt_cursor *words,
                                                 uint32_t reference, struct fxt_thread *spare) {
    struct fxt_provider *provider = reader->provider;
    if (LIKELY(reference < provider->threads.count && provider->threads.items[reference].known))
        return &provider->threads.items[reference];
    return fxt_read_other_thread(reader, words, reference, spare);
}

int64_t fxt_scale_ticks(uint64_t ticks, uint64_t ticks_per_second);

/* In nanoseconds; INT64_MAX if it does not fit. */
static inline int64_t fxt_read_time(const struct fxt_reader *reader, struct fxt_cursor *words) {
    const uint64_t ticks = fxt_next_word(words);
    const uint64_t rate = reader->provider->ticks_per_second;
    return rate == NS_PER_SECOND ? (int64_t)MIN(ticks, INT64_MAX) : fxt_scale_ticks(ticks, rate);
}

void fxt_read_args(struct fxt_reader *reader, struct fxt_cursor *words, uint32_t count,
                   struct fxt_args *args);
/* The argument with this name, or NULL. */
const struct arg *fxt_find_arg(const struct fxt_reader *reader, const struct fxt_args *args,
                               struct text name);

/* ---- events.c and scheduling.c ---- These add nothing once the words have overrun. */

/* Reads the begins, ends and instants at the start of `records` that have only references which have been met
 * before, and returns their length. */
size_t fxt_read_known_events(struct fxt_reader *reader, struct text records);
void fxt_read_event(struct fxt_reader *reader, uint64_t header, struct fxt_cursor *words);
void fxt_read_log(struct fxt_reader *reader, uint64_t header, struct fxt_cursor *words);
void fxt_finish_flows(struct fxt_reader *reader);
void fxt_read_scheduling(struct fxt_reader *reader, uint64_t header, struct fxt_cursor *words);

#endif

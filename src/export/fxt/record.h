/* Builds FXT records. Whatever is added, a record stays within the format's limits: text is cut to fit. */
#ifndef EXPORT_FXT_RECORD_H
#define EXPORT_FXT_RECORD_H

#include <endian.h>

#include "export/job.h"
#include "formats/fxt.h"
#include "store/args.h"

/* The string table. It is filled before any event is written, so threads may share it. */
struct fxt_strings {
    const struct export_job *job;
    uint16_t *by_string, *by_key; /* By string id and by argument key: an index, or 0. */
    uint32_t count;
};

/* Defines the next string. Returns its index, or 0 if the table is full or the text too long. */
uint16_t fxt_define(struct fxt_strings *strings, struct text text);
/* Defines names first, and then the values of arguments. Returns false when memory runs out. */
bool fxt_strings_write(struct fxt_strings *strings, const struct export_job *job);
void fxt_strings_free(struct fxt_strings *strings);

struct fxt_record_builder {
    const struct fxt_strings *strings;
    struct buffer *out;
    size_t start;
};

static inline void record_word(struct fxt_record_builder *record, uint64_t word) {
    word = htole64(word);
    buffer_add(record->out, &word, sizeof word);
}

static inline struct fxt_record_builder record_begin(const struct fxt_strings *strings, struct buffer *out) {
    struct fxt_record_builder record = {strings, out, out->length};
    record_word(&record, 0);
    return record;
}

/* Also ends an argument. `fields` is the rest of the header. */
static inline void record_end(const struct fxt_record_builder *record, unsigned type, uint64_t fields) {
    const uint64_t header =
        htole64(fields | fxt_header(type, (record->out->length - record->start) / FXT_WORD_BYTES));
    if (!record->out->failed)
        memcpy(record->out->data + record->start, &header, sizeof header);
}

/* These add text where it has no index, and return its reference. */
uint32_t record_text(struct fxt_record_builder *record, struct text text);

static inline uint32_t record_string(struct fxt_record_builder *record, int64_t id) {
    const struct store *store = record->strings->job->store;
    const uint16_t index =
        (uint64_t)id < store_rows(store, TABLE_STRING) ? record->strings->by_string[id] : 0;
    return LIKELY(index) ? index : record_text(record, strings_get(store, id));
}

/* `name` is an index. */
void record_number_arg(struct fxt_record_builder *record, uint32_t name, enum fxt_arg type, uint64_t bits);
void record_text_arg(struct fxt_record_builder *record, uint32_t name, struct text text);
/* Takes as many rows of arguments as a record can have, and returns that number. */
uint32_t record_args(struct fxt_record_builder *record, struct rows *args);

#endif

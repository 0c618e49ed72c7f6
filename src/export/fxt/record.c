/* The string table, text and arguments. */
#include "export/fxt/record.h"

/* What a record's text must leave for all that may follow it: arguments of a few words, and a last word. */
#define RESERVED_WORDS (4 * FXT_MAX_ARGS + 8)
#define MAX_INDEXED_VALUE_BYTES 256

static void add_padded(struct buffer *out, struct text text) {
    static const char zeros[FXT_WORD_BYTES];
    buffer_add_text(out, text);
    buffer_add(out, zeros, -text.length % FXT_WORD_BYTES);
}

uint16_t fxt_define(struct fxt_strings *strings, struct text text) {
    if (strings->count == FXT_MAX_STRING_INDEX || text.length > FXT_MAX_STRING_BYTES)
        return 0;
    const struct fxt_record_builder record = record_begin(strings, output_buffer(strings->job->output));
    add_padded(record.out, text);
    record_end(&record, FXT_RECORD_STRING,
               fxt_put(FXT_STRING_INDEX, ++strings->count) | fxt_put(FXT_STRING_BYTES, text.length));
    output_pump(strings->job->output);
    return (uint16_t)strings->count;
}

static void define_string(struct fxt_strings *strings, int64_t id, size_t max_bytes) {
    const struct store *store = strings->job->store;
    if ((uint64_t)id >= store_rows(store, TABLE_STRING) || strings->by_string[id])
        return;
    const struct text text = strings_get(store, id);
    if (text.length && text.length <= max_bytes)
        strings->by_string[id] = fxt_define(strings, text);
}

static struct text key_text(const struct store *store, uint32_t key) {
    const struct text whole = store_text(store, TABLE_ARG_KEY, ARG_KEY_KEY, key);
    return whole.data ? arg_bare_key(whole) : whole;
}

bool fxt_strings_write(struct fxt_strings *strings, const struct export_job *job) {
    const struct store *store = job->store;
    strings->by_string = job_alloc_rows(job, TABLE_STRING, sizeof *strings->by_string);
    strings->by_key = job_alloc_rows(job, TABLE_ARG_KEY, sizeof *strings->by_key);
    if (!strings->by_string || !strings->by_key)
        return false;
    for (uint32_t track = 0; track < store_rows(store, TABLE_TRACK); track++)
        if (track_is_counter(store, track))
            define_string(strings, store_get(store, TABLE_TRACK, TRACK_NAME, track), SIZE_MAX);
    for (uint32_t key = 0;
         key < store_rows(store, TABLE_ARG_KEY) && strings->count < FXT_MAX_STRING_INDEX / 2; key++)
        strings->by_key[key] = fxt_define(strings, key_text(store, key));
    for (uint32_t label = 0; label < store_rows(store, TABLE_LABEL); label++) {
        define_string(strings, store_get(store, TABLE_LABEL, LABEL_CATEGORY, label), SIZE_MAX);
        define_string(strings, store_get(store, TABLE_LABEL, LABEL_NAME, label), SIZE_MAX);
    }
    for (uint32_t row = 0; row < store_rows(store, TABLE_ARG) && strings->count < FXT_MAX_STRING_INDEX; row++)
        if (store_get(store, TABLE_ARG, ARG_TYPE, row) == ARG_STRING)
            define_string(strings, store_get(store, TABLE_ARG, ARG_BITS, row), MAX_INDEXED_VALUE_BYTES);
    return true;
}

void fxt_strings_free(struct fxt_strings *strings) {
    job_free_rows(strings->job, TABLE_STRING, strings->by_string, sizeof *strings->by_string);
    job_free_rows(strings->job, TABLE_ARG_KEY, strings->by_key, sizeof *strings->by_key);
}

static size_t room_for_text(const struct fxt_record_builder *record) {
    const size_t words = (record->out->length - record->start) / FXT_WORD_BYTES + RESERVED_WORDS;
    return words < FXT_MAX_RECORD_WORDS
               ? MIN((FXT_MAX_RECORD_WORDS - words) * FXT_WORD_BYTES, FXT_MAX_STRING_BYTES)
               : 0;
}

uint32_t record_text(struct fxt_record_builder *record, struct text text) {
    if (text.length > room_for_text(record)) {
        text.length = room_for_text(record);
        while (text.length && (text.data[text.length] & 0xc0) == 0x80)
            text.length--;
        job_lose(record->strings->job, LOSS_text_cut, 1);
    }
    add_padded(record->out, text);
    return text.length ? FXT_STRING_INLINE | (uint32_t)text.length : 0;
}

/* Ends an argument whose name has been added. */
static void end_number(struct fxt_record_builder *arg, uint32_t name, enum fxt_arg type, uint64_t bits) {
    const bool narrow = type == FXT_ARG_NULL || type == FXT_ARG_INT32 || type == FXT_ARG_BOOL;
    if (!narrow)
        record_word(arg, bits);
    record_end(arg, type, fxt_put(FXT_ARG_NAME, name) | fxt_put(FXT_ARG_VALUE, narrow ? bits : 0));
}

void record_number_arg(struct fxt_record_builder *record, uint32_t name, enum fxt_arg type, uint64_t bits) {
    struct fxt_record_builder arg = record_begin(record->strings, record->out);
    end_number(&arg, name, type, bits);
}

void record_text_arg(struct fxt_record_builder *record, uint32_t name, struct text text) {
    const struct fxt_record_builder arg = record_begin(record->strings, record->out);
    record_end(&arg, FXT_ARG_STRING,
               fxt_put(FXT_ARG_NAME, name) | fxt_put(FXT_ARG_TEXT, record_text(record, text)));
}

static void add_arg(struct fxt_record_builder *record, struct arg value) {
    static const enum fxt_arg types[] = {
        [ARG_NULL] = FXT_ARG_NULL,   [ARG_INT] = FXT_ARG_INT64, [ARG_UINT] = FXT_ARG_UINT64,
        [ARG_REAL] = FXT_ARG_DOUBLE, [ARG_BOOL] = FXT_ARG_BOOL, [ARG_POINTER] = FXT_ARG_POINTER};
    const struct store *store = record->strings->job->store;
    struct fxt_record_builder arg = record_begin(record->strings, record->out);
    uint32_t name = value.key < store_rows(store, TABLE_ARG_KEY) ? record->strings->by_key[value.key] : 0;
    if (UNLIKELY(!name))
        name = record_text(record, key_text(store, value.key));
    if (value.type == ARG_STRING)
        record_end(&arg, FXT_ARG_STRING,
                   fxt_put(FXT_ARG_NAME, name) | fxt_put(FXT_ARG_TEXT, record_string(record, value.bits)));
    else if (value.type == ARG_INT && value.bits == (int32_t)value.bits)
        end_number(&arg, name, FXT_ARG_INT32, (uint64_t)value.bits);
    else
        end_number(&arg, name, (size_t)value.type < COUNT_OF(types) ? types[value.type] : FXT_ARG_NULL,
                   (uint64_t)value.bits);
}

uint32_t record_args(struct fxt_record_builder *record, struct rows *args) {
    const uint32_t count = MIN(args->end - args->first, FXT_MAX_ARGS);
    for (uint32_t i = 0; i < count; i++)
        add_arg(record, args_get(record->strings->job->store, args->first++));
    return count;
}

/* The pieces of which FXT records are made: strings, threads, times and arguments. */
#include "import/fxt/reader.h"

uint32_t fxt_read_other_string(struct fxt_reader *reader, struct fxt_cursor *words, uint32_t reference) {
    if (reference & FXT_STRING_INLINE)
        return model_string(reader->model, fxt_next_bytes(words, reference & ~FXT_STRING_INLINE));
    if (reference)
        model_warn(reader->model, STAT_fxt_unknown_string, reader->offset, "string %u was never defined",
                   reference);
    return reference ? STRING_NONE : reader->empty_string;
}

struct fxt_thread *fxt_read_other_thread(struct fxt_reader *reader, struct fxt_cursor *words,
                                         uint32_t reference, struct fxt_thread *spare) {
    if (reference) {
        model_warn(reader->model, STAT_fxt_unknown_thread, reader->offset, "thread %u was never defined",
                   reference);
        return NULL;
    }
    *spare = (struct fxt_thread){.track = NO_ROW, .known = true};
    spare->pid = (int64_t)fxt_next_word(words);
    spare->tid = (int64_t)fxt_next_word(words);
    return spare;
}

int64_t fxt_scale_ticks(uint64_t ticks, uint64_t ticks_per_second) {
    __extension__ const unsigned __int128 ns = (unsigned __int128)ticks * NS_PER_SECOND / ticks_per_second;
    return ns < INT64_MAX ? (int64_t)ns : INT64_MAX;
}

static uint32_t key_of_name(struct fxt_reader *reader, uint32_t reference, uint32_t name) {
    if (reference >= reader->provider->strings.count || !reader->provider->strings.items[reference].id)
        return model_arg_key(reader->model, name ? name : reader->empty_string);
    struct fxt_string *entry = &reader->provider->strings.items[reference];
    if (UNLIKELY(entry->key == NO_ROW))
        entry->key = model_arg_key(reader->model, name);
    return entry->key;
}

static uint32_t hex_string(struct fxt_reader *reader, struct text bytes) {
    reader->scratch.length = 0;
    buffer_add_hex(&reader->scratch, bytes);
    return model_string(reader->model, buffer_text(&reader->scratch));
}

/* Returns false for a type that is not known. */
static bool read_value(struct fxt_reader *reader, struct fxt_cursor *words, uint64_t header,
                       struct arg *arg) {
    static const enum arg_type types[] = {
        [FXT_ARG_NULL] = ARG_NULL,     [FXT_ARG_INT32] = ARG_INT,       [FXT_ARG_UINT32] = ARG_INT,
        [FXT_ARG_INT64] = ARG_INT,     [FXT_ARG_UINT64] = ARG_UINT,     [FXT_ARG_DOUBLE] = ARG_REAL,
        [FXT_ARG_STRING] = ARG_STRING, [FXT_ARG_POINTER] = ARG_POINTER, [FXT_ARG_KOID] = ARG_INT,
        [FXT_ARG_BOOL] = ARG_BOOL,     [FXT_ARG_BLOB] = ARG_STRING};
    const uint32_t type = fxt_get(header, FXT_TYPE);
    const uint32_t narrow = fxt_get(header, FXT_ARG_VALUE);
    if (type >= COUNT_OF(types))
        return false;
    arg->type = types[type];
    switch (type) {
    case FXT_ARG_NULL:
        arg->bits = 0;
        break;
    case FXT_ARG_INT32:
        arg->bits = (int32_t)narrow;
        break;
    case FXT_ARG_UINT32:
        arg->bits = narrow;
        break;
    case FXT_ARG_BOOL:
        arg->bits = narrow & 1;
        break;
    case FXT_ARG_STRING: {
        const uint32_t text = fxt_read_string(reader, words, fxt_get(header, FXT_ARG_TEXT));
        arg->bits = text ? text : reader->empty_string;
        break;
    }
    case FXT_ARG_BLOB:
        arg->bits = hex_string(reader, fxt_next_bytes(words, narrow));
        break;
    default:
        arg->bits = (int64_t)fxt_next_word(words);
    }
    return true;
}

void fxt_read_args(struct fxt_reader *reader, struct fxt_cursor *words, uint32_t count,
                   struct fxt_args *args) {
    args->count = 0;
    for (uint32_t i = 0; i < count && !words->overrun; i++) {
        const uint64_t header = fxt_next_word(words);
        /* A size of 0 wraps round, and overruns. */
        const struct text body =
            fxt_next_bytes(words, (fxt_get(header, FXT_WORDS) - (size_t)1) * FXT_WORD_BYTES);
        struct fxt_cursor own = {body.data, body.data + body.length, words->overrun};
        const uint32_t reference = fxt_get(header, FXT_ARG_NAME);
        const uint32_t name = fxt_read_string(reader, &own, reference);
        struct arg *arg = &args->args[args->count];
        if (!read_value(reader, &own, header, arg) || own.overrun) {
            model_warn(reader->model, STAT_fxt_bad_argument, reader->offset,
                       own.overrun ? "an argument of type %u is too short" : "unknown argument type %u",
                       fxt_get(header, FXT_TYPE));
            continue;
        }
        arg->key = key_of_name(reader, reference, name);
        args->names[args->count++] = name;
    }
}

const struct arg *fxt_find_arg(const struct fxt_reader *reader, const struct fxt_args *args,
                               struct text name) {
    for (size_t i = 0; i < args->count; i++)
        if (text_equal(model_string_text(reader->model, args->names[i]), name))
            return &args->args[i];
    return NULL;
}

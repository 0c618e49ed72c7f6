/* A record is taken on trust when a possible header follows it, and otherwise only if it is sound itself. */
#include "import/records.h"

#include "base/parallel.h"

#define PIECE_BYTES ((size_t)128 << 10)
#define SEARCH_BYTES ((size_t)4 << 20)
#define SOUND_RUN 3 /* So many sound records in a row end the damage. */

struct record_piece {
    struct buffer records;
    int64_t offset;
    int64_t damaged_bytes; /* Skipped just before `offset`. */
    bool cut_short;        /* Those were the start of a record, and ended the stream. */
    bool too_long;         /* They began as a record beyond RECORD_MAX_BYTES. */
};

struct splitter {
    struct input *input;
    struct model *model;
    const struct record_format *format;
    void *context;
    struct record_piece pieces[PARALLEL_MAX_THREADS];
};

/* The bytes ahead, and whether they are all that is left. */
struct lookahead {
    struct text text;
    bool last;
};

static struct lookahead look_ahead(struct input *input, size_t bytes) {
    const struct text text = input_peek(input, bytes);
    return (struct lookahead){{text.data, MIN(text.length, bytes)}, text.length < bytes};
}

static struct text text_from(struct text text, size_t start) {
    return (struct text){text.data + start, text.length - start};
}

/* The length of the run of records that can be taken from the window's start. */
static size_t trusted_bytes(const struct record_format *format, struct lookahead window) {
    size_t start = 0;
    size_t length = window.text.length ? format->measure(window.text) : 0;
    while (length && length <= window.text.length - start) {
        const struct text rest = text_from(window.text, start + length);
        if (UNLIKELY(rest.length < RECORD_HEADER_BYTES) && (!window.last || !rest.length))
            return window.last ? start + length : start;
        const size_t next = format->measure(rest);
        if (UNLIKELY(!next) && !format->is_sound((struct text){window.text.data + start, length}))
            break;
        start += length;
        length = next;
    }
    return start;
}

static bool begins_sound_run(const struct record_format *format, struct text rest) {
    for (int i = 0; i < SOUND_RUN && rest.length; i++) {
        const size_t length = format->measure(rest);
        if (length > rest.length)
            return i > 0;
        if (!length || !format->is_sound((struct text){rest.data, length}))
            return false;
        rest = text_from(rest, length);
    }
    return true;
}

/* Skips at least one byte. Returns false if it had to skip all that was left. */
static bool skip_damage(struct splitter *splitter) {
    const struct record_format *format = splitter->format;
    for (size_t start = format->alignment;; start = 0) {
        const struct lookahead window = look_ahead(splitter->input, SEARCH_BYTES);
        const size_t end = window.last ? window.text.length : SEARCH_BYTES / 2;
        while (start < end && !begins_sound_run(format, text_from(window.text, start)))
            start += format->alignment;
        input_skip(splitter->input, MIN(start, end));
        if (start < end || window.last)
            return start < end;
    }
}

static bool read_piece(void *context, unsigned worker) {
    struct splitter *splitter = context;
    struct record_piece *piece = &splitter->pieces[worker];
    struct lookahead window = look_ahead(splitter->input, PIECE_BYTES);
    if (!window.text.length)
        return false;
    const size_t first = splitter->format->measure(window.text);
    if (first + RECORD_HEADER_BYTES > PIECE_BYTES && first <= RECORD_MAX_BYTES)
        window = look_ahead(splitter->input, first + RECORD_HEADER_BYTES);
    const size_t bytes = trusted_bytes(splitter->format, window);

    const int64_t start = input_offset(splitter->input);
    piece->records.length = 0;
    buffer_add(&piece->records, window.text.data, bytes);
    buffer_reserve(&piece->records, RECORD_SLACK_BYTES);
    input_skip(splitter->input, bytes);
    piece->cut_short = !bytes && !skip_damage(splitter) && window.last && first > window.text.length;
    piece->too_long = first > RECORD_MAX_BYTES;
    piece->damaged_bytes = bytes ? 0 : input_offset(splitter->input) - start;
    piece->offset = start + piece->damaged_bytes;
    return true;
}

static void decode_piece(void *context, unsigned worker) {
    struct splitter *splitter = context;
    if (splitter->format->decode && !splitter->pieces[worker].records.failed)
        splitter->format->decode(splitter->context, worker, buffer_text(&splitter->pieces[worker].records));
}

static bool apply_piece(void *context, unsigned worker) {
    struct splitter *splitter = context;
    struct model *model = splitter->model;
    const struct record_piece *piece = &splitter->pieces[worker];
    const int64_t damage_at = piece->offset - piece->damaged_bytes;
    if (piece->cut_short)
        model_warn(model, STAT_input_cut_short, damage_at, "the file ends inside a record");
    else if (piece->damaged_bytes)
        model_warn(model, splitter->format->damage_stat, damage_at, "skipped %lld bytes %s",
                   (long long)piece->damaged_bytes,
                   piece->too_long ? "of a record that says it is longer than 256 MiB"
                                   : "that are not records");
    else if (model_require(model, !piece->records.failed))
        splitter->format->apply(splitter->context, worker, buffer_text(&piece->records), piece->offset);
    return model_ok(model);
}

void records_import(struct input *input, struct model *model, const struct record_format *format,
                    void *context) {
    struct splitter splitter = {.input = input, .model = model, .format = format, .context = context};
    pipeline_run(&(struct pipeline){read_piece, decode_piece, apply_piece}, &splitter);
    for (size_t i = 0; i < COUNT_OF(splitter.pieces); i++)
        buffer_free(&splitter.pieces[i].records);
}

/* Reads a JSON file of spans on all cores, as import/json/json.c does a Chrome trace. The text is cut where a
 * span or a resource seems to begin, and the pieces are decoded side by side on that guess. They are then
 * taken in order, and one whose guess was wrong is decoded again. */
#include "base/parallel.h"
#include "import/json/kind.h"
#include "import/json/pieces.h"
#include "import/spans/collector.h"
#include "import/spans/json_walk.h"
#include "import/spans/spans.h"

#define SPAN_MAX_BYTES ((size_t)256 << 20)

struct span_worker {
    struct span_decoder decoder;
    struct buffer piece;
    enum span_place guess, reached;
    size_t decoded_bytes;
    char apart[64]; /* Keeps neighbours off one cache line. */
};

struct span_file {
    struct model *model;
    const struct span_dialect *dialect;
    struct json_pieces pieces;
    struct span_worker *workers;
    struct span_collector *collector;

    enum span_place place;
    bool damaged;
    int64_t offset;        /* In the file, of the first byte that has not been used. */
    struct buffer pending; /* The bytes from there on, which are too few to use. */
    size_t retry_bytes;    /* How many to gather before trying them again. */
};

bool otlp_json_detect(struct text head) {
    return json_kind_of(head) == JSON_OTLP;
}

bool jaeger_detect(struct text head) {
    return json_kind_of(head) == JSON_JAEGER;
}

static bool may_cut_at(struct text text, size_t brace) {
    return brace > 0 && span_guess_place(text, brace) != AFTER_DAMAGE;
}

static bool read_piece(void *context, unsigned index) {
    struct span_file *file = context;
    return json_pieces_next(&file->pieces, &file->workers[index].piece);
}

static void decode_piece(void *context, unsigned index) {
    struct span_file *file = context;
    struct span_worker *worker = &file->workers[index];
    if (worker->piece.failed)
        return;
    const struct text piece = buffer_text(&worker->piece);
    const bool among = piece.data[0] == '{' && span_guess_place(piece, 0) == AMONG_SPANS;
    worker->reached = worker->guess = among ? AMONG_SPANS : AROUND_SPANS;
    worker->decoded_bytes = span_walk(&worker->decoder, file->dialect, piece, &worker->reached, false);
}

static void take(struct span_file *file, struct span_decoder *decoder, struct text *text, size_t bytes) {
    span_collector_add(file->collector, &decoder->batch, file->offset);
    file->offset += (int64_t)bytes;
    *text = (struct text){text->data + bytes, text->length - bytes};
}

/* The text begins with what the walk could not decode. */
static void note_damage(struct span_file *file, const struct json_parser *json, struct text text) {
    if (json->error_at < json->end)
        span_collector_warn(file->collector, STAT_span_damaged, file->offset + (json->error_at - text.data),
                            json->error_cause);
    else if (text.length < SPAN_MAX_BYTES)
        span_collector_warn(file->collector, STAT_input_cut_short, file->offset,
                            "the file ends inside this value");
    else
        span_collector_warn(file->collector, STAT_json_event_too_long, file->offset,
                            "a value is longer than 256 MiB");
}

/* Uses what it can of the padded text, and keeps the rest. Waiting until there is twice as much keeps the
 * cost of a long span linear. */
static void use(struct span_file *file, struct span_decoder *decoder, struct text text, bool last) {
    const struct json_parser *json = &decoder->json;
    while (text.length && model_ok(file->model)) {
        take(file, decoder, &text, span_walk(decoder, file->dialect, text, &file->place, last));
        if (!text.length || !model_ok(file->model) ||
            (json->error_at >= json->end && !last && text.length < SPAN_MAX_BYTES))
            break;
        if (file->place != AFTER_DAMAGE)
            note_damage(file, json, text);
        file->place = AFTER_DAMAGE;
        file->damaged = true;
        file->offset++;
        text = (struct text){text.data + 1, text.length - 1};
    }
    file->pending.length = 0;
    if (text.length && model_require(file->model, buffer_reserve(&file->pending, text.length))) {
        memmove(file->pending.data, text.data, text.length);
        file->pending.length = text.length;
    }
    file->retry_bytes = MIN(2 * text.length, SPAN_MAX_BYTES);
}

static void use_pending(struct span_file *file, struct span_decoder *decoder, bool last) {
    if (model_require(file->model, scan_pad(&file->pending) && !file->pending.failed))
        use(file, decoder, buffer_text(&file->pending), last);
}

static bool commit_piece(void *context, unsigned index) {
    struct span_file *file = context;
    struct span_worker *worker = &file->workers[index];
    struct text piece = buffer_text(&worker->piece);
    if (!model_require(file->model, !worker->piece.failed))
        return false;
    if (file->pending.length) {
        buffer_add_text(&file->pending, piece);
        if (file->pending.length >= file->retry_bytes || file->pending.failed)
            use_pending(file, &worker->decoder, false);
    } else {
        if (file->place == worker->guess) {
            take(file, &worker->decoder, &piece, worker->decoded_bytes);
            file->place = worker->reached;
        }
        use(file, &worker->decoder, piece, false);
    }
    return model_ok(file->model);
}

static void read_all(struct span_file *file) {
    static const struct pipeline steps = {read_piece, decode_piece, commit_piece};
    pipeline_run(&steps, file);
    use_pending(file, &file->workers[0].decoder, true);
    if (!file->damaged && !span_collector_is_balanced(file->collector))
        span_collector_warn(file->collector, STAT_input_cut_short, file->offset,
                            "the file ends before its closing '}'");
}

weft_status span_json_read_in_pieces(struct input *input, struct model *model, size_t piece_bytes,
                                     weft_error *err) {
    struct text head = input_peek(input, IMPORT_HEAD_BYTES);
    head.length = MIN(head.length, IMPORT_HEAD_BYTES);
    const unsigned threads = parallel_threads();
    struct span_file file = {.model = model,
                             .dialect = jaeger_detect(head) ? &jaeger_dialect : &otlp_dialect,
                             .pieces = {input, piece_bytes, may_cut_at},
                             .workers = mem_zeroed(threads, sizeof *file.workers),
                             .offset = input_offset(input)};
    if (!file.workers || !(file.collector = span_collector_create(model, file.dialect->has_scopes))) {
        mem_free(file.workers);
        return error_nomem(err);
    }
    const bool snake_case = file.dialect == &otlp_dialect && text_contains(head, TEXT("_spans\""));
    for (unsigned i = 0; i < threads; i++)
        file.workers[i].decoder.snake_case = snake_case;
    read_all(&file);
    for (unsigned i = 0; i < threads; i++) {
        json_parser_free(&file.workers[i].decoder.json);
        span_batch_free(&file.workers[i].decoder.batch);
        buffer_free(&file.workers[i].piece);
    }
    mem_free(file.workers);
    buffer_free(&file.pieces.carried);
    buffer_free(&file.pending);
    return span_collector_close(file.collector, input_name(input), err);
}

weft_status span_json_read(struct input *input, struct model *model, weft_error *err) {
    return span_json_read_in_pieces(input, model, JSON_PIECE_BYTES, err);
}

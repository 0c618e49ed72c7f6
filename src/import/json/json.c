/* Reads JSON on all cores. The text is cut where an event seems to begin, and the pieces are parsed side by
 * side on that guess; the document then takes them in order, and mends any wrong guess. */
#include "import/json/json.h"

#include "base/parallel.h"
#include "import/json/document.h"
#include "import/json/kind.h"
#include "import/json/pieces.h"

struct json_worker {
    struct json_parser parser;
    struct buffer piece;
    size_t parsed_bytes;
    char apart[64]; /* Keeps neighbours off one cache line. */
};

struct json_file {
    struct json_pieces pieces;
    struct json_worker *workers;
    struct json_document document;
};

bool json_detect(struct text head) {
    size_t at = scan_next_token(head, 0);
    if (at == head.length || (head.data[at] != '{' && head.data[at] != '['))
        return false;
    const bool is_object = head.data[at] == '{';
    at = scan_next_token(head, at + 1);
    if (at == head.length)
        return true;
    const char second = head.data[at];
    return is_object ? second == '"' || second == '}' : second == '{' || second == ']' || second == ',';
}

bool json_confirm(struct text head) {
    return json_kind_of(head) == JSON_CHROME;
}

bool json_detect_within(struct text head) {
    return text_contains(head, TEXT("\"ph\":")) && text_contains(head, TEXT("\"ts\":"));
}

/* `}, {"ph"` and the like. */
static bool event_seems_to_begin(struct text text, size_t brace) {
    size_t before = brace;
    while (before && (text.data[before - 1] == ',' || is_space(text.data[before - 1])))
        before--;
    if (before == 0 || text.data[before - 1] != '}')
        return false;
    const char *quote = skip_space(text.data + brace + 1);
    const char *stop = find_string_stop(quote + 1, SIMD_PORTABLE);
    return *quote == '"' && stop < text.data + text.length &&
           json_is_event_key((struct text){quote + 1, (size_t)(stop - quote - 1)});
}

static bool read_piece(void *context, unsigned index) {
    struct json_file *reader = context;
    return json_pieces_next(&reader->pieces, &reader->workers[index].piece);
}

static void parse_piece(void *context, unsigned index) {
    struct json_worker *worker = &((struct json_file *)context)->workers[index];
    if (!worker->piece.failed)
        worker->parsed_bytes = json_parse_events(&worker->parser, buffer_text(&worker->piece));
}

static bool commit_piece(void *context, unsigned index) {
    struct json_file *reader = context;
    struct json_worker *worker = &reader->workers[index];
    struct model *model = reader->document.events.model;
    if (model_require(model, !worker->piece.failed && !worker->parser.failed))
        json_document_add(&reader->document, &worker->parser, buffer_text(&worker->piece),
                          worker->parsed_bytes);
    return model_ok(model);
}

weft_status json_read_in_pieces(struct input *input, struct model *model, size_t piece_bytes,
                                weft_error *err) {
    static const struct pipeline steps = {read_piece, parse_piece, commit_piece};
    const unsigned threads = parallel_threads();
    struct json_stacks stacks;
    json_stacks_init(&stacks, model);
    struct json_file reader = {
        .pieces = {input, piece_bytes, event_seems_to_begin},
        .workers = mem_zeroed(threads, sizeof *reader.workers),
        .document = {.events = {model, &stacks}, .section = {model, &stacks}, .offset = input_offset(input)},
    };
    if (!reader.workers)
        return error_nomem(err);
    pipeline_run(&steps, &reader);
    const weft_status status =
        json_document_close(&reader.document, &reader.workers[0].parser, input_name(input), err);
    json_stacks_close(&stacks);
    for (unsigned i = 0; i < threads; i++) {
        json_parser_free(&reader.workers[i].parser);
        buffer_free(&reader.workers[i].piece);
    }
    mem_free(reader.workers);
    buffer_free(&reader.pieces.carried);
    return status;
}

weft_status json_read(struct input *input, struct model *model, weft_error *err) {
    return json_read_in_pieces(input, model, JSON_PIECE_BYTES, err);
}

bool json_flatten(struct model *model, struct text path, struct text json,
                  void (*add)(void *context, struct arg arg), void *context) {
    struct json_parser parser = {0};
    struct buffer padded = {0};
    buffer_add_text(&padded, json);
    const bool parsed = json.length <= INT32_MAX && scan_pad(&padded) && !padded.failed &&
                        json_parse_value(&parser, path, buffer_text(&padded));
    json_warn_of_skipped(model, parsed ? parser.skipped : 0, -1);
    for (size_t i = 0; parsed && i < parser.args.count; i++) {
        json_resolve_arg(&parser, model, &parser.args.items[i]);
        add(context, parser.args.items[i]);
    }
    model_require(model, !padded.failed && !parser.failed && !parser.atoms.failed);
    json_parser_free(&parser);
    buffer_free(&padded);
    return parsed;
}

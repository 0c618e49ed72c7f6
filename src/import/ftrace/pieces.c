/* A piece is cut after its last newline, and the tail starts the next. Pieces are parsed on any thread and
 * added to the model in order, so neither their size nor the number of threads changes the result. */
#include "import/ftrace/pieces.h"

#include "base/parallel.h"
#include "import/ftrace/cursor.h"
#include "import/ftrace/events.h"

#define PIECE_BYTES (FTRACE_LINE_MAX_BYTES * 2)

struct piece {
    struct buffer text;
    int64_t offset;
    VEC(struct ftrace_line) lines;
    argument_list arguments;
    bool failed;
};

struct ftrace_feed {
    struct ftrace_events events;
    struct input *input; /* NULL when the text is fed. */
    struct buffer tail;
    int64_t offset;    /* Of the next piece. */
    bool in_long_line; /* The next piece starts inside a line that is being skipped. */
    bool ended;
    bool awaits_sync; /* Until the clock_sync marker has come, the text waits in `held`. */
    VEC(char) held;
    size_t held_lines_end; /* The lines before it are no such marker. */
    struct piece pieces[PARALLEL_MAX_THREADS];
};

static void end_lines_with_newlines(struct buffer *text) {
    for (size_t i = 0; i < text->length; i++)
        if (text->data[i] == '\r')
            text->data[i] = '\n';
}

/* Leaves whole lines in the piece, and the rest in the feed's tail. */
static void cut_piece(struct ftrace_feed *feed, struct piece *piece) {
    struct buffer *text = &piece->text;
    piece->offset = feed->offset;
    feed->tail.length = 0;
    if (!text->length)
        return;
    const char *first_end = find_line_end(buffer_text(text));
    if (first_end && *first_end == '\r')
        end_lines_with_newlines(text);
    if (feed->in_long_line)
        memset(text->data, ' ', first_end ? (size_t)(first_end - text->data) : text->length);
    feed->in_long_line = !first_end;
    if (first_end && !feed->ended) {
        const char *end = (const char *)memrchr(text->data, '\n', text->length) + 1;
        const size_t rest = (size_t)(text->data + text->length - end);
        feed->in_long_line = rest > FTRACE_LINE_MAX_BYTES;
        if (!feed->in_long_line) {
            buffer_add(&feed->tail, end, rest);
            text->length -= rest;
        }
    }
    feed->offset += (int64_t)text->length;
}

static void parse_piece(void *context, unsigned worker) {
    struct piece *piece = &((struct ftrace_feed *)context)->pieces[worker];
    struct cursor cursor = cursor_of(buffer_text(&piece->text));
    piece->lines.count = piece->arguments.count = 0;
    while (cursor.at < cursor.end) {
        if (!vec_reserve(&piece->lines, piece->lines.count + 1)) {
            piece->failed = true;
            return;
        }
        const char *newline = memchr(cursor.at, '\n', (size_t)(cursor.end - cursor.at));
        const struct text text = text_between(cursor.at, newline ? newline : cursor.end);
        struct ftrace_line *line = &piece->lines.items[piece->lines.count];
        ftrace_line_parse(text, line);
        if (UNLIKELY(line->text.length > FTRACE_LINE_MAX_BYTES))
            line->kind = LINE_BAD;
        if (ftrace_line_has_arguments(line)) {
            line->first_argument = (uint32_t)piece->arguments.count;
            piece->failed |= !arguments_split(line->body, &piece->arguments);
            line->argument_count = (uint32_t)piece->arguments.count - line->first_argument;
        }
        piece->lines.count += line->kind != LINE_NOTHING;
        cursor.at = newline ? newline + 1 : cursor.end;
    }
}

static bool commit_piece(void *context, unsigned worker) {
    struct ftrace_feed *feed = context;
    struct piece *piece = &feed->pieces[worker];
    if (!model_require(feed->events.model, !piece->failed && !piece->text.failed))
        return false;
    feed->events.arguments = piece->arguments.items;
    for (size_t i = 0; i < piece->lines.count; i++) {
        struct ftrace_line *line = &piece->lines.items[i];
        ftrace_events_add(&feed->events, line, piece->offset + (line->text.data - piece->text.data));
    }
    return model_ok(feed->events.model);
}

static void start_piece(struct ftrace_feed *feed, struct piece *piece) {
    piece->text.length = 0;
    piece->failed |= feed->tail.failed;
    buffer_add_text(&piece->text, buffer_text(&feed->tail));
}

static bool read_piece(void *context, unsigned worker) {
    struct ftrace_feed *feed = context;
    struct piece *piece = &feed->pieces[worker];
    if (feed->ended)
        return false;
    start_piece(feed, piece);
    const size_t wanted = PIECE_BYTES - piece->text.length;
    const size_t got = buffer_reserve(&piece->text, wanted)
                           ? input_read(feed->input, piece->text.data + piece->text.length, wanted)
                           : 0;
    piece->text.length += got;
    feed->ended = got < wanted;
    cut_piece(feed, piece);
    return true;
}

struct ftrace_feed *ftrace_feed_open(struct model *model, int64_t offset) {
    struct ftrace_feed *feed = mem_zeroed(1, sizeof *feed);
    if (!feed) {
        model_require(model, false);
        return NULL;
    }
    feed->events.model = model;
    feed->offset = offset;
    return feed;
}

static void flush_fed_piece(struct ftrace_feed *feed) {
    cut_piece(feed, &feed->pieces[0]);
    parse_piece(feed, 0);
    commit_piece(feed, 0);
    start_piece(feed, &feed->pieces[0]);
}

static void add_text(struct ftrace_feed *feed, struct text piece) {
    while (piece.length && model_ok(feed->events.model)) {
        struct buffer *text = &feed->pieces[0].text;
        const size_t taken = MIN(piece.length, PIECE_BYTES - text->length);
        buffer_add(text, piece.data, taken);
        piece = (struct text){piece.data + taken, piece.length - taken};
        if (text->length == PIECE_BYTES)
            flush_fed_piece(feed);
    }
}

void ftrace_feed_align(struct ftrace_feed *feed) {
    if (feed) {
        feed->awaits_sync = true;
        feed->held.space = model_space(feed->events.model);
    }
}

/* Looks at the held lines that end by `end`, and sets the shift if one is the marker. */
static bool find_sync(struct ftrace_feed *feed, size_t end) {
    struct text rest = {feed->held.items + feed->held_lines_end, end - feed->held_lines_end};
    feed->held_lines_end = end;
    if (!text_contains(rest, TEXT(CLOCK_SYNC_MARKER)))
        return false;
    while (rest.length) {
        struct ftrace_line line = {0};
        int64_t ahead_ns;
        ftrace_line_parse(text_take_until(&rest, '\n'), &line);
        if (ftrace_line_syncs_clock(&line, &ahead_ns)) {
            feed->events.shift_ns = ahead_ns;
            return true;
        }
    }
    return false;
}

static void release_held(struct ftrace_feed *feed) {
    feed->awaits_sync = false;
    if (feed->held.items)
        add_text(feed, (struct text){feed->held.items, feed->held.count});
    vec_free(&feed->held);
}

static void hold(struct ftrace_feed *feed, struct text piece) {
    if (!model_require(feed->events.model, vec_reserve(&feed->held, feed->held.count + piece.length)))
        return;
    char *added = memcpy(feed->held.items + feed->held.count, piece.data, piece.length);
    feed->held.count += piece.length;
    const char *newline = memrchr(added, '\n', piece.length);
    if (newline && find_sync(feed, (size_t)(newline - feed->held.items)))
        release_held(feed);
}

void ftrace_feed_add(struct ftrace_feed *feed, struct text piece) {
    if (feed && piece.length)
        (feed->awaits_sync ? hold : add_text)(feed, piece);
}

static void free_feed(struct ftrace_feed *feed) {
    for (size_t i = 0; i < COUNT_OF(feed->pieces); i++) {
        buffer_free(&feed->pieces[i].text);
        vec_free(&feed->pieces[i].lines);
        vec_free(&feed->pieces[i].arguments);
    }
    buffer_free(&feed->tail);
    mem_free(feed);
}

bool ftrace_feed_close(struct ftrace_feed *feed) {
    if (!feed)
        return false;
    if (feed->held.count)
        find_sync(feed, feed->held.count);
    release_held(feed);
    feed->ended = true;
    flush_fed_piece(feed);
    const bool is_ftrace = ftrace_events_finish(&feed->events);
    free_feed(feed);
    return is_ftrace;
}

static weft_status explain_no_events(const struct ftrace_events *events, const char *file, weft_error *err) {
    return error_set(err, WEFT_ERR_FORMAT, file, events->first_bad_offset,
                     "no line is an ftrace event (TASK-PID [CPU] TIMESTAMP: EVENT); the first is \"%s\"",
                     events->first_bad);
}

weft_status ftrace_read_lines(struct input *input, struct model *model, weft_error *err) {
    static const struct pipeline STEPS = {read_piece, parse_piece, commit_piece};
    struct ftrace_feed *feed = ftrace_feed_open(model, input_offset(input));
    if (!feed)
        return WEFT_OK;
    feed->input = input;
    pipeline_run(&STEPS, feed);
    const weft_status status = ftrace_events_finish(&feed->events)
                                   ? WEFT_OK
                                   : explain_no_events(&feed->events, input_name(input), err);
    free_feed(feed);
    return status;
}

/* The sink that writes a live Fuchsia trace. Strings and threads are indexed through tables of fixed size,
 * whose entries are defined again when they are replaced. Threads take turns, under the stream's lock. */
#include <errno.h>
#include <stdio.h>

#include "formats/fxt.h"
#include "sdk/host.h"
#include "sdk/identity.h"
#include "sdk/process.h"
#include "sdk/sink_kinds.h"

#define FXT_STRING_SLOTS 1024
#define FXT_KEY_DEPTH 16
#define FXT_TEXT_BYTES 2048 /* So that 15 of them fit one record. */
#define FXT_OUT_WORDS (2 * FXT_MAX_RECORD_WORDS)

struct fxt_words {
    size_t count;
    uint64_t words[FXT_OUT_WORDS];
};

struct fxt_stream {
    pthread_mutex_t lock;
    uint64_t events;
    uint32_t renamings; /* Of the process, that the stream has told of. */
    int error;          /* After a write has failed part way, nothing more may follow. */
    struct {
        uint64_t used_by; /* The last event that referred to it. */
        char text[WEFT_MAX_NAME_BYTES + 1];
    } strings[FXT_STRING_SLOTS];
    struct {
        int32_t tid;
        char name[THREAD_NAME_BYTES];
    } threads[FXT_MAX_THREAD_INDEX];
    struct fxt_words out, args;
    size_t arg_count;
};

static void add_word(struct fxt_words *to, uint64_t word) {
    to->words[to->count++] = word;
}

static void add_padded_text(struct fxt_words *to, const char *text, size_t bytes) {
    to->words[to->count + bytes / FXT_WORD_BYTES] = 0;
    memcpy(to->words + to->count, text, bytes);
    to->count += fxt_words_for(bytes);
}

/* Defines the string first, if the table does not have it. */
static uint32_t index_string(struct fxt_stream *stream, const char *given) {
    char text[WEFT_MAX_NAME_BYTES + 1];
    copy_text(text, sizeof text, given);
    const size_t bytes = strlen(text);
    if (bytes == 0)
        return 0;
    size_t slot = wire_hash(text, bytes, 0) % FXT_STRING_SLOTS;
    while (stream->strings[slot].used_by == stream->events && strcmp(stream->strings[slot].text, text) != 0)
        slot = (slot + 1) % FXT_STRING_SLOTS;
    stream->strings[slot].used_by = stream->events;
    if (strcmp(stream->strings[slot].text, text) != 0) {
        memcpy(stream->strings[slot].text, text, bytes + 1);
        add_word(&stream->out, fxt_header(FXT_RECORD_STRING, 1 + fxt_words_for(bytes)) |
                                   fxt_put(FXT_STRING_INDEX, slot + 1) | fxt_put(FXT_STRING_BYTES, bytes));
        add_padded_text(&stream->out, text, bytes);
    }
    return (uint32_t)slot + 1;
}

static void name_object(struct fxt_stream *stream, unsigned type, uint64_t id, const char *name) {
    const bool is_thread = type == FXT_OBJECT_THREAD;
    const uint32_t name_index = index_string(stream, name),
                   key = is_thread ? index_string(stream, "process") : 0;
    add_word(&stream->out, fxt_header(FXT_RECORD_KERNEL_OBJECT, is_thread ? 4 : 2) |
                               fxt_put(FXT_OBJECT_TYPE, type) | fxt_put(FXT_OBJECT_NAME, name_index) |
                               fxt_put(FXT_OBJECT_ARGS, is_thread));
    add_word(&stream->out, id);
    if (is_thread) {
        add_word(&stream->out, fxt_header(FXT_ARG_KOID, 2) | fxt_put(FXT_ARG_NAME, key));
        add_word(&stream->out, this_process.pid);
    }
}

static void name_process(struct fxt_stream *stream) {
    char name[WEFT_MAX_NAME_BYTES + 1];
    stream->renamings = LOAD_RELAXED(&this_process.renamings);
    process_name(name);
    name_object(stream, FXT_OBJECT_PROCESS, this_process.pid, name);
}

static uint32_t index_thread(struct fxt_stream *stream, const weft_event *event) {
    const uint32_t slot = (uint32_t)event->tid % FXT_MAX_THREAD_INDEX;
    const bool is_new = stream->threads[slot].tid != event->tid;
    if (is_new) {
        stream->threads[slot].tid = event->tid;
        add_word(&stream->out, fxt_header(FXT_RECORD_THREAD, 3) | fxt_put(FXT_THREAD_INDEX, slot + 1));
        add_word(&stream->out, (uint64_t)event->pid);
        add_word(&stream->out, (uint64_t)event->tid);
    }
    if (is_new || strcmp(stream->threads[slot].name, this_thread.name) != 0) {
        memcpy(stream->threads[slot].name, this_thread.name, THREAD_NAME_BYTES);
        name_object(stream, FXT_OBJECT_THREAD, (uint64_t)event->tid, this_thread.name);
    }
    return slot + 1;
}

static void add_text_argument(struct fxt_words *args, uint64_t name, const weft_arg *arg) {
    size_t bytes = arg->type == WEFT_ARG_BYTES ? arg->extra : strnlen(arg->value.s, FXT_TEXT_BYTES + 1);
    bytes = bytes > FXT_TEXT_BYTES ? wire_cut_text(arg->value.s, FXT_TEXT_BYTES) : bytes;
    add_word(args, fxt_header(FXT_ARG_STRING, 1 + fxt_words_for(bytes)) | name |
                       fxt_put(FXT_ARG_TEXT, bytes ? FXT_STRING_INLINE | bytes : 0));
    add_padded_text(args, arg->value.s, bytes);
}

static void add_argument(struct fxt_stream *stream, const char *key, const weft_arg *arg) {
    if (stream->arg_count == FXT_MAX_ARGS)
        return;
    stream->arg_count++;
    const uint64_t name = fxt_put(FXT_ARG_NAME, index_string(stream, key));
    const bool is_text = arg->type >= WEFT_ARG_STRING && arg->type <= WEFT_ARG_LITERAL;
    if (is_text && arg->value.s) {
        add_text_argument(&stream->args, name, arg);
    } else if (is_text) {
        add_word(&stream->args, fxt_header(FXT_ARG_NULL, 1) | name);
    } else if (arg->type == WEFT_ARG_BOOL) {
        add_word(&stream->args,
                 fxt_header(FXT_ARG_BOOL, 1) | name | fxt_put(FXT_ARG_VALUE, arg->value.u != 0));
    } else {
        const bool is_real = arg->type == WEFT_ARG_DOUBLE || arg->type == WEFT_OPTION_VALUE_DOUBLE;
        const unsigned type = is_real                         ? FXT_ARG_DOUBLE
                              : arg->type == WEFT_ARG_UINT    ? FXT_ARG_UINT64
                              : arg->type == WEFT_ARG_POINTER ? FXT_ARG_POINTER
                                                              : FXT_ARG_INT64;
        add_word(&stream->args, fxt_header(type, 2) | name);
        add_word(&stream->args, arg->value.u);
    }
}

/* FXT's arguments are flat, so a nested one has its path as its key: "box.sides[1]". */
static void add_arguments(struct fxt_stream *stream, const weft_arg *list) {
    struct {
        size_t length;
        int next_index; /* -1 in a dictionary. */
    } levels[FXT_KEY_DEPTH] = {{0, -1}};
    char path[WEFT_MAX_NAME_BYTES + 1] = "";
    for (size_t depth = 0; list->type != WEFT_ARG_LAST; list++) {
        if (list->type >= WEFT_ARG_CLOSE) {
            depth -= list->type == WEFT_ARG_CLOSE && depth > 0;
            continue;
        }
        const size_t length = levels[depth].length;
        if (levels[depth].next_index >= 0)
            (void)snprintf(path + length, sizeof path - length, "[%d]", levels[depth].next_index++);
        else
            (void)snprintf(path + length, sizeof path - length, "%s%s", depth ? "." : "",
                           list->key ? list->key : "");
        if (list->type < WEFT_ARG_DICT) {
            add_argument(stream, path, list);
            continue;
        }
        if (++depth == FXT_KEY_DEPTH)
            return;
        levels[depth].length = strlen(path);
        levels[depth].next_index = list->type == WEFT_ARG_ARRAY ? 0 : -1;
    }
}

static void add_event(struct fxt_stream *stream, const weft_event *event) {
    static const enum fxt_event types[] = {FXT_BEGIN,      FXT_END,         FXT_INSTANT,       FXT_COMPLETE,
                                           FXT_COUNTER,    FXT_ASYNC_BEGIN, FXT_ASYNC_INSTANT, FXT_ASYNC_END,
                                           FXT_FLOW_BEGIN, FXT_FLOW_STEP,   FXT_FLOW_END,      FXT_INSTANT,
                                           FXT_COMPLETE};
    enum fxt_event type = types[event->kind];
    uint64_t last_word =
        type == FXT_COMPLETE ? (uint64_t)event->time_ns + (uint64_t)event->duration_ns : event->id;
    if (event->track &&
        (type == FXT_BEGIN || type == FXT_END)) { /* FXT has no tracks, but an id nests alike. */
        type = type == FXT_BEGIN ? FXT_ASYNC_BEGIN : FXT_ASYNC_END;
        last_word = event->track;
    }
    const bool is_metadata = event->kind == WEFT_KIND_METADATA;
    const uint64_t references =
        fxt_put(FXT_EVENT_THREAD, index_thread(stream, event)) |
        fxt_put(FXT_EVENT_CATEGORY, index_string(stream, is_metadata ? "__metadata" : event->category)) |
        fxt_put(FXT_EVENT_NAME, index_string(stream, is_metadata ? "metadata" : event->name));
    stream->args.count = stream->arg_count = 0;
    const weft_arg *value = find_option(event->args, WEFT_OPTION_VALUE_INT);
    value = value ? value : find_option(event->args, WEFT_OPTION_VALUE_DOUBLE);
    if (type != FXT_COUNTER)
        add_arguments(stream, event->args);
    else if (value)
        add_argument(stream, "value", value);

    const bool has_last_word = type != FXT_INSTANT && type != FXT_BEGIN && type != FXT_END;
    add_word(&stream->out, fxt_header(FXT_RECORD_EVENT, 2 + stream->args.count + has_last_word) |
                               fxt_put(FXT_EVENT_TYPE, type) | fxt_put(FXT_EVENT_ARGS, stream->arg_count) |
                               references);
    add_word(&stream->out, (uint64_t)event->time_ns);
    add_padded_text(&stream->out, (const char *)stream->args.words, stream->args.count * FXT_WORD_BYTES);
    if (has_last_word)
        add_word(&stream->out, last_word);
}

static int write_words(const struct sink *sink) {
    struct fxt_words *out = &sink->fxt->out;
    const int error = sink_write(sink, out->words, out->count * FXT_WORD_BYTES);
    out->count = 0;
    return error;
}

int fxt_stream_open(struct sink *sink) {
    struct fxt_stream *stream = sink->fxt = system_map(sizeof *stream);
    if (!stream)
        return ENOMEM;
    pthread_mutex_init(&stream->lock, NULL);
    stream->events = 1;
    add_word(&stream->out, FXT_MAGIC);
    add_word(&stream->out, fxt_header(FXT_RECORD_METADATA, 2) |
                               fxt_put(FXT_METADATA_TYPE, FXT_PROVIDER_INFO) | fxt_put(FXT_PROVIDER_ID, 1) |
                               fxt_put(FXT_PROVIDER_NAME_BYTES, 4));
    add_padded_text(&stream->out, "weft", 4);
    add_word(&stream->out, fxt_header(FXT_RECORD_INITIALIZATION, 2));
    add_word(&stream->out, FXT_DEFAULT_TICKS_PER_SECOND);
    name_process(stream);
    return write_words(sink);
}

int fxt_stream_forward(const struct sink *sink, const weft_event *event) {
    struct fxt_stream *stream = sink->fxt;
    pthread_mutex_lock(&stream->lock);
    if (!stream->error) {
        stream->events++;
        if (stream->renamings != LOAD_RELAXED(&this_process.renamings))
            name_process(stream);
        add_event(stream, event);
        stream->error = write_words(sink);
    }
    const int error = stream->error;
    pthread_mutex_unlock(&stream->lock);
    return error;
}

void fxt_stream_close(struct fxt_stream *stream) {
    system_unmap(stream, sizeof *stream);
}

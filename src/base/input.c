/* A stack of layers: the file or memory at the bottom, and above it one for each decoder. */
#include "base/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/codec.h"

#define LAYER_LIMIT 5
/* Real traces expand far less than this. A small file must not keep Weft busy for hours. */
#define EXPANSION_LIMIT 1000
#define EXPANSION_ALLOWANCE_BYTES ((uint64_t)1 << 30)
#define FILL_BYTES ((size_t)128 << 10)

struct layer {
    struct codec *codec;
    struct buffer held; /* Produced, and from `taken` on not yet consumed. */
    size_t taken;
    uint64_t produced_bytes;
    bool ended;
};

struct input {
    char *name;
    int fd;
    bool regular;
    struct text memory;  /* What is left of it, if there is no descriptor. */
    struct input *outer; /* If it lies inside another, the next two give its bytes. */
    input_reader *read;
    void *read_context;
    uint64_t inner_bytes; /* What has been unpacked from inside it. */
    uint64_t source_done_bytes, source_total_bytes;
    input_progress *report;
    void *report_context;
    struct layer layers[LAYER_LIMIT];
    int top;
    int64_t offset;
    weft_status status;
    weft_error error;
};

static void fail(struct input *input, weft_status status, const char *cause) {
    if (input->status == WEFT_OK)
        input->status =
            error_set(&input->error, status, input->name, (int64_t)input->source_done_bytes, "%s", cause);
}

static size_t source_read(struct input *input, char *destination, size_t room) {
    size_t got = 0;
    if (input->outer) {
        const char *cause = NULL;
        got = input->read(input->read_context, destination, room, &cause);
        if (cause)
            fail(input, WEFT_ERR_FORMAT, cause);
        if (!input_count_unpacked(input, got))
            got = 0;
    } else if (input->fd < 0) {
        got = MIN(room, input->memory.length);
        if (got) {
            memcpy(destination, input->memory.data, got);
            input->memory = (struct text){input->memory.data + got, input->memory.length - got};
        }
    } else {
        ssize_t result;
        while ((result = read(input->fd, destination, room)) < 0 && errno == EINTR)
            continue;
        if (result < 0)
            fail(input, WEFT_ERR_IO, strerror(errno));
        got = result < 0 ? 0 : (size_t)result;
    }
    input->source_done_bytes += got;
    if (input->report)
        input->report(input->report_context, input->source_done_bytes, input->source_total_bytes);
    return got;
}

static struct text layer_rest(const struct layer *layer) {
    if (!layer->held.data)
        return TEXT("");
    return (struct text){layer->held.data + layer->taken, layer->held.length - layer->taken};
}

static struct text layer_peek(struct input *input, int level, size_t bytes);

bool input_may_expand(uint64_t packed_bytes, uint64_t unpacked_bytes) {
    return unpacked_bytes <= EXPANSION_ALLOWANCE_BYTES + EXPANSION_LIMIT * packed_bytes;
}

bool input_count_unpacked(struct input *input, size_t bytes) {
    input->inner_bytes += bytes;
    const bool within =
        input->outer
            ? input_count_unpacked(input->outer, bytes)
            : input_may_expand(MAX(input->source_done_bytes, input->source_total_bytes), input->inner_bytes);
    if (!within)
        fail(input, WEFT_ERR_LIMIT, INPUT_EXPANDS_TOO_FAR);
    return within;
}

static bool expands_within_limit(struct input *input, struct layer *layer, size_t bytes) {
    if (input->outer)
        return input_count_unpacked(input, bytes);
    layer->produced_bytes += bytes;
    if (input_may_expand(input->source_done_bytes, layer->produced_bytes))
        return true;
    fail(input, WEFT_ERR_LIMIT, INPUT_EXPANDS_TOO_FAR);
    return false;
}

/* Returns 0 only at the end. It recurses once for each layer below. */
static size_t layer_produce(struct input *input, int level, char *destination, size_t room) {
    if (level == 0)
        return source_read(input, destination, room);
    struct codec *codec = input->layers[level].codec;
    for (size_t wanted = 1;;) {
        const struct text offered = layer_peek(input, level - 1, wanted);
        struct text rest = offered;
        const size_t written = codec_decode(codec, &rest, destination, room);
        input->layers[level - 1].taken += offered.length - rest.length;
        if (written)
            return expands_within_limit(input, &input->layers[level], written) ? written : 0;
        const bool stuck = rest.length == offered.length;
        const bool at_end = stuck && offered.length < wanted;
        const char *cause;
        const weft_status status = codec_status(codec, at_end, &cause);
        if (status != WEFT_OK)
            fail(input, status, cause);
        if (status != WEFT_OK || at_end)
            return 0;
        wanted = stuck ? offered.length + 1 : 1;
    }
}

static struct text layer_peek(struct input *input, int level, size_t bytes) {
    struct layer *layer = &input->layers[level];
    struct buffer *held = &layer->held;
    while (held->length - layer->taken < bytes && !layer->ended) {
        if (layer->taken) {
            held->length -= layer->taken;
            memmove(held->data, held->data + layer->taken, held->length);
            layer->taken = 0;
        }
        /* Grows with what the stream really has, whatever a damaged length asks for. */
        const size_t room = MAX(FILL_BYTES, MIN(held->length, bytes - held->length));
        if (!buffer_reserve(held, room + INPUT_SLACK_BYTES)) {
            fail(input, WEFT_ERR_NOMEM, "out of memory");
            layer->ended = true;
            break;
        }
        const size_t got = layer_produce(input, level, held->data + held->length, room);
        held->length += got;
        memset(held->data + held->length, 0, INPUT_SLACK_BYTES);
        layer->ended = got == 0;
    }
    return layer_rest(layer);
}

struct text input_peek(struct input *input, size_t bytes) {
    return layer_peek(input, input->top, bytes);
}

void input_skip(struct input *input, size_t bytes) {
    input->layers[input->top].taken += bytes;
    input->offset += (int64_t)bytes;
}

size_t input_read(struct input *input, void *destination, size_t bytes) {
    struct layer *layer = &input->layers[input->top];
    char *out = destination;
    size_t done = 0;
    while (done < bytes) {
        size_t got;
        if (layer->taken == layer->held.length && !layer->ended && bytes - done >= FILL_BYTES / 4) {
            got = layer_produce(input, input->top, out + done, bytes - done);
            layer->ended = got == 0;
        } else {
            const struct text next = input_peek(input, 1);
            got = MIN(next.length, bytes - done);
            memcpy(out + done, next.data, got);
            layer->taken += got;
        }
        if (got == 0)
            break;
        done += got;
    }
    input->offset += (int64_t)done;
    return done;
}

static void push_layer(struct input *input, enum codec_kind kind) {
    if (input->top + 1 == LAYER_LIMIT) {
        fail(input, WEFT_ERR_LIMIT, "it is compressed too many times over");
        return;
    }
    struct layer *layer = &input->layers[++input->top];
    layer->codec = codec_create(kind);
    layer->ended = !layer->codec;
    if (!layer->codec)
        fail(input, WEFT_ERR_NOMEM, "out of memory");
}

void input_inflate_rest(struct input *input) {
    push_layer(input, CODEC_ZLIB);
}

static weft_status start(struct input *input, struct input **out, weft_error *err) {
    enum codec_kind kind;
    while (input->status == WEFT_OK && codec_detect(input_peek(input, CODEC_HEAD_BYTES), &kind))
        push_layer(input, kind);
    const struct text mark = TEXT("\xef\xbb\xbf");
    while (text_starts_with(input_peek(input, mark.length), mark))
        input_skip(input, mark.length);
    /* Damage that leaves something to read is for the importer to meet. */
    if (input->status != WEFT_OK && (input->status != WEFT_ERR_FORMAT || input_peek(input, 1).length == 0)) {
        const weft_status status = input_status(input, err);
        input_close(input);
        return status;
    }
    *out = input;
    return WEFT_OK;
}

static struct input *input_create(const char *name) {
    struct input *input = mem_zeroed(1, sizeof *input);
    if (!input)
        return NULL;
    input->fd = -1;
    if ((input->name = mem_strdup(name)))
        return input;
    mem_free(input);
    return NULL;
}

weft_status input_open(const char *path, struct input **out, weft_error *err) {
    *out = NULL;
    const bool standard = strcmp(path, "-") == 0;
    struct input *input = input_create(standard ? "standard input" : path);
    if (!input)
        return error_nomem(err);
    input->fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat info;
    bool opened = input->fd >= 0 && fstat(input->fd, &info) == 0;
    if (opened && S_ISDIR(info.st_mode)) {
        opened = false;
        errno = EISDIR;
    }
    if (!opened) {
        const weft_status status = error_errno(err, input->name, "open it");
        input_close(input);
        return status;
    }
    input->regular = S_ISREG(info.st_mode) && lseek(input->fd, 0, SEEK_CUR) == 0;
    input->source_total_bytes = input->regular ? (uint64_t)info.st_size : 0;
    return start(input, out, err);
}

weft_status input_open_memory(const char *name, const void *data, size_t bytes, struct input **out,
                              weft_error *err) {
    *out = NULL;
    struct input *input = input_create(name);
    if (!input)
        return error_nomem(err);
    input->memory = (struct text){data, bytes};
    input->source_total_bytes = bytes;
    return start(input, out, err);
}

weft_status input_open_inside(struct input *outer, const char *name, input_reader *read, void *context,
                              struct input **out, weft_error *err) {
    *out = NULL;
    struct input *input = input_create(name);
    if (!input)
        return error_nomem(err);
    input->outer = outer;
    input->read = read;
    input->read_context = context;
    return start(input, out, err);
}

void input_close(struct input *input) {
    if (!input)
        return;
    for (int level = 0; level <= input->top; level++) {
        codec_destroy(input->layers[level].codec);
        buffer_free(&input->layers[level].held);
    }
    if (input->fd >= 0)
        close(input->fd);
    mem_free(input->name);
    mem_free(input);
}

const char *input_name(const struct input *input) {
    return input->name;
}

int64_t input_offset(const struct input *input) {
    return input->offset;
}

int input_plain_fd(const struct input *input) {
    return input->regular && input->top == 0 ? input->fd : -1;
}

weft_status input_status(const struct input *input, weft_error *err) {
    if (input->status != WEFT_OK && err)
        *err = input->error;
    return input->status;
}

void input_watch(struct input *input, input_progress *report, void *context) {
    input->report = report;
    input->report_context = context;
}

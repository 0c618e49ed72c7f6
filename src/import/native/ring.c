/* Reads a ring, whether its writers are dead or running, by taking a snapshot of it in memory. */
#include <errno.h>

#include "import/native/native.h"
#include "ring/encoder.h"

bool ring_detect(struct text head) {
    return text_starts_with(head, TEXT(RING_MAGIC));
}

static int add_to_buffer(void *context, const void *data, size_t bytes) {
    struct buffer *buffer = context;
    buffer_add(buffer, data, bytes);
    return buffer->failed ? ENOMEM : 0;
}

/* For a ring that comes through a pipe, is compressed or is cut short. What is missing reads as zeros, which
 * are empty blocks. Returns an errno value. */
static int copy_ring(struct input *input, struct model *model, struct buffer *copy, struct ring *ring) {
    struct ring_header header;
    const struct text head = input_peek(input, sizeof header);
    if (head.length < sizeof header)
        return EINVAL;
    memcpy(&header, head.data, sizeof header);
    for (size_t got = 1; got > 0 && copy->length < header.bytes; copy->length += got) {
        const size_t step = (size_t)MIN(header.bytes - copy->length, (size_t)1 << 20);
        if (!buffer_reserve(copy, step))
            return ENOMEM;
        got = input_read(input, copy->data + copy->length, step);
    }
    const size_t present = copy->length;
    if (present < header.bytes && present >= header.bytes / 8) {
        if (!buffer_reserve(copy, header.bytes - present))
            return ENOMEM;
        memset(copy->data + present, 0, header.bytes - present);
        copy->length = header.bytes;
        model_warn(model, STAT_input_cut_short, (int64_t)present, "the ring is cut short");
    }
    return ring_view(ring, copy->data, copy->length);
}

static int snapshot_input(struct input *input, struct model *model, struct buffer *recording) {
    struct ring ring = {0};
    struct buffer copy = {0};
    const int fd = input_plain_fd(input);
    int error = fd >= 0 ? ring_open(&ring, fd, false) : EINVAL;
    const bool mapped = error == 0;
    if (error == EINVAL)
        error = copy_ring(input, model, &copy, &ring);
    if (!error)
        error = snapshot_write(&ring, (struct snapshot_options){.live = mapped && ring_is_live(&ring)},
                               (struct encoder_output){.write = add_to_buffer, .context = recording}, NULL);
    if (mapped) {
        ring.fd = -1; /* It is the input's. */
        ring_close(&ring);
    }
    buffer_free(&copy);
    return error;
}

weft_status ring_read(struct input *input, struct model *model, weft_error *err) {
    const struct text head = input_peek(input, MAGIC_BYTES + 4);
    const uint32_t version =
        head.length >= MAGIC_BYTES + 4 ? wire_word(head.data + MAGIC_BYTES) : RING_VERSION;
    if (version != RING_VERSION)
        return error_set(err, WEFT_ERR_FORMAT, input_name(input), MAGIC_BYTES,
                         "this is a ring of format version %u, and this Weft reads version %u%s", version,
                         RING_VERSION, version > RING_VERSION ? "; it needs a newer Weft" : "");
    struct buffer recording = {0};
    struct input *snapshot = NULL;
    const int error = snapshot_input(input, model, &recording);
    weft_status status = WEFT_OK;
    errno = error;
    if (error == EINVAL)
        status = error_set(err, WEFT_ERR_FORMAT, input_name(input), 0,
                           "the ring's header is damaged, or most of the ring is cut off");
    else if (error)
        status = error == ENOMEM ? error_nomem(err) : error_errno(err, input_name(input), "map the ring");
    if (status == WEFT_OK)
        status = input_open_memory(input_name(input), recording.data, recording.length, &snapshot, err);
    if (status == WEFT_OK)
        status = recording_read(snapshot, model, err);
    input_close(snapshot);
    buffer_free(&recording);
    return status;
}

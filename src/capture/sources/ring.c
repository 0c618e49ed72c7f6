/* The source for what the target writes itself: trace points, and the events of the preloaded library. It
 * drains the ring to the recorder's stream, with all that the other sources have put there, and answers the
 * requests that it finds. A ring that only overwrites is left as it is, for the recorder to save. */
#include <errno.h>
#include <unistd.h>

#include "capture/descendants.h"
#include "capture/requests.h"
#include "capture/sources/source.h"

/* While no process has joined the ring it holds only the launcher's own records, which are too few to be
 * worth a pass more often. */
#define UNJOINED_PERIOD_NS (250 * NS_PER_MS)

struct ring_reader {
    const struct ring *ring;
    struct drain *drain;        /* NULL until the recorder has a stream. */
    struct kernel_writer names; /* The namer's. */
    struct requests requests;
    uint32_t requests_seen;
    int absence_fd; /* Where descendants say that they cannot join. */
};

/* Makes the drain, once the recorder has a stream for it. Returns whether there is anything to drain to. */
static bool prepare_drain(struct ring_reader *reader, struct recorder *recorder) {
    struct encoder_output stream;
    if (!recorder_stream(recorder, &stream))
        return false;
    if (reader->drain)
        return true;
    reader->drain = reader->names.drain = drain_create(reader->ring, stream, true);
    if (!reader->drain) {
        recorder_note_streamed(recorder, NULL, ENOMEM);
        return false;
    }
    drain_set_only_one(reader->drain);
    drain_set_preparation(reader->drain, requests_answer_urgent, &reader->requests);
    return true;
}

/* Says how the run ended, and tells the writers that are left to stop. The naming that has been done since
 * the target ended is no part of the run. */
static void end_run(const struct ring *ring, struct target *target) {
    const struct target_outcome outcome = target_outcome(target);
    ring_cut(ring);
    ring_set_ending(ring,
                    target->kind != TARGET_LAUNCHED ? ENDING_STOPPED
                    : outcome.signal                ? ENDING_SIGNAL
                                                    : ENDING_EXITED,
                    outcome.signal ? outcome.signal : outcome.exit_status);
    if (!ring_file_is_live(ring->fd))
        STORE_RELAXED(&ring->header->end_ns, target->over_ns);
    STORE_RELAXED(&ring->header->closed, 1);
}

static void poll_ring(void *state, struct capture *capture, bool last) {
    struct ring_reader *reader = state;
    const struct ring *ring = reader->ring;
    const bool drains = prepare_drain(reader, capture->recorder);
    ring_clock_sync(ring, system_ticks(ring->tick_source), false);
    requests_answer(&reader->requests);
    if (last)
        end_run(ring, capture->target);
    descendants_count_absent(ring, reader->absence_fd);
    if (drains)
        recorder_note_streamed(capture->recorder, drain_encoder(reader->drain),
                               drain_run(reader->drain, last ? DRAIN_LAST : DRAIN_EVENTS));
}

static void await_ring(void *state, int64_t at_most_ns) {
    struct ring_reader *reader = state;
    const bool is_joined = LOAD_RELAXED(&reader->ring->header->processes) > 0;
    drain_await_request(reader->ring, &reader->requests_seen,
                        MIN(at_most_ns, is_joined ? DRAIN_PERIOD_NS : UNJOINED_PERIOD_NS));
}

static void close_ring(void *state) {
    struct ring_reader *reader = state;
    if (reader->absence_fd >= 0)
        close(reader->absence_fd);
    namer_destroy(reader->requests.namer);
    drain_destroy(reader->drain);
    mem_free(reader);
}

static weft_status open_ring(struct capture *capture, void **state, weft_error *err) {
    const struct preload_options *preload = &capture->options.preload;
    const struct ring *ring = recorder_ring(capture->recorder);
    struct ring_reader *reader = *state = mem_zeroed(1, sizeof *reader);
    if (!reader)
        return error_nomem(err);
    reader->ring = reader->names.ring = reader->requests.ring = ring;
    reader->absence_fd = descendants_listen(ring, SOCK_DGRAM);
    if (preload->settings.parts) {
        ring->header->preload = preload->settings;
        reader->requests.namer = namer_create(&reader->names, preload->functions);
        if (!reader->requests.namer)
            return error_nomem(err);
    }
    ring->header->answers = 1;
    drain_attend(ring, true);
    return WEFT_OK;
}

const struct source ring_source = {
    .open = open_ring, .poll = poll_ring, .close = close_ring, .await = await_ring};

/* Copies a ring, which its writers may be filling, and writes it as a recording.
 *
 * Blocks are copied newest first, since the oldest are the next to be overwritten. Of each thread only the
 * newest unbroken chain of blocks is kept, and the events of all are cut at one moment. */
#include "ring/encoder.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define SNAPSHOT_ATTEMPTS 16

struct chain {
    uint32_t writer, oldest_sequence;
    bool used;
};

struct snapshot {
    const struct ring *ring;
    uint32_t count; /* Of the blocks listed. */
    uint64_t *states;
    uint32_t *ends; /* 0 for a block that is not kept. */
    uint32_t *copies;
    struct chain *chains; /* A hash table, with two slots for each block. */
    uint64_t until_ticks;
    struct recording_summary summary;
    struct clock_pair pairs[RING_PAIRS + 2];
    struct encoder encoder;
};

static uint32_t *copy_of_block(const struct snapshot *snapshot, uint32_t i) {
    return snapshot->copies + (size_t)i * snapshot->ring->block_words;
}

/* Returns false if a writer overtook the copy so soon that it lost some thread's last events. */
static bool copy_blocks(struct snapshot *snapshot) {
    bool whole = true;
    snapshot->count = ring_list_blocks(snapshot->ring, snapshot->states, true);
    snapshot->summary = ring_summary(snapshot->ring);
    for (int pinned = 1; pinned >= 0; pinned--) {
        for (uint32_t i = snapshot->count; i-- > 0;) {
            const enum block_state state = state_kind(snapshot->states[i]);
            if ((state == BLOCK_OPEN || state == BLOCK_HELD) != pinned)
                continue;
            snapshot->ends[i] = ring_copy_block(snapshot->ring, state_ticket(snapshot->states[i]),
                                                copy_of_block(snapshot, i));
            whole &= !pinned || snapshot->ends[i] != 0;
        }
    }
    return whole;
}

static bool extends_chain(struct snapshot *snapshot, const uint32_t *block) {
    const uint32_t writer = block[BLOCK_WORD(writer)], sequence = block[BLOCK_WORD(sequence)];
    const uint32_t slots = 2 * snapshot->ring->block_count;
    uint32_t slot = writer * 2654435761U % slots;
    while (snapshot->chains[slot].used && snapshot->chains[slot].writer != writer)
        slot = (slot + 1) % slots;
    struct chain *chain = &snapshot->chains[slot];
    if (chain->used && sequence + 1 != chain->oldest_sequence)
        return false;
    *chain = (struct chain){writer, sequence, true};
    return true;
}

static void drop_blocks_before_gaps(struct snapshot *snapshot) {
    for (uint32_t i = snapshot->count; i-- > 0;) {
        const uint32_t *block = copy_of_block(snapshot, i);
        if (snapshot->ends[i] != 0 && extends_chain(snapshot, block))
            continue;
        snapshot->ends[i] = 0;
        snapshot->summary.losses[LOSS_OVERWRITTEN_BLOCKS]++;
        snapshot->summary.losses[LOSS_OVERWRITTEN_EVENTS] += block[BLOCK_WORD(used)] >> 16;
    }
}

static void add_clock_pairs(struct snapshot *snapshot, bool live) {
    struct clock_pair *pairs = snapshot->pairs;
    size_t count = ring_clock_pairs(snapshot->ring, pairs);
    if (live)
        pairs[count++] = system_clock_pair(snapshot->ring->tick_source);
    for (size_t i = 1; i < count; i++) {
        const struct clock_pair pair = pairs[i];
        size_t at = i;
        for (; at > 0 && pairs[at - 1].ticks > pair.ticks; at--)
            pairs[at] = pairs[at - 1];
        pairs[at] = pair;
    }
    encoder_add(&snapshot->encoder, CHUNK_CLOCK, pairs, count * sizeof *pairs);
}

static bool is_crash(const struct snapshot *snapshot) {
    const struct recording_summary *summary = &snapshot->summary;
    if (summary->ending == ENDING_EXITED)
        return ring_keeps_a_death(snapshot->ring->header);
    const bool asked = summary->status == SIGINT || summary->status == SIGTERM || summary->status == SIGHUP;
    return summary->policy == POLICY_RING && summary->ending == ENDING_SIGNAL && !asked;
}

static void encode_snapshot(struct snapshot *snapshot, struct snapshot_options options) {
    struct encoder *encoder = &snapshot->encoder;
    encoder_start_file(encoder, is_crash(snapshot) ? RECORDING_OF_CRASH : 0);
    add_clock_pairs(snapshot, options.live);
    for (uint32_t at = 0, head; (head = ring_definition_head(snapshot->ring, at)) != 0;
         at += definition_words(head)) {
        if (head & DEFINITION_READY)
            encoder_add_definition(encoder, snapshot->ring, at, head);
    }
    for (size_t at = 0; at < options.more_words; at += definition_words(options.more_definitions[at]))
        encoder_add(encoder, CHUNK_DEFINITIONS, options.more_definitions + at,
                    (size_t)4 * definition_words(options.more_definitions[at]));
    for (uint32_t i = 0; i < snapshot->count && !encoder->error; i++) {
        if (snapshot->ends[i] != 0)
            encoder_add_run(encoder, snapshot->ring, copy_of_block(snapshot, i), 0, snapshot->ends[i],
                            snapshot->until_ticks);
    }
    snapshot->summary.losses[LOSS_DAMAGED_BLOCKS] += encoder->damaged_blocks;
    encoder_add(encoder, CHUNK_SUMMARY, &snapshot->summary, sizeof snapshot->summary);
    encoder_flush(encoder);
}

static void capture_ring(struct snapshot *snapshot, struct snapshot_options options) {
    int64_t end_ns = 0;
    snapshot->until_ticks = UINT64_MAX;
    for (int attempt = 0; attempt < SNAPSHOT_ATTEMPTS; attempt++) {
        if (options.live) {
            snapshot->until_ticks = system_ticks(snapshot->ring->tick_source);
            end_ns = system_now_ns();
        }
        if (copy_blocks(snapshot))
            break;
    }
    drop_blocks_before_gaps(snapshot);
    if (ring_cut_ticks(snapshot->ring) < snapshot->until_ticks)
        snapshot->until_ticks = ring_cut_ticks(snapshot->ring);
    if (!options.live)
        return;
    struct recording_summary *summary = &snapshot->summary;
    summary->ending = options.trigger ? ENDING_TRIGGER : ENDING_SNAPSHOT;
    summary->end_ns = end_ns;
    if (options.trigger)
        memcpy(summary->trigger, options.trigger, strnlen(options.trigger, sizeof summary->trigger - 1));
}

int snapshot_write(const struct ring *ring, struct snapshot_options options, struct encoder_output output,
                   struct snapshot_totals *totals) {
    const size_t blocks = ring->block_count;
    const size_t bytes =
        sizeof(struct snapshot) + blocks * (8 + 4 + 2 * sizeof(struct chain) + (size_t)4 * ring->block_words);
    struct snapshot *snapshot = system_map(bytes);
    if (!snapshot)
        return ENOMEM;
    snapshot->ring = ring;
    snapshot->states = (uint64_t *)(snapshot + 1);
    snapshot->ends = (uint32_t *)(snapshot->states + blocks);
    snapshot->copies = snapshot->ends + blocks;
    snapshot->chains = (struct chain *)(snapshot->copies + blocks * ring->block_words);
    snapshot->encoder.output = output;

    /* Faulting the pages in first makes the copy several times quicker than any writer. */
    if (options.live)
        memset(snapshot->copies, 0,
               (size_t)4 * ring->block_words * ring_list_blocks(ring, snapshot->states, true));
    const int launcher = options.asks_for_stacks ? ring_stacks_ask(options.trigger != NULL) : -1;
    capture_ring(snapshot, options);
    uint32_t *stacks = NULL;
    if (launcher >= 0)
        options.more_definitions = stacks =
            ring_stacks_await(launcher, snapshot->summary.end_ns, &options.more_words);
    encode_snapshot(snapshot, options);
    system_unmap(stacks, (size_t)4 * options.more_words);
    if (totals)
        *totals = (struct snapshot_totals){snapshot->encoder.written_bytes, snapshot->encoder.events};
    const int error = snapshot->encoder.error;
    system_unmap(snapshot, bytes);
    return error;
}

int snapshot_save(const struct ring *ring, struct snapshot_options options, const char *given_path,
                  struct snapshot_totals *totals) {
    char path[RING_PATH_BYTES], temporary[RING_PATH_BYTES + 32];
    if (!ring_file_resolve(given_path, path))
        return ENAMETOOLONG;
    size_t length = strlen(path);
    memcpy(temporary, path, length);
    temporary[length++] = '.'; /* snprintf is not safe in a signal handler. */
    for (uint64_t unique = (uint64_t)system_tid() << 32 | (uint32_t)system_now_ns(); unique; unique /= 26)
        temporary[length++] = (char)('a' + unique % 26);
    temporary[length] = '\0';

    struct stat status;
    const bool in_place = stat(path, &status) == 0 && !S_ISREG(status.st_mode);
    int fd = in_place ? open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY)
                      : open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0)
        return errno;
    int error = snapshot_write(ring, options,
                               (struct encoder_output){encoder_write_fd, &fd, options.compressor}, totals);
    if ((close(fd) != 0 || (!error && !in_place && rename(temporary, path) != 0)) && !error)
        error = errno;
    if (error && !in_place)
        (void)unlink(temporary);
    return error;
}

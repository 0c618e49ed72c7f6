/* Streaming: moves a ring's events to a recording as they come, and makes writers wait for that.
 *
 * What has been drained is noted in the ring, after it is written, so another process can take over when
 * one dies. A pass fixes how far each block goes before it writes the definitions and a clock pair, so
 * those always cover the events that follow them. */
#include "ring/encoder.h"

#include <errno.h>
#include <unistd.h>

#define DRAIN_PATIENCE_NS (10 * NS_PER_S)
/* How often a waiter looks whether the drain lives. If thousands did so often, they would starve it. */
#define DRAIN_RECHECK_NS (500 * NS_PER_MS)
/* For so many steps of the drain a writer waits while no block is even full. Borrowed ones are soon put down.
 */
#define MAX_EMPTY_ROUNDS 64

struct drain {
    const struct ring *ring;
    size_t mapped_bytes;
    uint64_t *states;
    uint32_t *ends;
    int64_t next_reclaim_ns;
    bool sealed;
    bool is_only_one;
    uint64_t own_lock;
    void (*prepare)(void *context);
    void *prepare_context;
    struct recording_summary summary; /* The last that was written. */
    uint32_t copy[LARGE_BLOCK_WORDS];
    struct encoder encoder;
};

struct drain *drain_create(const struct ring *ring, struct encoder_output output, bool starts_file) {
    const size_t bytes = sizeof(struct drain) + (size_t)ring->block_count * 12;
    struct drain *drain = system_map(bytes);
    if (!drain)
        return NULL;
    drain->ring = ring;
    drain->mapped_bytes = bytes;
    drain->states = (uint64_t *)(drain + 1);
    drain->ends = (uint32_t *)(drain->states + ring->block_count);
    drain->summary.policy = ring->policy;
    drain->encoder.output = output;
    if (starts_file) {
        struct clock_pair origin;
        memcpy(&origin, ring->header->pairs[0].words, sizeof origin);
        encoder_start_file(&drain->encoder, 0);
        encoder_add(&drain->encoder, CHUNK_CLOCK, &origin, sizeof origin);
        encoder_flush(&drain->encoder);
    }
    return drain;
}

void drain_set_only_one(struct drain *drain) {
    drain->is_only_one = true;
}

void drain_set_preparation(struct drain *drain, void (*prepare)(void *context), void *context) {
    drain->prepare = prepare;
    drain->prepare_context = context;
}

void drain_destroy(struct drain *drain) {
    system_unmap(drain, drain ? drain->mapped_bytes : 0);
}

const struct encoder *drain_encoder(const struct drain *drain) {
    return &drain->encoder;
}

static uint64_t name_this_thread(void) {
    return (uint64_t)getpid() << 32 | system_tid();
}

static bool named_thread_is_gone(const struct ring *ring, uint64_t thread) {
    return thread == 0 || (ring->pid_space == LOAD_RELAXED(&ring->header->pid_space) &&
                           system_thread_is_gone((uint32_t)(thread >> 32), (uint32_t)thread));
}

static uint64_t *lock_of(struct drain *drain) {
    return drain->is_only_one ? &drain->own_lock : &drain->ring->header->drain_lock;
}

/* False if the holder lives but has made no progress for too long. */
static bool lock_drain(struct drain *drain) {
    const struct ring *ring = drain->ring;
    struct ring_header *header = ring->header;
    const uint64_t self = name_this_thread();
    uint32_t progress = LOAD_RELAXED(&header->drain_progress);
    for (int64_t since = system_now_ns(); system_now_ns() - since < DRAIN_PATIENCE_NS;) {
        uint64_t holder = LOAD_RELAXED(lock_of(drain));
        /* drain:A pairs with drain:B; the previous pass is complete. A thread's own name is an exec's. */
        if ((holder == self || named_thread_is_gone(ring, holder)) &&
            __atomic_compare_exchange_n(lock_of(drain), &holder, self, false, __ATOMIC_ACQUIRE,
                                        __ATOMIC_RELAXED))
            return true;
        system_wait(&header->drain_progress, progress, DRAIN_RECHECK_NS);
        if (progress != LOAD_RELAXED(&header->drain_progress)) {
            progress = LOAD_RELAXED(&header->drain_progress);
            since = system_now_ns();
        }
    }
    return false;
}

static void drain_definitions(struct drain *drain) {
    const struct ring *ring = drain->ring;
    uint32_t at = LOAD_RELAXED(&ring->header->definitions_drained);
    bool unbroken = true;
    for (uint32_t head; (head = ring_definition_head(ring, at)) != 0; at += definition_words(head)) {
        if ((head & (DEFINITION_READY | DEFINITION_DRAINED)) == DEFINITION_READY) {
            encoder_add_definition(&drain->encoder, ring, at, head);
            __atomic_fetch_or(&ring->definitions[at], DEFINITION_DRAINED, __ATOMIC_RELAXED);
        }
        unbroken &= head & DEFINITION_READY;
        if (unbroken)
            STORE_RELAXED(&ring->header->definitions_drained, at + definition_words(head));
    }
}

/* Writes the chunk that holds the listed blocks from `first` to before `last`, and gives them back. */
static void settle_blocks(struct drain *drain, uint32_t first, uint32_t last) {
    encoder_flush(&drain->encoder);
    for (uint32_t i = first; i < last && !drain->encoder.error; i++) {
        const uint64_t ticket = state_ticket(drain->states[i]);
        STORE_RELAXED(&ring_block(drain->ring, ticket)[BLOCK_WORD(drained)], drain->ends[i]);
        if (state_kind(drain->states[i]) == BLOCK_FULL)
            ring_move_block(drain->ring, ticket, BLOCK_FULL, BLOCK_FREE);
    }
}

static void drain_blocks(struct drain *drain) {
    const struct ring *ring = drain->ring;
    const uint32_t count = ring_list_blocks(ring, drain->states, false);
    bool news = false;
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t *block = ring_block(ring, state_ticket(drain->states[i]));
        /* drain:C pairs with publish:A; what these events refer to is defined. */
        drain->ends[i] = __atomic_load_n(block, __ATOMIC_ACQUIRE) & 0xffff;
        news |= drain->ends[i] != LOAD_RELAXED(&block[BLOCK_WORD(drained)]);
    }
    if (drain->prepare)
        drain->prepare(drain->prepare_context);
    drain_definitions(drain);
    if (news) {
        const struct clock_pair now = system_clock_pair(ring->tick_source);
        encoder_add(&drain->encoder, CHUNK_CLOCK, &now, sizeof now);
    }
    uint32_t settled = 0;
    for (uint32_t i = 0; i < count && !drain->encoder.error; i++) {
        const uint64_t ticket = state_ticket(drain->states[i]);
        const uint32_t from = LOAD_RELAXED(&ring_block(ring, ticket)[BLOCK_WORD(drained)]);
        if (from < drain->ends[i] && ring_copy_block(ring, ticket, drain->copy) >= drain->ends[i])
            encoder_add_run(&drain->encoder, ring, drain->copy, from, drain->ends[i], ring_cut_ticks(ring));
        if (drain->encoder.used >= CHUNK_TARGET_BYTES) {
            settle_blocks(drain, settled, i + 1);
            system_wake(&ring->header->drain_progress);
            settled = i + 1;
        }
    }
    settle_blocks(drain, settled, count);
}

static void run_pass(struct drain *drain, enum drain_pass pass) {
    const struct ring *ring = drain->ring;
    drain->sealed = pass == DRAIN_LAST;
    drain->encoder.used = 0; /* A fork may have copied it in the middle of a pass. */
    const int64_t now = system_now_ns();
    if (now >= drain->next_reclaim_ns) {
        drain->next_reclaim_ns = now + DRAIN_PERIOD_NS;
        ring_reclaim_blocks(ring, (uint32_t)getpid(), 0);
    }
    drain_blocks(drain);
    ring_count(ring, LOSS_DAMAGED_BLOCKS, drain->encoder.damaged_blocks);
    drain->encoder.damaged_blocks = 0;
    const struct recording_summary summary = ring_summary(ring);
    if (pass != DRAIN_EVENTS || memcmp(summary.losses, drain->summary.losses, sizeof summary.losses) != 0) {
        drain->summary = summary;
        encoder_add(&drain->encoder, CHUNK_SUMMARY, &summary, sizeof summary);
        encoder_flush(&drain->encoder);
    }
}

static void unlock_drain(struct drain *drain) {
    ADD_RELAXED(&drain->ring->header->drain_passes, 1);
    /* drain:B pairs with drain:A. */
    __atomic_store_n(lock_of(drain), 0, __ATOMIC_RELEASE);
    system_wake(&drain->ring->header->drain_progress);
}

int drain_run(struct drain *drain, enum drain_pass pass) {
    if (!lock_drain(drain))
        return ETIMEDOUT;
    if (!drain->sealed)
        run_pass(drain, pass);
    const int error = drain->encoder.error;
    unlock_drain(drain);
    return error;
}

/* The claim comes before the waiters are woken, since they could fill all that the pass has freed. */
enum ring_claim drain_claim_own_block(struct drain *drain, uint32_t own_pid, uint64_t *ticket) {
    enum ring_claim claim = ring_claim_block(drain->ring, own_pid, ticket);
    for (int round = 0;
         claim != CLAIM_DONE && round < MAX_EMPTY_ROUNDS && !drain->sealed && lock_drain(drain); round++) {
        run_pass(drain, DRAIN_EVENTS);
        claim = ring_claim_block(drain->ring, own_pid, ticket);
        unlock_drain(drain);
    }
    return claim;
}

void drain_attend(const struct ring *ring, bool attending) {
    STORE_RELAXED(&ring->header->drain_thread, attending ? name_this_thread() : 0);
}

bool drain_is_attended(const struct ring *ring) {
    return !named_thread_is_gone(ring, LOAD_RELAXED(&ring->header->drain_thread));
}

void drain_await_request(const struct ring *ring, uint32_t *seen, int64_t at_most_ns) {
    system_wait(&ring->header->drain_requests, *seen, at_most_ns);
    /* request:B pairs with wake:A. */
    *seen = __atomic_load_n(&ring->header->drain_requests, __ATOMIC_ACQUIRE);
}

/* Once one writer has run out of patience, none waits until the drain has moved again. */
static bool await_drain(const struct ring *ring, uint32_t progress) {
    struct ring_header *header = ring->header;
    const int64_t since = system_now_ns();
    while (LOAD_RELAXED(&header->drain_progress) == progress) {
        if (LOAD_RELAXED(&header->closed) || LOAD_RELAXED(&header->stalled_at) == progress + 1 ||
            !drain_is_attended(ring))
            return false;
        if (system_now_ns() - since > DRAIN_PATIENCE_NS)
            STORE_RELAXED(&header->stalled_at, progress + 1);
        system_wait(&header->drain_progress, progress, DRAIN_RECHECK_NS);
    }
    return true;
}

enum ring_claim drain_claim_block(const struct ring *ring, uint32_t own_pid, uint64_t *ticket) {
    for (int empty_handed = 0;;) {
        const uint32_t progress = LOAD_RELAXED(&ring->header->drain_progress);
        enum ring_claim claim = ring_claim_block(ring, own_pid, ticket);
        if (!ring_streams(ring))
            return claim;
        if (claim == CLAIM_NO_BLOCK && ring_recall_blocks(ring))
            claim = CLAIM_FULL;
        if (claim != CLAIM_DONE || *ticket % (ring->block_count / 8 + 1) == 0)
            system_wake(&ring->header->drain_requests);
        empty_handed += claim == CLAIM_NO_BLOCK;
        if (claim == CLAIM_DONE || ring->policy != POLICY_STREAM || empty_handed > MAX_EMPTY_ROUNDS ||
            !await_drain(ring, progress))
            return claim;
    }
}

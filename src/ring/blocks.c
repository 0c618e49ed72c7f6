/* The life of a block: claimed by the hand in turn, filled by one thread, and copied by any reader.
 *
 * A block's ticket grows each time it is claimed, so a reader that finds the same ticket before and after
 * its copy has copied one generation. A thread's tickets grow too, which gives the order of its blocks. */
#include "ring/ring.h"

/* ThreadSanitizer has no fences. It needs none here, as they only order atomic accesses. */
#ifdef __SANITIZE_THREAD__
#define BLOCK_FENCE(order) __atomic_signal_fence(order)
#else
#define BLOCK_FENCE(order) __atomic_thread_fence(order)
#endif

static uint64_t load_state(const uint64_t *state) {
    /* copy:A pairs with open:A and move:A; the header is written, and a full block's last event. */
    return __atomic_load_n(state, __ATOMIC_ACQUIRE);
}

static uint64_t load_hand(const struct ring *ring) {
    /* list:A pairs with claim:C; a thread's earlier blocks are published once its next ticket is passed. */
    return __atomic_load_n(&ring->header->hand, __ATOMIC_ACQUIRE);
}

static bool swap_state(const struct ring *ring, uint64_t ticket, uint64_t from, uint64_t to) {
    /* move:A pairs with copy:A and with itself; the block passes from one party to the next. */
    return __atomic_compare_exchange_n(ring_state(ring, ticket), &from, to, false, __ATOMIC_ACQ_REL,
                                       __ATOMIC_RELAXED);
}

bool ring_move_block(const struct ring *ring, uint64_t ticket, enum block_state from, enum block_state to) {
    return swap_state(ring, ticket, state_make(ticket, from), state_make(ticket, to));
}

void ring_publish_block(const struct ring *ring, uint64_t ticket) {
    /* open:A pairs with copy:A; the header and the preamble are written. */
    __atomic_store_n(ring_state(ring, ticket), state_make(ticket, BLOCK_OPEN), __ATOMIC_RELEASE);
}

static bool is_pinned(uint64_t state) {
    return state_kind(state) == BLOCK_OPEN || state_kind(state) == BLOCK_HELD;
}

static bool ends_inside_scope(const struct ring *ring, const uint32_t *block) {
    const uint32_t used = LOAD_RELAXED(block) & 0xffff,
                   end = used < ring->block_words ? used : ring->block_words;
    uint32_t open = LOAD_RELAXED(&block[BLOCK_WORD(depth)]) - LOAD_RELAXED(&block[BLOCK_WORD(carried)]);
    for (uint32_t at = BLOCK_HEADER_WORDS, words = 1; at < end && words > 0; at += words) {
        const uint32_t tag = LOAD_RELAXED(&block[at]);
        const enum record_kind kind = tag & TAG_SHORT_END ? RECORD_END : tag_kind(tag);
        open += kind == RECORD_BEGIN;
        open -= kind == RECORD_END;
        words = block_record_words(block, tag, at, end);
    }
    return open != 0;
}

/* Workers often leave by _exit or exec, which look like deaths, but seldom from inside a scope. */
static void note_death(const struct ring *ring, const uint32_t *block) {
    if (!LOAD_RELAXED(&block[BLOCK_WORD(departed)]) && ends_inside_scope(ring, block))
        STORE_RELAXED(&ring->header->death_kept_until, load_hand(ring) + ring->block_count);
}

/* The threads of `own_pid` give their blocks up themselves, unless an exec ended them. */
static bool release_if_orphaned(const struct ring *ring, uint64_t state, uint32_t own_pid, uint32_t image) {
    const uint32_t *block = ring_block(ring, state_ticket(state));
    const uint32_t pid = LOAD_RELAXED(&block[BLOCK_WORD(pid)]);
    if (LOAD_RELAXED(&block[BLOCK_WORD(pid_space)]) != ring->pid_space)
        return false;
    const bool orphaned = pid == own_pid ? image && LOAD_RELAXED(&block[BLOCK_WORD(image)]) != image
                                         : system_thread_is_gone(pid, LOAD_RELAXED(&block[BLOCK_WORD(tid)]));
    if (orphaned && pid != own_pid && ring->policy == POLICY_RING && state_kind(state) == BLOCK_OPEN)
        note_death(ring, block);
    if (orphaned)
        ring_move_block(ring, state_ticket(state), state_kind(state), BLOCK_FULL);
    return orphaned;
}

void ring_reclaim_blocks(const struct ring *ring, uint32_t pid, uint32_t image) {
    for (uint32_t index = 0; index < ring->block_count; index++) {
        const uint64_t state = load_state(&ring->states[index]);
        if (is_pinned(state))
            (void)release_if_orphaned(ring, state, pid, image);
    }
}

uint32_t ring_depart(const struct ring *ring, uint32_t own_pid) {
    uint32_t remaining = 0;
    for (uint32_t index = 0; index < ring->block_count; index++) {
        uint32_t *block = ring_block(ring, index);
        if (!is_pinned(load_state(&ring->states[index])))
            continue;
        const uint32_t pid = LOAD_RELAXED(&block[BLOCK_WORD(pid)]);
        if (pid == own_pid)
            STORE_RELAXED(&block[BLOCK_WORD(departed)], 1);
        else if (!remaining && !LOAD_RELAXED(&block[BLOCK_WORD(departed)]) &&
                 !system_thread_is_gone(pid, LOAD_RELAXED(&block[BLOCK_WORD(tid)])))
            remaining = pid;
    }
    return remaining;
}

bool ring_is_crowded(const struct ring *ring) {
    uint32_t open = 0;
    for (uint32_t index = 0; index < ring->block_count; index++) {
        const enum block_state state = state_kind(LOAD_RELAXED(&ring->states[index]));
        open += state == BLOCK_CLAIMED || state == BLOCK_OPEN;
    }
    return open > ring->block_count - ring->block_count / 4;
}

bool ring_recall_blocks(const struct ring *ring) {
    bool recalled = false;
    for (uint32_t index = 0; index < ring->block_count; index++) {
        const uint64_t state = load_state(&ring->states[index]);
        if (state_kind(state) == BLOCK_HELD)
            recalled |= ring_move_block(ring, state_ticket(state), BLOCK_HELD, BLOCK_FULL);
    }
    return recalled;
}

static bool is_reusable(const struct ring *ring, uint64_t state, bool held_too) {
    if (ring->policy != POLICY_RING)
        return state_kind(state) == BLOCK_FREE;
    return state_kind(state) == BLOCK_HELD
               ? held_too
               : state_kind(state) == BLOCK_FREE || state_kind(state) >= BLOCK_FULL;
}

static bool take_block(const struct ring *ring, uint64_t ticket, uint64_t state) {
    uint64_t hand = load_hand(ring);
    if (hand > ticket || !swap_state(ring, ticket, state, state_make(ticket, BLOCK_CLAIMED)))
        return false;
    /* claim:B pairs with copy:C; a reader that sees any word of the new block sees the new ticket. */
    BLOCK_FENCE(__ATOMIC_RELEASE);
    /* claim:C pairs with list:A. */
    while (hand <= ticket && !__atomic_compare_exchange_n(&ring->header->hand, &hand, ticket + 1, true,
                                                          __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
    }
    if (state_kind(state) != BLOCK_FREE) {
        ring_count(ring, LOSS_OVERWRITTEN_BLOCKS, 1);
        ring_count(ring, LOSS_OVERWRITTEN_EVENTS, LOAD_RELAXED(ring_block(ring, ticket)) >> 16);
    }
    return true;
}

enum sweep {
    SWEEP_CLAIMED,
    SWEEP_OVERTAKEN,
    SWEEP_SAW_FULL,
    SWEEP_SAW_NONE
};

/* Goes once round from the hand. */
static enum sweep sweep_blocks(const struct ring *ring, uint32_t own_pid, bool held_too, uint64_t *claimed) {
    const uint64_t hand = load_hand(ring);
    uint32_t index = (uint32_t)(hand % ring->block_count);
    bool saw_full = false;
    for (uint64_t ticket = hand; ticket - hand < ring->block_count; ticket++) {
        const uint64_t state = load_state(&ring->states[index]);
        index = index + 1 == ring->block_count ? 0 : index + 1;
        if (state_ticket(state) >= ticket)
            continue;
        if (is_reusable(ring, state, held_too)) {
            *claimed = ticket;
            return take_block(ring, ticket, state) ? SWEEP_CLAIMED : SWEEP_OVERTAKEN;
        }
        /* A dead thread's block is only given up now, so that it lasts for one more round. */
        if (ring->policy == POLICY_RING && is_pinned(state))
            (void)release_if_orphaned(ring, state, own_pid, 0);
        saw_full |= state_kind(state) == BLOCK_FULL;
    }
    if (load_hand(ring) != hand)
        return SWEEP_OVERTAKEN;
    return saw_full ? SWEEP_SAW_FULL : SWEEP_SAW_NONE;
}

enum ring_claim ring_claim_block(const struct ring *ring, uint32_t own_pid, uint64_t *ticket) {
    bool held_too = false;
    /* Each retry means that another thread got a block. The bound is for a ring that was scribbled on. */
    for (int attempt = 0; attempt < 10000; attempt++) {
        const enum sweep result = sweep_blocks(ring, own_pid, held_too, ticket);
        if (result == SWEEP_CLAIMED)
            return CLAIM_DONE;
        if (result == SWEEP_OVERTAKEN)
            continue;
        if (ring->policy != POLICY_RING || held_too)
            return result == SWEEP_SAW_FULL ? CLAIM_FULL : CLAIM_NO_BLOCK;
        held_too = true;
    }
    return CLAIM_NO_BLOCK;
}

uint32_t ring_copy_block(const struct ring *ring, uint64_t ticket, uint32_t *copy) {
    const uint32_t *block = ring_block(ring, ticket);
    /* copy:B pairs with publish:A; the events up to `used` are whole. */
    copy[0] = __atomic_load_n(block, __ATOMIC_ACQUIRE);
    uint32_t end = copy[0] & 0xffff;
    end = end < BLOCK_HEADER_WORDS ? BLOCK_HEADER_WORDS : end > ring->block_words ? ring->block_words : end;
    for (uint32_t at = 1; at < end; at++)
        copy[at] = LOAD_RELAXED(&block[at]);
    /* copy:C pairs with claim:B. */
    BLOCK_FENCE(__ATOMIC_ACQUIRE);
    return state_ticket(LOAD_RELAXED(ring_state(ring, ticket))) == ticket ? end : 0;
}

static void sift_down(uint64_t *heap, uint32_t root, uint32_t count) {
    const uint64_t value = heap[root];
    for (uint32_t child = 2 * root + 1; child < count; root = child, child = 2 * root + 1) {
        child += child + 1 < count && heap[child + 1] > heap[child];
        if (heap[child] <= value)
            break;
        heap[root] = heap[child];
    }
    heap[root] = value;
}

/* A heapsort, since qsort may allocate and this runs in signal handlers. */
static void sort_states(uint64_t *states, uint32_t count) {
    for (uint32_t root = count / 2; root-- > 0;)
        sift_down(states, root, count);
    while (count-- > 1) {
        const uint64_t largest = states[0];
        states[0] = states[count];
        states[count] = largest;
        sift_down(states, 0, count);
    }
}

uint32_t ring_list_blocks(const struct ring *ring, uint64_t *states, bool drained_too) {
    const uint64_t hand = load_hand(ring);
    uint32_t count = 0;
    for (uint32_t index = 0; index < ring->block_count; index++) {
        const uint64_t state = load_state(&ring->states[index]);
        const uint64_t ticket = state_ticket(state);
        if (ticket != 0 && ticket < hand && ticket % ring->block_count == index &&
            state_kind(state) != BLOCK_CLAIMED && (drained_too || state_kind(state) != BLOCK_FREE))
            states[count++] = state;
    }
    sort_states(states, count);
    return count;
}

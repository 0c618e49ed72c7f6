/* The clock pairs that a ring keeps for a reader who comes after its writers have died.
 *
 * Events after the last pair must be extrapolated. Pairs therefore come at least each time the ring's age
 * doubles, so that no extrapolation is much longer than the span that gave the rate. */
#include "ring/ring.h"

#define FIRST_SPAN_NS 100000

static void store_pair(struct pair_slot *slot, struct clock_pair pair) {
    uint64_t words[4];
    memcpy(words, &pair, sizeof words);
    for (int i = 0; i < 4; i++)
        STORE_RELAXED(&slot->words[i], words[i]);
    STORE_RELAXED(&slot->check, wire_hash(words, sizeof words, 0));
}

void ring_clock_start(struct ring *ring, struct clock_pair origin) {
    ring->origin_ticks = origin.ticks;
    store_pair(&ring->header->pairs[0], origin);
    while (system_now_ns() - origin.monotonic_ns < FIRST_SPAN_NS) {
    }
    ring_clock_sync(ring, system_ticks(ring->tick_source), true);
}

uint64_t ring_clock_interval(const struct ring *ring, uint64_t ticks) {
    const uint64_t age = ticks - ring->origin_ticks;
    const uint64_t longest = LOAD_RELAXED(&ring->header->ticks_per_s) / 10;
    return (age < longest ? age : longest) + 1;
}

void ring_clock_sync(const struct ring *ring, uint64_t ticks, bool force) {
    struct ring_header *header = ring->header;
    uint64_t due = LOAD_RELAXED(&header->next_pair_ticks);
    const uint64_t next = ticks + ring_clock_interval(ring, ticks);
    /* Relaxed: the exchange only picks who takes the reading. */
    if (!force && (ticks < due || !__atomic_compare_exchange_n(&header->next_pair_ticks, &due, next, false,
                                                               __ATOMIC_RELAXED, __ATOMIC_RELAXED)))
        return;
    const struct clock_pair pair = system_clock_pair(ring->tick_source);
    store_pair(&header->pairs[1 + RING_OLD_PAIRS + ADD_RELAXED(&header->new_pairs, 1) % RING_NEW_PAIRS],
               pair);

    const uint64_t age_ns = (uint64_t)pair.monotonic_ns - LOAD_RELAXED(&header->pairs[0].words[1]);
    const double rate = (double)(pair.ticks - ring->origin_ticks) * 1e9 / ((double)age_ns + 1);
    if (rate < 1e12)
        STORE_RELAXED(&header->ticks_per_s, (uint64_t)rate);
    if (age_ns >= LOAD_RELAXED(&header->next_old_pair_ns)) {
        STORE_RELAXED(&header->next_old_pair_ns, age_ns + age_ns / 8 + 5 * (uint64_t)NS_PER_S);
        store_pair(&header->pairs[1 + ADD_RELAXED(&header->old_pairs, 1) % RING_OLD_PAIRS], pair);
    }
}

size_t ring_clock_pairs(const struct ring *ring, struct clock_pair pairs[static RING_PAIRS]) {
    size_t count = 0;
    for (size_t i = 0; i < RING_PAIRS; i++) {
        uint64_t words[4];
        for (int word = 0; word < 4; word++)
            words[word] = LOAD_RELAXED(&ring->header->pairs[i].words[word]);
        if (LOAD_RELAXED(&ring->header->pairs[i].check) == wire_hash(words, sizeof words, 0))
            memcpy(&pairs[count++], words, sizeof words);
    }
    return count;
}

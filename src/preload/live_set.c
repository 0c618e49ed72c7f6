/* A hash table with chains, under one lock, in pages of its own. A flight recorder overwrites old records, so
 * there the sum for each stack is also kept among the ring's definitions: see struct heap_tally. */
#include "preload/live_set.h"

#include <sys/mman.h>

#include "preload/functions.h"
#include "preload/stack.h"
#include "sdk/arguments.h"

#define CHUNK_BYTES ((size_t)256 << 10)
#define TALLY_SLOTS (1 << 16)
#define TALLY_PROBES 8
#define TALLY_AT (DEFINITION_HEAD_WORDS + 2) /* After the head and the size of the first field. */

struct live_allocation {
    struct live_allocation *next;
    const void *memory;
    uint64_t weight, serial;
    uint32_t *tally; /* Its definition, or NULL. */
};

struct tally_slot {
    uint64_t stack_hash;
    uint32_t *tally;
};

struct live_allocation *live_set_buckets[1 << LIVE_SET_BITS] __attribute__((aligned(65536)));
uintptr_t live_set_mask;

static struct heap_state {
    pthread_mutex_t lock;
    struct live_allocation *spare, *fresh; /* A list of used entries, and an array of new ones. */
    size_t fresh_count;
    uint32_t number; /* 0 before the first sample. */
    uint64_t serial, total, peak, epoch;
    uint32_t *first_tally;
    struct tally_slot *tallies;
} heap = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* A child answers for what it allocates itself. */
static void start_afresh_in_child(void) {
    if (LOAD_RELAXED(&live_set_mask) &&
        madvise(live_set_buckets, sizeof live_set_buckets, MADV_DONTNEED) != 0)
        memset((void *)live_set_buckets, 0, sizeof live_set_buckets);
    system_unmap(heap.tallies, TALLY_SLOTS * sizeof *heap.tallies);
    heap = (struct heap_state){.lock = PTHREAD_MUTEX_INITIALIZER};
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, start_afresh_in_child);
}

/* ---- Tallies ---- A definition's words are only aligned to 4 bytes. */

#define TALLY_WORD(tally, member) ((tally) + TALLY_AT + offsetof(struct heap_tally, member) / 4)

static uint64_t load_pair(const uint32_t *words) {
    return LOAD_RELAXED(&words[0]) | (uint64_t)LOAD_RELAXED(&words[1]) << 32;
}

static uint32_t *define_tally(const struct ring *ring, const uint32_t *stack, uint32_t stack_words) {
    uint32_t words[sizeof(struct heap_tally) / 4 + 4 + PRELOAD_MAX_FRAMES];
    struct field_writer fields = {words, 0, sizeof words / sizeof words[0]};
    const struct heap_tally tally = {.epoch = heap.epoch, .thread = weft_track_thread(), .heap = heap.number};
    field_put_text(&fields, field_head(ROLE_VALUE, ENCODING_TEXT, 0), (const char *)&tally, sizeof tally);
    memcpy(words + fields.count, stack, stack_words * sizeof *stack);
    fields.count += stack_words;
    return ring_define_entry(ring, RECORD_HEAP_TALLY, &fields, stack_words ? SHARE_DYNAMIC : SHARE_STATIC);
}

static uint32_t *tally_of_stack(const struct ring *ring, const struct field_writer *stack) {
    const uint64_t hash = wire_hash(stack->words, (size_t)stack->count * 4, 0);
    for (size_t probe = 0; heap.tallies && probe < TALLY_PROBES; probe++) {
        struct tally_slot *slot = &heap.tallies[(hash + probe) % TALLY_SLOTS];
        if (!slot->tally)
            *slot = (struct tally_slot){hash, define_tally(ring, stack->words, stack->count)};
        if (slot->stack_hash == hash && slot->tally)
            return slot->tally;
    }
    return heap.first_tally;
}

static void change_size(uint32_t *tally, uint64_t by) {
    heap.total += by;
    heap.serial++;
    if (!tally)
        return;
    const uint64_t live = load_pair(TALLY_WORD(tally, live));
    if (load_pair(TALLY_WORD(tally, epoch)) != heap.epoch) {
        weft_store_pair_(TALLY_WORD(tally, at_peak), live);
        weft_store_pair_(TALLY_WORD(tally, epoch), heap.epoch);
    }
    weft_store_pair_(TALLY_WORD(tally, live), live + by);
    if (heap.total > heap.peak) {
        heap.peak = heap.total;
        weft_store_pair_(TALLY_WORD(heap.first_tally, heap_epoch), ++heap.epoch);
    }
}

/* ---- The set ---- */

static void begin_heap(const struct ring *ring) {
    heap.number = ADD_RELAXED(&ring->header->writers, 1) + 1;
    STORE_RELAXED(&live_set_mask, (1 << LIVE_SET_BITS) - 1);
    if (ring->policy == POLICY_RING)
        heap.first_tally = define_tally(ring, &heap.number, 0);
    if (heap.first_tally)
        heap.tallies = system_map(TALLY_SLOTS * sizeof *heap.tallies);
}

static struct live_allocation *take_spare(void) {
    struct live_allocation *taken = heap.spare;
    if (taken) {
        heap.spare = taken->next;
        return taken;
    }
    if (heap.fresh_count == 0 && (heap.fresh = system_map(CHUNK_BYTES)) != NULL)
        heap.fresh_count = CHUNK_BYTES / sizeof *heap.fresh;
    return heap.fresh_count ? &heap.fresh[--heap.fresh_count] : NULL;
}

static void write_change(struct ring_writer *writer, enum record_kind kind, const struct heap_change *change,
                         uint64_t ticks, struct field_writer *fields) {
    field_put_text(fields, field_head(ROLE_VALUE, ENCODING_TEXT, 0), (const char *)change, sizeof *change);
    functions_write_begins(writer);
    writer_add(writer, tag_make(kind, SITE_INLINE), ticks, fields);
}

/* Under the lock. */
static struct live_allocation **find_link(const void *memory) {
    struct live_allocation **link = live_set_bucket(memory);
    while (*link && (*link)->memory != memory)
        link = &(*link)->next;
    return link;
}

/* Most frees that come here only share a bucket with a sample. */
static bool is_live(const void *memory) {
    if (!weft_enter_())
        return false;
    pthread_mutex_lock(&heap.lock);
    const bool found = *find_link(memory) != NULL;
    pthread_mutex_unlock(&heap.lock);
    weft_leave_();
    return found;
}

uint64_t live_set_remove(const void *memory) {
    struct ring_writer *writer = is_live(memory) ? preload_enter() : NULL;
    if (!writer)
        return 0;
    pthread_mutex_lock(&heap.lock);
    struct live_allocation **link = find_link(memory), *entry = *link;
    const struct live_allocation freed = entry ? *entry : (struct live_allocation){0};
    if (entry) {
        STORE_RELAXED(link, freed.next);
        *entry = (struct live_allocation){.next = heap.spare};
        heap.spare = entry;
        change_size(freed.tally, -freed.weight);
    }
    const struct heap_change change = {heap.serial, heap.total, freed.serial, heap.number, 0};
    const uint64_t ticks = preload_ticks();
    pthread_mutex_unlock(&heap.lock);
    struct field_writer fields = writer_scratch(writer);
    if (entry)
        write_change(writer, RECORD_FREE, &change, ticks, &fields);
    preload_leave();
    return freed.weight;
}

void live_set_add(const void *memory, uint64_t weight) {
    if (live_set_may_have(memory)) /* It was freed in a way that has no stand-in. */
        (void)live_set_remove(memory);
    struct ring_writer *writer = preload_enter();
    if (!writer)
        return;
    const struct ring *ring = &writer->session->ring;
    struct field_writer fields = writer_scratch(writer);
    stack_put(&fields);
    pthread_mutex_lock(&heap.lock);
    if (!heap.number)
        begin_heap(ring);
    struct live_allocation *entry = take_spare(), **bucket = live_set_bucket(memory);
    uint32_t *tally = tally_of_stack(ring, &fields);
    if (entry) {
        change_size(tally, weight);
        *entry = (struct live_allocation){*bucket, memory, weight, heap.serial, tally};
        STORE_RELAXED(bucket, entry);
    }
    const struct heap_change change = {heap.serial, heap.total, weight, heap.number, definition_id(tally)};
    const uint64_t ticks = preload_ticks();
    pthread_mutex_unlock(&heap.lock);
    if (entry)
        write_change(writer, RECORD_ALLOC, &change, ticks, &fields);
    else
        ring_count(ring, LOSS_BUFFER_FULL, 1);
    preload_leave();
}

/* How the sorter works.
 *
 * Most traces are nearly in time order, some are shuffled, and any may be larger than memory. One method
 * serves all three: sort the events a block at a time as they arrive, and merge the blocks as they are read.
 *
 * Adding. New events gather in the "open" array. When it holds SORTER_BLOCK_EVENTS, they are sorted, packed
 * to about a third of their size (packing.h) and copied to an arena. That is "sealing" a block. Beyond the
 * memory budget the arena is backed by a file, so nothing here needs to know whether a block is in memory.
 *
 * Reading. Each block has a "cursor", which holds its earliest unread event. The cursors of the blocks that
 * are being read are "active" and form a heap. The others wait in the order of their first events, and one
 * joins the heap only when its first event is the earliest of all. The top cursor then gives a whole "run":
 * all of its events that come before any other cursor's.
 *
 * An example, with blocks of four and only the times shown:
 *
 *     added      2 1 3 6   5 7 4 8   9 11 10
 *     sealed     A = 1 2 3 6     B = 4 5 7 8     C = 9 10 11
 *
 *     active     waiting     run
 *     A          B C         1 2 3       stops, because B begins at 4
 *     B A        C           4 5         stops, because A is at 6
 *     A B        C           6           A is used up
 *     B          C           7 8
 *     C                      9 10 11
 *
 * So nearly sorted input keeps one or two blocks active and is read in long runs, at about the cost of a
 * copy. Shuffled input makes all blocks active at once, and the same code is then an external merge sort. */
#include "model/sorter.h"

#include <stdlib.h>
#include <string.h>

#include "model/packing.h"

#define VISIT_EVENTS 512
#define INSERTION_RUN 8

ALWAYS_INLINE bool before(const struct event *a, const struct event *b, bool longest_first) {
    if (LIKELY(a->ts != b->ts))
        return a->ts < b->ts;
    if (longest_first && a->value != b->value)
        return a->value > b->value;
    return a->order < b->order;
}

/* Sorts in one pass, through a stack, whatever can be so sorted. That includes the commonest disorder:
 * slices written when they end, children before parents. Returns whether the result is in order. */
static bool sort_through_stack(struct event *events, size_t count, struct event *stack, bool longest_first) {
    size_t height = 0, out = count;
    bool sorted = true;
    for (size_t i = count; i-- > 0;) {
        const struct event next = events[i];
        while (height && !before(&stack[height - 1], &next, longest_first))
            events[--out] = stack[--height];
        if (UNLIKELY(out < count && before(&events[out], &next, longest_first)))
            sorted = false;
        stack[height++] = next;
    }
    while (height)
        events[--out] = stack[--height];
    return sorted;
}

static void insertion_sort(struct event *events, size_t count, bool longest_first) {
    for (size_t i = 1; i < count; i++) {
        const struct event next = events[i];
        size_t at = i;
        for (; at && before(&next, &events[at - 1], longest_first); at--)
            events[at] = events[at - 1];
        events[at] = next;
    }
}

/* Merges events[0, middle) and events[middle, count) in place. */
static void merge_halves(struct event *events, size_t middle, size_t count, struct event *scratch,
                         bool longest_first) {
    if (!before(&events[middle], &events[middle - 1], longest_first))
        return;
    memcpy(scratch, events, middle * sizeof *events);
    const struct event *left = scratch, *right = events + middle;
    struct event *out = events;
    while (left < scratch + middle && right < events + count) {
        const bool take_right = before(right, left, longest_first);
        *out++ = *(take_right ? right : left);
        right += take_right;
        left += !take_right;
    }
    memcpy(out, left, (size_t)(scratch + middle - left) * sizeof *events);
}

static void sort_events(struct event *events, size_t count, struct event *scratch, bool longest_first) {
    size_t in_order = 1;
    while (in_order < count && !before(&events[in_order], &events[in_order - 1], longest_first))
        in_order++;
    if (in_order >= count || sort_through_stack(events, count, scratch, longest_first))
        return;
    for (size_t at = 0; at < count; at += INSERTION_RUN)
        insertion_sort(events + at, MIN(INSERTION_RUN, count - at), longest_first);
    for (size_t run = INSERTION_RUN; run < count; run *= 2)
        for (size_t at = 0; at + run < count; at += 2 * run)
            merge_halves(events + at, run, MIN(2 * run, count - at), scratch, longest_first);
}

/* Sorts the open events. Returns memory that is free again and can hold them packed, or NULL. */
static void *sort_open(struct sorter *sorter) {
    void *scratch = mem_alloc(sizeof(struct packed_block) + sorter->open.count * sizeof(struct event) +
                              PACKING_SLACK_BYTES);
    if (scratch)
        sort_events(sorter->open.items, sorter->open.count, scratch, sorter->longest_first);
    return scratch;
}

static bool seal(struct sorter *sorter) {
    struct packed_block *scratch = sort_open(sorter);
    if (!scratch)
        return false;
    const struct packed_block *block =
        arena_copy(sorter->arena, scratch, events_pack(sorter->open.items, sorter->open.count, scratch));
    mem_free(scratch);
    if (!block || !vec_push(&sorter->blocks, block))
        return false;
    sorter->open.count = 0;
    return true;
}

bool sorter_make_room(struct sorter *sorter) {
    if (sorter->open.count >= SORTER_BLOCK_EVENTS)
        return seal(sorter);
    return vec_reserve(&sorter->open, sorter->open.count + 1);
}

void sorter_free(struct sorter *sorter) {
    vec_free(&sorter->open);
    vec_free(&sorter->blocks);
    sorter->count = 0;
}

struct cursor {
    struct event head;
    const struct packed_block *block;
    size_t at; /* The place of head in the block. */
};

struct merge {
    bool longest_first;
    struct cursor *cursors; /* [0, active) is a heap; [waiting, count) have not begun, and are in order. */
    size_t active, waiting, count;
};

static int compare_heads(const void *a, const void *b, void *longest_first) {
    const struct event *left = &((const struct cursor *)a)->head, *right = &((const struct cursor *)b)->head;
    return before(right, left, *(bool *)longest_first) - before(left, right, *(bool *)longest_first);
}

static void sift_down(struct merge *merge) {
    struct cursor *heap = merge->cursors;
    const struct cursor moving = heap[0];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < merge->active; at = child) {
        child += child + 1 < merge->active &&
                 before(&heap[child + 1].head, &heap[child].head, merge->longest_first);
        if (!before(&heap[child].head, &moving.head, merge->longest_first))
            break;
        heap[at] = heap[child];
    }
    heap[at] = moving;
}

/* Lets in the next block if it holds the earliest event, which puts it on top. */
static void admit(struct merge *merge) {
    struct cursor *heap = merge->cursors;
    if (merge->waiting == merge->count ||
        (merge->active && !before(&heap[merge->waiting].head, &heap[0].head, merge->longest_first)))
        return;
    const struct cursor joining = heap[merge->waiting++];
    for (size_t at = merge->active++; at; at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[0] = joining;
}

/* The earliest event that is not the top cursor's. */
static struct event runner_up(const struct merge *merge) {
    const struct event *best = merge->waiting < merge->count ? &merge->cursors[merge->waiting].head : NULL;
    for (size_t child = 1; child <= 2 && child < merge->active; child++)
        if (!best || before(&merge->cursors[child].head, best, merge->longest_first))
            best = &merge->cursors[child].head;
    return best ? *best : (struct event){INT64_MAX, INT64_MIN, UINT32_MAX, 0, 0, 0};
}

/* Takes from the top cursor for as long as it is first. `out` has one place more than `room`. */
static size_t take_run(struct merge *merge, struct event *out, size_t room) {
    struct cursor *top = &merge->cursors[0];
    const struct event limit = runner_up(merge);
    const size_t left = top->block->count - top->at, most = MIN(left, room + 1);
    size_t taken = 1;
    out[0] = top->head;
    /* Unpacks ever more at a time, and only looks at the last of each lot unless that is too late. */
    for (size_t lot = 1; taken < most; taken += lot, lot *= 4) {
        lot = MIN(lot, most - taken);
        events_unpack(top->block, top->at + taken, lot, out + taken);
        if (!before(&limit, &out[taken + lot - 1], merge->longest_first))
            continue;
        while (!before(&limit, &out[taken], merge->longest_first))
            taken++;
        break;
    }
    taken = MIN(taken, room);
    if (taken == left)
        *top = merge->cursors[--merge->active];
    else
        *top = (struct cursor){out[taken], top->block, top->at + taken};
    sift_down(merge);
    return taken;
}

static bool merge_blocks(struct sorter *sorter, sorter_visitor *visit, void *context) {
    struct merge merge = {.longest_first = sorter->longest_first, .count = sorter->blocks.count};
    if (!(merge.cursors = mem_zeroed(merge.count, sizeof *merge.cursors)))
        return false;
    for (size_t i = 0; i < merge.count; i++) {
        const struct packed_block *block = sorter->blocks.items[i];
        merge.cursors[i] = (struct cursor){block->first, block, 0};
    }
    qsort_r(merge.cursors, merge.count, sizeof *merge.cursors, compare_heads, &merge.longest_first);
    struct event events[VISIT_EVENTS + 1];
    bool ok = true;
    while (ok && (merge.active || merge.waiting < merge.count)) {
        size_t count = 0;
        while (count < VISIT_EVENTS && (merge.active || merge.waiting < merge.count)) {
            admit(&merge);
            count += take_run(&merge, events + count, VISIT_EVENTS - count);
        }
        ok = visit(context, events, count);
    }
    mem_free(merge.cursors);
    return ok;
}

bool sorter_drain(struct sorter *sorter, sorter_visitor *visit, void *context) {
    bool ok = true;
    if (sorter->blocks.count) {
        ok = (sorter->open.count == 0 || seal(sorter)) && merge_blocks(sorter, visit, context);
    } else if (sorter->open.count) {
        void *scratch = sort_open(sorter);
        ok = scratch && visit(context, sorter->open.items, sorter->open.count);
        mem_free(scratch);
    }
    sorter_free(sorter);
    return ok;
}

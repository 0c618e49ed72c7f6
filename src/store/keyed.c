/* A radix sort from the lowest digit up, over only those bits in which the keys differ. */
#include "store/keyed.h"

#define DIGIT_BITS 10
#define DIGITS (1U << DIGIT_BITS)
#define FEW_ITEMS 64

static void sort_few(struct keyed *items, size_t count) {
    for (size_t i = 1; i < count; i++) {
        const struct keyed item = items[i];
        size_t at = i;
        for (; at > 0 && items[at - 1].key > item.key; at--)
            items[at] = items[at - 1];
        items[at] = item;
    }
}

static inline size_t digit_of(int64_t key, int64_t least, unsigned shift) {
    return (((uint64_t)key - (uint64_t)least) >> shift) & (DIGITS - 1);
}

static void distribute(struct stop *stop, const struct keyed *from, struct keyed *to, size_t count,
                       int64_t least, unsigned shift) {
    size_t next[DIGITS] = {0};
    for (size_t i = 0; i < count && !stop_ask_at(stop, i + 1); i++)
        next[digit_of(from[i].key, least, shift)]++;
    if (stop_fired(stop))
        return;
    for (size_t digit = 0, start = 0; digit < DIGITS; digit++) {
        const size_t items = next[digit];
        next[digit] = start;
        start += items;
    }
    for (size_t i = 0; i < count && !stop_ask_at(stop, i + 1); i++)
        to[next[digit_of(from[i].key, least, shift)]++] = from[i];
}

bool keyed_sort(struct space *space, struct stop *stop, struct keyed *items, size_t count) {
    if (count <= FEW_ITEMS) {
        sort_few(items, count);
        return true;
    }
    int64_t least = items[0].key;
    bool sorted = true;
    for (size_t i = 1; i < count && !stop_ask_at(stop, i); i++) {
        least = MIN(least, items[i].key);
        sorted &= items[i - 1].key <= items[i].key;
    }
    if (sorted || stop_fired(stop))
        return !stop_fired(stop);
    uint64_t used_bits = 0;
    for (size_t i = 0; i < count; i++)
        used_bits |= (uint64_t)items[i].key - (uint64_t)least;
    struct keyed *copy = space_alloc(space, count * sizeof *copy);
    if (!copy)
        return false;
    bool in_copy = false;
    for (unsigned shift = 0; shift < 64 && !stop_fired(stop); shift += DIGIT_BITS) {
        if ((used_bits >> shift) & (DIGITS - 1)) {
            distribute(stop, in_copy ? copy : items, in_copy ? items : copy, count, least, shift);
            in_copy = !in_copy;
        }
    }
    if (in_copy && !stop_fired(stop))
        memcpy(items, copy, count * sizeof *copy);
    space_free(space, copy, count * sizeof *copy);
    return !stop_fired(stop);
}

size_t keyed_count_below(const struct keyed *items, size_t count, int64_t key) {
    size_t first = 0;
    while (first < count) {
        const size_t middle = first + (count - first) / 2;
        if (items[middle].key < key)
            first = middle + 1;
        else
            count = middle;
    }
    return first;
}

size_t keyed_count_up_to(const struct keyed *items, size_t count, int64_t key) {
    return key == INT64_MAX ? count : keyed_count_below(items, count, key + 1);
}

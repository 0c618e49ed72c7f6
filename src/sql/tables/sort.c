/* Both sorts split their items by the leading part of the key, until a piece is one for keyed_sort. */
#include "sql/tables/sort.h"

#include "store/strings.h"

#define PIECE_ITEMS ((size_t)1 << 21) /* Few enough to be sorted in a moment. */
#define PART_BITS 10
#define PARTS (1U << PART_BITS)
#define KEY_TEXT_BYTES 7

struct key_range {
    int64_t least, greatest;
    bool in_order;
};

static struct key_range measure_keys(struct stop *stop, const struct keyed *items, size_t count) {
    struct key_range range = {items[0].key, items[0].key, true};
    for (size_t i = 1; i < count && !stop_ask_at(stop, i); i++) {
        range.in_order &= range.greatest <= items[i].key;
        range.least = MIN(range.least, items[i].key);
        range.greatest = MAX(range.greatest, items[i].key);
    }
    return range;
}

/* Divides the range evenly, and puts the items in the order of its parts. `ends` starts zeroed. */
static bool split(struct space *space, struct stop *stop, struct keyed *items, size_t count,
                  struct key_range range, size_t ends[static PARTS]) {
    const uint64_t least = (uint64_t)range.least;
    const int shift = MAX(64 - __builtin_clzll((uint64_t)range.greatest - least) - PART_BITS, 0);
    struct keyed *copy = space_alloc(space, count * sizeof *copy);
    if (!copy)
        return false;
    for (size_t i = 0; i < count && !stop_ask_at(stop, i); i++) {
        copy[i] = items[i];
        ends[((uint64_t)items[i].key - least) >> shift]++;
    }
    for (size_t part = 0, first = 0; part < PARTS; part++) {
        const size_t in_part = ends[part];
        ends[part] = first;
        first += in_part;
    }
    for (size_t i = 0; i < count && !stop_ask_at(stop, i); i++)
        items[ends[((uint64_t)copy[i].key - least) >> shift]++] = copy[i];
    space_free(space, copy, count * sizeof *copy);
    return !stop_fired(stop);
}

/* NOLINTNEXTLINE(misc-no-recursion): each level takes PART_BITS off the range of the keys. */
bool sort_by_key(struct sql_connection *connection, struct keyed *items, size_t count) {
    struct space *space = connection->store->space;
    struct stop stop = sql_stop(connection);
    if (count <= PIECE_ITEMS)
        return (count < STOP_ROWS || !stop_ask(&stop)) && keyed_sort(space, items, count);
    const struct key_range range = measure_keys(&stop, items, count);
    if (range.in_order || stop_fired(&stop))
        return !stop_fired(&stop);
    size_t ends[PARTS] = {0};
    bool ok = split(space, &stop, items, count, range, ends);
    for (size_t part = 0, first = 0; ok && part < PARTS; first = ends[part++])
        ok = sort_by_key(connection, items + first, ends[part] - first) && !sql_stopped(connection);
    return ok;
}

/* Some bytes of the text, and in the lowest byte how many are left: more than it holds, if the text goes on.
 */
static int64_t key_of_text(struct text text, size_t from) {
    const size_t left = text.length - MIN(from, text.length);
    uint64_t key = 0;
    for (size_t i = 0; i < KEY_TEXT_BYTES; i++)
        key = key << 8 | (i < left ? (uint8_t)text.data[from + i] : 0);
    return (int64_t)(key << 8 | MIN(left, KEY_TEXT_BYTES + 1)) ^ INT64_MIN;
}

/* Items whose texts agree in their first bytes. */
struct tie {
    size_t first, end, equal_bytes;
};

typedef VEC(struct tie) tie_list;

static bool break_tie(struct sql_connection *connection, struct keyed *items, struct tie tie,
                      tie_list *ties) {
    for (size_t i = tie.first; i < tie.end; i++) {
        if ((i - tie.first) % CHUNK_ROWS == 0 && sql_stopped(connection))
            return false;
        items[i].key = key_of_text(strings_get(connection->store, items[i].row), tie.equal_bytes);
    }
    bool ok = sort_by_key(connection, items + tie.first, tie.end - tie.first);
    for (size_t first = tie.first, end = first; ok && first < tie.end; first = end) {
        while (end < tie.end && items[end].key == items[first].key)
            end++;
        if (end - first > 1 && (items[first].key & 0xff) > KEY_TEXT_BYTES)
            ok = vec_push(ties, (struct tie){first, end, tie.equal_bytes + KEY_TEXT_BYTES});
    }
    return ok;
}

bool sort_by_text(struct sql_connection *connection, struct keyed *items, size_t count) {
    tie_list ties = {.space = connection->store->space};
    bool ok = count < 2 || break_tie(connection, items, (struct tie){0, count, 0}, &ties);
    while (ok && ties.count)
        ok = break_tie(connection, items, ties.items[--ties.count], &ties);
    vec_free(&ties);
    return ok;
}

/* Texts are sorted by their first seven bytes, then those that tie by the next seven, and so on. */
#include "sql/tables/sort.h"

#define KEY_TEXT_BYTES 7

bool sort_by_key(struct sql_connection *connection, struct keyed *items, size_t count) {
    struct stop stop = sql_stop(connection);
    return keyed_sort(connection->store->space, &stop, items, count);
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
struct text_tie {
    size_t first, end, equal_bytes;
};

typedef VEC(struct text_tie) tie_list;

static bool break_tie(struct sql_connection *connection, struct keyed *items, struct text_tie tie,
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
            ok = vec_push(ties, (struct text_tie){first, end, tie.equal_bytes + KEY_TEXT_BYTES});
    }
    return ok;
}

bool sort_by_text(struct sql_connection *connection, struct keyed *items, size_t count) {
    tie_list ties = {.space = connection->store->space};
    bool ok = count < 2 || break_tie(connection, items, (struct text_tie){0, count, 0}, &ties);
    while (ok && ties.count)
        ok = break_tie(connection, items, ties.items[--ties.count], &ties);
    vec_free(&ties);
    return ok;
}

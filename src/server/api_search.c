/* api/search: the slice that follows or precedes a place in (ts, id) order, among those that match a text.
 *
 * A slice matches if its name or a string argument holds the text, in either case, or an integer argument
 * equals it. KEY=VALUE looks at that argument alone; with no value, any will do. */
#include "base/decimal.h"
#include "base/parallel.h"
#include "server/api.h"
#include "store/args.h"
#include "store/strings.h"

struct place {
    int64_t ts, id;
};

static const struct place first_place = {INT64_MIN, INT64_MIN}, last_place = {INT64_MAX, INT64_MAX};

struct findings {
    int64_t count, before, after;
    struct place first, last, previous, next;
};

struct search {
    const struct store *store;
    struct place cursor;
    bool *labels, *sets; /* Whether each matches. */
    bool any_label, any_set;
    struct findings findings[PARALLEL_MAX_THREADS];
};

static bool is_before(struct place a, struct place b) {
    return a.ts != b.ts ? a.ts < b.ts : a.id < b.id;
}

static struct place earlier(struct place a, struct place b) {
    return is_before(a, b) ? a : b;
}

static struct place later(struct place a, struct place b) {
    return is_before(a, b) ? b : a;
}

static bool holds(struct text text, const char *part) {
    return text.data && strcasestr(text.data, part);
}

struct wanted {
    struct arg_query keys; /* With a count of 0, any key will do. */
    const char *value;
    bool is_integer;
    int64_t integer;
    uint8_t *verdicts; /* By string id: 0 until it is looked at, then 1 for no and 2 for yes. */
};

static bool arg_matches(const struct store *store, struct wanted *wanted, struct arg arg) {
    bool key_fits = wanted->keys.count == 0;
    for (int i = 0; i < wanted->keys.count; i++)
        key_fits |= wanted->keys.keys[i] == arg.key;
    if (!key_fits || !*wanted->value)
        return key_fits;
    double real;
    switch (arg.type) {
    case ARG_STRING:
        if ((uint64_t)arg.bits >= store_rows(store, TABLE_STRING))
            return false;
        if (!wanted->verdicts[arg.bits])
            wanted->verdicts[arg.bits] = 1 + holds(strings_get(store, arg.bits), wanted->value);
        return wanted->verdicts[arg.bits] == 2;
    case ARG_INT:
    case ARG_UINT:
        return wanted->is_integer && arg.bits == wanted->integer;
    case ARG_REAL:
        return decimal_to_real(text_of(wanted->value), &real) && real == cell_to_real(arg.bits);
    case ARG_BOOL:
        return wanted->keys.count && strcmp(wanted->value, arg.bits ? "true" : "false") == 0;
    default:
        return false;
    }
}

static bool mark_sets(struct search *search, const char *text) {
    const struct store *store = search->store;
    struct wanted wanted = {.value = text};
    const char *equals = strchr(text, '=');
    if (equals)
        wanted.keys = args_query(store, (struct text){text, (size_t)(equals - text)});
    if (equals && wanted.keys.count)
        wanted.value = equals + 1;
    wanted.is_integer = decimal_to_int(text_of(wanted.value), &wanted.integer);
    wanted.verdicts = mem_zeroed((size_t)store_rows(store, TABLE_STRING) + 1, 1);
    if (!wanted.verdicts)
        return false;
    for (uint32_t row = 0; row < store_rows(store, TABLE_ARG); row++) {
        const uint32_t set = store_get_row(store, TABLE_ARG, ARG_SET_ID, row);
        if (set < store_rows(store, TABLE_ARG_SET) && arg_matches(store, &wanted, args_get(store, row)))
            search->sets[set] = search->any_set = true;
    }
    mem_free(wanted.verdicts);
    return true;
}

static void note_match(struct findings *found, struct place place, struct place cursor) {
    found->count++;
    found->first = earlier(found->first, place);
    found->last = later(found->last, place);
    if (is_before(place, cursor)) {
        found->before++;
        found->previous = later(found->previous, place);
    } else if (is_before(cursor, place)) {
        found->after++;
        found->next = earlier(found->next, place);
    }
}

static void search_chunk(void *context, uint32_t first, uint32_t count, unsigned worker) {
    struct search *search = context;
    const struct store *store = search->store;
    const uint64_t label_rows = store_rows(store, TABLE_LABEL);
    const uint64_t set_rows = search->any_set ? store_rows(store, TABLE_ARG_SET) : 0;
    struct findings found = search->findings[worker];
    int64_t labels[CHUNK_ROWS], sets[CHUNK_ROWS];
    column_read(store_column(store, TABLE_SLICE, SLICE_LABEL), first, count, labels);
    if (set_rows)
        column_read(store_column(store, TABLE_SLICE, SLICE_ARG_SET_ID), first, count, sets);
    for (uint32_t i = 0; i < count; i++) {
        if (((uint64_t)labels[i] < label_rows && search->labels[labels[i]]) ||
            (set_rows && (uint64_t)sets[i] < set_rows && search->sets[sets[i]]))
            note_match(&found, (struct place){store_get(store, TABLE_SLICE, SLICE_TS, first + i), first + i},
                       search->cursor);
    }
    search->findings[worker] = found;
}

static void add_result(const struct search *search, bool backwards, struct buffer *out) {
    struct findings all = search->findings[0];
    for (const struct findings *found = search->findings + 1; found < search->findings + PARALLEL_MAX_THREADS;
         found++) {
        all = (struct findings){all.count + found->count,      all.before + found->before,
                                all.after + found->after,      earlier(all.first, found->first),
                                later(all.last, found->last),  later(all.previous, found->previous),
                                earlier(all.next, found->next)};
    }
    json_put_open(out, NULL, '{');
    json_put_int(out, "count", all.count);
    json_put_bool(out, "byName", search->any_label);
    if (all.count && backwards) {
        json_put_int(out, "slice", all.before ? all.previous.id : all.last.id);
        json_put_int(out, "rank", all.before ? all.before : all.count);
    } else if (all.count) {
        json_put_int(out, "slice", all.after ? all.next.id : all.first.id);
        json_put_int(out, "rank", all.after ? all.count - all.after + 1 : 1);
    }
    json_put_close(out, '}');
}

weft_status api_search(const struct api_request *request, struct buffer *out, weft_error *err) {
    const struct store *store = request->store;
    const char *text = request_text(request, "text");
    struct search search = {.store = store};
    int64_t direction;
    if (!text || !*text)
        return error_set(err, WEFT_ERR_ARG, NULL, -1, "`text` must not be empty");
    if (!request_int(request, "ts", INT64_MIN, INT64_MAX, &search.cursor.ts, err) ||
        !request_int(request, "id", -1, UINT32_MAX, &search.cursor.id, err) ||
        !request_int(request, "direction", -1, 1, &direction, err))
        return WEFT_ERR_ARG;

    weft_status status;
    search.labels = mem_zeroed((size_t)store_rows(store, TABLE_LABEL) + 1, sizeof(bool));
    search.sets = mem_zeroed((size_t)store_rows(store, TABLE_ARG_SET) + 1, sizeof(bool));
    if (!search.labels || !search.sets || !mark_sets(&search, text)) {
        status = error_nomem(err);
        goto out;
    }
    for (uint32_t label = 0; label < store_rows(store, TABLE_LABEL); label++)
        if (holds(store_text(store, TABLE_LABEL, LABEL_NAME, label), text))
            search.labels[label] = search.any_label = true;
    for (size_t worker = 0; worker < PARALLEL_MAX_THREADS; worker++)
        search.findings[worker] =
            (struct findings){0, 0, 0, last_place, first_place, first_place, last_place};
    status = request_scan_slices(request, search_chunk, &search, err);
    add_result(&search, direction < 0, out);
out:
    mem_free(search.labels);
    mem_free(search.sets);
    return status;
}

/* Matching threads, processes, categories and times against a filter. */
#include "analysis/filter.h"

#include "analysis/interval.h"
#include "base/decimal.h"

bool filter_pattern_matches(struct text pattern, struct text text) {
    size_t at = 0;
    size_t text_at = 0;
    size_t after_star = 0; /* Where to try again, with the last star taking one more byte. */
    size_t star_end = 0;
    while (text_at < text.length) {
        if (at < pattern.length && pattern.data[at] == '*') {
            after_star = ++at;
            star_end = text_at;
        } else if (at < pattern.length &&
                   (pattern.data[at] == '?' || pattern.data[at] == text.data[text_at])) {
            const bool any = pattern.data[at++] == '?';
            text_at++;
            while (any && text_at < text.length && (text.data[text_at] & 0xc0) == 0x80)
                text_at++; /* The rest of a UTF-8 character. */
        } else if (after_star) {
            at = after_star;
            text_at = ++star_end;
        } else {
            return false;
        }
    }
    while (at < pattern.length && pattern.data[at] == '*')
        at++;
    return at == pattern.length;
}

/* Takes what precedes the first comma. The list's data becomes NULL after its last item. */
static struct text take_item(struct text *list) {
    const char *comma = memchr(list->data, ',', list->length);
    const struct text item = {list->data, comma ? (size_t)(comma - list->data) : list->length};
    *list = comma ? (struct text){comma + 1, list->length - item.length - 1} : (struct text){0};
    return item;
}

static bool list_matches(const char *items, struct text name, int64_t id) {
    if (name.data && text_equal(text_of(items), name))
        return true; /* A name that has a comma in it. */
    for (struct text list = text_of(items); list.data;) {
        const struct text item = take_item(&list);
        int64_t number;
        if (name.data && filter_pattern_matches(item, name))
            return true;
        if (id != CELL_NULL && decimal_to_int(item, &number) && number == id)
            return true;
    }
    return false;
}

bool filter_keeps_process(const struct store *store, const struct slice_filter *filter, uint32_t upid) {
    if (filter->kept_processes && (upid >= store_rows(store, TABLE_PROCESS) || !filter->kept_processes[upid]))
        return false;
    return !filter->processes ||
           list_matches(filter->processes, store_text(store, TABLE_PROCESS, PROCESS_NAME, upid),
                        store_get(store, TABLE_PROCESS, PROCESS_PID, upid));
}

bool filter_keeps_thread(const struct store *store, const struct slice_filter *filter, uint32_t utid) {
    if (filter->threads && !list_matches(filter->threads, store_text(store, TABLE_THREAD, THREAD_NAME, utid),
                                         store_get(store, TABLE_THREAD, THREAD_TID, utid)))
        return false;
    return filter_keeps_process(store, filter, store_get_row(store, TABLE_THREAD, THREAD_UPID, utid));
}

bool filter_keeps_owner(const struct store *store, const struct slice_filter *filter, uint32_t track) {
    if (!filter->threads && !filter->processes && !filter->kept_processes)
        return true;
    const uint32_t utid = store_get_row(store, TABLE_TRACK, TRACK_UTID, track);
    if (utid != NO_ROW)
        return filter_keeps_thread(store, filter, utid);
    return !filter->threads &&
           filter_keeps_process(store, filter, store_get_row(store, TABLE_TRACK, TRACK_UPID, track));
}

bool filter_keeps_category(const struct slice_filter *filter, struct text category) {
    if (filter->categories_left_out && list_matches(filter->categories_left_out, category, CELL_NULL))
        return false;
    if (!filter->categories)
        return true;
    for (struct text group = category; group.data;) {
        if (list_matches(filter->categories, take_item(&group), CELL_NULL))
            return true;
    }
    return false;
}

int64_t filter_overlap(const struct slice_filter *filter, int64_t ts, int64_t end_ts) {
    if (!filter->has_window)
        return time_between(ts, end_ts);
    if (ts >= filter->end_ts || (ts < filter->start_ts && end_ts <= filter->start_ts) ||
        filter->start_ts >= filter->end_ts)
        return -1;
    return time_between(MAX(ts, filter->start_ts), MIN(end_ts, filter->end_ts));
}

bool filter_matches_any(struct text text, const char *const *patterns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        if (filter_pattern_matches(text_of(patterns[i]), text))
            return true;
    }
    return false;
}

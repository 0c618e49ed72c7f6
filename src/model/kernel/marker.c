/* Markers in atrace's convention, and the counters of threads and processes:
 *
 *     B|pid|name            E|pid or E              I|pid|name          on the thread that wrote them
 *     S|pid|name|cookie     F|pid|name|cookie       C|pid|name|value    on the process
 *     G|pid|track|name|cookie    H|pid|track|cookie     N|pid|track|name    on a named track of the process
 */
#include "base/decimal.h"
#include "base/hash.h"
#include "model/kernel/tracker.h"

enum marker_kind {
    MARKER_BEGIN,
    MARKER_END,
    MARKER_INSTANT,
    MARKER_ASYNC_BEGIN,
    MARKER_ASYNC_END,
    MARKER_TRACK_INSTANT,
    MARKER_INT_COUNTER,
    MARKER_REAL_COUNTER,
    MARKER_THREAD_COUNTER
};

/* What many markers, or the values of a counter, have in common. */
struct marker {
    enum marker_kind kind;
    uint32_t pid;   /* An index into the ids of lives.h, or NO_ROW for the process of the site's thread. */
    uint32_t name;  /* A string id, as is the next. */
    uint32_t group; /* The name of an async slice's track, or a counter's unit. */
    uint32_t label;
};

struct KERNEL_SHORT_BODY marker_body {
    int64_t value; /* The cookie, or the counter's value. */
    uint32_t marker;
};

/* ---- Parsing ---- */

struct parsed_marker {
    enum marker_kind kind;
    int64_t pid, value;
    struct text name, group;
    bool has_more; /* Fields follow those that are read. */
};

static bool parse_cookie(struct text text, struct parsed_marker *marker) {
    uint64_t large;
    if (decimal_to_int(text, &marker->value))
        return true;
    if (!decimal_to_uint(text, &large))
        return false;
    marker->value = (int64_t)large;
    return true;
}

static bool parse_counter_value(struct text text, struct parsed_marker *marker) {
    double real;
    marker->kind = MARKER_INT_COUNTER;
    if (decimal_to_int(text, &marker->value))
        return true;
    if (!decimal_to_real(text, &real))
        return false;
    marker->kind = MARKER_REAL_COUNTER;
    marker->value = cell_of_real(real);
    return true;
}

/* "name|number", perhaps with more fields. A name may hold bars: it runs to the first field that parses. */
static bool parse_name_and(bool (*parse_number)(struct text, struct parsed_marker *), struct text rest,
                           struct parsed_marker *marker) {
    marker->name = text_take_until(&rest, '|');
    while (rest.length) {
        const struct text field = text_take_until(&rest, '|');
        marker->has_more = rest.length > 0;
        if (parse_number(field, marker))
            return marker->name.length > 0;
        marker->name.length += 1 + field.length;
    }
    return false;
}

static bool parse_fields(char phase, struct text rest, struct parsed_marker *marker) {
    if (phase == 'G' || phase == 'H' || phase == 'N')
        marker->group = text_take_until(&rest, '|');
    switch (phase) {
    case 'B':
    case 'I':
    case 'N':
        marker->kind = phase == 'B' ? MARKER_BEGIN : phase == 'I' ? MARKER_INSTANT : MARKER_TRACK_INSTANT;
        marker->name = rest;
        return true;
    case 'S':
    case 'G':
    case 'F':
        marker->kind = phase == 'F' ? MARKER_ASYNC_END : MARKER_ASYNC_BEGIN;
        return parse_name_and(parse_cookie, rest, marker);
    case 'H': {
        const bool ok = parse_cookie(rest, marker) || parse_name_and(parse_cookie, rest, marker);
        marker->kind = MARKER_ASYNC_END;
        marker->name = (struct text){0};
        return ok;
    }
    default:
        return phase == 'C' && parse_name_and(parse_counter_value, rest, marker);
    }
}

static bool has_phase(struct text text) {
    if (text.length == 1)
        return text.data[0] == 'E';
    return text.length > 1 && text.data[1] == '|' && text.data[0] && strchr("BECSFINGH", text.data[0]);
}

static bool parse_marker(struct text text, struct parsed_marker *marker) {
    const char phase = text_take_until(&text, '|').data[0];
    const bool has_pid = decimal_to_int(text_take_until(&text, '|'), &marker->pid);
    if (phase != 'E')
        return has_pid && parse_fields(phase, text, marker);
    marker->kind = MARKER_END;
    marker->pid = has_pid ? marker->pid : PID_UNKNOWN;
    return true;
}

/* ---- Applying ---- */

static void add_thread_slice(struct model *model, const struct marker *marker, int64_t ts, uint32_t utid) {
    const uint32_t track = track_of_thread(model, utid);
    const struct details details = {.label = marker->label};
    if (marker->kind == MARKER_BEGIN)
        slice_begin(model, track, ts, details);
    else if (marker->kind == MARKER_END)
        slice_end(model, track, ts, details);
    else
        slice_complete(model, track, ts, 0, details);
}

/* atrace's async slices do not nest. Android repeats the begin of one that is open, as when a wake lock is
 * taken again, and ends it once. */
static void add_async(struct model *model, const struct marker *marker, int64_t ts, int64_t value,
                      uint32_t upid) {
    const uint64_t scope = marker->group != STRING_NONE ? (uint64_t)marker->group << 32 : marker->name;
    const uint64_t id = hash_pair(hash_pair(upid, scope), (uint64_t)value);
    struct details details = {.label = marker->label};
    struct map *open = &model->kernel->markers.open_async;
    if (marker->kind == MARKER_ASYNC_END) {
        map_remove(open, id, 0);
    } else if (map_get(open, id, 0) != MAP_ABSENT) {
        model_count(model, STAT_marker_begin_repeated, 1);
        return;
    } else {
        model_require(model, map_put(open, id, 0, 0));
        const struct arg cookie = {model_arg_key(model, model_string(model, TEXT("cookie"))), ARG_INT, value};
        details.args = model_arg_set(model, &cookie, 1);
    }
    async_add_on(model, marker->kind == MARKER_ASYNC_BEGIN ? ASYNC_BEGIN : ASYNC_END, upid, id, ts, details,
                 marker->group);
}

static uint32_t track_of(struct model *model, enum track_kind kind, enum track_owner owner, uint32_t owner_id,
                         uint32_t name) {
    return owner_id == NO_ROW ? track_named(model, kind, OWNER_GLOBAL, 0, name)
                              : track_named(model, kind, owner, owner_id, name);
}

static void add_counter_value(struct model *model, const struct marker *marker, int64_t ts, int64_t value,
                              enum track_owner owner, uint32_t owner_id) {
    const uint32_t track = track_of(model, TRACK_COUNTER, owner, owner_id, marker->name);
    if (track != NO_ROW && marker->group != STRING_NONE)
        track_at(model, track)->unit = marker->group;
    if (marker->kind == MARKER_REAL_COUNTER)
        counter_add_real(model, track, ts, cell_to_real(value));
    else
        counter_add_int(model, track, ts, value);
}

/* A marker's pid places only a thread whose process is not known: programs write other numbers there. */
static void adopt_writer(struct model *model, const struct marker *marker, uint32_t utid) {
    if (marker->pid == NO_ROW || thread_at(model, utid)->upid != NO_ROW)
        return;
    const uint32_t upid = lives_process(&model->kernel->lives, marker->pid);
    if (thread_at(model, utid)->upid == NO_ROW)
        thread_set_process(model, utid, upid);
}

static void apply_marker(struct kernel_tracker *tracker, const struct kernel_record *record) {
    struct model *model = tracker->model;
    const struct marker_body *body = record->body;
    const struct marker *marker = &tracker->markers.list.items[body->marker];
    const int64_t ts = record->ts, value = body->value;
    const uint32_t utid =
        record->cpu ? kernel_running_thread(tracker, record) : kernel_subject_thread(tracker, record);
    if (marker->kind <= MARKER_ASYNC_END && marker->kind != MARKER_INSTANT &&
        kernel_skips_unpaired(tracker, record))
        return;
    if (marker->kind <= MARKER_INSTANT) {
        if (utid == NO_ROW) {
            model_count(model, STAT_marker_without_thread, 1);
            return;
        }
        adopt_writer(model, marker, utid);
        add_thread_slice(model, marker, ts, utid);
        return;
    }
    uint32_t upid = utid == NO_ROW ? NO_ROW : thread_at(model, utid)->upid;
    if (marker->pid != NO_ROW)
        upid = lives_process(&tracker->lives, marker->pid);
    if (marker->kind == MARKER_THREAD_COUNTER)
        add_counter_value(model, marker, ts, value, OWNER_THREAD, utid);
    else if (marker->kind >= MARKER_INT_COUNTER)
        add_counter_value(model, marker, ts, value, OWNER_PROCESS, upid);
    else if (marker->kind == MARKER_TRACK_INSTANT)
        slice_complete(model, track_of(model, TRACK_SLICES, OWNER_PROCESS, upid, marker->group), ts, 0,
                       (struct details){.label = marker->label});
    else
        add_async(model, marker, ts, value, upid);
}

static const struct kernel_kind MARKER = {apply_marker, sizeof(struct marker_body), 0};

/* ---- Queueing ---- */

void marker_table_free(struct marker_table *table) {
    vec_free(&table->list);
    map_free(&table->indexes);
    map_free(&table->open_async);
}

/* Returns its index, or NO_ROW after a failure. */
static uint32_t intern_marker(struct model *model, struct marker marker) {
    struct kernel_tracker *tracker = model->kernel;
    uint32_t *id = map_slot(&tracker->markers.indexes, (uint64_t)marker.pid << 32 | marker.kind,
                            (uint64_t)marker.group << 32 | marker.name);
    if (id && *id == MAP_ABSENT) {
        if (marker.kind < MARKER_INT_COUNTER && marker.name != STRING_NONE)
            marker.label = model_label(model, STRING_NONE, marker.name);
        if (vec_push(&tracker->markers.list, marker))
            *id = (uint32_t)tracker->markers.list.count - 1;
    }
    model_require(model, id && *id != MAP_ABSENT);
    return id ? *id : NO_ROW;
}

static uint32_t intern_parsed(struct model *model, const struct parsed_marker *parsed) {
    return intern_marker(model,
                         (struct marker){
                             .kind = parsed->kind,
                             .pid = parsed->pid > 0 ? lives_id(&model->kernel->lives, parsed->pid) : NO_ROW,
                             .name = model_string(model, parsed->name),
                             .group = model_string(model, parsed->group),
                         });
}

static void keep_as_print(struct model *model, struct kernel_site site, struct text text) {
    const struct arg arg = {model_arg_key(model, model_string(model, TEXT("buf"))), ARG_STRING,
                            model_string(model, text)};
    kernel_event(model, site, model_string(model, TEXT("print")), model_arg_set(model, &arg, 1));
}

void kernel_marker(struct model *model, struct kernel_site site, struct text text) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (!tracker)
        return;
    while (text.length && (text.data[text.length - 1] == '\n' || text.data[text.length - 1] == '\0'))
        text.length--;
    const struct hash128 hash = hash_bytes_wide(text.data, text.length);
    struct recent_marker *recent = &tracker->markers.recent[hash.low % RECENT_MARKERS];
    if (recent->text.low == hash.low && recent->text.high == hash.high) {
        kernel_enqueue(model, &MARKER, site, &(struct marker_body){0, recent->marker});
        return;
    }
    struct parsed_marker parsed = {0};
    if (!has_phase(text) || !parse_marker(text, &parsed)) {
        model_count(model, STAT_marker_malformed, has_phase(text));
        keep_as_print(model, site, text.data ? text : TEXT(""));
        return;
    }
    const uint32_t index = intern_parsed(model, &parsed);
    if (UNLIKELY(parsed.has_more))
        model_count(model, STAT_kernel_field_skipped, 1);
    else if (parsed.value == 0)
        *recent = (struct recent_marker){hash, index};
    kernel_enqueue(model, &MARKER, site, &(struct marker_body){parsed.value, index});
}

bool marker_add_typed(struct model *model, struct kernel_site site, char phase, int64_t pid, uint32_t name,
                      int64_t value) {
    static const char PHASES[] = {'B', 'E', 'I', 'C'};
    static const enum marker_kind KINDS[] = {MARKER_BEGIN, MARKER_END, MARKER_INSTANT, MARKER_INT_COUNTER};
    const char *known = memchr(PHASES, phase, sizeof PHASES);
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (!known || !tracker)
        return false;
    /* Drivers give the pid of whichever process the marker is about, so it must not place the writer. */
    const struct marker marker = {.kind = KINDS[known - PHASES],
                                  .pid = phase == 'C' && pid > 0 ? lives_id(&tracker->lives, pid) : NO_ROW,
                                  .name = phase == 'E' ? STRING_NONE : name};
    kernel_enqueue(model, &MARKER, site, &(struct marker_body){value, intern_marker(model, marker)});
    return true;
}

void kernel_counter(struct model *model, int64_t ts, uint32_t ref, enum track_owner owner, uint32_t name,
                    uint32_t unit, int64_t value) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (!tracker || ref == REF_CURRENT)
        return;
    const bool of_thread = owner == OWNER_THREAD;
    const uint32_t pid = of_thread ? NO_ROW : tracker->lives.refs.items[ref - 1].pid;
    const struct marker marker = {of_thread ? MARKER_THREAD_COUNTER : MARKER_INT_COUNTER, pid, name, unit,
                                  LABEL_NONE};
    kernel_enqueue(model, &MARKER, (struct kernel_site){ts, CPU_UNKNOWN, pid == NO_ROW ? ref : REF_CURRENT},
                   &(struct marker_body){value, intern_marker(model, marker)});
}

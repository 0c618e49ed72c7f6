/* One function for each family of phases. */
#include "import/json/events.h"

#include <math.h>

#include "base/decimal.h"
#include "import/instants.h"
#include "model/kernel/kernel.h"

/* How writers that give every slice a "dur" mark one that never ended: -1 microsecond. */
#define UNFINISHED_MARK_NS (-1000)
#define V8_PROFILE_MIN_ARGS 8

/* The event in hand, and all that is needed to read it. */
struct event_in_hand {
    struct json_events *events;
    struct json_parser *parser;
    struct model *model;
    const struct json_event *event;
    const struct hash128 *next_digest;
    int64_t run_offset;
};

static int64_t offset_of(const struct event_in_hand *reading) {
    return reading->run_offset + reading->event->offset;
}

static uint32_t resolve(const struct event_in_hand *reading, int64_t atom) {
    return atoms_resolve(&reading->parser->atoms, reading->model, (uint32_t)atom);
}

static struct text text_of_atom(const struct event_in_hand *reading, int64_t atom) {
    return atoms_text(&reading->parser->atoms, (uint32_t)atom);
}

static struct text name_of(const struct event_in_hand *reading) {
    return text_of_atom(reading, reading->event->flags & HAS_NAME ? reading->event->label : ATOM_NONE);
}

ALWAYS_INLINE uint32_t label_of(const struct event_in_hand *reading) {
    const uint32_t resolved = resolve(reading, reading->event->label);
    return reading->event->flags & HAS_NAME ? resolved : model_label(reading->model, resolved, STRING_NONE);
}

static uint32_t process_of(const struct event_in_hand *reading) {
    const struct json_event *event = reading->event;
    struct json_recent_process *recent = &reading->events->process;
    if (event->flags & PID_IS_NAME)
        return process_of_name(reading->model, resolve(reading, event->pid));
    if (!recent->known || recent->pid != event->pid)
        *recent = (struct json_recent_process){event->pid, process_of_pid(reading->model, event->pid), true};
    return recent->upid;
}

static uint32_t thread_of(const struct event_in_hand *reading) {
    const struct json_event *event = reading->event;
    const uint32_t upid = process_of(reading);
    return event->flags & TID_IS_NAME ? thread_of_name(reading->model, upid, resolve(reading, event->tid))
                                      : thread_of_pair(reading->model, upid, event->tid);
}

ALWAYS_INLINE uint32_t thread_track_of(const struct event_in_hand *reading) {
    const struct json_event *event = reading->event;
    if (UNLIKELY(event->flags & (PID_IS_NAME | TID_IS_NAME)))
        return track_of_thread(reading->model, thread_of(reading));
    const uint64_t mixed = ((uint64_t)event->pid * 1021 + (uint64_t)event->tid) * 0x9e3779b97f4a7c15U;
    struct json_recent_thread *recent = &reading->events->recent[(mixed >> 32) * RECENT_THREADS >> 32];
    if (UNLIKELY(!recent->known || recent->pid != event->pid || recent->tid != event->tid))
        *recent = (struct json_recent_thread){event->pid, event->tid,
                                              track_of_thread(reading->model, thread_of(reading)), true};
    return recent->track;
}

/* Ids are told apart by category and scope, for some phases by name, and if local by process. */
static uint64_t scoped_id(const struct event_in_hand *reading, uint32_t label, bool by_name) {
    const struct json_event *event = reading->event;
    const struct label *named = label_at(reading->model, label);
    const uint64_t names = (uint64_t)named->category << 32 | (by_name ? named->name : NO_ROW);
    const uint64_t place = (uint64_t)resolve(reading, event->scope) << 32 |
                           (event->flags & ID_IS_LOCAL ? process_of(reading) : NO_ROW);
    return hash_pair(hash_pair(names, place), event->id);
}

static bool reject(const struct event_in_hand *reading, const char *cause) {
    model_warn(reading->model, STAT_json_bad_event, offset_of(reading), "%s", cause);
    if (!reading->events->first_rejection) {
        reading->events->first_rejection = cause;
        reading->events->first_rejection_offset = offset_of(reading);
    }
    return false;
}

/* The event's text, and what follows it in the run. */
static struct text text_from_event(const struct event_in_hand *reading) {
    const char *start = reading->parser->text + reading->event->offset;
    return (struct text){start, (size_t)(reading->parser->end - start)};
}

static void add_rare_details(const struct event_in_hand *reading, struct details *details) {
    const struct json_event *event = reading->event;
    const uint32_t flags = event->flags;
    if (flags & (HAS_THREAD_TS | HAS_THREAD_DUR))
        details->extra =
            model_thread_time(reading->model, flags & HAS_THREAD_TS ? event->thread_ts : CELL_NULL,
                              flags & HAS_THREAD_DUR ? event->thread_dur : CELL_NULL);
    if (flags & HAS_BIND_ID && flags & (FLOWS_IN | FLOWS_OUT))
        flow_attach(reading->model,
                    !(flags & FLOWS_IN) ? FLOW_BEGIN
                    : flags & FLOWS_OUT ? FLOW_STEP
                                        : FLOW_BRANCH,
                    event->bind_id, event->ts, details);
    json_warn_of_skipped(reading->model, flags, offset_of(reading));
    if (flags & HAS_STACK)
        details->label = json_stacks_label(reading->events->stacks, text_from_event(reading),
                                           offset_of(reading), details->label);
}

/* The phase 'T' is a step of an async slice to Chrome, and a thread's state to Perfetto. */
ALWAYS_INLINE bool is_thread_state(const struct json_event *event) {
    return event->phase == 'T' && (event->flags & (HAS_DUR | HAS_ID)) == HAS_DUR;
}

/* Whether prepare_args and details_of take this event's arguments. */
ALWAYS_INLINE bool keeps_args(const struct json_event *event) {
    static const bool is_slice[256] = {
        ['X'] = true, ['B'] = true, ['E'] = true, ['i'] = true, ['I'] = true, ['R'] = true, ['b'] = true,
        ['n'] = true, ['e'] = true, ['S'] = true, ['T'] = true, ['p'] = true, ['F'] = true};
    return event->arg_count && is_slice[(unsigned char)event->phase] && !is_thread_state(event);
}

ALWAYS_INLINE struct details details_of(const struct event_in_hand *reading) {
    const struct json_event *event = reading->event;
    struct details details = {.label = label_of(reading)};
    if (event->arg_count)
        details.args = model_arg_set_by(reading->model, *reading->next_digest,
                                        &reading->parser->args.items[event->first_arg], event->arg_count);
    if (event->flags &
        (HAS_THREAD_TS | HAS_THREAD_DUR | HAS_BIND_ID | HAS_STACK | ARGS_TOO_DEEP | ARGS_TOO_MANY))
        add_rare_details(reading, &details);
    return details;
}

static void read_instant(const struct event_in_hand *reading) {
    struct model *model = reading->model;
    const char scope = reading->event->instant_scope;
    const uint32_t track = scope == 'g'   ? track_of_instants(model, NO_ROW)
                           : scope == 'p' ? track_of_instants(model, process_of(reading))
                                          : thread_track_of(reading);
    slice_complete(model, track, reading->event->ts, 0, details_of(reading));
}

/* The legacy phases do not nest by name, so there the name is part of the id. A step is an instant. */
static bool read_async(const struct event_in_hand *reading, enum async_phase phase, bool legacy) {
    if (!(reading->event->flags & HAS_ID))
        return reject(reading, "an async event has no \"id\"");
    const struct details details = details_of(reading);
    async_add(reading->model, phase, process_of(reading), scoped_id(reading, details.label, legacy),
              reading->event->ts, details);
    return true;
}

static bool read_flow(const struct event_in_hand *reading, enum flow_phase phase) {
    const struct json_event *event = reading->event;
    if (!(event->flags & HAS_ID))
        return reject(reading, "a flow event has no \"id\"");
    const uint32_t label = label_of(reading), track = thread_track_of(reading);
    model_count(reading->model, STAT_json_field_skipped, event->arg_count);
    flow_add(reading->model, phase, scoped_id(reading, label, true), label, track, event->ts,
             phase == FLOW_BRANCH && !(event->flags & BINDS_ENCLOSING) ? BIND_NEXT : BIND_ENCLOSING);
    return true;
}

/* Named as in Perfetto: "NAME SERIES", or "NAME id: ID SERIES". */
static uint32_t find_counter_track(const struct event_in_hand *reading, uint32_t key) {
    struct buffer *name = &reading->events->name;
    const struct text series = arg_bare_key(atoms_path(&reading->parser->atoms, key));
    name->length = 0;
    buffer_add_text(name, name_of(reading));
    if (reading->event->flags & HAS_ID) {
        buffer_add_string(name, " id: ");
        buffer_add_text(name, text_of_atom(reading, (int64_t)reading->event->id));
    }
    if (name->length && series.length)
        buffer_add_char(name, ' ');
    buffer_add_text(name, series);
    model_require(reading->model, !name->failed);
    const uint32_t upid = process_of(reading);
    return track_named(reading->model, TRACK_COUNTER, OWNER_PROCESS, upid,
                       model_string(reading->model, buffer_text(name)));
}

static uint32_t counter_track_of(const struct event_in_hand *reading, uint32_t key) {
    const struct json_event *event = reading->event;
    if (event->flags & PID_IS_NAME)
        return find_counter_track(reading, key);
    const uint64_t names = (uint64_t)event->label << 32 | key,
                   id = event->flags & HAS_ID ? event->id : ATOM_NONE;
    struct json_recent_counter *recent =
        &reading->events->counters[hash_pair(names + (id << 16), (uint64_t)event->pid) % RECENT_COUNTERS];
    if (UNLIKELY(recent->run != reading->events->runs || recent->names != names || recent->id != id ||
                 recent->pid != event->pid))
        *recent = (struct json_recent_counter){reading->events->runs, names, id, event->pid,
                                               find_counter_track(reading, key)};
    return recent->track;
}

/* Makes it an ARG_INT or an ARG_REAL, if it can. */
static bool make_number(const struct event_in_hand *reading, struct arg *arg) {
    double real = arg->type == ARG_UINT ? (double)(uint64_t)arg->bits : cell_to_real(arg->bits);
    if (arg->type == ARG_INT || arg->type == ARG_BOOL ||
        (arg->type == ARG_STRING && decimal_to_int(text_of_atom(reading, arg->bits), &arg->bits))) {
        arg->type = ARG_INT;
        return true;
    }
    if (arg->type == ARG_NULL ||
        (arg->type == ARG_STRING && !decimal_to_real(text_of_atom(reading, arg->bits), &real)))
        return false;
    *arg = (struct arg){arg->key, ARG_REAL, cell_of_real(real)};
    return !isnan(real);
}

static bool read_counter(const struct event_in_hand *reading) {
    const struct json_event *event = reading->event;
    if (event->arg_count == 0)
        return reject(reading, "a counter event has no value in \"args\"");
    for (uint32_t i = 0; i < event->arg_count; i++) {
        struct arg arg = reading->parser->args.items[event->first_arg + i];
        if (!make_number(reading, &arg))
            model_warn(reading->model, STAT_json_bad_counter_value, offset_of(reading),
                       "a counter's value is not a number");
        else if (arg.type == ARG_INT)
            counter_add_int(reading->model, counter_track_of(reading, arg.key), event->ts, arg.bits);
        else
            counter_add_real(reading->model, counter_track_of(reading, arg.key), event->ts,
                             cell_to_real(arg.bits));
    }
    return true;
}

/* The event's argument with this path, or NULL. Its key and text must still be atoms. */
static const struct arg *find_argument(const struct event_in_hand *reading, struct text path) {
    const struct json_event *event = reading->event;
    for (uint32_t i = event->arg_count; i-- > 0;) {
        const struct arg *arg = &reading->parser->args.items[event->first_arg + i];
        if (text_equal(atoms_path(&reading->parser->atoms, arg->key), path))
            return arg;
    }
    return NULL;
}

/* The string id of args.name, or STRING_NONE. */
static uint32_t name_argument(const struct event_in_hand *reading, struct text key) {
    const struct arg *arg = find_argument(reading, key);
    if (!arg || arg->type != ARG_INT)
        return arg && arg->type == ARG_STRING ? resolve(reading, arg->bits) : STRING_NONE;
    struct buffer *number = &reading->events->name;
    number->length = 0;
    buffer_add_int(number, arg->bits);
    model_require(reading->model, !number->failed);
    return model_string(reading->model, buffer_text(number));
}

static bool read_thread_state(const struct event_in_hand *reading) {
    const struct json_event *event = reading->event;
    if (!name_of(reading).length)
        return reject(reading, "a thread's state has no \"name\"");
    const struct arg *cpu = find_argument(reading, TEXT("args.cpu"));
    const bool has_cpu = cpu && cpu->type == ARG_INT && cpu->bits >= 0 && cpu->bits < CPU_UNKNOWN;
    model_count(reading->model, STAT_json_field_skipped, event->arg_count - has_cpu);
    kernel_thread_state(reading->model, thread_of(reading), event->ts, MAX(event->dur, -1), name_of(reading),
                        has_cpu ? (uint32_t)cpu->bits : CPU_UNKNOWN, (struct blocked_reason){0});
    return true;
}

/* Other metadata, such as sort indexes, is advice to one viewer. */
static void read_metadata(const struct event_in_hand *reading) {
    const bool of_thread = text_equal(name_of(reading), TEXT("thread_name"));
    const bool of_process = text_equal(name_of(reading), TEXT("process_name"));
    const bool of_labels = text_equal(name_of(reading), TEXT("process_labels"));
    const uint32_t name = of_thread || of_process || of_labels
                              ? name_argument(reading, of_labels ? TEXT("args.labels") : TEXT("args.name"))
                              : STRING_NONE;
    if (name == STRING_NONE) {
        model_count(reading->model, STAT_json_metadata_ignored, 1);
        return;
    }
    model_count(reading->model, STAT_json_field_skipped, reading->event->arg_count - 1);
    if (of_thread) {
        const uint32_t utid = thread_of(reading);
        thread_at(reading->model, utid)->name = name;
    } else {
        const uint32_t upid = process_of(reading);
        struct process *process = process_at(reading->model, upid);
        *(of_labels ? &process->labels : &process->name) = name;
    }
}

/* V8 sends a profile in chunks, which share an id. Old versions of Chrome put it whole in one instant. */
static void read_v8_event(const struct event_in_hand *reading) {
    const struct json_event *event = reading->event;
    const uint64_t id = event->phase != 'P'     ? hash_pair(0, (uint64_t)offset_of(reading))
                        : event->flags & HAS_ID ? event->id
                                                : 0;
    json_stacks_add_v8_event(reading->events->stacks, text_from_event(reading), offset_of(reading), id,
                             thread_of(reading), event->ts);
}

static void read_sample(const struct event_in_hand *reading) {
    if (text_equal(name_of(reading), TEXT("Profile")) || text_equal(name_of(reading), TEXT("ProfileChunk")))
        read_v8_event(reading);
    else
        json_stacks_add_sample(reading->events->stacks, text_from_event(reading), offset_of(reading),
                               thread_of(reading));
}

static bool read_other(const struct event_in_hand *reading) {
    const char phase = reading->event->phase;
    switch (phase) {
    case 'i':
    case 'I':
    case 'R':
        if (UNLIKELY(reading->event->arg_count > V8_PROFILE_MIN_ARGS) &&
            text_equal(name_of(reading), TEXT("CpuProfile")))
            read_v8_event(reading);
        else
            read_instant(reading);
        return true;
    case 'C':
        return read_counter(reading);
    case 'b':
    case 'S':
        return read_async(reading, ASYNC_BEGIN, phase == 'S');
    case 'n':
    case 'p':
        return read_async(reading, ASYNC_INSTANT, phase == 'p');
    case 'T':
        return is_thread_state(reading->event) ? read_thread_state(reading)
                                               : read_async(reading, ASYNC_INSTANT, true);
    case 'e':
    case 'F':
        return read_async(reading, ASYNC_END, phase == 'F');
    case 's':
        return read_flow(reading, FLOW_BEGIN);
    case 't':
        return read_flow(reading, FLOW_STEP);
    case 'f': /* One start may have several ends, as when a CUDA graph launches many kernels. */
        return read_flow(reading, FLOW_BRANCH);
    case 'P':
        read_sample(reading);
        return true;
    default:
        model_warn(reading->model, STAT_json_unsupported_phase, offset_of(reading),
                   "skipped an event of phase '%c'", phase > ' ' && phase <= '~' ? phase : '?');
        return true;
    }
}

static bool read_untimed(const struct event_in_hand *reading) {
    const struct json_event *event = reading->event;
    if (event->phase == 'M') {
        read_metadata(reading);
        return true;
    }
    if (event->phase == 0) /* Many writers end the array with "{}", to follow their last comma. */
        return *skip_space(reading->parser->text + event->offset + 1) != '}' &&
               reject(reading, "an event has no \"ph\"");
    return reject(reading, event->flags & BAD_TIME
                               ? "an event's \"ts\" or \"dur\" is not a number of microseconds in range"
                               : "an event has no \"ts\"");
}

ALWAYS_INLINE bool read_event(const struct event_in_hand *reading) {
    const struct json_event *event = reading->event;
    const char phase = event->phase;
    if (UNLIKELY((event->flags & (HAS_TS | BAD_TIME)) != HAS_TS || phase == 'M' || phase == 0))
        return read_untimed(reading);
    if (phase != 'X' && phase != 'B' && phase != 'E')
        return read_other(reading);
    const uint32_t track = thread_track_of(reading);
    const struct details details = details_of(reading);
    if (phase == 'X') {
        const bool finished = event->flags & HAS_DUR && event->dur != UNFINISHED_MARK_NS;
        slice_complete(reading->model, track, event->ts, finished ? event->dur : -1, details);
    } else if (phase == 'B') {
        slice_begin(reading->model, track, event->ts, details);
    } else {
        slice_end(reading->model, track, event->ts, details);
    }
    return true;
}

/* Counts the members that the event's phase has no use for, and those that Weft does not know. */
static void count_unread(const struct event_in_hand *reading) {
    enum {
        OF_SLICES = HAS_THREAD_TS | HAS_THREAD_DUR | HAS_BIND_ID | HAS_STACK
    };
    const struct json_event *event = reading->event;
    const char phase = event->phase;
    if (phase == 'P') /* Those have been counted as it was read. */
        return;
    const uint32_t used = phase == 'X'               ? OF_SLICES | HAS_DUR
                          : is_thread_state(event)   ? HAS_DUR
                          : strchr("BEiIR", phase)   ? OF_SLICES
                          : strchr("bneSTpF", phase) ? OF_SLICES | HAS_ID
                                                     : HAS_ID;
    const bool idle_binding = event->flags & used & HAS_BIND_ID && !(event->flags & (FLOWS_IN | FLOWS_OUT));
    model_count(reading->model, STAT_json_field_skipped,
                event->unread_members + idle_binding +
                    __builtin_popcount(event->flags & (OF_SLICES | HAS_DUR | HAS_ID) & ~(used | HAS_STACK)));
    model_count(reading->model, STAT_json_event_stacks_skipped, (event->flags & ~used & HAS_STACK) != 0);
}

ALWAYS_INLINE bool may_have_unread(const struct json_event *event) {
    const uint32_t usual = event->phase == 'X' ? HAS_DUR : 0;
    return event->unread_members |
           (event->flags & ~usual &
            (HAS_DUR | HAS_ID | HAS_BIND_ID | HAS_STACK | HAS_THREAD_TS | HAS_THREAD_DUR));
}

/* A pass of its own, so that the cache misses of all the run's sets overlap. */
static bool prepare_args(struct json_events *events, struct json_parser *parser) {
    if (!vec_reserve(&events->digests, parser->events.count + 1))
        return false;
    struct hash128 *digest = events->digests.items;
    for (size_t i = 0; i < parser->events.count; i++) {
        const struct json_event *event = &parser->events.items[i];
        if (!keeps_args(event))
            continue;
        struct arg *args = &parser->args.items[event->first_arg];
        for (uint32_t a = 0; a < event->arg_count; a++)
            json_resolve_arg(parser, events->model, &args[a]);
        *digest = hash_bytes_wide(args, event->arg_count * sizeof *args);
        model_prefetch_arg_set(events->model, *digest++);
    }
    return true;
}

void json_events_apply(struct json_events *events, struct json_parser *parser, int64_t offset) {
    atoms_prefetch(&parser->atoms, events->model);
    if (!model_require(events->model, !parser->failed && prepare_args(events, parser)))
        return;
    events->runs++;
    struct event_in_hand reading = {events, parser, events->model, NULL, events->digests.items, offset};
    for (size_t i = 0; i < parser->events.count; i++) {
        reading.event = &parser->events.items[i];
        events->understood += read_event(&reading);
        if (UNLIKELY(may_have_unread(reading.event)))
            count_unread(&reading);
        reading.next_digest += keeps_args(reading.event);
    }
    model_require(events->model, !parser->atoms.failed);
}

void json_events_free(struct json_events *events) {
    vec_free(&events->digests);
    buffer_free(&events->name);
}

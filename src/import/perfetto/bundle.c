/* Bundles of one CPU's ftrace events, plain and compact. */
#include "import/perfetto/bundle.h"

#include "import/perfetto/event_args.h"
#include "import/perfetto/ftrace_layouts.h"
#include "import/perfetto/ftrace_losses.h"
#include "model/kernel/kernel.h"

#define CLONES_A_THREAD 0x10000
#define UNKEPT_WAKING_FIELDS 2 /* The priority and the target CPU. */

/* The fields of events that only this file reads. */
enum {
    PRINT_TEXT = 2
};
enum {
    NEW_TASK_PID = 1,
    NEW_TASK_COMM,
    NEW_TASK_FLAGS
};
enum {
    RENAME_PID = 1,
    RENAME_COMM = 3
};
enum {
    EXEC_FILE = 1,
    EXEC_OLD_PID = 3
};
enum {
    FORK_CHILD_COMM = 3,
    FORK_CHILD_PID
};
enum {
    RSS_MEMBER = 1,
    RSS_SIZE,
    RSS_IS_OWN,
    RSS_SPACE
};
enum {
    THROTTLED_IS_OWN = 1,
    THROTTLED_MEMBER,
    THROTTLED_SPACE,
    THROTTLED_SIZE
};
enum {
    OOM_SCORE = 2,
    OOM_PID
};

struct bundle {
    struct perfetto_reader *reader;
    struct model *model;
    uint32_t clock_id;
    int64_t delta_ns; /* Added to the events' times to put them on that clock. */
    struct bundle_extent extent;
};

static int64_t convert_reading(const struct bundle *bundle, uint64_t reading) {
    int64_t ts;
    reading += (uint64_t)bundle->delta_ns;
    return clocks_convert(&bundle->reader->clocks, 0, bundle->clock_id, reading, &ts) ? ts : (int64_t)reading;
}

/* The time of one of the bundle's events. */
static int64_t time_of(struct bundle *bundle, uint64_t reading) {
    const int64_t ts = convert_reading(bundle, reading);
    bundle->extent.first_ts = MIN(bundle->extent.first_ts, ts);
    bundle->extent.last_reading = MAX(bundle->extent.last_reading, reading);
    if (ts <= TIME_LIMIT_NS)
        bundle->reader->latest_ts = MAX(bundle->reader->latest_ts, ts);
    return ts;
}

static uint32_t ref_in(const struct bundle *bundle, const struct proto_message *event, uint32_t tid_field,
                       uint32_t comm_field) {
    return kernel_ref(bundle->model, message_int32(event, tid_field), PID_UNKNOWN,
                      reader_name(bundle->reader, event, comm_field));
}

static struct kernel_site site_with(struct kernel_site site, uint32_t ref) {
    site.ref = ref;
    return site;
}

static enum wake_kind wake_kind_of(enum wake_kind kind, uint64_t flags) {
    return flags & (PB_FLAG_HARD_IRQ | PB_FLAG_SOFT_IRQ) ? kind | WAKE_IN_INTERRUPT : kind;
}

/* ---- Events that the model has no call for ---- */

/* Weft writes the slices that an event stood for as slices, beside the event itself. */
static void add_row(const struct bundle *bundle, struct kernel_site site, uint32_t name) {
    struct perfetto_reader *reader = bundle->reader;
    if (reader->written_by_weft &&
        !text_equal(model_string_text(bundle->model, name), TEXT("sched_blocked_reason")))
        kernel_event(bundle->model, site, name, event_args_take(reader));
    else
        kernel_tracepoint(bundle->model, site, name, reader->args.items, reader->args.count);
    reader->args.count = 0;
}

static void add_generic(const struct bundle *bundle, struct kernel_site site,
                        const struct proto_message *event, struct text bytes) {
    struct perfetto_reader *reader = bundle->reader;
    struct proto_reader proto = proto_open(bytes);
    struct proto_message entry;
    for (struct proto_field field;
         proto_find(&proto, PB_GENERIC_FIELDS, &field) && reader_decode(reader, &entry, field.bytes);) {
        const struct text key = message_has(&entry, PB_GENERIC_FIELD_NAME)
                                    ? message_text(&entry, PB_GENERIC_FIELD_NAME)
                                    : TEXT("");
        if (message_has(&entry, PB_GENERIC_TEXT))
            event_args_add_named(reader, key, ARG_STRING,
                                 model_string(bundle->model, message_text(&entry, PB_GENERIC_TEXT)));
        else if (message_has(&entry, PB_GENERIC_UINT))
            event_args_add_named(reader, key, ARG_UINT, message_int(&entry, PB_GENERIC_UINT));
        else
            event_args_add_named(reader, key, ARG_INT, message_int(&entry, PB_GENERIC_INT));
    }
    add_row(bundle, site, reader_name(reader, event, PB_GENERIC_NAME));
}

static void add_by_layout(const struct bundle *bundle, struct kernel_site site,
                          const struct proto_field *body) {
    const uint32_t name = layouts_read_event(bundle->reader, body->number, body->bytes);
    if (name)
        add_row(bundle, site, name);
    else
        READER_WARN(bundle->reader, event_skipped, "Weft does not read the ftrace event with field number %u",
                    body->number);
}

/* Another thread may change an address space, which then goes by its id alone. */
static void add_memory(const struct bundle *bundle, struct kernel_site site,
                       const struct proto_message *event, bool throttled) {
    static const char *const names[] = {"mem.rss.file", "mem.rss.anon", "mem.swap", "mem.rss.shmem",
                                        "mem.unreclaimable"};
    struct model *model = bundle->model;
    const uint64_t member = message_uint(event, throttled ? THROTTLED_MEMBER : RSS_MEMBER);
    const int64_t bytes = message_int(event, throttled ? THROTTLED_SIZE : RSS_SIZE);
    const uint64_t space = message_uint(event, throttled ? THROTTLED_SPACE : RSS_SPACE);
    if (message_uint(event, throttled ? THROTTLED_IS_OWN : RSS_IS_OWN))
        model_require(model, map_put(&bundle->reader->memory_owners, space, 0, site.ref));
    else if (throttled || message_has(event, RSS_IS_OWN))
        site.ref = map_get(&bundle->reader->memory_owners, space, 0);
    if (site.ref == MAP_ABSENT || member >= COUNT_OF(names) || bytes < 0)
        model_count(model, STAT_perfetto_memory_unowned, 1);
    else
        kernel_counter(model, site.ts, site.ref, OWNER_PROCESS, model_string(model, text_of(names[member])),
                       model_string(model, TEXT("bytes")), bytes);
}

/* ---- Plain events ---- */

static uint32_t program_name(struct model *model, struct text path) {
    const struct text name = path_last_part(path);
    return name.length ? model_string(model, name) : STRING_NONE;
}

/* Returns false if the event is not about the life of a thread. */
static bool add_life_event(const struct bundle *bundle, struct kernel_site site, uint32_t number,
                           const struct proto_message *event) {
    struct model *model = bundle->model;
    if (number == PB_FTRACE_NEW_TASK) {
        kernel_fork(model, site,
                    message_uint(event, NEW_TASK_FLAGS) & CLONES_A_THREAD ? FORK_THREAD : FORK_PROCESS,
                    ref_in(bundle, event, NEW_TASK_PID, NEW_TASK_COMM));
    } else if (number == PB_FTRACE_FORK) {
        kernel_fork(model, site, FORK_UNKNOWN, ref_in(bundle, event, FORK_CHILD_PID, FORK_CHILD_COMM));
    } else if (number == PB_FTRACE_RENAME) {
        /* Newer kernels leave the pid out: it is the running thread's. */
        kernel_rename(model,
                      message_uint(event, RENAME_PID) ? site_with(site, ref_in(bundle, event, RENAME_PID, 0))
                                                      : site,
                      reader_name(bundle->reader, event, RENAME_COMM));
    } else if (number == PB_FTRACE_EXEC) {
        kernel_exec(model, site, message_int32(event, EXEC_OLD_PID),
                    program_name(model, message_text(event, EXEC_FILE)));
    } else if (number == PB_FTRACE_EXIT) {
        kernel_exit(model, site_with(site, ref_in(bundle, event, PB_TASK_PID, PB_TASK_COMM)));
    } else if (number == PB_FTRACE_FREE) {
        kernel_free(model, site_with(site, ref_in(bundle, event, PB_TASK_PID, PB_TASK_COMM)));
    } else {
        return false;
    }
    return true;
}

/* Of the events that are no rows of ftrace_event, the fields that no table keeps, as FIELD_BITs. */
static uint32_t unkept_fields(uint32_t number) {
    switch (number) {
    case PB_FTRACE_SWITCH:
        return ~(uint32_t)(FIELD_BIT(PB_SWITCH_NEXT_PRIORITY + 1) - 1);
    case PB_FTRACE_WAKING:
    case PB_FTRACE_WAKEUP_NEW:
    case PB_FTRACE_WAKEUP:
    case PB_FTRACE_EXIT:
    case PB_FTRACE_FREE:
        return ~(uint32_t)(FIELD_BIT(PB_TASK_PID) | FIELD_BIT(PB_TASK_COMM));
    case PB_FTRACE_NEW_TASK:
        return ~(uint32_t)(FIELD_BIT(NEW_TASK_PID) | FIELD_BIT(NEW_TASK_COMM) | FIELD_BIT(NEW_TASK_FLAGS));
    case PB_FTRACE_RENAME:
        return ~(uint32_t)(FIELD_BIT(RENAME_PID) | FIELD_BIT(RENAME_COMM));
    case PB_FTRACE_PRINT:
        return ~(uint32_t)FIELD_BIT(PRINT_TEXT);
    default:
        return 0;
    }
}

static void add_event(const struct bundle *bundle, struct kernel_site site, const struct proto_field *body,
                      uint64_t flags) {
    struct model *model = bundle->model;
    struct proto_message event;
    if (!reader_decode(bundle->reader, &event, body->bytes))
        return;
    model_count(model, STAT_kernel_field_skipped,
                __builtin_popcount(event.present & unkept_fields(body->number)));
    switch (body->number) {
    case PB_FTRACE_SWITCH:
        site.ref = ref_in(bundle, &event, PB_SWITCH_PREV_PID, PB_SWITCH_PREV_COMM);
        kernel_switch(model, site, kernel_state_of_bits(message_int(&event, PB_SWITCH_PREV_STATE)),
                      ref_in(bundle, &event, PB_SWITCH_NEXT_PID, PB_SWITCH_NEXT_COMM),
                      message_has(&event, PB_SWITCH_NEXT_PRIORITY)
                          ? message_int32(&event, PB_SWITCH_NEXT_PRIORITY)
                          : PRIORITY_UNKNOWN);
        break;
    case PB_FTRACE_WAKING:
    case PB_FTRACE_WAKEUP_NEW:
    case PB_FTRACE_WAKEUP:
        kernel_wake(model, site,
                    wake_kind_of(body->number == PB_FTRACE_WAKEUP ? WAKE_WAKEUP : WAKE_WAKING, flags),
                    ref_in(bundle, &event, PB_TASK_PID, PB_TASK_COMM));
        break;
    case PB_FTRACE_PRINT:
        kernel_marker(model, site,
                      message_has(&event, PRINT_TEXT) ? message_text(&event, PRINT_TEXT) : TEXT(""));
        break;
    case PB_FTRACE_FREQUENCY:
    case PB_FTRACE_IDLE:
        (body->number == PB_FTRACE_IDLE ? kernel_idle : kernel_frequency)(
            model, site.ts, (uint32_t)message_uint(&event, PB_POWER_CPU),
            (uint32_t)message_uint(&event, PB_POWER_STATE));
        break;
    case PB_FTRACE_RSS:
    case PB_FTRACE_RSS_THROTTLED:
        add_memory(bundle, site, &event, body->number == PB_FTRACE_RSS_THROTTLED);
        break;
    case PB_FTRACE_OOM_SCORE:
        kernel_counter(model, site.ts, ref_in(bundle, &event, OOM_PID, 0), OWNER_PROCESS,
                       model_string(model, TEXT("oom_score_adj")), STRING_NONE,
                       (int16_t)message_uint(&event, OOM_SCORE));
        break;
    case PB_FTRACE_GENERIC:
        add_generic(bundle, site, &event, body->bytes);
        break;
    default:
        if (!add_life_event(bundle, site, body->number, &event))
            add_by_layout(bundle, site, body);
    }
}

static void read_event(struct bundle *bundle, struct text bytes) {
    struct proto_reader proto = proto_open(bytes);
    struct proto_field body = {0};
    uint64_t reading = 0;
    uint64_t flags = 0;
    uint32_t tid = 0;
    for (struct proto_field field; proto_next_inline(&proto, &field);) {
        if (field.type == WIRE_BYTES)
            body = field;
        else if (field.number == PB_FTRACE_TIMESTAMP)
            reading = field.value;
        else if (field.number == PB_FTRACE_PID)
            tid = (uint32_t)field.value;
        else if (field.number == PB_FTRACE_FLAGS)
            flags = field.value;
        else
            model_count(bundle->model, STAT_kernel_field_skipped, 1);
    }
    reader_check(bundle->reader, &proto);
    if (!proto.damaged && !body.number)
        READER_WARN(bundle->reader, bad_event, "an ftrace event is empty");
    else if (!proto.damaged)
        add_event(bundle,
                  (struct kernel_site){time_of(bundle, reading), bundle->extent.cpu,
                                       kernel_ref(bundle->model, tid, PID_UNKNOWN, STRING_NONE)},
                  &body, flags);
}

/* ---- Compact events: an array for each field ---- */

struct compact {
    struct text bytes;
    VEC(uint32_t) comms;
};

static struct proto_repeated column_of(const struct compact *compact, uint32_t number) {
    return repeated_open(compact->bytes, number, WIRE_VARINT);
}

static bool next_ref(const struct bundle *bundle, const struct compact *compact, struct proto_repeated *tids,
                     struct proto_repeated *comms, uint32_t *ref) {
    uint64_t tid;
    uint64_t comm;
    if (!repeated_next(tids, &tid) || !repeated_next(comms, &comm))
        return false;
    *ref = kernel_ref(bundle->model, (int32_t)tid, PID_UNKNOWN,
                      comm < compact->comms.count ? compact->comms.items[comm] : STRING_NONE);
    return true;
}

/* These two return false if one array is shorter than that of the times. */
static bool read_compact_switches(struct bundle *bundle, const struct compact *compact) {
    struct proto_repeated deltas = column_of(compact, PB_COMPACT_SWITCH_DELTAS);
    struct proto_repeated states = column_of(compact, PB_COMPACT_PREV_STATES);
    struct proto_repeated tids = column_of(compact, PB_COMPACT_NEXT_PIDS);
    struct proto_repeated priorities = column_of(compact, PB_COMPACT_NEXT_PRIORITIES);
    struct proto_repeated comms = column_of(compact, PB_COMPACT_NEXT_COMMS);
    for (uint64_t reading = 0, delta, state, priority; repeated_next(&deltas, &delta);) {
        uint32_t next;
        if (!repeated_next(&states, &state) || !repeated_next(&priorities, &priority) ||
            !next_ref(bundle, compact, &tids, &comms, &next))
            return false;
        reading += delta;
        kernel_switch(bundle->model,
                      (struct kernel_site){time_of(bundle, reading), bundle->extent.cpu, REF_CURRENT},
                      kernel_state_of_bits((int64_t)state), next, (int32_t)priority);
    }
    return true;
}

static bool read_compact_wakings(struct bundle *bundle, const struct compact *compact) {
    struct proto_repeated deltas = column_of(compact, PB_COMPACT_WAKING_DELTAS);
    struct proto_repeated tids = column_of(compact, PB_COMPACT_WAKING_PIDS);
    struct proto_repeated comms = column_of(compact, PB_COMPACT_WAKING_COMMS);
    struct proto_repeated all_flags = column_of(compact, PB_COMPACT_WAKING_FLAGS);
    for (uint64_t reading = 0, delta, flags; repeated_next(&deltas, &delta);) {
        uint32_t woken;
        if (!next_ref(bundle, compact, &tids, &comms, &woken))
            return false;
        reading += delta;
        model_count(bundle->model, STAT_kernel_field_skipped, UNKEPT_WAKING_FIELDS);
        kernel_wake(bundle->model,
                    (struct kernel_site){time_of(bundle, reading), bundle->extent.cpu, REF_CURRENT},
                    wake_kind_of(WAKE_WAKING, repeated_next(&all_flags, &flags) ? flags : 0), woken);
    }
    return true;
}

static void read_compact(struct bundle *bundle, struct text bytes) {
    struct compact compact = {.bytes = bytes};
    struct proto_reader proto = proto_open(bytes);
    for (struct proto_field field; proto_find(&proto, PB_COMPACT_COMMS, &field);)
        model_require(bundle->model,
                      vec_push(&compact.comms,
                               field.bytes.length ? model_string(bundle->model, field.bytes) : STRING_NONE));
    reader_check(bundle->reader, &proto);
    const bool switches_fit = read_compact_switches(bundle, &compact);
    if (!read_compact_wakings(bundle, &compact) || !switches_fit)
        READER_WARN(bundle->reader, bad_event, "the arrays of a compact scheduler bundle differ in length");
    vec_free(&compact.comms);
}

void bundle_read(struct perfetto_reader *reader, struct text bytes) {
    struct proto_message header;
    reader_decode(reader, &header, bytes);
    struct bundle bundle = {reader,
                            reader->model,
                            PB_BOOTTIME,
                            0,
                            {.cpu = (uint32_t)message_uint(&header, PB_BUNDLE_CPU), .first_ts = INT64_MAX}};
    if (message_uint(&header, PB_BUNDLE_CLOCK) == PB_FTRACE_CLOCK_MONOTONIC_RAW)
        bundle.clock_id = PB_MONOTONIC_RAW;
    else if (message_has(&header, PB_BUNDLE_CLOCK_READING) && message_has(&header, PB_BUNDLE_BOOT_READING))
        bundle.delta_ns = (int64_t)(message_uint(&header, PB_BUNDLE_BOOT_READING) -
                                    message_uint(&header, PB_BUNDLE_CLOCK_READING));
    reader->clocks.primary_fixed = true;

    struct proto_reader proto = proto_open(bytes);
    for (struct proto_field field;
         message_has(&header, PB_BUNDLE_DESCRIPTORS) && proto_find(&proto, PB_BUNDLE_DESCRIPTORS, &field);)
        layouts_describe(reader, field.bytes);
    proto = proto_open(bytes);
    for (struct proto_field field; proto_next(&proto, &field);) {
        if (field.number == PB_BUNDLE_EVENTS)
            read_event(&bundle, field.bytes);
        else if (field.number == PB_BUNDLE_COMPACT)
            read_compact(&bundle, field.bytes);
        else if (field.number == PB_BUNDLE_ERRORS)
            model_warn(reader->model, STAT_kernel_bad_record, reader->offset,
                       "the recorder could not parse some of the kernel's events");
        else if (field.number > PB_BUNDLE_DESCRIPTORS)
            reader_skip_fields(reader, 1);
    }
    const uint32_t end_field =
        message_has(&header, PB_BUNDLE_PREVIOUS_END) ? PB_BUNDLE_PREVIOUS_END : PB_BUNDLE_LAST_READ;
    bundle.extent.has_previous_end = message_has(&header, end_field);
    bundle.extent.previous_end = message_uint(&header, end_field);
    bundle.extent.previous_end_ts = convert_reading(&bundle, bundle.extent.previous_end);
    bundle.extent.lost_events = message_uint(&header, PB_BUNDLE_LOST_EVENTS);
    ftrace_losses_add_bundle(reader, &bundle.extent);
}

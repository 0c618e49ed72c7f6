/* The layouts are those of Linux's tools/perf/Documentation/perf.data-file-format.txt. */
#include "import/perf/description.h"

#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "formats/perf/bytes.h"
#include "import/ftrace/tracing_data.h"
#include "import/perf/kinds.h"
#include "model/kernel/kernel.h"

#define BUILD_ID_BYTES 20
#define MISC_HAS_BUILD_ID_SIZE 0x8000
#define UPDATE_OF_NAME 2

void perf_description_free(struct perf_description *description) {
    raw_events_close(description->tracepoints);
    vec_free(&description->counters);
    map_free(&description->counter_ids);
    map_free(&description->build_ids);
}

static enum trace_clock clock_of_id(uint64_t id) {
    return id == CLOCK_MONOTONIC       ? TRACE_CLOCK_MONOTONIC
           : id == CLOCK_MONOTONIC_RAW ? TRACE_CLOCK_MONOTONIC_RAW
           : id == CLOCK_BOOTTIME      ? TRACE_CLOCK_BOOTTIME
           : id == CLOCK_REALTIME      ? TRACE_CLOCK_REALTIME
                                       : TRACE_CLOCK_UNKNOWN;
}

void perf_describe_counter(struct perf_description *description, struct text attributes, struct text ids) {
    struct model *model = description->model;
    struct perf_counter counter = {.sample_type = NO_ROW};
    memcpy(&counter.attributes, attributes.data, MIN(attributes.length, sizeof counter.attributes));
    counter.layout = perf_layout_of(&counter.attributes);
    if (counter.attributes.use_clockid)
        model_set_clock(model, clock_of_id((uint64_t)counter.attributes.clockid));
    model_require(model, vec_push(&description->counters, counter));
    while (ids.length >= 8 && model_ok(model))
        model_require(model, map_put(&description->counter_ids, perf_take_number(&ids, 8), 0,
                                     (uint32_t)description->counters.count - 1));
}

struct perf_counter *perf_counter_of_id(const struct perf_description *description, uint64_t id) {
    const uint32_t index = map_get(&description->counter_ids, id, 0);
    return index == MAP_ABSENT ? NULL : &description->counters.items[index];
}

/* The records that the tool makes up itself have the id 0, and the first counter's layout. */
struct perf_counter *perf_counter_of_record(const struct perf_description *description, struct text record) {
    struct perf_counter *first = description->counters.count ? description->counters.items : NULL;
    uint64_t id = 0;
    if (description->counters.count <= 1 || !perf_record_event_id(&first->layout, record, &id) || id == 0)
        return first;
    return perf_counter_of_id(description, id);
}

/* For a recording that was cut off before its names were written. */
static void make_up_name(const struct perf_event_attr *attributes, char name[static 64]) {
    static const char *const hardware[] = {"cycles",       "instructions", "cache-references",
                                           "cache-misses", "branches",     "branch-misses"};
    static const char *const software[] = {"cpu-clock",        "task-clock",     "page-faults",
                                           "context-switches", "cpu-migrations", "minor-faults",
                                           "major-faults"};
    const uint64_t config = attributes->config;
    if (attributes->type == PERF_TYPE_HARDWARE && config < COUNT_OF(hardware))
        snprintf(name, 64, "%s", hardware[config]);
    else if (attributes->type == PERF_TYPE_SOFTWARE && config < COUNT_OF(software))
        snprintf(name, 64, "%s", software[config]);
    else
        snprintf(name, 64, "event 0x%" PRIx64 " of type %u", config, attributes->type);
}

uint32_t perf_counter_sample_type(struct perf_description *description, struct perf_counter *counter) {
    char name[64];
    if (counter->sample_type != NO_ROW)
        return counter->sample_type;
    make_up_name(&counter->attributes, name);
    return counter->sample_type = perf_sample_type(
               description->model,
               counter->name ? model_string_text(description->model, counter->name) : text_of(name));
}

static void name_counter(struct perf_description *description, struct perf_counter *counter,
                         struct text name) {
    counter->name = model_string(description->model, name);
    counter->is_switch = text_starts_with(name, TEXT("sched:sched_switch"));
    description->has_switch_tracepoint |= counter->is_switch;
}

void perf_describe_update(struct perf_description *description, struct text body) {
    const uint64_t what = perf_take_number(&body, 8);
    struct perf_counter *counter = perf_counter_of_id(description, perf_take_number(&body, 8));
    if (counter && what == UPDATE_OF_NAME)
        name_counter(description, counter, perf_until_zero(body));
}

static bool read_event_names(struct perf_description *description, struct text section) {
    const uint64_t count = perf_take_number(&section, 4), attribute_bytes = perf_take_number(&section, 4);
    for (uint64_t i = 0; i < count && section.data; i++) {
        perf_take(&section, attribute_bytes);
        const uint64_t id_count = perf_take_number(&section, 4);
        const struct text name = perf_take_string(&section);
        struct text ids = perf_take(&section, id_count * 8);
        struct perf_counter *counter = perf_counter_of_id(description, perf_take_number(&ids, 8));
        if (!counter && i < description->counters.count)
            counter = &description->counters.items[i];
        if (counter)
            name_counter(description, counter, name);
    }
    return section.data != NULL;
}

uint32_t perf_build_id_string(struct model *model, struct text bytes) {
    char digits[2 * BUILD_ID_BYTES];
    bytes.length = MIN(bytes.length, BUILD_ID_BYTES);
    return bytes.length ? model_string(model, text_to_hex(bytes, digits)) : STRING_NONE;
}

/* Each entry: a record's header, a pid, 20 bytes for the id, its length, padding and a path. */
static bool read_build_ids(struct perf_description *description, struct text section) {
    struct model *model = description->model;
    while (section.length && model_ok(model)) {
        perf_take(&section, 4);
        const uint64_t misc = perf_take_number(&section, 2), bytes = perf_take_number(&section, 2);
        struct text entry = perf_take(&section, bytes - sizeof(struct perf_event_header));
        perf_take(&entry, 4);
        struct text id = perf_take(&entry, BUILD_ID_BYTES);
        const size_t stated_bytes = perf_take_number(&entry, 4) & 0xff;
        if (!entry.data)
            return false;
        if (misc & MISC_HAS_BUILD_ID_SIZE)
            id.length = MIN(id.length, stated_bytes);
        while (!(misc & MISC_HAS_BUILD_ID_SIZE) && id.length &&
               memcmp(id.data + id.length - 4, "\0\0\0", 4) == 0)
            id.length -= 4; /* Older writers pad a shorter id with zeros. */
        model_require(model, map_put(&description->build_ids, model_string(model, perf_until_zero(entry)), 0,
                                     perf_build_id_string(model, id)));
    }
    return true;
}

static bool read_tracing_data(struct perf_description *description, struct text section) {
    if (!description->tracepoints)
        description->tracepoints = raw_events_open(description->model, false);
    return !description->tracepoints || tracing_data_read(description->tracepoints, section);
}

static bool read_command(struct model *model, struct text section) {
    struct buffer command = {0};
    for (uint64_t count = perf_take_number(&section, 4); count > 0 && section.data; count--) {
        buffer_add_string(&command, command.length ? " " : "");
        buffer_add_text(&command, perf_take_string(&section));
    }
    if (model_require(model, !command.failed))
        model_metadata_text(model, TEXT("perf_command"), buffer_text(&command));
    buffer_free(&command);
    return section.data != NULL;
}

static bool read_clock(struct model *model, struct text section) {
    perf_take(&section, 8); /* A version, and the clock that the attributes name too. */
    const int64_t wall_ns = (int64_t)perf_take_number(&section, 8),
                  ts = (int64_t)perf_take_number(&section, 8);
    if (section.data)
        model_sync_clock(model, TRACE_CLOCK_REALTIME, wall_ns, ts);
    return section.data != NULL;
}

static const char *metadata_name(uint64_t feature) {
    static const char *const names[] = {[PERF_FEATURE_HOST_NAME] = "host_name",
                                        [PERF_FEATURE_RELEASE] = "system_release",
                                        [PERF_FEATURE_VERSION] = "perf_version",
                                        [PERF_FEATURE_MACHINE] = "system_machine",
                                        [PERF_FEATURE_PROCESSOR] = "processor"};
    return feature < COUNT_OF(names) ? names[feature] : NULL;
}

bool perf_feature_is_read(uint64_t feature) {
    return metadata_name(feature) || feature == PERF_FEATURE_TRACING_DATA ||
           feature == PERF_FEATURE_BUILD_IDS || feature == PERF_FEATURE_COMMAND ||
           feature == PERF_FEATURE_EVENT_NAMES || feature == PERF_FEATURE_CLOCK;
}

bool perf_describe_feature(struct perf_description *description, uint64_t feature, struct text section) {
    struct model *model = description->model;
    switch (feature) {
    case PERF_FEATURE_TRACING_DATA:
        return read_tracing_data(description, section);
    case PERF_FEATURE_BUILD_IDS:
        return read_build_ids(description, section);
    case PERF_FEATURE_COMMAND:
        return read_command(model, section);
    case PERF_FEATURE_EVENT_NAMES:
        return read_event_names(description, section);
    case PERF_FEATURE_CLOCK:
        return read_clock(model, section);
    default:
        break;
    }
    if (!metadata_name(feature) || !section.length) {
        model_count(model, STAT_perf_section_skipped, 1);
        return true;
    }
    const struct text value = perf_take_string(&section);
    if (!value.data)
        return false;
    model_metadata_text(model, text_of(metadata_name(feature)), value);
    if (feature == PERF_FEATURE_RELEASE)
        kernel_set_release(model, value);
    if (feature == PERF_FEATURE_MACHINE)
        description->machine = model_string(model, value);
    return true;
}

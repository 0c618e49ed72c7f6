/* What a perf.data says of its recording: the events that were counted, the machine, the binaries' build ids
 * and the formats of tracepoints. A file has these in sections before and after its records, and a pipe has
 * them as records of their own. */
#ifndef IMPORT_PERF_DESCRIPTION_H
#define IMPORT_PERF_DESCRIPTION_H

#include "formats/perf/records.h"
#include "import/ftrace/raw.h"

/* The sections, by their bits in the file's header. */
enum perf_feature {
    PERF_FEATURE_TRACING_DATA = 1,
    PERF_FEATURE_BUILD_IDS = 2,
    PERF_FEATURE_HOST_NAME = 3,
    PERF_FEATURE_RELEASE = 4,
    PERF_FEATURE_VERSION = 5,
    PERF_FEATURE_MACHINE = 6,
    PERF_FEATURE_PROCESSOR = 8,
    PERF_FEATURE_COMMAND = 11,
    PERF_FEATURE_EVENT_NAMES = 12,
    PERF_FEATURE_FOLDER = 24,
    PERF_FEATURE_CLOCK = 29,
    PERF_FEATURE_COUNT = 256
};

struct perf_counter {
    struct perf_event_attr attributes;
    struct perf_layout layout;
    uint32_t name;        /* A string id, or STRING_NONE. */
    uint32_t sample_type; /* NO_ROW until its first sample. */
    bool is_switch;       /* It is the tracepoint sched_switch. */
};

/* A zeroed one, with `model` set, is ready. */
struct perf_description {
    struct model *model;
    VEC(struct perf_counter) counters;
    struct map counter_ids; /* From an id in a record to its counter. */
    struct map build_ids;   /* From a path to its build id in hexadecimal; both are string ids. */
    uint32_t machine;       /* A string id: as uname gives it. */
    bool follows_threads;   /* Rather than whole CPUs. */
    struct raw_events *tracepoints;
    bool has_switch_tracepoint;
};

void perf_description_free(struct perf_description *description);

/* `ids` has 8 bytes for each. */
void perf_describe_counter(struct perf_description *description, struct text attributes, struct text ids);
/* Whether perf_describe_feature has a use for this section. */
bool perf_feature_is_read(uint64_t feature);
/* Returns false if the section is damaged. */
bool perf_describe_feature(struct perf_description *description, uint64_t feature, struct text section);
/* From a record of the kind PERF_RECORD_EVENT_UPDATE, without its header. */
void perf_describe_update(struct perf_description *description, struct text body);

/* The counter that wrote a record, or NULL. */
struct perf_counter *perf_counter_of_record(const struct perf_description *description, struct text record);
struct perf_counter *perf_counter_of_id(const struct perf_description *description, uint64_t id);
/* The type of its samples in the model. */
uint32_t perf_counter_sample_type(struct perf_description *description, struct perf_counter *counter);
/* Returns a string id. */
uint32_t perf_build_id_string(struct model *model, struct text bytes);

#endif

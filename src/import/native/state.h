/* What the ordered half of the native importer knows of the file so far.
 * A failure to allocate is left in the model, as the model's own are.
 *
 * Each file calls only those after it in this list: ring, recording, streams, plain_args, events,
 * definitions, tracks, fields, identity, heap, code. */
#ifndef IMPORT_NATIVE_STATE_H
#define IMPORT_NATIVE_STATE_H

#include "import/native/decode.h"
#include "import/native/heap.h"

/* A site or a string. */
struct native_definition {
    uint32_t label;  /* A site's; LABEL_NONE if the id is not one. */
    uint32_t string; /* A string's; STRING_NONE if the id is not one. */
    uint32_t key;    /* One more than the key "args.STRING", once that is needed. */
};

struct native_scope {
    int64_t ts;
    uint64_t track_id;
    uint32_t count; /* One entry stands for all that a preamble had no room for. */
    bool known;     /* If its begin is not, its end is no event. */
};

/* A writer's events: one thread's, or the launcher's. */
struct native_stream {
    uint64_t position; /* Where its last run ended. */
    int64_t last_ts;
    uint32_t pid, image, upid, utid, track;
    bool exited;
    uint64_t depth;
    VEC(struct native_scope) open;
};

/* An event whose fields have been read. */
struct native_event {
    enum record_kind kind;
    uint32_t clock; /* Of ts and dur. */
    int64_t ts, dur, recorded_ts;
    uint64_t id, track_id;
    int64_t value; /* Or the bits of a double. */
    bool has_time, is_real;
    uint32_t unit;
    uint32_t stream;
    struct details details;
    size_t first_flow, flow_count;
};

struct native_flow {
    uint64_t id;
    enum flow_part part;
};

struct native_track {
    uint64_t id, parent;
    uint32_t name, unit;
    uint32_t track; /* NO_ROW until it is used. */
    uint8_t progress;
};

struct native_clock_sync {
    uint32_t upid, clock;
    struct timebase_point point;
};

/* The start or the end of an async slice on a chosen track. */
struct native_track_mark {
    uint64_t key;
    int64_t ts;
    uint32_t order, track;
    bool ends;
    struct details details;
};

struct native {
    struct model *model;
    int64_t offset;        /* Of the chunk being committed. */
    struct timebase clock; /* The same. */
    VEC(struct native_definition) definitions;
    VEC(struct native_stream) streams;
    struct map stream_of_writer;
    struct map identities; /* See identity.c. */

    VEC(struct arg) args;
    struct buffer path;
    VEC(struct native_flow) flows;

    VEC(struct native_track) tracks;
    struct map track_of_id;
    VEC(struct native_track_mark) track_marks;

    struct profile_records profile;
    struct code_index code;
    struct heap_records heap;

    VEC(struct clock_pair) pairs;
    VEC(struct native_clock_sync) user_syncs;
    VEC(struct native_event) deferred; /* Those on other clocks, whose later sync points are still to come. */
};

static inline void native_damaged(struct native *native, const char *what) {
    model_warn(native->model, STAT_recording_damaged, native->offset, "%s", what);
}

static inline uint32_t definitions_label(const struct native *native, uint32_t site) {
    return site < native->definitions.count ? native->definitions.items[site].label : LABEL_NONE;
}

static inline uint32_t definitions_string_of_id(const struct native *native, uint64_t id) {
    return id < native->definitions.count ? native->definitions.items[id].string : STRING_NONE;
}

/* The model's key for arguments of this name; NO_ROW until one has been read. */
static inline uint32_t definitions_known_key(const struct native *native, uint32_t id) {
    return id < native->definitions.count ? native->definitions.items[id].key - 1 : NO_ROW;
}

/* The model's id of a field's text; STRING_NONE if it has none. */
static inline uint32_t definitions_string(struct native *native, const struct wire_field *field) {
    if (field->encoding == ENCODING_TEXT)
        return model_string(native->model, (struct text){field->text, field->text_bytes});
    return field->encoding == ENCODING_STRING_ID ? definitions_string_of_id(native, field->bits)
                                                 : STRING_NONE;
}

#endif

/* What the ordered half of the native importer knows of the file so far, and its parts' functions.
 * A failure to allocate is left in the model, as the model's own are. */
#ifndef IMPORT_NATIVE_STATE_H
#define IMPORT_NATIVE_STATE_H

#include "import/native/decode.h"

/* A site or a string. */
struct definition {
    uint32_t label;  /* A site's; LABEL_NONE if the id is not one. */
    uint32_t string; /* A string's; STRING_NONE if the id is not one. */
    uint32_t key;    /* One more than the key "args.STRING", once that is needed. */
};

struct open_scope {
    int64_t ts;
    uint64_t track_id;
    uint32_t count; /* One entry stands for all that a preamble had no room for. */
    bool known;     /* If its begin is not, its end is no event. */
};

/* A writer's events: one thread's, or the launcher's. */
struct stream {
    uint64_t position; /* Where its last run ended. */
    int64_t last_ts;
    uint32_t pid, image, upid, utid, track;
    bool exited;
    uint64_t depth;
    VEC(struct open_scope) open;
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

struct attached_flow {
    uint64_t id;
    bool ends;
};

struct named_track {
    uint64_t id, parent;
    uint32_t name, unit;
    uint32_t track; /* NO_ROW until it is used. */
    uint8_t progress;
};

struct user_sync {
    uint32_t pid, clock;
    struct sync_point point;
};

/* The start or the end of an async slice on a chosen track. */
struct track_mark {
    uint64_t key;
    int64_t ts;
    uint32_t order, track;
    bool ends;
    struct details details;
};

struct native {
    struct model *model;
    int64_t offset; /* Of the chunk being committed. */
    VEC(struct definition) definitions;
    VEC(struct stream) streams;
    struct map stream_of_writer, stream_of_thread;

    VEC(struct arg) args;
    struct buffer path;
    VEC(struct attached_flow) flows;

    VEC(struct named_track) tracks;
    struct map track_of_id;
    VEC(struct track_mark) track_marks;

    VEC(struct clock_pair) pairs;
    VEC(struct user_sync) user_syncs;
    VEC(struct native_event) deferred; /* Those on other clocks, whose later sync points are still to come. */
};

void native_damaged(struct native *native, const char *what);

/* ---- definitions.c ---- */

void definitions_import(struct native *native, const unsigned char *data, size_t bytes);
/* Takes a record that describes, whether it came as a definition or among the events. */
void definitions_describe(struct native *native, enum record_kind kind, struct field_reader fields);
/* The model's id of a field's text; STRING_NONE if it has none. */
uint32_t definitions_string(struct native *native, const struct wire_field *field);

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

/* ---- fields.c ---- */

/* Whether it opens or closes a dictionary or an array. */
static inline bool field_is_bracket(const struct wire_field *field) {
    return field->encoding >= ENCODING_DICT && field->encoding <= ENCODING_CLOSE;
}

/* The type and the bits of any other field. A string's id is left for the caller to find. */
static inline struct arg fields_scalar(const struct wire_field *field) {
    static const uint8_t types[ENCODING_TEXT + 1] = {
        [ENCODING_FALSE] = ARG_BOOL,       [ENCODING_TRUE] = ARG_BOOL,       [ENCODING_INT32] = ARG_INT,
        [ENCODING_STRING_ID] = ARG_STRING, [ENCODING_INT64] = ARG_INT,       [ENCODING_UINT64] = ARG_UINT,
        [ENCODING_DOUBLE] = ARG_REAL,      [ENCODING_POINTER] = ARG_POINTER, [ENCODING_TEXT] = ARG_STRING};
    return (struct arg){.type = types[field->encoding],
                        .bits = (int64_t)field->bits | (field->encoding == ENCODING_TRUE)};
}

static inline struct hash128 fields_hash(struct field_reader fields) {
    return hash_bytes_wide(fields.at, (size_t)(fields.end - fields.at));
}

/* Reads all that a record's site and fields say. The arguments stay in native->args. */
void fields_read_event(struct native *native, uint32_t site, struct field_reader fields,
                       struct native_event *event);
/* The set of fields that are all arguments. False if there are others. */
bool fields_read_args_alone(struct native *native, struct field_reader fields, struct hash128 digest,
                            uint32_t *set);
/* What the model knows such a set by, from the hash of its fields. The ids in them hold for one file. */
static inline struct hash128 fields_set_digest(const struct native *native, struct hash128 hash) {
    return (struct hash128){hash.low, hash.high + model_file_id(native->model)};
}

void fields_read_metadata(struct native *native, struct field_reader fields);

/* ---- streams.c ---- */

struct plain_args;
void streams_commit_run(struct native *native, const struct decoded_chunk *decoded, struct plain_args *plain,
                        const struct decoded_run *run, const unsigned char *chunk);
uint32_t streams_thread(struct native *native, uint32_t pid, uint32_t tid);
/* Tells the kernel's events, after the last of them, when each thread had its tid. */
void streams_claim_threads(struct native *native);

/* ---- events.c ---- */

/* Gives the event to the model, now or in events_finish. */
void events_add(struct native *native, struct native_event *event);
void events_finish(struct native *native);

/* ---- tracks.c ---- */

void tracks_describe(struct native *native, const struct named_track *description);
/* The model's track for slices on that track of the recording. */
uint32_t tracks_for_slices(struct native *native, uint64_t id);
uint32_t tracks_for_counter(struct native *native, uint64_t id, uint32_t name);
/* Names and places the tracks by their last descriptors. */
void tracks_place_all(struct native *native);

#endif

/* pprof's protobuf. Each kind of sample is a column of values. Samples with one stack, thread and set of
 * arguments are summed, and the thread and the arguments become labels. The format has no times.
 *
 * A message's fields may come in any order, so each string, function, mapping and location is written when it
 * is first needed. */
#include "formats/pprof.h"

#include "analysis/samples.h"
#include "base/hash.h"
#include "base/vec.h"
#include "export/job.h"
#include "formats/protobuf.h"
#include "store/args.h"

struct pprof_row {
    uint32_t callsite, utid;
    int64_t args;
};

/* A call site's innermost location: its frame, with those that it was inlined into. */
struct pprof_location {
    uint32_t id;     /* 0 until it is known. */
    uint32_t caller; /* The call site of the next location, or NO_ROW. */
};

struct pprof_writer {
    const struct export_job *job;
    const struct store *store;
    struct buffer *out;
    struct buffer message, text;
    struct map strings, functions, location_ids, columns, row_ids;
    struct pprof_location *locations; /* By call site. */
    VEC(struct pprof_row) rows;
    VEC(int64_t) values; /* For each row, one for each column. */
    bool failed;
};

/* Numbers the keys of a map from 1. Sets *is_new if this one was not among them. */
static uint32_t number_of(struct pprof_writer *writer, struct map *numbers, uint64_t key, uint64_t subkey,
                          bool *is_new) {
    uint32_t *number = map_slot(numbers, key, subkey);
    writer->failed |= !number;
    *is_new = number && *number == MAP_ABSENT;
    if (*is_new)
        *number = (uint32_t)numbers->count;
    return number ? *number : 0;
}

static uint32_t string_index(struct pprof_writer *writer, struct text text) {
    if (!text.length)
        return 0;
    const struct hash128 hash = hash_bytes_wide(text.data, text.length);
    bool is_new;
    const uint32_t index = number_of(writer, &writer->strings, hash.low, hash.high, &is_new);
    if (is_new)
        proto_add_text(writer->out, PPROF_STRING, text);
    return index;
}

static uint32_t string_at(struct pprof_writer *writer, enum table_id table, int column, uint32_t row) {
    return string_index(writer, store_text(writer->store, table, column, row));
}

/* Writes a message of numbers. Those that are 0 are left out. */
static void add_numbers(struct buffer *out, uint32_t field, const uint64_t *numbers, size_t count) {
    const size_t start = proto_begin(out, field);
    for (uint32_t number = 1; number < count; number++)
        if (numbers[number])
            proto_add_varint(out, number, numbers[number]);
    proto_end(out, start);
}

#define ADD_NUMBERS(out, field, ...)                                                                         \
    add_numbers(out, field, (const uint64_t[]){__VA_ARGS__}, COUNT_OF(((const uint64_t[]){__VA_ARGS__})))

/* ---- Stacks ---- */

/* A mapping begins at 0, so that a location's address is its frame's rel_pc. */
static void write_mappings(struct pprof_writer *writer) {
    for (uint32_t row = 0; row < store_rows(writer->store, TABLE_MAPPING); row++) {
        const uint32_t file = string_at(writer, TABLE_MAPPING, MAPPING_NAME, row);
        const uint32_t build_id = string_at(writer, TABLE_MAPPING, MAPPING_BUILD_ID, row);
        ADD_NUMBERS(writer->out, PPROF_MAPPING, [PPROF_ID] = row + 1, [PPROF_MAPPING_LIMIT] = INT64_MAX,
                    [PPROF_MAPPING_FILE] = file, [PPROF_MAPPING_BUILD_ID] = build_id,
                    [PPROF_MAPPING_HAS_FUNCTIONS] = 1);
    }
}

static uint32_t function_of(struct pprof_writer *writer, uint32_t frame) {
    const uint32_t name = string_at(writer, TABLE_FRAME, FRAME_NAME, frame);
    const uint32_t file = string_at(writer, TABLE_FRAME, FRAME_SOURCE_FILE, frame);
    bool is_new;
    const uint32_t id = number_of(writer, &writer->functions, name, file, &is_new);
    if (is_new)
        ADD_NUMBERS(
            writer->out,
            PPROF_FUNCTION, [PPROF_ID] = id, [PPROF_FUNCTION_NAME] = name, [PPROF_FUNCTION_FILE] = file);
    return id;
}

static uint64_t number_or_zero(int64_t cell) {
    return cell != CELL_NULL ? (uint64_t)cell : 0;
}

static const struct pprof_location *location_of(struct pprof_writer *writer, uint32_t callsite) {
    const struct store *store = writer->store;
    struct pprof_location *location = &writer->locations[callsite];
    if (location->id)
        return location;
    struct buffer *message = &writer->message;
    message->length = 0;
    uint32_t frame;
    do {
        frame = store_get_row(store, TABLE_CALLSITE, CALLSITE_FRAME_ID, callsite);
        const uint32_t function = function_of(writer, frame);
        const uint64_t line = number_or_zero(store_get(store, TABLE_FRAME, FRAME_SOURCE_LINE, frame));
        ADD_NUMBERS(message,
                    PPROF_LOCATION_LINE, [PPROF_LINE_FUNCTION] = function, [PPROF_LINE_NUMBER] = line);
        callsite = store_callsite_parent(store, callsite);
    } while (callsite != NO_ROW && store_get(store, TABLE_FRAME, FRAME_INLINED, frame) == 1);
    const uint32_t mapping = job_reference(store, TABLE_FRAME, FRAME_MAPPING, frame, TABLE_MAPPING);
    proto_add_varint(message, PPROF_LOCATION_MAPPING, mapping != NO_ROW ? mapping + 1 : 0);
    proto_add_varint(message, PPROF_LOCATION_ADDRESS,
                     number_or_zero(store_get(store, TABLE_FRAME, FRAME_REL_PC, frame)));
    const struct hash128 hash = hash_bytes_wide(message->data, message->length);
    bool is_new;
    *location = (struct pprof_location){
        number_of(writer, &writer->location_ids, hash.low, hash.high, &is_new), callsite};
    if (is_new) {
        proto_add_varint(message, PPROF_ID, location->id);
        proto_add_text(writer->out, PPROF_LOCATION, buffer_text(message));
    }
    return location;
}

/* ---- Samples ---- */

/* From 1. */
static uint32_t column_of(struct pprof_writer *writer, uint32_t series) {
    const uint32_t kind = string_at(writer, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, series);
    const uint32_t unit = string_at(writer, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UNIT, series);
    bool is_new;
    const uint32_t column = number_of(writer, &writer->columns, kind, unit, &is_new);
    if (is_new)
        ADD_NUMBERS(writer->out, PPROF_SAMPLE_TYPE, [PPROF_TYPE_NAME] = kind, [PPROF_TYPE_UNIT] = unit);
    return column;
}

static bool add_row(struct pprof_writer *writer, struct pprof_row row) {
    const size_t columns = writer->columns.count;
    if (!vec_push(&writer->rows, row) || !vec_reserve(&writer->values, writer->values.count + columns))
        return false;
    memset(writer->values.items + writer->values.count, 0, columns * sizeof *writer->values.items);
    writer->values.count += columns;
    return true;
}

static void sum_series(struct pprof_writer *writer, uint32_t series) {
    const struct store *store = writer->store;
    const uint32_t column = column_of(writer, series);
    const uint32_t utid = store_get_row(store, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_UTID, series);
    const struct rows samples = store_series_samples(store, series);
    for (uint32_t sample = samples.first; sample < samples.end && !writer->failed; sample++) {
        const struct pprof_row row = {
            job_reference(store, TABLE_SAMPLE, SAMPLE_CALLSITE_ID, sample, TABLE_CALLSITE), utid,
            store_get(store, TABLE_SAMPLE, SAMPLE_ARG_SET_ID, sample)};
        bool is_new;
        const size_t number = number_of(writer, &writer->row_ids, (uint64_t)row.callsite << 32 | utid,
                                        (uint64_t)row.args, &is_new);
        writer->failed |= is_new && !add_row(writer, row);
        if (writer->failed)
            return;
        int64_t *value = &writer->values.items[(number - 1) * writer->columns.count + column - 1];
        const int64_t weight = store_get(store, TABLE_SAMPLE, SAMPLE_WEIGHT, sample);
        if (__builtin_add_overflow(*value, weight, value))
            *value = weight > 0 ? INT64_MAX : -INT64_MAX;
    }
}

/* A text label, unless the text has no data. */
static void add_label(struct pprof_writer *writer, struct buffer *sample, struct text key, struct text text,
                      int64_t number) {
    if (text.data ? !text.length : number == CELL_NULL)
        return;
    const uint32_t key_index = string_index(writer, key), text_index = string_index(writer, text);
    ADD_NUMBERS(sample, PPROF_SAMPLE_LABEL, [PPROF_LABEL_KEY] = key_index, [PPROF_LABEL_TEXT] = text_index,
                [PPROF_LABEL_NUMBER] = text.data ? 0 : (uint64_t)number);
}

static void add_labels(struct pprof_writer *writer, struct buffer *sample, const struct pprof_row *row) {
    const struct store *store = writer->store;
    const uint32_t upid = store_get_row(store, TABLE_THREAD, THREAD_UPID, row->utid);
    const struct text none = {0};
    add_label(writer, sample, TEXT("process"), store_text(store, TABLE_PROCESS, PROCESS_NAME, upid),
              CELL_NULL);
    add_label(writer, sample, TEXT("pid"), none, store_get(store, TABLE_PROCESS, PROCESS_PID, upid));
    add_label(writer, sample, TEXT("thread"), store_text(store, TABLE_THREAD, THREAD_NAME, row->utid),
              CELL_NULL);
    add_label(writer, sample, TEXT("tid"), none, store_get(store, TABLE_THREAD, THREAD_TID, row->utid));
    const struct rows args = store_set_args(store, row->args);
    for (uint32_t at = args.first; at < args.end; at++) {
        const struct arg arg = args_get(store, at);
        writer->text.length = 0;
        arg_display(store, arg, &writer->text);
        add_label(writer, sample, arg_bare_key(store_text(store, TABLE_ARG_KEY, ARG_KEY_KEY, arg.key)),
                  arg.type == ARG_INT ? none : buffer_text(&writer->text), arg.bits);
    }
}

static void write_samples(struct pprof_writer *writer) {
    struct buffer sample = {0};
    for (size_t i = 0; i < writer->rows.count && !writer->failed && output_ok(writer->job->output); i++) {
        const struct pprof_row *row = &writer->rows.items[i];
        sample.length = 0;
        size_t start = proto_begin(&sample, PPROF_SAMPLE_LOCATION);
        for (uint32_t callsite = row->callsite; callsite != NO_ROW;) {
            const struct pprof_location *location = location_of(writer, callsite);
            buffer_add_varint(&sample, location->id);
            callsite = location->caller;
        }
        proto_end(&sample, start);
        start = proto_begin(&sample, PPROF_SAMPLE_VALUE);
        for (size_t column = 0; column < writer->columns.count; column++)
            buffer_add_varint(&sample, (uint64_t)writer->values.items[i * writer->columns.count + column]);
        proto_end(&sample, start);
        add_labels(writer, &sample, row);
        proto_add_text(writer->out, PPROF_SAMPLE, buffer_text(&sample));
        output_pump(writer->job->output);
    }
    writer->failed |= sample.failed;
    buffer_free(&sample);
}

/* What a profile that was read from this format said, or 0. */
static uint64_t metadata_number(const struct store *store, struct text name) {
    return number_or_zero(
        store_get(store, TABLE_METADATA, METADATA_INT_VALUE, store_find_metadata(store, name)));
}

static void write_profile(struct pprof_writer *writer) {
    const struct export_job *job = writer->job;
    const struct store *store = writer->store;
    const uint32_t series_count = store_rows(store, TABLE_SAMPLE_SERIES);
    proto_add_text(writer->out, PPROF_STRING, TEXT(""));
    for (uint32_t series = 0; series < series_count; series++)
        if (job_keeps_series(job, series))
            column_of(writer, series);
    const uint32_t shown =
        job->kind.data ? samples_find_series(store, job->kind) : samples_main_series(store);
    const uint32_t shown_kind = string_at(writer, TABLE_SAMPLE_SERIES, SAMPLE_SERIES_KIND, shown);
    proto_add_varint(writer->out, PPROF_DEFAULT_SAMPLE_TYPE, shown_kind);
    const int64_t length = time_between(store_start_ts(store), store_end_ts(store));
    proto_add_varint(writer->out, PPROF_TIME_NANOS, metadata_number(store, TEXT("time_nanos")));
    proto_add_varint(writer->out, PPROF_DURATION_NANOS,
                     length ? (uint64_t)length : metadata_number(store, TEXT("duration_nanos")));
    write_mappings(writer);
    for (uint32_t series = 0; series < series_count; series++)
        if (job_keeps_series(job, series))
            sum_series(writer, series);
    write_samples(writer);
}

bool export_pprof(struct export_job *job) {
    struct pprof_writer writer = {.job = job, .store = job->store, .out = output_buffer(job->output)};
    struct map *maps[] = {&writer.strings, &writer.functions, &writer.location_ids, &writer.columns,
                          &writer.row_ids};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        maps[i]->space = job->store->space;
    writer.rows.space = writer.values.space = job->store->space;
    writer.locations = job_alloc_rows(job, TABLE_CALLSITE, sizeof *writer.locations);
    if (writer.locations)
        write_profile(&writer);
    const bool ok = writer.locations && !writer.failed && !writer.message.failed && !writer.text.failed;
    job_free_rows(job, TABLE_CALLSITE, writer.locations, sizeof *writer.locations);
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    vec_free(&writer.rows);
    vec_free(&writer.values);
    buffer_free(&writer.message);
    buffer_free(&writer.text);
    return ok;
}

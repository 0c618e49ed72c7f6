/* The aggregate _pprof(type, unit, weight, name, ...). Each row is a sample whose stack is the names, the
 * root first and without those that are NULL. The result is a blob in pprof's format.
 *
 * One number serves as a name's place among the strings, and as the id of its function and its location. */
#include "formats/pprof.h"

#include "base/hash.h"
#include "base/map.h"
#include "formats/protobuf.h"
#include "sql/connection.h"

enum {
    ARGUMENT_TYPE,
    ARGUMENT_UNIT,
    ARGUMENT_WEIGHT,
    ARGUMENT_FIRST_NAME
};

/* The strings begin with "", the type and the unit. */
enum {
    STRING_TYPE = 1,
    STRING_UNIT
};

struct pprof_aggregate {
    struct buffer profile, sample;
    struct map numbers; /* Of the names, by their hashes. */
};

static void add_string(struct buffer *out, sqlite3_value *value) {
    const struct text text = sql_text(value);
    proto_add_text(out, PPROF_STRING, text.data ? text : TEXT(""));
}

static void begin_profile(struct buffer *out, sqlite3_value **arguments) {
    proto_add_text(out, PPROF_STRING, TEXT(""));
    add_string(out, arguments[ARGUMENT_TYPE]);
    add_string(out, arguments[ARGUMENT_UNIT]);
    const size_t type = proto_begin(out, PPROF_SAMPLE_TYPE);
    proto_add_varint(out, PPROF_TYPE_NAME, STRING_TYPE);
    proto_add_varint(out, PPROF_TYPE_UNIT, STRING_UNIT);
    proto_end(out, type);
}

static void define_name(struct buffer *out, struct text name, uint32_t number) {
    proto_add_text(out, PPROF_STRING, name);
    const size_t function = proto_begin(out, PPROF_FUNCTION);
    proto_add_varint(out, PPROF_ID, number);
    proto_add_varint(out, PPROF_FUNCTION_NAME, number);
    proto_end(out, function);
    const size_t location = proto_begin(out, PPROF_LOCATION);
    proto_add_varint(out, PPROF_ID, number);
    const size_t line = proto_begin(out, PPROF_LOCATION_LINE);
    proto_add_varint(out, PPROF_LINE_FUNCTION, number);
    proto_end(out, line);
    proto_end(out, location);
}

static uint32_t location_of(struct pprof_aggregate *state, struct text name) {
    const struct hash128 hash = hash_bytes_wide(name.data, name.length);
    uint32_t *number = map_slot(&state->numbers, hash.low, hash.high);
    state->profile.failed |= !number;
    if (number && *number == MAP_ABSENT) {
        *number = STRING_UNIT + (uint32_t)state->numbers.count;
        define_name(&state->profile, name, *number);
    }
    return number ? *number : 0;
}

static void pprof_step(sqlite3_context *call, int count, sqlite3_value **arguments) {
    if (count <= ARGUMENT_FIRST_NAME) {
        sql_fail_call(
            call, "_pprof takes a type, a unit, a weight and names, as in _pprof('time', 'ns', dur, name)");
        return;
    }
    struct pprof_aggregate *state = sqlite3_aggregate_context(call, sizeof *state);
    if (!state)
        return;
    if (!state->profile.length) {
        state->numbers.space = ((struct sql_connection *)sqlite3_user_data(call))->store->space;
        begin_profile(&state->profile, arguments);
    }
    state->sample.length = 0;
    for (int i = count - 1; i >= ARGUMENT_FIRST_NAME; i--)
        if (sql_text(arguments[i]).data)
            proto_add_varint(&state->sample, PPROF_SAMPLE_LOCATION,
                             location_of(state, sql_text(arguments[i])));
    proto_add_varint(&state->sample, PPROF_SAMPLE_VALUE,
                     (uint64_t)sqlite3_value_int64(arguments[ARGUMENT_WEIGHT]));
    proto_add_text(&state->profile, PPROF_SAMPLE, buffer_text(&state->sample));
}

static void pprof_final(sqlite3_context *call) {
    struct pprof_aggregate *state = sqlite3_aggregate_context(call, 0);
    if (!state)
        return;
    if (state->profile.failed || state->sample.failed)
        sqlite3_result_error_nomem(call);
    else /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        sqlite3_result_blob64(call, state->profile.data, state->profile.length, SQLITE_TRANSIENT);
    buffer_free(&state->profile);
    buffer_free(&state->sample);
    map_free(&state->numbers);
}

int pprof_function_register(struct sql_connection *connection) {
    return sqlite3_create_function(connection->sqlite, "_pprof", -1, PURE_FUNCTION_FLAGS, connection, NULL,
                                   pprof_step, pprof_final);
}

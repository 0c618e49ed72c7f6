#include "import/perfetto/android_log.h"

#include "model/kernel/kernel.h"

/* The fields of AndroidLogPacket, and of the messages inside it. */
enum {
    PACKET_EVENTS = 1,
    PACKET_STATS,
    STATS_FAILED = 2
};
enum {
    ENTRY_PID = 2,
    ENTRY_TID,
    ENTRY_WALL_TIME = 5,
    ENTRY_TAG,
    ENTRY_PRIORITY,
    ENTRY_MESSAGE,
    ENTRY_VALUES
};
enum {
    NAMED_KEY = 1,
    NAMED_INT,
    NAMED_FLOAT,
    NAMED_TEXT
};
#define PRIORITY_INFO 4

/* The entries of the binary log have named values in place of a message. */
static void add_value(struct buffer *out, const struct proto_message *value) {
    if (out->length)
        buffer_add_char(out, ' ');
    buffer_add_text(out, message_text(value, NAMED_KEY));
    buffer_add_char(out, '=');
    if (message_has(value, NAMED_TEXT)) {
        buffer_add_char(out, '"');
        buffer_add_text(out, message_text(value, NAMED_TEXT));
        buffer_add_char(out, '"');
    } else if (message_has(value, NAMED_FLOAT)) {
        buffer_add_real(out, proto_float(message_uint(value, NAMED_FLOAT)));
    } else if (message_has(value, NAMED_INT)) {
        buffer_add_int(out, message_int(value, NAMED_INT));
    }
}

static uint32_t message_of(struct perfetto_reader *reader, const struct proto_message *entry,
                           struct text bytes) {
    struct proto_reader proto = proto_open(bytes);
    struct proto_message value;
    reader->scratch.length = 0;
    buffer_add_text(&reader->scratch, message_text(entry, ENTRY_MESSAGE));
    for (struct proto_field field;
         proto_find(&proto, ENTRY_VALUES, &field) && reader_decode(reader, &value, field.bytes);)
        add_value(&reader->scratch, &value);
    return model_string(reader->model, buffer_text(&reader->scratch));
}

static void read_entry(struct perfetto_reader *reader, struct text bytes) {
    struct model *model = reader->model;
    struct proto_message entry;
    int64_t ts;
    if (!reader_decode(reader, &entry, bytes))
        return;
    if (!clocks_convert(&reader->clocks, 0, PB_REALTIME, message_uint(&entry, ENTRY_WALL_TIME), &ts)) {
        READER_WARN(reader, unknown_clock,
                    "no snapshot ties the wall clock of a log entry to the trace's clock");
        return;
    }
    reader->clocks.primary_fixed = true;
    const int32_t priority = message_int32(&entry, ENTRY_PRIORITY);
    const uint32_t ref =
        kernel_ref(model, message_int32(&entry, ENTRY_TID), message_int32(&entry, ENTRY_PID), STRING_NONE);
    kernel_log(model, ts, ref, priority ? priority : PRIORITY_INFO,
               model_string(model, message_text(&entry, ENTRY_TAG)), message_of(reader, &entry, bytes));
    reader_count_unread(reader, bytes,
                        FIELD_BIT(ENTRY_PID) | FIELD_BIT(ENTRY_TID) |
                            (FIELD_BIT(ENTRY_VALUES + 1) - FIELD_BIT(ENTRY_WALL_TIME)));
}

void android_log_read(struct perfetto_reader *reader, struct text packet) {
    struct proto_reader proto = proto_open(packet);
    struct proto_message stats;
    for (struct proto_field field; proto_next(&proto, &field);) {
        if (field.number == PACKET_EVENTS)
            read_entry(reader, field.bytes);
        else if (field.number == PACKET_STATS && reader_decode(reader, &stats, field.bytes) &&
                 message_uint(&stats, STATS_FAILED))
            READER_WARN(reader, recorder_lost_data, "the recorder could not parse some entries of the log");
        else
            reader_skip_fields(reader, 1);
    }
    reader_check(reader, &proto);
}

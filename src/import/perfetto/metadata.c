/* Packets about the trace itself: the machine, attributes, and what the recorder lost. */
#include "import/perfetto/metadata.h"

#include "formats/perfetto_stacks.h"
#include "model/kernel/kernel.h"

/* The fields of SystemInfo and Utsname, of TraceStats and BufferStats, and of ChromeEventBundle. */
enum {
    INFO_UTSNAME = 1,
    INFO_ANDROID_BUILD,
    INFO_SERVICE_VERSION = 4,
    INFO_SDK_VERSION,
    INFO_CPUS = 8,
    INFO_MANUFACTURER = 14,
    INFO_RAM_BYTES = 16,
    UTSNAME_RELEASE = 3
};
enum {
    STATS_BUFFERS = 1,
    STATS_FLUSHES_FAILED = 14,
    BUFFER_CHUNKS_OVERWRITTEN = 3,
    BUFFER_ABI_VIOLATIONS = 9,
    BUFFER_CHUNKS_DISCARDED = 18,
    BUFFER_WRITER_LOSSES = 19
};
enum {
    CHROME_METADATA = 2,
    CHROME_NAME = 1,
    CHROME_TEXT = 2,
    CHROME_BOOL = 3,
    CHROME_INT = 4,
    CHROME_JSON = 5
};

static void add_text(struct perfetto_reader *reader, struct text name, const struct proto_message *message,
                     uint32_t number) {
    if (message_text(message, number).data)
        model_metadata_text(reader->model, name, message_text(message, number));
}

static void add_int(struct perfetto_reader *reader, struct text name, const struct proto_message *message,
                    uint32_t number) {
    if (message_has(message, number))
        model_metadata_int(reader->model, name, message_int(message, number));
}

static void read_system_info(struct perfetto_reader *reader, struct text bytes) {
    static const char *const utsname_keys[] = {"system_name", "system_version", "system_release",
                                               "system_machine"};
    struct proto_message info;
    struct proto_message utsname;
    if (!reader_decode(reader, &info, bytes) ||
        !reader_decode(reader, &utsname, message_text(&info, INFO_UTSNAME)))
        return;
    for (uint32_t i = 0; i < COUNT_OF(utsname_keys); i++)
        add_text(reader, text_of(utsname_keys[i]), &utsname, i + 1);
    add_text(reader, TEXT("android_build_fingerprint"), &info, INFO_ANDROID_BUILD);
    add_text(reader, TEXT("tracing_service_version"), &info, INFO_SERVICE_VERSION);
    add_text(reader, TEXT("android_device_manufacturer"), &info, INFO_MANUFACTURER);
    add_int(reader, TEXT("android_sdk_version"), &info, INFO_SDK_VERSION);
    add_int(reader, TEXT("system_num_cpus"), &info, INFO_CPUS);
    add_int(reader, TEXT("system_ram_bytes"), &info, INFO_RAM_BYTES);
    reader_count_unread(reader, bytes,
                        FIELD_BIT(INFO_UTSNAME) | FIELD_BIT(INFO_ANDROID_BUILD) |
                            FIELD_BIT(INFO_SERVICE_VERSION) | FIELD_BIT(INFO_MANUFACTURER) |
                            FIELD_BIT(INFO_SDK_VERSION) | FIELD_BIT(INFO_CPUS) | FIELD_BIT(INFO_RAM_BYTES));
    if (message_text(&utsname, UTSNAME_RELEASE).length)
        kernel_set_release(reader->model, message_text(&utsname, UTSNAME_RELEASE));
}

static struct text prefixed(struct perfetto_reader *reader, struct text prefix, struct text name) {
    reader->scratch.length = 0;
    buffer_add_text(&reader->scratch, prefix);
    buffer_add_text(&reader->scratch, name);
    return buffer_text(&reader->scratch);
}

/* Returns false if the key names no clock. */
static bool read_clock(struct perfetto_reader *reader, struct text key, int64_t delta_ns) {
    const struct text prefix = TEXT(PB_CLOCK_PREFIX);
    if (!text_starts_with(key, prefix))
        return false;
    const enum trace_clock clock =
        trace_clock_named((struct text){key.data + prefix.length, key.length - prefix.length});
    if (clock == TRACE_CLOCK_UNKNOWN || clock == TRACE_CLOCK_BOOTTIME) /* Snapshots give the boot clock. */
        return false;
    if (delta_ns || reader->clock_named)
        model_sync_clock(reader->model, clock, delta_ns, 0);
    else
        model_set_clock(reader->model, clock);
    reader->clock_named |= delta_ns == 0;
    return true;
}

static void read_attribute(struct perfetto_reader *reader, const struct proto_message *attribute) {
    const struct text own = TEXT(PB_METADATA_PREFIX);
    struct text key = message_text(attribute, PB_ATTRIBUTE_KEY);
    reader->written_by_weft |= text_starts_with(key, TEXT(PB_OWN_PREFIX));
    if (text_equal(key, TEXT(PB_START_ATTRIBUTE)) || text_equal(key, TEXT(PB_END_ATTRIBUTE))) {
        model_reach(reader->model, message_int(attribute, PB_ATTRIBUTE_INT));
        return;
    }
    if (text_equal(key, TEXT(PB_WHOLE_PATHS_ATTRIBUTE))) {
        reader->profile.has_whole_paths = true;
        return;
    }
    if (text_equal(key, TEXT(PB_STATE_BITS_ATTRIBUTE))) {
        kernel_set_release(reader->model, TEXT(PB_STATE_BITS_RELEASE));
        return;
    }
    if (read_clock(reader, key, message_int(attribute, PB_ATTRIBUTE_INT)))
        return;
    key = text_starts_with(key, own) ? (struct text){key.data + own.length, key.length - own.length}
                                     : prefixed(reader, TEXT("trace_attribute."), key);
    if (message_has(attribute, PB_ATTRIBUTE_INT))
        model_metadata_int(reader->model, key, message_int(attribute, PB_ATTRIBUTE_INT));
    else
        add_text(reader, key, attribute, PB_ATTRIBUTE_TEXT);
}

static void read_chrome_metadata(struct perfetto_reader *reader, const struct proto_message *entry) {
    const struct text key = prefixed(reader, TEXT("cr-"), message_text(entry, CHROME_NAME));
    if (message_has(entry, CHROME_INT) || message_has(entry, CHROME_BOOL))
        model_metadata_int(reader->model, key,
                           message_int(entry, message_has(entry, CHROME_INT) ? CHROME_INT : CHROME_BOOL));
    else
        add_text(reader, key, entry, message_has(entry, CHROME_TEXT) ? CHROME_TEXT : CHROME_JSON);
}

static void note_service_loss(struct perfetto_reader *reader, uint64_t count, const char *cause) {
    if (count && !reader->service_lost_data)
        READER_WARN(reader, recorder_lost_data, "%s", cause);
    reader->service_lost_data |= count != 0;
}

/* A trace may report these several times, each time from its start. */
static void read_buffer_stats(struct perfetto_reader *reader, const struct proto_message *buffer) {
    const bool lost =
        message_uint(buffer, BUFFER_CHUNKS_OVERWRITTEN) || message_uint(buffer, BUFFER_CHUNKS_DISCARDED);
    if (lost && !reader->buffer_filled)
        READER_WARN(reader, buffer_full, "a buffer filled up while the trace was recorded");
    reader->buffer_filled |= lost;
    note_service_loss(reader, message_uint(buffer, BUFFER_WRITER_LOSSES), "a writer ran out of room");
    note_service_loss(reader, message_uint(buffer, BUFFER_ABI_VIOLATIONS), "a writer's chunks were damaged");
}

static void read_service_stats(struct perfetto_reader *reader, struct text bytes) {
    struct proto_message stats;
    message_decode(&stats, bytes); /* Damage is reported with the buffers. */
    reader_skip_fields(reader, 1); /* Most of its counts cover the service's whole life, not this trace. */
    note_service_loss(reader, message_uint(&stats, STATS_FLUSHES_FAILED),
                      "a writer did not hand over its last events in time");
}

/* Returns whether the message had other fields too. */
static bool read_each(struct perfetto_reader *reader, struct text bytes, uint32_t number,
                      void (*read)(struct perfetto_reader *reader, const struct proto_message *entry)) {
    struct proto_reader proto = proto_open(bytes);
    struct proto_message entry;
    bool has_others = false;
    for (struct proto_field field; proto_next(&proto, &field);) {
        if (field.number != number)
            has_others = true;
        else if (reader_decode(reader, &entry, field.bytes))
            read(reader, &entry);
    }
    reader_check(reader, &proto);
    return has_others;
}

bool metadata_read(struct perfetto_reader *reader, const struct perfetto_packet *packet) {
    switch (packet->kind) {
    case PB_PACKET_SYSTEM_INFO:
        read_system_info(reader, packet->body);
        return true;
    case PB_PACKET_ATTRIBUTES:
        read_each(reader, packet->body, PB_ATTRIBUTES_ATTRIBUTE, read_attribute);
        return true;
    case PB_PACKET_TRACE_STATS:
        read_each(reader, packet->body, STATS_BUFFERS, read_buffer_stats);
        read_service_stats(reader, packet->body);
        return true;
    case PB_PACKET_CHROME_EVENTS:
        return !read_each(reader, packet->body, CHROME_METADATA, read_chrome_metadata);
    case 0: /* It only changed its sequence's state. */
    case PB_PACKET_SYNC_MARKER:
        return true;
    case PB_PACKET_TRACE_CONFIG: /* These are the recorder's own bookkeeping: no event is lost with them. */
    case PB_PACKET_CHROME_METADATA:
    case PB_PACKET_SERVICE_EVENT:
    case PB_PACKET_TRACE_UUID:
    case PB_PACKET_RANGE_OF_INTEREST:
    case PB_PACKET_PROVENANCE:
        reader_skip_fields(reader, 1);
        return true;
    default:
        return false;
    }
}

/* Decoding that reports what it cannot read. */
#include "import/perfetto/reader.h"

void reader_check(struct perfetto_reader *reader, const struct proto_reader *proto) {
    if (proto->damaged)
        READER_WARN(reader, bad_packet, "a message inside a packet is damaged");
}

bool reader_decode(struct perfetto_reader *reader, struct proto_message *message, struct text bytes) {
    const struct proto_reader outcome = {.damaged = !message_decode(message, bytes)};
    reader_check(reader, &outcome);
    return !outcome.damaged;
}

uint32_t reader_name(struct perfetto_reader *reader, const struct proto_message *message, uint32_t number) {
    const struct text text = message_text(message, number);
    return text.length ? model_string(reader->model, text) : STRING_NONE;
}

void reader_count_unread(struct perfetto_reader *reader, struct text message, uint64_t read) {
    struct proto_reader proto = proto_open(message);
    for (struct proto_field field; proto_next(&proto, &field);)
        reader_skip_fields(reader, field.number >= 64 || !(read >> field.number & 1));
}

/* What the files that write a report's JSON share. */
#ifndef RENDER_REPORT_JSON_H
#define RENDER_REPORT_JSON_H

#include "render/json_parts.h"
#include "render/report.h"

struct report_writer {
    struct buffer *out;
    const struct store *store;
    const struct report *report;
};

/* Writes the members of one item of a list. */
typedef void report_item_writer(const struct report_writer *writer, size_t index);

static inline void put_list(const struct report_writer *writer, const char *name, size_t count,
                            report_item_writer *put_item) {
    json_put_open(writer->out, name, '[');
    for (size_t i = 0; i < count; i++) {
        json_put_open(writer->out, NULL, '{');
        put_item(writer, i);
        json_put_close(writer->out, '}');
    }
    json_put_close(writer->out, ']');
}

/* The members profile, waits, stacks and crashes. */
void report_put_samples(const struct report_writer *writer, size_t top);
/* The members locks, thread_waits, io, idle_io and heap. */
void report_put_calls(const struct report_writer *writer, size_t top);
/* The members gpus, gpu_idle and gpu_operators; build; and requests. */
void report_put_gpus(const struct report_writer *writer, size_t top);
void report_put_build(const struct report_writer *writer, size_t top);
void report_put_requests(const struct report_writer *writer, size_t top);

#endif

/* Writes a log of tasks as Chrome JSON. A wait is an async slice, since waits overlap; a flow joins it to
 * its run. Times are microseconds with three decimals, made from integers. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <weft/task.h>

#include "ring/system.h"

#define JSON_NAME_BYTES (6 * WEFT_TASK_NAME_BYTES)
#define JSON_TIME_BYTES 32

struct task_export {
    char *text; /* NULL to write to fd. */
    size_t capacity, length;
    int fd, error;
    bool any;
};

static void export_text(struct task_export *export, const char *text) {
    const size_t bytes = strlen(text);
    if (export->fd >= 0 && !export->error) {
        export->error = system_write(export->fd, text, bytes);
    } else if (export->length < export->capacity) {
        const size_t room = export->capacity - export->length - 1, part = bytes < room ? bytes : room;
        memcpy(export->text + export->length, text, part);
        export->text[export->length + part] = '\0';
    }
    export->length += bytes;
}

/* The length of the valid sequence of several bytes at `text`, or 0. */
static size_t utf8_sequence_bytes(const unsigned char *text) {
    const size_t bytes = text[0] < 0xc2   ? 0
                         : text[0] < 0xe0 ? 2
                         : text[0] < 0xf0 ? 3
                         : text[0] < 0xf5 ? 4
                                          : 0;
    const unsigned lowest = text[0] == 0xe0 ? 0xa0 : text[0] == 0xf0 ? 0x90 : 0x80;
    const unsigned highest = text[0] == 0xed ? 0x9f : text[0] == 0xf4 ? 0x8f : 0xbf;
    for (size_t i = 1; i < bytes; i++) {
        if (text[i] < (i == 1 ? lowest : 0x80) || text[i] > (i == 1 ? highest : 0xbf))
            return 0;
    }
    return bytes;
}

static void escape_task_name(const char *name, char out[static JSON_NAME_BYTES]) {
    for (const unsigned char *at = (const unsigned char *)name; *at;) {
        const size_t bytes = *at >= 0x80 ? utf8_sequence_bytes(at) : *at >= 0x20 && *at != '"' && *at != '\\';
        if (bytes == 0)
            out += snprintf(out, 7, "\\u%04x", *at >= 0x80 ? 0xfffdU : *at);
        memcpy(out, at, bytes);
        out += bytes;
        at += bytes ? bytes : 1;
    }
    *out = '\0';
}

static const char *microseconds(int64_t ns, char text[static JSON_TIME_BYTES]) {
    const uint64_t size = ns < 0 ? -(uint64_t)ns : (uint64_t)ns;
    (void)snprintf(text, JSON_TIME_BYTES, "%s%" PRIu64 ".%03u", ns < 0 ? "-" : "", size / 1000,
                   (unsigned)(size % 1000));
    return text;
}

static bool export_task(const weft_task *task, void *user) {
    struct task_export *export = user;
    char name[JSON_NAME_BYTES], common[128], args[64], lines[4 * JSON_NAME_BYTES + 1024];
    char post[JSON_TIME_BYTES], waited[JSON_TIME_BYTES], dispatch[JSON_TIME_BYTES], run[JSON_TIME_BYTES];
    escape_task_name(task->name, name);
    (void)snprintf(common, sizeof common, "\"cat\":\"task\",\"pid\":%" PRId32 ",\"tid\":%" PRId32, task->pid,
                   task->tid);
    (void)snprintf(args, sizeof args, "\"args\":{\"prio\":%" PRId32 ",\"type_id\":%" PRIu32 "}",
                   task->priority, task->type_id);
    const uint64_t id = task->sequence + 1;
    (void)snprintf(lines, sizeof lines,
                   "%s\n{\"ph\":\"b\",\"name\":\"QueueWait[%s]\",%s,\"id\":%" PRIu64
                   ",\"ts\":%s,\"bind_id\":%" PRIu64
                   ",\"flow_out\":true,%s},\n{\"ph\":\"e\",\"name\":\"QueueWait[%s]\",%s,\"id\":%" PRIu64
                   ",\"ts\":%s},\n"
                   "{\"ph\":\"X\",\"name\":\"Dispatch[%s]\",%s,\"ts\":%s,\"dur\":%s,\"bind_id\":%" PRIu64
                   ",\"flow_in\":true,%s}",
                   export->any ? "," : "", name, common, id, microseconds(task->post_ns, post), id, args,
                   name, common, id, microseconds(task->post_ns + task->queue_ns, waited), name, common,
                   microseconds(task->dispatch_ns, dispatch), microseconds(task->run_ns, run), id, args);
    export->any = true;
    export_text(export, lines);
    return !export->error;
}

static void export_log(const weft_task_log *log, struct task_export *export) {
    export_text(export, "{\"displayTimeUnit\":\"ns\",\"traceEvents\":[");
    weft_task_log_visit(log, export_task, export);
    export_text(export, "\n]}\n");
}

size_t weft_task_log_to_json(const weft_task_log *log, char *text, size_t bytes) {
    struct task_export export = {.capacity = text ? bytes : 0, .fd = -1};
    export.text = text;
    export_log(log, &export);
    return export.length;
}

weft_status weft_task_log_write_json(const weft_task_log *log, int fd) {
    const int saved_errno = errno;
    struct task_export export = {.fd = fd, .error = fd < 0 ? EBADF : 0};
    export_log(log, &export);
    errno = export.error ? export.error : saved_errno;
    return export.error ? WEFT_ERR_IO : WEFT_OK;
}

/* The sink for the kernel's trace_marker: one line of atrace syntax for each event. The kernel stamps a line
 * as it arrives, so what has a time of its own, and what atrace cannot say, is left out. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "sdk/held_file.h"
#include "sdk/host.h"
#include "sdk/sink_kinds.h"

/* A bar or a line break in a name would end its field. */
static void copy_marker_name(char name[static WEFT_MAX_NAME_BYTES + 1], const char *given) {
    copy_text(name, WEFT_MAX_NAME_BYTES + 1, given);
    for (char *at = name; (at = strpbrk(at, "|\r\n")) != NULL;)
        *at = ' ';
}

static int64_t counter_as_integer(const weft_event *event) {
    const weft_arg *integer = find_option(event->args, WEFT_OPTION_VALUE_INT);
    const weft_arg *real = find_option(event->args, WEFT_OPTION_VALUE_DOUBLE);
    if (integer || !real)
        return integer ? integer->value.i : 0;
    const double value = real->value.d;
    return value > -9e18 && value < 9e18 ? (int64_t)(value + (value < 0 ? -0.5 : 0.5)) : 0;
}

/* The kernel answers EBADF while its tracing is off, which is no failure of the sink. */
static int write_marker(const struct sink *sink, char phase, const weft_event *event, const int64_t *number) {
    char name[WEFT_MAX_NAME_BYTES + 1], line[WEFT_MAX_NAME_BYTES + 64];
    copy_marker_name(name, event->name);
    size_t length = (size_t)snprintf(line, sizeof line, "%c|%" PRId32, phase, event->pid);
    if (phase != 'E')
        length += (size_t)snprintf(line + length, sizeof line - length, "|%s", name);
    if (number)
        length += (size_t)snprintf(line + length, sizeof line - length, "|%" PRId64, *number);
    line[length++] = '\n';
    if (!held_file_is_intact(&sink->file))
        return EBADF;
    const int error = sink_write(sink, line, length);
    return error == EBADF ? 0 : error;
}

int marker_forward(const struct sink *sink, const weft_event *event) {
    int64_t number = (int64_t)event->id;
    switch (event->kind) {
    case WEFT_KIND_BEGIN:
    case WEFT_KIND_END:
        return event->track ? 0 : write_marker(sink, event->kind == WEFT_KIND_BEGIN ? 'B' : 'E', event, NULL);
    case WEFT_KIND_INSTANT: {
        const int error = write_marker(sink, 'B', event, NULL);
        return error ? error : write_marker(sink, 'E', event, NULL);
    }
    case WEFT_KIND_ASYNC_BEGIN:
        return write_marker(sink, 'S', event, &number);
    case WEFT_KIND_ASYNC_END:
        return write_marker(sink, 'F', event, &number);
    case WEFT_KIND_COUNTER:
        number = counter_as_integer(event);
        return write_marker(sink, 'C', event, &number);
    default:
        return 0;
    }
}

/* Tracepoints in the kernel's binary form, as trace.dat and perf.data hold them. They give the same rows as
 * their text does: sched and thread_state, threads' lives, markers, function calls and ftrace_event.
 *
 *     raw = raw_events_open(model, false);
 *     raw_events_describe(raw, text of events/sched/sched_switch/format);
 *     raw_events_add(raw, &(struct raw_event){ts, cpu, pid, bytes, offset});
 *     raw_events_close(raw);
 */
#ifndef IMPORT_FTRACE_RAW_H
#define IMPORT_FTRACE_RAW_H

#include "model/model.h"

struct raw_events;

struct raw_event {
    int64_t ts;
    uint32_t cpu;
    int64_t pid;       /* The process of the thread that was running, or -1. Its tid is in the bytes. */
    struct text bytes; /* From the field common_type on. */
    int64_t offset;    /* In the file, for warnings; or -1. */
    struct text
        printed; /* For trace_printk's events, whose fields alone say nothing: their text. Else absent. */
};

/* Returns NULL after failing the model. Only raw_events_close accepts that. */
struct raw_events *raw_events_open(struct model *model, bool big_endian);
void raw_events_close(struct raw_events *raw);

/* Takes the text of a `format` file. It must come before the events of its kind. */
void raw_events_describe(struct raw_events *raw, struct text description);
/* These two are optional, and must also come first. The comm only serves a thread that no event names. */
void raw_events_name_function(struct raw_events *raw, uint64_t address, struct text name);
void raw_events_name_thread(struct raw_events *raw, int64_t tid, struct text comm);

/* Events may come in any order of time. One that cannot be read is counted. */
void raw_events_add(struct raw_events *raw, const struct raw_event *event);

#endif

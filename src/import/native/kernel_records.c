/* Passes a recording's kernel records to the model. They may be damaged: nothing in them is trusted. */
#include "import/native/kernel_records.h"

#include "model/kernel/kernel.h"
#include "wire/kernel.h"

struct record {
    struct kernel_head head;
    struct kernel_body body;
    struct text text;
};

static uint32_t nameless_ref(struct model *model, int32_t tid, int32_t pid) {
    return kernel_ref(model, tid, pid ? pid : PID_UNKNOWN, STRING_NONE);
}

static uint32_t name_of(struct model *model, const struct record *record) {
    return record->text.length ? model_string(model, record->text) : STRING_NONE;
}

static void add_sample(struct model *model, struct kernel_site site, const char *name, const char *unit,
                       int64_t value) {
    kernel_counter(model, site.ts, site.ref, OWNER_PROCESS, model_string(model, text_of(name)),
                   model_string(model, text_of(unit)), value);
}

/* The share of a CPU used between two readings stands at the first, because a sample lasts until the next. */
static void add_cpu_time(struct model *model, const struct kernel_body *body, struct kernel_site site) {
    add_sample(model, site, "cpu.time", "ns", body->value);
    if (body->other <= 0 || site.ts < 0)
        return;
    site.ts -= (int64_t)body->other * 1000;
    add_sample(model, site, "cpu.usage", "%", body->number);
}

static void add_fork(struct model *model, const struct record *record, struct kernel_site site) {
    const int32_t tid = record->body.other, pid = record->body.number;
    kernel_fork(model, site, tid == pid ? FORK_PROCESS : FORK_THREAD,
                kernel_ref(model, tid, pid ? pid : PID_UNKNOWN, name_of(model, record)));
}

static void add_record(struct model *model, const struct record *record) {
    const struct kernel_head *head = &record->head;
    const struct kernel_body *body = &record->body;
    const struct kernel_site site = {head->ts, head->cpu == KERNEL_NO_CPU ? CPU_UNKNOWN : head->cpu,
                                     nameless_ref(model, head->tid, head->pid)};
    switch (head->kind) {
    case KERNEL_SWITCH_IN:
        kernel_switch_in(model, site);
        break;
    case KERNEL_SWITCH_OUT:
        kernel_switch_out(model, site, head->flags & KERNEL_FLAG_PREEMPTED);
        break;
    case KERNEL_EXIT:
        kernel_exit(model, site);
        break;
    case KERNEL_SWITCH:
        kernel_switch(model, site, kernel_state_of_bits(body->value), nameless_ref(model, body->other, 0),
                      body->number);
        break;
    case KERNEL_WAKE:
        kernel_wake(model, site,
                    (head->flags & KERNEL_FLAG_NO_WAKER ? WAKE_NO_WAKER : WAKE_WAKING) |
                        (head->flags & KERNEL_FLAG_IN_INTERRUPT ? WAKE_IN_INTERRUPT : 0),
                    nameless_ref(model, body->other, 0));
        break;
    case KERNEL_FORK:
        add_fork(model, record, site);
        break;
    case KERNEL_EXEC:
        kernel_exec(model, site, body->other, name_of(model, record));
        break;
    case KERNEL_RENAME:
        kernel_rename(model, site, name_of(model, record));
        break;
    case KERNEL_DESCRIBE:
        kernel_describe(
            model, site.ts,
            kernel_ref(model, head->tid, head->pid ? head->pid : PID_UNKNOWN, name_of(model, record)),
            STRING_NONE, body->other ? body->other : PID_UNKNOWN);
        break;
    case KERNEL_LOST:
        if (head->flags & KERNEL_FLAG_MARKERS_ONLY)
            model_count(model, STAT_kernel_events_lost, MAX(body->value, 1));
        else
            kernel_lost(model, site.ts, site.cpu, body->value);
        break;
    case KERNEL_FREQUENCY:
        kernel_frequency(model, site.ts, (uint32_t)body->number, body->value);
        break;
    case KERNEL_IDLE:
        kernel_idle(model, site.ts, (uint32_t)body->number, body->value);
        break;
    case KERNEL_MARKER:
        model_count(model, STAT_string_too_long, (head->flags & KERNEL_FLAG_CUT) != 0);
        kernel_marker(model, site, record->text);
        break;
    case KERNEL_CPU_TIME:
        add_cpu_time(model, body, site);
        break;
    case KERNEL_MEMORY:
    case KERNEL_ADDRESS_SPACE:
        add_sample(model, site, head->kind == KERNEL_MEMORY ? "mem.rss" : "mem.virt", "bytes", body->value);
        break;
    case KERNEL_RELEASE:
        kernel_set_release(model, record->text);
        break;
    default:
        model_count(model, STAT_kernel_bad_record, 1);
    }
}

static bool decode(const char *data, size_t bytes, struct record *record) {
    *record = (struct record){.text = TEXT("")};
    if (bytes < sizeof record->head)
        return false;
    memcpy(&record->head, data, sizeof record->head);
    const size_t fixed = sizeof record->head + (record->head.kind > KERNEL_EXIT ? sizeof record->body : 0);
    if (record->head.bytes < fixed || record->head.bytes > bytes)
        return false;
    memcpy(&record->body, data + sizeof record->head, fixed - sizeof record->head);
    if (record->head.bytes > fixed)
        record->text = (struct text){data + fixed, strnlen(data + fixed, record->head.bytes - fixed)};
    return true;
}

void kernel_records_import(struct model *model, struct text block) {
    struct record record;
    for (size_t at = 0; at < block.length; at += record.head.bytes) {
        if (!decode(block.data + at, block.length - at, &record)) {
            model_count(model, STAT_kernel_bad_record, 1);
            return;
        }
        add_record(model, &record);
    }
}

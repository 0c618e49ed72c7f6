/* The source for --sched: the switches, forks, execs and exits of one process tree, from perf events. It
 * needs no privilege. A dummy software event counts nothing, but still gets the records that describe its
 * task. */
#include <time.h>

#include "capture/kernel/perf_events.h"
#include "capture/sources/source.h"

static void add_comm(struct kernel_batch *batch, struct kernel_head head, const struct perf_record *record) {
    head.kind = record->comm.is_exec ? KERNEL_EXEC : KERNEL_RENAME;
    batch_add(batch, head, (struct kernel_body){.other = head.tid}, record->comm.name);
    if (record->comm.is_exec) { /* The command may have been running since before it was followed. */
        head.kind = KERNEL_SWITCH_IN;
        batch_add(batch, head, (struct kernel_body){0}, (struct text){0});
    }
}

static void add_to_batch(void *batch, const struct perf_record *record) {
    struct kernel_head head = {
        .ts = record->time, .cpu = record->cpu, .tid = record->tid, .pid = record->pid};
    struct kernel_body body = {0};
    switch (record->type) {
    case PERF_RECORD_SWITCH:
        head.kind = record->context_switch.out ? KERNEL_SWITCH_OUT : KERNEL_SWITCH_IN;
        head.flags = record->context_switch.preempted ? KERNEL_FLAG_PREEMPTED : 0;
        break;
    case PERF_RECORD_FORK:
        head.kind = KERNEL_FORK;
        body = (struct kernel_body){.other = record->child.tid, .number = record->child.pid};
        break;
    case PERF_RECORD_EXIT:
        head.kind = KERNEL_EXIT;
        break;
    case PERF_RECORD_COMM:
        add_comm(batch, head, record);
        return;
    case PERF_RECORD_LOST:
        head.kind = KERNEL_LOST;
        body.value = (int64_t)record->lost;
        break;
    default:
        return;
    }
    if (head.tid > 0 || head.kind == KERNEL_LOST)
        batch_add(batch, head, body, (struct text){0});
}

static void poll_perf(void *events, struct capture *capture, bool last) {
    if (last)
        perf_events_read_last(events, add_to_batch, &capture->batch);
    else
        perf_events_read(events, system_now_ns(), add_to_batch, &capture->batch);
}

static void close_perf(void *events) {
    perf_events_close(events);
    mem_free(events);
}

static weft_status open_perf(struct capture *capture, void **state, weft_error *err) {
    static const struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .size = sizeof attributes,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
        .inherit = 1,
        .exclude_kernel = 1,
        .exclude_hv = 1,
        .comm = 1,
        .task = 1,
        .sample_id_all = 1,
        .comm_exec = 1,
        .use_clockid = 1,
        .context_switch = 1,
        .clockid = CLOCK_MONOTONIC,
    };
    if (!capture->options.sched || capture->options.system || capture->target->kind == TARGET_NONE)
        return WEFT_OK;
    struct perf_events *events = *state = mem_zeroed(1, sizeof *events);
    if (!events)
        return error_nomem(err);
    weft_error refusal;
    if (perf_events_open(events, &attributes, capture->target->pid, &refusal) != WEFT_OK)
        capture->warn("recording without the scheduler's events: %s", refusal.cause);
    return WEFT_OK;
}

const struct source perf_source = {open_perf, poll_perf, close_perf};

/* The processes that signals killed. */
#include <signal.h>

#include "analysis/report/parts.h"

/* A child that is told to end, or whose pipe closes, has not gone wrong. */
static bool is_fault(int64_t signal) {
    return signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
           signal == SIGABRT || signal == SIGTRAP || signal == SIGSYS;
}

static bool ended_run(const struct report_maker *maker, const struct report_crash *crash) {
    const struct store *store = maker->store;
    const uint32_t file = store_get_row(store, TABLE_SAMPLE, SAMPLE_FILE_ID, crash->sample);
    const int64_t pid = store_get(store, TABLE_PROCESS, PROCESS_PID,
                                  store_get_row(store, TABLE_THREAD, THREAD_UPID, crash->utid));
    for (size_t i = 0; i < maker->report->endings.count; i++) {
        const struct report_ending *ending = &maker->report->endings.items[i];
        if (ending->file == file && ending->exit_signal == crash->signal &&
            (ending->pid == CELL_NULL || ending->pid == pid))
            return true;
    }
    return false;
}

static bool add_crash(void *context, const struct sample *sample) {
    const struct report_maker *maker = context;
    const struct store *store = maker->store;
    struct report_crash crash = {sample->row,
                                 sample->utid,
                                 sample_number(store, sample->row, TEXT("signal")),
                                 sample_number(store, sample->row, TEXT("address")),
                                 sample_number(store, sample->row, TEXT("sender_pid")),
                                 sample_text(store, sample->row, TEXT("cause")),
                                 false};
    crash.ended_run = ended_run(maker, &crash);
    return (!crash.ended_run && !is_fault(crash.signal)) || vec_push(&maker->report->crashes, crash);
}

static int compare_crashes(const void *left, const void *right) {
    const struct report_crash *a = left;
    const struct report_crash *b = right;
    return a->ended_run != b->ended_run ? ORDER_OF(b->ended_run, a->ended_run)
                                        : ORDER_OF(a->sample, b->sample);
}

bool report_find_crashes(const struct report_maker *maker) {
    struct report_maker context = *maker;
    const bool ok = samples_visit(maker->store,
                                  &(struct sample_query){.filter = maker->filter, .kind = SAMPLE_KIND_CRASH},
                                  add_crash, &context);
    scratch_sort(&maker->report->crashes, compare_crashes);
    return ok;
}

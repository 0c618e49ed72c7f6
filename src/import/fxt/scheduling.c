/* FXT's scheduling records: switches, old and new, and wake-ups. */
#include "import/fxt/reader.h"
#include "model/kernel/kernel.h"

static uint32_t end_state_of(struct model *model, uint32_t state) {
    static const char *const letters[] = {
        [FXT_THREAD_NEW] = "R",     [FXT_THREAD_RUNNING] = "R", [FXT_THREAD_SUSPENDED] = "T",
        [FXT_THREAD_BLOCKED] = "S", [FXT_THREAD_DYING] = "Z",   [FXT_THREAD_DEAD] = "X"};
    return state < COUNT_OF(letters) ? kernel_state_of_text(model, text_of(letters[state]))
                                     : END_STATE_UNKNOWN;
}

static int64_t int_arg(const struct fxt_reader *reader, const struct fxt_args *args, struct text name,
                       int64_t otherwise) {
    const struct arg *arg = fxt_find_arg(reader, args, name);
    return arg && (arg->type == ARG_INT || arg->type == ARG_UINT) ? arg->bits : otherwise;
}

/* Counts the arguments whose names are not in this list, which ends with NULL. */
static void count_unread(struct fxt_reader *reader, const struct fxt_args *args, const char *const *read) {
    size_t unread = args->count;
    for (; *read; read++)
        unread -= fxt_find_arg(reader, args, text_of(*read)) != NULL;
    fxt_skip_fields(reader, unread);
}

static uint32_t ref_of(struct fxt_reader *reader, uint64_t tid, bool idle) {
    return kernel_ref(reader->model, idle ? 0 : (int64_t)tid, PID_UNKNOWN, STRING_NONE);
}

static bool weighs_as_idle(const struct fxt_reader *reader, const struct fxt_args *args, struct text name) {
    return int_arg(reader, args, name, 0) == FXT_IDLE_WEIGHT;
}

/* In these records the idle threads are those of process 0 with priority 0. */
static uint32_t legacy_ref(struct fxt_reader *reader, const struct fxt_thread *thread, uint32_t priority) {
    if (thread->pid == 0)
        return ref_of(reader, (uint64_t)thread->tid, priority == 0);
    return kernel_ref(reader->model, thread->tid, thread->pid, STRING_NONE);
}

static void read_legacy_switch(struct fxt_reader *reader, uint64_t header, struct fxt_cursor *words) {
    struct fxt_thread spares[2];
    const int64_t ts = fxt_read_time(reader, words);
    const struct fxt_thread *from =
        fxt_read_thread(reader, words, fxt_get(header, FXT_LEGACY_OUTGOING), &spares[0]);
    const struct fxt_thread *to =
        fxt_read_thread(reader, words, fxt_get(header, FXT_LEGACY_INCOMING), &spares[1]);
    if (words->overrun || !from || !to)
        return;
    const uint32_t priority = fxt_get(header, FXT_LEGACY_INCOMING_PRIORITY);
    const struct kernel_site site = {ts, fxt_get(header, FXT_LEGACY_CPU),
                                     legacy_ref(reader, from, fxt_get(header, FXT_LEGACY_OUTGOING_PRIORITY))};
    const uint32_t end_state = end_state_of(reader->model, fxt_get(header, FXT_LEGACY_STATE));
    kernel_switch(reader->model, site, end_state, legacy_ref(reader, to, priority), (int32_t)priority);
}

static void read_switch(struct fxt_reader *reader, uint64_t header, struct fxt_cursor *words) {
    struct model *model = reader->model;
    struct fxt_args args;
    const int64_t ts = fxt_read_time(reader, words);
    const uint64_t from = fxt_next_word(words);
    const uint64_t to = fxt_next_word(words);
    fxt_read_args(reader, words, fxt_get(header, FXT_SCHEDULING_ARGS), &args);
    if (words->overrun)
        return;
    const struct kernel_site site = {
        ts, fxt_get(header, FXT_SCHEDULING_CPU),
        ref_of(reader, from, weighs_as_idle(reader, &args, TEXT("outgoing_weight")))};
    const struct arg *letters = fxt_find_arg(reader, &args, TEXT(FXT_STATE_ARG));
    const uint32_t end_state =
        letters && letters->type == ARG_STRING
            ? kernel_state_of_text(model, model_string_text(model, (uint32_t)letters->bits))
            : end_state_of(model, fxt_get(header, FXT_SCHEDULING_STATE));
    const bool to_idle = weighs_as_idle(reader, &args, TEXT("incoming_weight"));
    const struct text priority = to_idle ? TEXT(FXT_IDLE_PRIORITY_ARG) : TEXT("incoming_weight");
    kernel_switch(model, site, end_state, ref_of(reader, to, to_idle),
                  (int32_t)int_arg(reader, &args, priority, PRIORITY_UNKNOWN));
    count_unread(reader, &args,
                 (const char *const[]){"incoming_weight", "outgoing_weight", FXT_STATE_ARG,
                                       FXT_IDLE_PRIORITY_ARG, NULL});
}

static void read_wakeup(struct fxt_reader *reader, uint64_t header, struct fxt_cursor *words) {
    struct fxt_args args;
    const int64_t ts = fxt_read_time(reader, words);
    const uint64_t woken = fxt_next_word(words);
    fxt_read_args(reader, words, fxt_get(header, FXT_SCHEDULING_ARGS), &args);
    if (words->overrun || weighs_as_idle(reader, &args, TEXT("weight")))
        return;
    count_unread(reader, &args, (const char *const[]){"weight", "waker", NULL});
    /* The record's CPU is the one that the thread will run on, not the waker's. */
    const int64_t waker = int_arg(reader, &args, TEXT("waker"), -1);
    const struct kernel_site site = {ts, CPU_UNKNOWN,
                                     waker == -1 ? REF_CURRENT : ref_of(reader, (uint64_t)waker, false)};
    kernel_wake(reader->model, site, waker == -1 ? WAKE_NO_WAKER : WAKE_WAKING, ref_of(reader, woken, false));
}

void fxt_read_scheduling(struct fxt_reader *reader, uint64_t header, struct fxt_cursor *words) {
    const uint32_t type = fxt_get(header, FXT_SCHEDULING_TYPE);
    if (type == FXT_LEGACY_SWITCH)
        read_legacy_switch(reader, header, words);
    else if (type == FXT_SWITCH)
        read_switch(reader, header, words);
    else if (type == FXT_WAKEUP)
        read_wakeup(reader, header, words);
    else {
        model_warn(reader->model, STAT_fxt_record_skipped, reader->offset, "unknown scheduling record %u",
                   type);
        fxt_skip_rest(words);
    }
}

/* Calls nest: a server may call others, or its caller back. So each thread has a stack of the transactions
 * whose slices are open on it. An end is only written for a slice on that stack, since it would otherwise
 * close a slice of the program's own. */
#include "model/kernel/binder.h"

#include "model/kernel/tracker.h"

#define MAX_ARGS 12
#define FLOW_SCOPE 0x62696e646572U /* Keeps the ids of these flows apart from a format's own. */

/* From the kernel's uapi/linux/android/binder.h. */
enum {
    FLAG_ONE_WAY = 0x01,
    FLAG_ROOT_OBJECT = 0x04,
    FLAG_STATUS_CODE = 0x08,
    FLAG_ACCEPT_FDS = 0x10,
    RETURN_DEAD_REPLY = 0x7205,
    RETURN_TRANSACTION_COMPLETE = 0x7206,
    RETURN_FAILED_REPLY = 0x7211,
    RETURN_FROZEN_REPLY = 0x7212
};

struct binder_transaction {
    struct binder_send send;
    uint32_t sender, receiver; /* Utids. The second is NO_ROW until it is received. */
    /* The transaction beneath it on each one's stack, plus one; 0 at the bottom. */
    uint32_t beneath_on_sender, beneath_on_receiver;
    int64_t data_bytes, offsets_bytes; /* -1 when unknown. */
};

struct binder_thread {
    uint32_t top;        /* The innermost open transaction, plus one; or 0. */
    bool awaits_receipt; /* It has sent a reply or a one-way call, and a failure would be about that. */
};

void binder_free(struct binder *binder) {
    vec_free(&binder->transactions);
    vec_free(&binder->threads);
    map_free(&binder->transaction_ids);
}

/* ---- Arguments ---- */

struct binder_args {
    struct model *model;
    struct arg items[MAX_ARGS];
    size_t count;
};

static void add_arg(struct binder_args *args, const char *key, enum arg_type type, int64_t bits) {
    args->items[args->count++] =
        (struct arg){model_arg_key(args->model, model_string(args->model, text_of(key))), type, bits};
}

static void add_text(struct binder_args *args, const char *key, struct buffer *text) {
    model_require(args->model, !text->failed);
    add_arg(args, key, ARG_STRING, model_string(args->model, buffer_text(text)));
    text->length = 0;
}

static void add_send_args(struct binder_args *args, const struct binder_send *send, uint32_t sender) {
    add_arg(args, "transaction id", ARG_INT, (int32_t)send->id);
    add_arg(args, "destination node", ARG_INT, (int32_t)send->node);
    add_arg(args, "destination process", ARG_INT, send->to_pid);
    add_arg(args, "reply transaction?", ARG_BOOL, send->is_reply);
    add_arg(args, "calling tid", ARG_UINT, thread_at(args->model, sender)->tid);
    struct buffer text = {0};
    buffer_printf(&text, "0x%02x %s%s%s%s%s", send->flags,
                  send->flags & FLAG_ONE_WAY ? "this is a one-way call: async, no return; " : "",
                  send->flags & FLAG_ROOT_OBJECT ? "contents are the components root object; " : "",
                  send->flags & FLAG_STATUS_CODE ? "contents are a 32-bit status code; " : "",
                  send->flags & FLAG_ACCEPT_FDS ? "allow replies with file descriptors; " : "",
                  send->flags ? "" : "No Flags Set");
    add_text(args, "flags", &text);
    buffer_printf(&text, "0x%02x Java Layer Dependent", send->code);
    add_text(args, "code", &text);
    buffer_free(&text);
}

static void add_destination(struct binder_args *args, uint32_t utid) {
    if (utid == NO_ROW)
        return;
    const struct thread thread = *thread_at(args->model, utid);
    add_arg(args, "destination thread", ARG_INT, thread.tid);
    if (thread.name != STRING_NONE)
        add_arg(args, "destination name", ARG_STRING, thread.name);
}

static void add_sizes(struct binder_args *args, const struct binder_transaction *transaction) {
    if (transaction->data_bytes < 0)
        return;
    add_arg(args, "data size", ARG_UINT, transaction->data_bytes);
    add_arg(args, "offsets size", ARG_UINT, transaction->offsets_bytes);
}

/* `name` is NULL for an end. */
static struct details details_of(const struct binder_args *args, const char *name) {
    struct model *model = args->model;
    return (struct details){.label = name ? model_label(model, model_string(model, TEXT("binder")),
                                                        model_string(model, text_of(name)))
                                          : LABEL_NONE,
                            .args = model_arg_set(model, args->items, args->count)};
}

/* ---- Applying ---- */

/* The record's thread. NULL if the record is to be skipped. */
static struct binder_thread *thread_of(struct kernel_tracker *tracker, const struct kernel_record *record,
                                       uint32_t *utid) {
    struct binder *binder = &tracker->binder;
    *utid = kernel_running_thread(tracker, record);
    if (*utid == NO_ROW || kernel_skips_unpaired(tracker, record))
        return NULL;
    while (*utid >= binder->threads.count)
        if (!model_require(tracker->model, vec_push(&binder->threads, (struct binder_thread){0})))
            return NULL;
    return &binder->threads.items[*utid];
}

static struct binder_transaction *top_of(struct binder *binder, const struct binder_thread *thread) {
    return thread->top ? &binder->transactions.items[thread->top - 1] : NULL;
}

/* If the thread waits for a reply, it does so no longer. */
static bool end_call(struct kernel_tracker *tracker, struct binder_thread *thread, uint32_t utid,
                     int64_t ts) {
    const struct binder_transaction *call = top_of(&tracker->binder, thread);
    if (!call || call->sender != utid)
        return false;
    struct binder_args args = {.model = tracker->model};
    add_destination(&args, call->receiver);
    add_sizes(&args, call);
    slice_end(tracker->model, track_of_thread(tracker->model, utid), ts, details_of(&args, NULL));
    thread->top = call->beneath_on_sender;
    return true;
}

static void end_service(struct kernel_tracker *tracker, struct binder_thread *thread, uint32_t utid,
                        int64_t ts, struct binder_args *args) {
    const struct binder_transaction *call = top_of(&tracker->binder, thread);
    if (!call) {
        model_count(tracker->model, STAT_binder_unmatched, 1);
        return;
    }
    add_destination(args, call->sender);
    slice_end(tracker->model, track_of_thread(tracker->model, utid), ts, details_of(args, NULL));
    thread->top = call->beneath_on_receiver;
}

static void apply_send(struct kernel_tracker *tracker, const struct kernel_record *record) {
    struct model *model = tracker->model;
    struct binder *binder = &tracker->binder;
    const struct binder_send *send = record->body;
    uint32_t utid;
    struct binder_thread *thread = thread_of(tracker, record, &utid);
    if (!thread)
        return;
    /* A thread that waits sends nothing. So its call has failed, which the trace need not show. */
    if (end_call(tracker, thread, utid, record->ts))
        model_count(model, STAT_binder_unmatched, 1);
    const struct binder_transaction transaction = {.send = *send,
                                                   .sender = utid,
                                                   .receiver = NO_ROW,
                                                   .beneath_on_sender = thread->top,
                                                   .data_bytes = -1};
    const uint32_t index = (uint32_t)binder->transactions.count;
    if (!model_require(model, vec_push(&binder->transactions, transaction) &&
                                  map_put(&binder->transaction_ids, send->id, 0, index)))
        return;
    struct binder_args args = {.model = model};
    add_send_args(&args, send, utid);
    thread->awaits_receipt = send->is_reply || send->flags & FLAG_ONE_WAY;
    if (send->is_reply) {
        end_service(tracker, thread, utid, record->ts, &args);
        return;
    }
    struct details details =
        details_of(&args, thread->awaits_receipt ? "binder transaction async" : "binder transaction");
    flow_attach(model, FLOW_BEGIN, hash_pair(FLOW_SCOPE, index), record->ts, &details);
    if (thread->awaits_receipt) {
        slice_complete(model, track_of_thread(model, utid), record->ts, 0, details);
    } else {
        slice_begin(model, track_of_thread(model, utid), record->ts, details);
        thread->top = index + 1;
    }
}

static void apply_receive(struct kernel_tracker *tracker, const struct kernel_record *record) {
    struct model *model = tracker->model;
    struct binder *binder = &tracker->binder;
    const uint32_t id = *(const uint32_t *)record->body, index = map_get(&binder->transaction_ids, id, 0);
    uint32_t utid;
    struct binder_thread *thread = thread_of(tracker, record, &utid);
    if (!thread)
        return;
    map_remove(&binder->transaction_ids, id, 0);
    struct binder_transaction *transaction = index == MAP_ABSENT ? NULL : &binder->transactions.items[index];
    if (!transaction || transaction->send.is_reply) {
        model_count(model, STAT_binder_unmatched,
                    !transaction || !end_call(tracker, thread, utid, record->ts));
        return;
    }
    const bool one_way = transaction->send.flags & FLAG_ONE_WAY;
    if (!one_way && transaction->sender == utid) { /* It cannot be on one stack twice. */
        model_count(model, STAT_binder_unmatched, 1);
        return;
    }
    struct binder_args args = {.model = model};
    if (one_way) {
        add_send_args(&args, &transaction->send, transaction->sender);
        add_sizes(&args, transaction);
    }
    struct details details = details_of(&args, one_way ? "binder async rcv" : "binder reply");
    flow_attach(model, FLOW_END, hash_pair(FLOW_SCOPE, index), record->ts, &details);
    transaction->receiver = utid;
    if (one_way) {
        slice_complete(model, track_of_thread(model, utid), record->ts, 0, details);
    } else {
        slice_begin(model, track_of_thread(model, utid), record->ts, details);
        transaction->beneath_on_receiver = thread->top;
        thread->top = index + 1;
    }
}

struct allocate_body {
    int64_t data_bytes, offsets_bytes;
    uint32_t id;
};

static void apply_allocate(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const struct allocate_body *body = record->body;
    const uint32_t index = map_get(&tracker->binder.transaction_ids, body->id, 0);
    if (index == MAP_ABSENT)
        return;
    tracker->binder.transactions.items[index].data_bytes = body->data_bytes;
    tracker->binder.transactions.items[index].offsets_bytes = body->offsets_bytes;
}

static void apply_return(struct kernel_tracker *tracker, const struct kernel_record *record) {
    const bool *failed = record->body;
    uint32_t utid;
    struct binder_thread *thread = thread_of(tracker, record, &utid);
    if (!thread)
        return;
    if (*failed && !thread->awaits_receipt)
        end_call(tracker, thread, utid, record->ts);
    thread->awaits_receipt = false;
}

static const struct kernel_kind SEND = {apply_send, sizeof(struct binder_send), 0};
static const struct kernel_kind RECEIVE = {apply_receive, sizeof(uint32_t), 0};
static const struct kernel_kind ALLOCATE = {apply_allocate, sizeof(struct allocate_body), 0};
static const struct kernel_kind RETURN = {apply_return, sizeof(bool), 0};

/* ---- Queueing ---- */

void binder_send(struct model *model, struct kernel_site site, const struct binder_send *send) {
    kernel_enqueue(model, &SEND, site, send);
}

void binder_receive(struct model *model, struct kernel_site site, uint32_t id) {
    kernel_enqueue(model, &RECEIVE, site, &id);
}

void binder_allocate(struct model *model, struct kernel_site site, uint32_t id, int64_t data_bytes,
                     int64_t offsets_bytes) {
    kernel_enqueue(model, &ALLOCATE, site, &(struct allocate_body){data_bytes, offsets_bytes, id});
}

void binder_return(struct model *model, struct kernel_site site, uint32_t code) {
    const bool failed =
        code == RETURN_DEAD_REPLY || code == RETURN_FAILED_REPLY || code == RETURN_FROZEN_REPLY;
    if (failed || code == RETURN_TRANSACTION_COMPLETE)
        kernel_enqueue(model, &RETURN, site, &failed);
}

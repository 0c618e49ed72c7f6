/* What a decoder makes of one piece of a file of spans, without touching the model: a list of items, in the
 * file's order. All three formats give the same items, so one collector serves them.
 *
 *   OPEN  RESOURCE  OPEN  SCOPE  SPAN EVENT LINK  SPAN  CLOSE  CLOSE
 *
 * A resource describes a service, and a scope the library that made the spans. Each holds for the spans
 * between the OPEN and the CLOSE around it, whether they come before it or after. */
#ifndef IMPORT_SPANS_BATCH_H
#define IMPORT_SPANS_BATCH_H

#include "import/atoms.h"
#include "model/slices/spans.h"

#define SPAN_VALUE_MAX_DEPTH 64

enum span_item_type {
    ITEM_OPEN,
    ITEM_CLOSE,
    ITEM_RESOURCE,
    ITEM_SCOPE,
    ITEM_SPAN,
    ITEM_EVENT,
    ITEM_LINK
};

enum span_status {
    SPAN_STATUS_UNSET,
    SPAN_STATUS_OK,
    SPAN_STATUS_ERROR,
    SPAN_STATUS_COUNT
};

/* The places in an item's `texts`. */
enum span_text {
    SPAN_NAME,
    SPAN_TRACE_ID,
    SPAN_SPAN_ID,
    SPAN_PARENT_ID,
    SPAN_RESOURCE_KEY, /* In Jaeger's format, what a span calls its resource by. */
    SPAN_TRACE_STATE,
    SPAN_STATUS_MESSAGE,
    SPAN_SCOPE_NAME,
    SPAN_SCOPE_VERSION,
    SPAN_TEXT_COUNT
};

struct span_item {
    int64_t ts, end_ts;              /* 0 when absent. */
    uint32_t texts[SPAN_TEXT_COUNT]; /* Atoms. */
    int64_t flags;
    uint32_t first_arg, arg_count;
    uint32_t part_count; /* For a span: so many of the next items are its events, links and own resource. */
    uint32_t offset;     /* In the piece. */
    uint8_t type, kind, status;
};

/* What was passed over. */
struct span_skips {
    int64_t fields;
    int64_t dropped;       /* By the sender, as it says. */
    int64_t other_signals; /* Batches of metrics or logs. */
    int64_t too_deep, damaged;
};

/* Start it zeroed. */
struct span_batch {
    struct atoms atoms;
    VEC(struct span_item) items;
    VEC(struct arg) args; /* Keys and strings are atoms here. */
    struct span_skips skips;
    struct buffer scratch;
    bool failed; /* Memory ran out. */
};

/* Empties it. Returns false when memory runs out. */
bool span_batch_reset(struct span_batch *batch);
void span_batch_free(struct span_batch *batch);

static inline void span_batch_add(struct span_batch *batch, const struct span_item *item) {
    batch->failed |= !vec_push(&batch->items, *item);
}

static inline void span_batch_mark(struct span_batch *batch, enum span_item_type type) {
    span_batch_add(batch, &(struct span_item){.type = (uint8_t)type});
}

ALWAYS_INLINE void span_batch_add_arg(struct span_batch *batch, uint32_t key, enum arg_type type,
                                      int64_t bits) {
    if (UNLIKELY(!vec_push(&batch->args, (struct arg){key, type, bits})))
        batch->failed = true;
}

/* These make atoms of text that need not be padded. `outer` is the path that a key or an index extends. */
uint32_t span_batch_key(struct span_batch *batch, uint32_t outer, const char *key);
uint32_t span_batch_index(struct span_batch *batch, uint32_t outer, uint64_t index);
uint32_t span_batch_string(struct span_batch *batch, struct text text);
uint32_t span_batch_hex(struct span_batch *batch, struct text bytes);

/* An id as lowercase hexadecimal, or ATOM_NONE if it is empty or all zeros. Text may be hexadecimal or
 * base64, and must be padded. */
uint32_t span_batch_id_of_bytes(struct span_batch *batch, struct text bytes);
uint32_t span_batch_id_of_text(struct span_batch *batch, struct text text);
/* The same for a value of any length, given in base64. */
uint32_t span_batch_hex_of_base64(struct span_batch *batch, struct text text);

/* The path of the arguments of a span's nth link. */
uint32_t span_batch_link_path(struct span_batch *batch, uint64_t nth);
/* Adds a link whose attributes are the last arguments, and gives it its ids as two more. */
void span_batch_add_link(struct span_batch *batch, struct span_item *link, uint32_t path);

/* "server" and so on; NULL for SPAN_UNSPECIFIED. */
const char *span_kind_name(enum span_kind kind);

#endif

/* callsite_order lists the call sites so that each is followed by all that it calls, directly or not. A total
 * over a call site and its callees is then the difference of two running totals. */
#include "sql/tables/computed.h"

struct callsite_span {
    uint32_t size;      /* The call sites from it down. */
    uint32_t next_free; /* The place for its next callee. */
};

static weft_status fill(struct store *store, const struct value *arguments, struct stop *stop,
                        struct sql_rows *rows, weft_error *err) {
    (void)arguments;
    const uint32_t count = store_rows(store, TABLE_CALLSITE);
    VEC(struct callsite_span) spans = {.space = store->space};
    if (!vec_reserve(&spans, (size_t)count + 1))
        return space_error(store->space, err);
    /* A caller's id is less than its callees'. The last span stands for the caller of the roots. */
    for (uint32_t id = count; id--;)
        spans.items[MIN(store_callsite_parent(store, id), count)].size += ++spans.items[id].size;
    for (uint32_t id = 0; id < count && !stop_ask_at(stop, id); id++) {
        struct callsite_span *caller = &spans.items[MIN(store_callsite_parent(store, id), count)];
        const uint32_t place = caller->next_free;
        caller->next_free += spans.items[id].size;
        spans.items[id].next_free = place + 1;
        sql_add_int(rows, id);
        sql_add_int(rows, place);
        sql_add_int(rows, (int64_t)place + spans.items[id].size - 1);
    }
    vec_free(&spans);
    return WEFT_OK;
}

const struct computed_table callsite_order_table = {"callsite_order", "id INT, place INT, last_place INT",
                                                    fill};

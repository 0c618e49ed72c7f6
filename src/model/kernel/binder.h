/* Android's binder: calls between processes, as slices with the names and arguments that Perfetto gives them.
 *
 *     caller   |------------ binder transaction ------------|
 *              send                                         receive the reply
 *                 \
 *     server       |------------ binder reply ---------|
 *                  receive                             send the reply
 *
 * A one-way call is an instant on each side. A flow leads from the caller's slice to the server's. */
#ifndef MODEL_KERNEL_BINDER_H
#define MODEL_KERNEL_BINDER_H

#include "model/kernel/kernel.h"

/* What binder_transaction says. */
struct binder_send {
    uint32_t id, node, to_pid, code, flags;
    bool is_reply;
};

/* A zeroed one is ready. */
struct binder {
    VEC(struct binder_transaction) transactions;
    struct map transaction_ids;        /* Of those that are sent and not yet received. */
    VEC(struct binder_thread) threads; /* By utid. */
};

/* In each, site.ref is the thread that does it. */
void binder_send(struct model *model, struct kernel_site site, const struct binder_send *send);
void binder_receive(struct model *model, struct kernel_site site, uint32_t id);
void binder_allocate(struct model *model, struct kernel_site site, uint32_t id, int64_t data_bytes,
                     int64_t offsets_bytes);
/* The driver answers the thread with a BR_ code. */
void binder_return(struct model *model, struct kernel_site site, uint32_t code);

void binder_free(struct binder *binder);

#endif

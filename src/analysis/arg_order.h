/* Puts arguments in order, so that equal values are adjacent and numbers can be ranked. */
#ifndef ANALYSIS_ARG_ORDER_H
#define ANALYSIS_ARG_ORDER_H

#include <math.h>

#include "analysis/interval.h"
#include "store/args.h"

struct ordered_arg {
    uint32_t row; /* Of TABLE_ARG. */
    bool marked;  /* For the caller. */
    struct arg arg;
    double number; /* NAN if it is not one. */
};

static inline struct ordered_arg ordered_arg_read(const struct store *store, uint32_t row) {
    struct ordered_arg read = {row, false, args_get(store, row), NAN};
    if (read.arg.type == ARG_INT)
        read.number = (double)read.arg.bits;
    else if (read.arg.type == ARG_UINT)
        read.number = (double)(uint64_t)read.arg.bits;
    else if (read.arg.type == ARG_REAL)
        read.number = cell_to_real(read.arg.bits);
    return read;
}

/* For qsort: by key, and then the numbers, from the least, before all else. */
static inline int ordered_arg_compare(const void *left, const void *right) {
    const struct ordered_arg *a = left;
    const struct ordered_arg *b = right;
    if (a->arg.key != b->arg.key)
        return ORDER_OF(a->arg.key, b->arg.key);
    if (isnan(a->number) != isnan(b->number))
        return isnan(a->number) ? 1 : -1;
    if (!isnan(a->number) && a->number != b->number)
        return ORDER_OF(a->number, b->number);
    return a->arg.type != b->arg.type ? ORDER_OF(a->arg.type, b->arg.type)
                                      : ORDER_OF(a->arg.bits, b->arg.bits);
}

#endif

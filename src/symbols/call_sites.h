/* The places in a process's code from which a function is called, found by reading that code.
 *
 * On AArch64 a function that calls no other keeps its return address in a register, which /proc does not show
 * of a blocked thread. Many of the C library's system calls are such functions. The unwinder then tries each
 * place that calls it, to see which one fits the stack. Instructions there all have four bytes, so a scan is
 * exact. */
#ifndef SYMBOLS_CALL_SITES_H
#define SYMBOLS_CALL_SITES_H

#include "base/vec.h"
#include "symbols/address_space.h"

struct return_addresses {
    VEC(uint64_t) list;
};

/* Adds the addresses in the process to which the function at `function` may return. That covers calls by way
 * of a library's stub or of a tail call, but not those through a pointer. */
void call_sites_find(struct address_space *space, uint64_t function, struct return_addresses *found);

enum call_verdict {
    CALL_LEADS_ELSEWHERE,
    CALL_MAY_LEAD_THERE,
    CALL_LEADS_THERE
};

/* Whether the call before `return_address` leads to the function at `function`. */
enum call_verdict call_sites_judge(struct address_space *space, uint64_t return_address, uint64_t function);

#endif

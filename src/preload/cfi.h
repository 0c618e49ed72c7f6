/* Reads a binary's call frame information, the tables in .eh_frame that C++ exceptions use too. For each
 * instruction they say where the caller's registers are. The anchor is the "CFA", the value that the stack
 * pointer had before the call. Only three registers matter for walking a stack: the stack pointer, the frame
 * pointer and the return address. */
#ifndef PRELOAD_CFI_H
#define PRELOAD_CFI_H

#include <stdbool.h>
#include <stdint.h>

/* What an offset is added to. */
enum cfi_base {
    CFI_NONE, /* The frame pointer is unchanged; there is no return address, as in a thread's first function.
               */
    CFI_CFA,
    CFI_SP,
    CFI_FP,
    CFI_LINK /* No place in memory: the return address is still in AArch64's link register. */
};

struct cfi_rule {
    int32_t cfa_offset, return_offset, fp_offset;
    uint8_t cfa_base, return_base, fp_base;
    bool cfa_is_stored : 1; /* The CFA is the word at that place, and not the place itself. */
    bool is_signal : 1;     /* The frame is a signal's: its "caller" was interrupted, and made no call. */
};

/* `header` is the binary's .eh_frame_hdr. False if it has no rule for `pc`, or one that needs more than this.
 */
bool cfi_find_rule(const void *header, uintptr_t pc, struct cfi_rule *rule);

#endif

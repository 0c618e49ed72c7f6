/* The few machine instructions that the unwinder has to understand, where the compiler left no rules. */
#ifndef SYMBOLS_INSTRUCTIONS_H
#define SYMBOLS_INSTRUCTIONS_H

#include "base/text.h"
#include "base/word.h"
#include "symbols/frame_rule.h"

#define INSTRUCTIONS_CALL_BYTES 8   /* How much to give of the code before a return address, */
#define INSTRUCTIONS_AHEAD_BYTES 64 /* and of the code from an address on. */

enum call_kind {
    CALL_NONE,
    CALL_DIRECT,
    CALL_INDIRECT
};

enum branch_kind {
    BRANCH_NONE,
    BRANCH_JUMP,
    BRANCH_CALL,
    BRANCH_INDIRECT_JUMP,
    BRANCH_INDIRECT_CALL
};

/* What kind of unconditional branch an instruction is. *distance leads from it to a direct one's target. */
static inline enum branch_kind instructions_aarch64_branch(const void *code, int64_t *distance) {
    const uint32_t word = (uint32_t)load_int32(code);
    *distance = ((int64_t)((word & 0x3ffffff) ^ 0x2000000) - 0x2000000) * 4;
    if ((word & 0x7c000000) == 0x14000000) /* b, bl */
        return word >> 31 ? BRANCH_CALL : BRANCH_JUMP;
    if ((word & 0xfedf0000) == 0xd61f0000) /* br, blr, and their forms that check a signature */
        return word >> 21 & 1 ? BRANCH_INDIRECT_CALL : BRANCH_INDIRECT_JUMP;
    return BRANCH_NONE;
}

/* If AArch64 code is a stub or the rest of one, its length up to and with its jump; otherwise 0. */
size_t instructions_aarch64_stub_bytes(struct text code);

/* What kind of call `code` ends with. For a direct one, *distance leads from the end of `code` to its target.
 */
enum call_kind instructions_last_call(enum machine machine, const unsigned char code[INSTRUCTIONS_CALL_BYTES],
                                      int64_t *distance);
/* Whether the code is a stub that jumps on to a library's function. */
bool instructions_are_stub(enum machine machine, struct text code);
/* Whether it is the system call with which a signal handler returns. */
bool instructions_return_from_signal(enum machine machine, struct text code);
/* If x86-64 code is the start of a function, or does nothing more than return, makes the rule that holds
 * there. */
bool instructions_frame_rule(struct text code, struct frame_rules *rules, struct frame_rule *rule);
/* How far an x86-64 function that begins with this code moves the stack pointer below its frame pointer. */
uint64_t instructions_frame_bytes(struct text code);

#endif

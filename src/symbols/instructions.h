/* The few machine instructions that the unwinder has to understand, where the compiler left no rules. */
#ifndef SYMBOLS_INSTRUCTIONS_H
#define SYMBOLS_INSTRUCTIONS_H

#include "base/text.h"
#include "symbols/frame_rule.h"

#define INSTRUCTIONS_CALL_BYTES 8   /* How much to give of the code before a return address, */
#define INSTRUCTIONS_AHEAD_BYTES 64 /* and of the code from an address on. */

enum call_kind {
    CALL_NONE,
    CALL_DIRECT,
    CALL_INDIRECT
};

/* What kind of call `code` ends with. For a direct one, *distance leads from the end of `code` to its target.
 */
enum call_kind instructions_last_call(enum machine machine, const unsigned char code[INSTRUCTIONS_CALL_BYTES],
                                      int64_t *distance);
/* Whether the code is a stub that jumps on to a library's function. */
bool instructions_are_stub(enum machine machine, struct text code);
/* Whether it is the system call with which a signal handler returns. */
bool instructions_return_from_signal(enum machine machine, struct text code);
/* If the code is the start of a function, or does nothing more than return, makes the rule that holds there.
 */
bool instructions_frame_rule(enum machine machine, struct text code, struct frame_rules *rules,
                             struct frame_rule *rule);
/* How far an x86-64 function that begins with this code moves the stack pointer below its frame pointer. */
uint64_t instructions_frame_bytes(struct text code);

#endif

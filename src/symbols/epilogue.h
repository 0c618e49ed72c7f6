/* Makes a rule for AArch64 code that has none, as the vDSO, a linker's stubs and Python's trampolines. It
 * follows the instructions to a return, and notes what they do to the stack on the way:
 *
 *     pc:  cbz x0, done
 *          ...
 *     done: ldp x29, x30, [sp], #32      CFA = sp + 32; x29 is at CFA - 32, and the return address at CFA -
 * 24 ret */
#ifndef SYMBOLS_EPILOGUE_H
#define SYMBOLS_EPILOGUE_H

#include "base/text.h"
#include "symbols/frame_rule.h"

#define EPILOGUE_REACH_BYTES 1024 /* How much code to give on each side of the pc. */

/* `pc` is an offset into `code`, and `has_link` is false if the function has just made a call. False if no
 * way to a return can be followed. */
bool epilogue_frame_rule(struct text code, size_t pc, bool has_link, struct frame_rules *rules,
                         struct frame_rule *rule);

#endif

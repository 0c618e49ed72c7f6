/* One step up a stack: from a function's registers to its caller's. */
#ifndef SYMBOLS_FRAME_STEP_H
#define SYMBOLS_FRAME_STEP_H

#include "symbols/frame_rule.h"
#include "symbols/stack_reader.h"

/* Each returns false, and leaves the registers alone, if a register or a word of the stack is missing. */
bool frame_step_by_rule(const struct frame_rules *rules, const struct frame_rule *rule,
                        struct stack_reader *stack, struct registers *registers);
/* By the frame record at `record`: the caller's frame pointer, and above it the return address. */
bool frame_step_by_record(uint64_t record, struct stack_reader *stack, struct registers *registers);
/* Out of a function that has put nothing on the stack. */
bool frame_step_from_leaf(struct stack_reader *stack, struct registers *registers);
/* By the registers that the kernel saved when it called a signal handler. */
bool frame_step_by_signal_context(struct stack_reader *stack, struct registers *registers);

#endif

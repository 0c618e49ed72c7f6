/* How to get from a function's registers to its caller's, at one address.
 *
 * Every rule starts from the canonical frame address (CFA): the stack pointer as it was before the call.
 * Three instructions into a typical x86-64 function the rule is
 *
 *     CFA = rsp + 48      the return address is at CFA - 8      the caller's rbx is at CFA - 16
 *
 * The compiler writes such rules as a program, in .eh_frame or .debug_frame, and libdw runs it. That takes
 * microseconds, and a profile meets the same few thousand addresses again and again, so each binary keeps the
 * rules that have been worked out. */
#ifndef SYMBOLS_FRAME_RULE_H
#define SYMBOLS_FRAME_RULE_H

#include <elfutils/libdw.h>

#include "base/map.h"
#include "base/vec.h"
#include "symbols/machine.h"

enum frame_value_kind {
    FRAME_REGISTER_PLUS,    /* A register's value plus `offset`. */
    FRAME_SAVED_AT,         /* The word at the CFA plus `offset`. */
    FRAME_COMPUTED,         /* What a DWARF expression gives: `length` operations from the one at `offset`. */
    FRAME_SAVED_AT_COMPUTED /* The word at that address. */
};

struct frame_value {
    uint8_t kind, target, source, length; /* The target is the caller's register that gets this value. */
    int32_t offset;
};

enum frame_kind {
    FRAME_WITHOUT_RULE,
    FRAME_CALL,
    FRAME_SIGNAL,         /* The caller did not call: a signal interrupted it. */
    FRAME_SIGNAL_CONTEXT, /* The same without a rule. The kernel's ucontext is at the stack pointer. */
    FRAME_ROOT
};

struct frame_rule {
    struct frame_value cfa;
    uint32_t first_value; /* A register that has no value here is the same in the caller. */
    uint8_t value_count, kind;
    /* A plain rule's CFA is a register plus an offset, and it has only saved registers, the return address
     * among them. They lie within this many words below the CFA. 0 for any other rule. */
    uint16_t plain_words;
};

struct frame_rules {
    struct map indexes; /* By address and version. */
    VEC(struct frame_rule) rules;
    VEC(struct frame_value) values;
    VEC(Dwarf_Op) operations;
};

/* Adds a value to the rule that is being made, which must be the only one. False when memory runs out. */
bool frame_rule_add_value(struct frame_rules *rules, struct frame_rule *rule, struct frame_value value);
/* Makes the rule that `cfi`, which may be NULL, gives for an address. False if it gives none. */
bool frame_rule_from_cfi(struct frame_rules *rules, Dwarf_CFI *cfi, enum machine machine, uint64_t address,
                         struct frame_rule *rule);
void frame_rules_free(struct frame_rules *rules);

#endif

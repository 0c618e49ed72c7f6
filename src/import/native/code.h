/* The addresses that the preloaded library refers to, and the stacks that it makes of them.
 *
 * The launcher names an address a little after it is first used, so the name may lie further on in the file,
 * and in the ring of a killed launcher nowhere. Events therefore get labels of their own at once, and those
 * get their names and stacks at the end. An address without a name reads "libfoo.so+0x1234". */
#ifndef IMPORT_NATIVE_CODE_H
#define IMPORT_NATIVE_CODE_H

#include "import/native/profile_records.h"
#include "ring/fields.h"

#define NO_STACK UINT32_MAX

struct named_address {
    uint32_t id, module;
    uint32_t label;    /* A function's; else LABEL_NONE. */
    uint32_t callsite; /* Once it is known: of its own frames alone. */
    int64_t address;
};

struct code_module {
    uint32_t path, build_id;
};

struct code_stack {
    size_t first;
    uint32_t count, callsite;
};

struct code_label {
    uint32_t label, stack;
};

/* A zeroed one is ready. */
struct code_index {
    VEC(struct code_module) modules;
    VEC(struct named_address) addresses;
    VEC(uint32_t) frames; /* Those of all stacks, as the recording has them. */
    VEC(struct code_stack) stacks;
    VEC(struct code_label) labels;
    struct map module_of_id, address_of_id, stack_of_hash, label_of_pair;
};

/* These take the fields of definitions. */
void code_define_module(struct code_index *code, struct model *model, uint32_t id,
                        struct field_reader fields);
void code_define_place(struct code_index *code, struct model *model, uint32_t id, struct field_reader fields);
/* Returns the label for the function's slices. */
uint32_t code_define_function(struct code_index *code, struct model *model, uint32_t id,
                              struct field_reader fields);
/* Returns the string that stands for the variable until it has a name. */
uint32_t code_define_variable(struct code_index *code, struct model *model, struct field_reader fields);

/* Takes the value of a ROLE_STACK. Returns NO_STACK after a failure. */
uint32_t code_stack(struct code_index *code, struct model *model, struct text frames);
uint32_t code_label_with_stack(struct code_index *code, struct model *model, uint32_t label, uint32_t stack);

void code_finish(struct code_index *code, struct model *model, const struct profile_records *names);
/* After that: a stack's call site. Accepts NO_STACK. */
uint32_t code_callsite(const struct code_index *code, uint32_t stack);
void code_free(struct code_index *code);

#endif

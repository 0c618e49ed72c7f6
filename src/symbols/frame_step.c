#include "symbols/frame_step.h"

#include <dwarf.h>

#define EXPRESSION_DEPTH 16
#define RED_ZONE_BYTES 128
/* AArch64 may sign a return address in the bits above these. */
#define AARCH64_ADDRESS_MASK ((UINT64_C(1) << 48) - 1)
#define AARCH64_SIGNAL_REGISTERS 312 /* Where they begin in a signal's frame. */
#define MAX_HANDLER_FRAME_BYTES (256U << 10)

struct frame_context {
    const struct frame_rules *rules;
    const struct registers *registers;
    struct stack_reader *stack;
    bool is_call;
    uint64_t cfa;
};

static bool read_register(const struct registers *registers, uint64_t number, uint64_t *value) {
    if (registers->machine == MACHINE_X86_64 && number == machine_return_address(MACHINE_X86_64))
        *value = registers->pc;
    else if (number < REGISTER_COUNT && registers_have(registers, (unsigned)number))
        *value = registers->values[number];
    else
        return false;
    return true;
}

/* The operations that put a value on DWARF's stack without taking one. */
static bool evaluate_operand(const struct frame_context *context, const Dwarf_Op *operation,
                             uint64_t *value) {
    const unsigned atom = operation->atom;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        *value = atom - DW_OP_lit0;
    else if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        *value = operation->number;
    else if (atom == DW_OP_call_frame_cfa)
        *value = context->cfa;
    else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31 &&
             read_register(context->registers, atom - DW_OP_breg0, value))
        *value += operation->number;
    else if (atom == DW_OP_bregx && read_register(context->registers, operation->number, value))
        *value += operation->number2;
    else
        return false;
    return true;
}

static bool evaluate_binary(unsigned atom, uint64_t *left, uint64_t right) {
    switch (atom) {
    case DW_OP_plus:
        *left += right;
        return true;
    case DW_OP_minus:
        *left -= right;
        return true;
    case DW_OP_mul:
        *left *= right;
        return true;
    case DW_OP_and:
        *left &= right;
        return true;
    case DW_OP_or:
        *left |= right;
        return true;
    case DW_OP_shl:
        *left <<= right & 63;
        return true;
    case DW_OP_shr:
        *left >>= right & 63;
        return true;
    case DW_OP_ge:
        *left = (int64_t)*left >= (int64_t)right;
        return true;
    case DW_OP_drop:
        return true;
    default:
        return false;
    }
}

/* It knows the operations that compilers, linkers and hand-written code use in unwinding rules. */
static bool evaluate(const struct frame_context *context, struct frame_value value, uint64_t *result) {
    uint64_t stack[EXPRESSION_DEPTH];
    size_t depth = 0;
    for (size_t i = 0; i < value.length; i++) {
        const Dwarf_Op *operation = &context->rules->operations.items[(size_t)value.offset + i];
        if (depth < EXPRESSION_DEPTH && evaluate_operand(context, operation, &stack[depth]))
            depth++;
        else if (depth >= 1 && operation->atom == DW_OP_plus_uconst)
            stack[depth - 1] += operation->number;
        else if (depth >= 2 && evaluate_binary(operation->atom, &stack[depth - 2], stack[depth - 1]))
            depth--;
        else if (depth == 0 || operation->atom != DW_OP_deref ||
                 !stack_reader_read(context->stack, stack[depth - 1], &stack[depth - 1]))
            return false;
    }
    if (depth)
        *result = stack[depth - 1];
    return depth > 0;
}

/* On the way out of a function gcc's rules still point to the registers that it has popped already. Such a
 * place is below the stack pointer or, if it is worked out from a popped frame pointer, outside the frame. */
static bool is_restored(const struct frame_context *context, struct frame_value value, uint64_t address) {
    const struct registers *registers = context->registers;
    const uint64_t sp = registers->values[machine_stack_pointer(registers->machine)];
    if (value.target == machine_return_address(registers->machine) || !context->is_call)
        return false;
    if (value.kind == FRAME_SAVED_AT_COMPUTED)
        return address - sp >= context->cfa - sp;
    return context->stack->bottom - address - 1 < RED_ZONE_BYTES;
}

static bool work_out(const struct frame_context *context, struct frame_value value, uint64_t *result) {
    uint64_t address = context->cfa + (uint64_t)(int64_t)value.offset;
    if (value.kind == FRAME_COMPUTED)
        return evaluate(context, value, result);
    if (value.kind == FRAME_REGISTER_PLUS) {
        const bool known = read_register(context->registers, value.source, result);
        if (known)
            *result += (uint64_t)(int64_t)value.offset;
        return known;
    }
    if (value.kind == FRAME_SAVED_AT_COMPUTED && !evaluate(context, value, &address))
        return false;
    if (is_restored(context, value, address))
        return read_register(context->registers, value.target, result);
    return stack_reader_read(context->stack, address, result);
}

/* After a step by a frame record on AArch64 the stack pointer is unknown, since the record may be anywhere in
 * its frame. The frame pointer points to the next record, and the rule says how far that is from the CFA. */
static bool cfa_from_record(const struct frame_context *context, const struct frame_rule *rule,
                            uint64_t *cfa) {
    const unsigned pointer = machine_frame_pointer(MACHINE_AARCH64);
    for (size_t i = 0; i < rule->value_count && context->registers->machine == MACHINE_AARCH64; i++) {
        const struct frame_value value = context->rules->values.items[rule->first_value + i];
        if (value.target == pointer && value.kind == FRAME_SAVED_AT &&
            read_register(context->registers, pointer, cfa)) {
            *cfa -= (uint64_t)(int64_t)value.offset;
            return true;
        }
    }
    return false;
}

static void return_to(struct registers *registers, uint64_t address) {
    registers->pc = registers->machine == MACHINE_AARCH64 ? address & AARCH64_ADDRESS_MASK : address;
    registers->known &= ~(1U << machine_return_address(registers->machine));
}

/* The step for nearly every frame: a plain rule, whose words all lie in the copy and above its start. Returns
 * false, with nothing changed, for any other. */
static bool step_within_copy(const struct frame_rules *rules, const struct frame_rule *rule,
                             const struct stack_reader *stack, struct registers *registers) {
    if (!rule->plain_words || !registers_have(registers, rule->cfa.source))
        return false;
    const uint64_t cfa = registers->values[rule->cfa.source] + (uint64_t)(int64_t)rule->cfa.offset;
    const uint64_t place = cfa - stack->bottom;
    if (place > stack->memory.copy_bytes || place < (uint64_t)8 * rule->plain_words)
        return false;
    const struct frame_value *values = rules->values.items + rule->first_value;
    registers_set(registers, machine_stack_pointer(registers->machine), cfa);
    for (size_t i = 0; i < rule->value_count; i++)
        registers_set(registers, values[i].target,
                      load_word((const char *)stack->memory.copy + place + values[i].offset));
    return_to(registers, registers->values[machine_return_address(registers->machine)]);
    return true;
}

bool frame_step_by_rule(const struct frame_rules *rules, const struct frame_rule *rule,
                        struct stack_reader *stack, struct registers *registers) {
    if (step_within_copy(rules, rule, stack, registers))
        return true;
    struct frame_context context = {rules, registers, stack, rule->kind == FRAME_CALL, 0};
    uint64_t cfa = 0, values[REGISTER_COUNT];
    if (!work_out(&context, rule->cfa, &cfa) && !cfa_from_record(&context, rule, &cfa))
        return false;
    context.cfa = cfa;
    uint32_t changed = 0, found = 0;
    for (size_t i = 0; i < rule->value_count; i++) {
        const struct frame_value value = rules->values.items[rule->first_value + i];
        changed |= 1U << value.target;
        found |= (uint32_t)work_out(&context, value, &values[value.target]) << value.target;
    }
    const unsigned link = machine_return_address(registers->machine);
    if (!((changed >> link & 1 ? found : registers->known) >> link & 1))
        return false;
    registers_set(registers, machine_stack_pointer(registers->machine), cfa);
    registers->known &= ~changed;
    for (; found; found &= found - 1)
        registers_set(registers, (unsigned)__builtin_ctz(found), values[__builtin_ctz(found)]);
    return_to(registers, registers->values[link]);
    return true;
}

bool frame_step_by_record(uint64_t record, struct stack_reader *stack, struct registers *registers) {
    uint64_t pointer, address;
    if (record % 8 || !stack_reader_read(stack, record, &pointer) ||
        !stack_reader_read(stack, record + 8, &address))
        return false;
    /* On AArch64 this is only the least that the stack pointer can be. */
    registers->known = 0;
    registers->values[machine_stack_pointer(registers->machine)] = record + 16;
    if (registers->machine == MACHINE_X86_64)
        registers_set(registers, machine_stack_pointer(registers->machine), record + 16);
    registers_set(registers, machine_frame_pointer(registers->machine), pointer);
    return_to(registers, address);
    return true;
}

bool frame_step_from_leaf(struct stack_reader *stack, struct registers *registers) {
    uint64_t *sp = &registers->values[machine_stack_pointer(registers->machine)], address;
    if (registers->machine == MACHINE_AARCH64) {
        if (!read_register(registers, machine_return_address(MACHINE_AARCH64), &address))
            return false;
    } else {
        if (!stack_reader_read(stack, *sp, &address))
            return false;
        *sp += 8;
    }
    return_to(registers, address);
    return true;
}

/* On AArch64 the kernel puts a frame record above a signal's frame, with the x29 and x30 that the frame has
 * too. That finds the frame when only the least that the stack pointer can be is known. */
static void find_signal_frame(struct stack_reader *stack, struct registers *registers) {
    const unsigned sp = machine_stack_pointer(MACHINE_AARCH64),
                   pointer = machine_frame_pointer(MACHINE_AARCH64);
    const uint64_t record = registers->values[pointer], saved_at = AARCH64_SIGNAL_REGISTERS + pointer * 8;
    uint64_t wanted[2], saved[2];
    if (!registers_have(registers, pointer) || record - registers->values[sp] > MAX_HANDLER_FRAME_BYTES ||
        !stack_reader_read(stack, record, &wanted[0]) || !stack_reader_read(stack, record + 8, &wanted[1]))
        return;
    for (uint64_t at = (registers->values[sp] + 15) & ~UINT64_C(15); at + saved_at < record; at += 16) {
        if (stack_reader_read(stack, at + saved_at, &saved[0]) && saved[0] == wanted[0] &&
            stack_reader_read(stack, at + saved_at + 8, &saved[1]) && saved[1] == wanted[1])
            registers_set(registers, sp, at); /* The last is right: the handler may hold a copy. */
    }
}

/* The kernel's struct rt_sigframe, for each machine. The registers end with the pc. */
bool frame_step_by_signal_context(struct stack_reader *stack, struct registers *registers) {
    static const uint8_t x86_64_order[] = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7};
    const bool is_x86 = registers->machine == MACHINE_X86_64;
    const unsigned count = is_x86 ? COUNT_OF(x86_64_order) : REGISTER_COUNT;
    const unsigned sp = machine_stack_pointer(registers->machine);
    if (!is_x86 && !registers_have(registers, sp))
        find_signal_frame(stack, registers);
    const uint64_t first = registers->values[sp] + (is_x86 ? 40 : AARCH64_SIGNAL_REGISTERS);
    struct registers saved = {.machine = registers->machine};
    for (unsigned i = 0; i < count; i++) {
        uint64_t value;
        if (!registers_have(registers, sp) || !stack_reader_read(stack, first + (uint64_t)i * 8, &value))
            return false;
        registers_set(&saved, is_x86 ? x86_64_order[i] : i, value);
    }
    if (!stack_reader_read(stack, first + (uint64_t)count * 8, &saved.pc))
        return false;
    *registers = saved;
    return true;
}

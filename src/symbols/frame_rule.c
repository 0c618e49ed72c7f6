/* libdw gives every part of a rule as a DWARF expression. The usual ones get forms that need no interpreter.
 */
#include "symbols/frame_rule.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

bool frame_rule_add_value(struct frame_rules *rules, struct frame_rule *rule, struct frame_value value) {
    if (rule->value_count == 0)
        rule->first_value = (uint32_t)rules->values.count;
    if (!vec_push(&rules->values, value))
        return false;
    rule->value_count++;
    return true;
}

static bool fits_offset(Dwarf_Word number) {
    return (int64_t)number == (int32_t)number;
}

static bool keep_expression(struct frame_rules *rules, const Dwarf_Op *operations, size_t count,
                            struct frame_value *value) {
    if (count > UINT8_MAX || !vec_reserve(&rules->operations, rules->operations.count + count))
        return false;
    value->offset = (int32_t)rules->operations.count;
    value->length = (uint8_t)count;
    memcpy(rules->operations.items + rules->operations.count, operations, count * sizeof *operations);
    rules->operations.count += count;
    return true;
}

static bool read_cfa(struct frame_rules *rules, Dwarf_Frame *frame, struct frame_value *cfa) {
    Dwarf_Op *operations = NULL;
    size_t count = 0;
    if (dwarf_frame_cfa(frame, &operations, &count) != 0 || count == 0)
        return false;
    if (count == 1 && operations->atom == DW_OP_bregx && operations->number < REGISTER_COUNT &&
        fits_offset(operations->number2)) {
        *cfa = (struct frame_value){FRAME_REGISTER_PLUS, .source = (uint8_t)operations->number,
                                    .offset = (int32_t)operations->number2};
        return true;
    }
    *cfa = (struct frame_value){.kind = FRAME_COMPUTED};
    return keep_expression(rules, operations, count, cfa);
}

static bool read_value(struct frame_rules *rules, const Dwarf_Op *operations, size_t count,
                       struct frame_value *value) {
    const bool is_value = operations[count - 1].atom == DW_OP_stack_value;
    if (count == 2 && operations[0].atom == DW_OP_call_frame_cfa && operations[1].atom == DW_OP_plus_uconst &&
        fits_offset(operations[1].number)) {
        value->kind = FRAME_SAVED_AT;
        value->offset = (int32_t)operations[1].number;
        return true;
    }
    if (count == 1 && operations[0].atom == DW_OP_regx) {
        value->kind = FRAME_REGISTER_PLUS;
        value->source = (uint8_t)MIN(operations[0].number, REGISTER_COUNT);
        return true;
    }
    value->kind = is_value ? FRAME_COMPUTED : FRAME_SAVED_AT_COMPUTED;
    return keep_expression(rules, operations, count - is_value, value);
}

static bool read_frame(struct frame_rules *rules, Dwarf_Frame *frame, enum machine machine,
                       struct frame_rule *rule) {
    bool is_signal = false;
    const int return_column = dwarf_frame_info(frame, NULL, NULL, &is_signal);
    const unsigned link = machine_return_address(machine);
    *rule = (struct frame_rule){.kind = is_signal ? FRAME_SIGNAL : FRAME_CALL};
    if (return_column < 0 || !read_cfa(rules, frame, &rule->cfa))
        return false;
    for (unsigned number = 0; number <= MAX(link, machine_stack_pointer(machine)); number++) {
        Dwarf_Op storage[3], *operations = NULL;
        size_t count = 0;
        if (dwarf_frame_register(frame, number == link ? return_column : (int)number, storage, &operations,
                                 &count) != 0)
            return false;
        /* Without operations, NULL means unchanged and anything else undefined. */
        if (count == 0 && operations && number == link && return_column == (int)link)
            rule->kind = FRAME_ROOT;
        struct frame_value value = {.target = (uint8_t)number};
        if (count == 0 && number == link && return_column != (int)link)
            value.source = (uint8_t)MIN(return_column, REGISTER_COUNT);
        else if (count == 0 || (count == 2 && operations[1].atom == DW_OP_stack_value &&
                                number == machine_stack_pointer(machine)))
            continue; /* The stack pointer becomes the CFA in any case. */
        else if (!read_value(rules, operations, count, &value))
            return false;
        if (!frame_rule_add_value(rules, rule, value))
            return false;
    }
    return true;
}

static bool read_rule(struct frame_rules *rules, Dwarf_CFI *cfi, enum machine machine, uint64_t address,
                      struct frame_rule *rule) {
    Dwarf_Frame *frame = NULL;
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame) != 0)
        return false;
    const bool found = read_frame(rules, frame, machine, rule);
    free(frame);
    return found;
}

/* glibc's lazy binding on AArch64 has rules that overlook the two words which the stub has pushed. From its
 * second instruction on, they put the return address above the frame. */
static bool is_faulty(struct frame_rules *rules, Dwarf_CFI *cfi, uint64_t address, struct frame_rule rule) {
    if (rule.value_count == 0 && !read_rule(rules, cfi, MACHINE_AARCH64, address + 4, &rule))
        return false;
    for (size_t i = 0; i < rule.value_count; i++) {
        const struct frame_value value = rules->values.items[rule.first_value + i];
        if (value.target == machine_return_address(MACHINE_AARCH64) && value.kind == FRAME_SAVED_AT &&
            value.offset == 8)
            return rule.kind == FRAME_CALL && rule.cfa.source == machine_stack_pointer(MACHINE_AARCH64);
    }
    return false;
}

static uint16_t count_plain_words(const struct frame_rules *rules, const struct frame_rule *rule,
                                  enum machine machine) {
    const unsigned link = machine_return_address(machine);
    bool is_plain =
        rule->kind == FRAME_CALL && rule->cfa.kind == FRAME_REGISTER_PLUS && rule->cfa.source != link;
    bool has_link = false;
    int64_t words = 0;
    for (size_t i = 0; i < rule->value_count; i++) {
        const struct frame_value value = rules->values.items[rule->first_value + i];
        is_plain &= value.kind == FRAME_SAVED_AT && value.offset <= -8;
        has_link |= value.target == link;
        words = MAX(words, (7 - (int64_t)value.offset) / 8);
    }
    return is_plain && has_link && words <= UINT16_MAX ? (uint16_t)words : 0;
}

bool frame_rule_from_cfi(struct frame_rules *rules, Dwarf_CFI *cfi, enum machine machine, uint64_t address,
                         struct frame_rule *rule) {
    const bool found = read_rule(rules, cfi, machine, address, rule) &&
                       !(machine == MACHINE_AARCH64 && is_faulty(rules, cfi, address, *rule));
    if (found)
        rule->plain_words = count_plain_words(rules, rule, machine);
    else
        *rule = (struct frame_rule){0};
    return found;
}

void frame_rules_free(struct frame_rules *rules) {
    map_free(&rules->indexes);
    vec_free(&rules->rules);
    vec_free(&rules->values);
    vec_free(&rules->operations);
}

/* See code.h. */
#include "import/native/code.h"

#include <inttypes.h>
#include <stdio.h>

#include "wire/preload.h"

void code_define_module(struct code_index *code, struct model *model, uint32_t id,
                        struct field_reader fields) {
    struct code_module module = {0};
    for (struct wire_field field; field_read(&fields, &field);) {
        if (field.text)
            *(field.role == ROLE_NAME ? &module.path : &module.build_id) =
                model_string(model, (struct text){field.text, field.text_bytes});
    }
    if (module.path != STRING_NONE)
        model_require(model, vec_push(&code->modules, module) &&
                                 map_put(&code->module_of_id, id, 0, (uint32_t)code->modules.count - 1));
}

static struct named_address read_place(const struct code_index *code, uint32_t id,
                                       struct field_reader fields) {
    const struct field_numbers numbers = field_read_numbers(fields);
    return (struct named_address){id, map_get(&code->module_of_id, numbers.of[ROLE_PARENT], 0), LABEL_NONE,
                                  NO_ROW, (int64_t)numbers.of[ROLE_VALUE]};
}

static uint32_t name_by_address(const struct code_index *code, struct model *model,
                                const struct named_address *place) {
    const struct text path = place->module == MAP_ABSENT
                                 ? TEXT("[unknown]")
                                 : model_string_text(model, code->modules.items[place->module].path);
    const struct text file = path_last_part(path);
    char name[320];
    snprintf(name, sizeof name, "%.*s+0x%" PRIx64, (int)MIN(file.length, 255), file.data,
             (uint64_t)place->address);
    return model_string(model, text_of(name));
}

static void add_place(struct code_index *code, struct model *model, struct named_address place) {
    model_require(model, vec_push(&code->addresses, place) &&
                             map_put(&code->address_of_id, place.id, 0, (uint32_t)code->addresses.count - 1));
}

void code_define_place(struct code_index *code, struct model *model, uint32_t id,
                       struct field_reader fields) {
    add_place(code, model, read_place(code, id, fields));
}

uint32_t code_define_function(struct code_index *code, struct model *model, uint32_t id,
                              struct field_reader fields) {
    struct named_address place = read_place(code, id, fields);
    place.label =
        profile_copy_label(model, model_label(model, model_string(model, TEXT("function")), STRING_NONE));
    add_place(code, model, place);
    return place.label;
}

uint32_t code_define_variable(struct code_index *code, struct model *model, struct field_reader fields) {
    const struct named_address place = read_place(code, 0, fields);
    return name_by_address(code, model, &place);
}

uint32_t code_stack(struct code_index *code, struct model *model, struct text frames) {
    const struct hash128 hash = hash_bytes_wide(frames.data, frames.length);
    const struct code_stack stack = {code->frames.count, (uint32_t)(frames.length / 4), NO_ROW};
    const uint32_t known = map_get(&code->stack_of_hash, hash.low, hash.high),
                   index = (uint32_t)code->stacks.count;
    if (known != MAP_ABSENT || stack.count == 0)
        return known;
    if (code->frames.capacity == 0)
        code->frames.space = model_space(model);
    if (!model_require(model, vec_reserve(&code->frames, stack.first + stack.count) &&
                                  vec_push(&code->stacks, stack) &&
                                  map_put(&code->stack_of_hash, hash.low, hash.high, index)))
        return NO_STACK;
    memcpy(code->frames.items + stack.first, frames.data, (size_t)stack.count * 4);
    code->frames.count += stack.count;
    return index;
}

uint32_t code_label_with_stack(struct code_index *code, struct model *model, uint32_t label, uint32_t stack) {
    uint32_t *slot = stack == NO_STACK ? &label : map_slot(&code->label_of_pair, label, stack);
    if (!model_require(model, slot != NULL) || !slot)
        return label;
    if (*slot == MAP_ABSENT) {
        *slot = profile_copy_label(model, label);
        model_require(model, vec_push(&code->labels, (struct code_label){*slot, stack}));
    }
    return *slot;
}

/* ---- At the end ---- */

static uint32_t callsite_by_address(const struct code_index *code, struct model *model,
                                    const struct named_address *place) {
    const struct code_module *module =
        place->module == MAP_ABSENT ? NULL : &code->modules.items[place->module];
    const struct profile_frame frame = {
        .name = name_by_address(code, model, place),
        .mapping = module ? profile_mapping(model, module->path, module->build_id) : NO_ROW,
        .rel_pc = place->address};
    return profile_callsite(model, NO_ROW, profile_frame(model, &frame));
}

static uint32_t add_frame(const struct code_index *code, struct model *model, uint32_t parent, uint32_t id) {
    const uint32_t place = map_get(&code->address_of_id, id, 0);
    if (place != MAP_ABSENT)
        return profile_callsite_on_top(model, parent, code->addresses.items[place].callsite);
    model_count(model, STAT_stacks_truncated, id == STACK_TRUNCATED);
    const uint32_t name =
        model_string(model, id == STACK_TRUNCATED ? TEXT("[truncated]") : TEXT("[unknown]"));
    return profile_callsite(model, parent, profile_frame_named(model, name));
}

void code_finish(struct code_index *code, struct model *model, const struct profile_records *names) {
    for (size_t i = 0; i < code->addresses.count && model_ok(model); i++) {
        struct named_address *place = &code->addresses.items[i];
        place->callsite = profile_records_callsite(names, place->id);
        if (place->callsite == NO_ROW)
            place->callsite = callsite_by_address(code, model, place);
        if (place->label != LABEL_NONE)
            profile_name_label(model, place->label, place->callsite);
    }
    for (size_t i = 0; i < code->stacks.count && model_ok(model); i++) {
        struct code_stack *stack = &code->stacks.items[i];
        for (size_t at = stack->first + stack->count; at-- > stack->first;)
            stack->callsite = add_frame(code, model, stack->callsite, code->frames.items[at]);
    }
    for (size_t i = 0; i < code->labels.count && model_ok(model); i++)
        profile_set_label_callsite(model, code->labels.items[i].label,
                                   code_callsite(code, code->labels.items[i].stack));
}

uint32_t code_callsite(const struct code_index *code, uint32_t stack) {
    return stack < code->stacks.count ? code->stacks.items[stack].callsite : NO_ROW;
}

void code_free(struct code_index *code) {
    vec_free(&code->modules);
    vec_free(&code->addresses);
    vec_free(&code->frames);
    vec_free(&code->stacks);
    vec_free(&code->labels);
    map_free(&code->module_of_id);
    map_free(&code->address_of_id);
    map_free(&code->stack_of_hash);
    map_free(&code->label_of_pair);
}

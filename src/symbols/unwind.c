/* For each frame the unwinder takes the first of these that applies:
 *
 *   1. the compiler's rule for the address (frame_rule.h);
 *   2. a rule read off the instructions there, if they begin a function, return from one or end a signal
 *      handler (instructions.h), or on AArch64 if they lead to a return (epilogue.h);
 *   3. the chain of frame pointers, which JITs keep.
 *
 * Of a blocked thread only the stack pointer and the pc are known. That is enough for optimised code, until a
 * frame is reached whose rule starts from the frame pointer. Its frame record (the caller's frame pointer and
 * the return address) is then searched for. The stack is also full of return addresses left by calls that
 * ended long ago, so a word counts only if the instruction before it can have called this very function. */
#include "symbols/unwind.h"

#include "symbols/call_sites.h"
#include "symbols/code_regions.h"
#include "symbols/epilogue.h"
#include "symbols/frame_step.h"
#include "symbols/instructions.h"

#define ENTRY_CODE_BYTES 128 /* The code at a binary's entry point often has no rules. */
#define SEARCH_BYTES (256U << 10)
#define TRIAL_FRAMES 512
#define MAX_TRIALS 16
#define MAX_CALL_SITES 2048

struct walk {
    struct address_space *space;
    struct stack_reader *stack;
    struct registers registers;
    bool interrupted; /* The pc is not a return address: this is the first frame, or the first under a signal.
                       */
    bool may_search;
    struct binary *binary; /* Of the present frame; NULL if nothing is mapped there. */
    struct code_address code;
    struct frame_rule rule;
    uint64_t passed_function; /* A frame that the last step has gone past: where its function begins, or 0. */
};

static uint64_t stack_pointer(const struct registers *registers) {
    return registers->values[machine_stack_pointer(registers->machine)];
}

static struct text code_at(const struct walk *walk, uint64_t address,
                           char bytes[static INSTRUCTIONS_AHEAD_BYTES]) {
    return (struct text){bytes,
                         address_space_read_code(walk->space, address, bytes, INSTRUCTIONS_AHEAD_BYTES)};
}

/* Near the start of a mapping there is less code before the pc. */
static bool make_epilogue_rule(struct walk *walk) {
    char bytes[2 * EPILOGUE_REACH_BYTES];
    size_t before = EPILOGUE_REACH_BYTES, length;
    while ((length = address_space_read_code(walk->space, walk->registers.pc - before, bytes,
                                             sizeof bytes)) <= before &&
           before > 0)
        before = before / 8 * 4;
    return epilogue_frame_rule((struct text){bytes, length}, before, walk->interrupted,
                               &walk->binary->contents->rules, &walk->rule);
}

/* Returns false if that rule is not worth keeping, since the code could not be read. */
static bool make_rule(struct walk *walk) {
    const enum machine machine = walk->registers.machine;
    struct binary_contents *contents = walk->binary->contents;
    char bytes[INSTRUCTIONS_AHEAD_BYTES];
    const struct text code = code_at(walk, walk->registers.pc, bytes);
    struct frame_rule *rule = &walk->rule;
    *rule = (struct frame_rule){0};
    if (instructions_return_from_signal(machine, code)) {
        rule->kind = FRAME_SIGNAL_CONTEXT;
    } else if (binary_frame_rule(walk->binary, machine, walk->code.address, rule)) {
        return true;
    } else if (contents->image && contents->image->header.e_entry &&
               walk->code.address - contents->image->header.e_entry < ENTRY_CODE_BYTES &&
               elf_image_function_before(contents->image, walk->code.address) <=
                   contents->image->header.e_entry) {
        rule->kind = FRAME_ROOT;
    } else if (!(machine == MACHINE_X86_64 ? instructions_frame_rule(code, &contents->rules, rule)
                                           : make_epilogue_rule(walk))) {
        *rule = (struct frame_rule){0};
    }
    return code.length > 0;
}

/* Finds the binary and the rule of the frame that the registers are in. */
static void enter_frame(struct walk *walk) {
    /* A call may be a function's last instruction, so its return address may belong to the next function. */
    walk->binary = address_space_find(walk->space, walk->registers.pc - !walk->interrupted, &walk->code);
    walk->rule = (struct frame_rule){0};
    if (!walk->binary)
        return;
    struct frame_rules *rules = &walk->binary->contents->rules;
    const uint64_t version = (uint64_t)walk->code.version << 1 | walk->interrupted;
    const uint32_t index = map_get(&rules->indexes, walk->code.address, version);
    if (index != MAP_ABSENT)
        walk->rule = rules->rules.items[index];
    else if (make_rule(walk) && vec_push(&rules->rules, walk->rule))
        map_put(&rules->indexes, walk->code.address, version, (uint32_t)rules->rules.count - 1);
    if (walk->rule.kind == FRAME_SIGNAL_CONTEXT) /* Nothing called this code: it begins at the pc. */
        walk->code.address += !walk->interrupted;
}

/* The call before a return address. A call to a stub counts as indirect, and so does the kernel's call of a
 * signal handler. *target is 0 unless it is direct. */
static enum call_kind call_before(const struct walk *walk, uint64_t address, uint64_t *target) {
    unsigned char before[INSTRUCTIONS_CALL_BYTES];
    char bytes[INSTRUCTIONS_AHEAD_BYTES];
    int64_t distance = 0;
    *target = 0;
    if (address_space_read_code(walk->space, address - sizeof before, before, sizeof before) < sizeof before)
        return CALL_NONE;
    const enum call_kind kind = instructions_last_call(walk->registers.machine, before, &distance);
    if (kind == CALL_NONE &&
        instructions_return_from_signal(walk->registers.machine, code_at(walk, address, bytes)))
        return CALL_INDIRECT;
    if (kind != CALL_DIRECT)
        return kind;
    if (instructions_are_stub(walk->registers.machine, code_at(walk, address + (uint64_t)distance, bytes)))
        return CALL_INDIRECT;
    *target = address + (uint64_t)distance;
    return CALL_DIRECT;
}

static bool follows_call(const struct walk *walk, const struct registers *caller) {
    uint64_t target;
    return call_before(walk, caller->pc, &target) != CALL_NONE;
}

static bool step(struct walk *walk);

/* Whether a stack that goes on from these registers ends at a root. */
static bool leads_to_root(const struct walk *walk, const struct registers *caller) {
    struct walk trial = {walk->space, walk->stack, .registers = *caller};
    for (int frames = 0; frames < TRIAL_FRAMES; frames++) {
        enter_frame(&trial);
        if (!trial.binary || trial.rule.kind == FRAME_ROOT || !step(&trial))
            return trial.rule.kind == FRAME_ROOT;
    }
    return true;
}

/* Where the present frame's function begins in the process, or 0. */
static uint64_t function_start(const struct walk *walk) {
    uint64_t start = binary_function_start(walk->binary, walk->code.address);
    const struct symbol *symbol = start ? NULL : binary_function_at(walk->binary, walk->code.address);
    start = symbol ? symbol->start : start;
    return start ? walk->registers.pc - !walk->interrupted - (walk->code.address - start) : 0;
}

/* On AArch64 a record does not give the caller's stack pointer, but the rule that starts from it does. */
static void step_from_record_by_rule(const struct walk *walk, uint64_t record, struct registers *caller) {
    struct registers exact = walk->registers;
    registers_set(&exact, machine_frame_pointer(exact.machine), record);
    if (frame_step_by_rule(&walk->binary->contents->rules, &walk->rule, walk->stack, &exact) &&
        exact.pc == caller->pc)
        *caller = exact;
}

/* Steps by a frame record that has to be found first. `callee` is where the record's function begins, or 0 if
 * that is not known. The best record is one where the function's first instructions put it; then one after a
 * direct call of the function; then the nearest from which the stack leads to its root. */
static bool step_by_search(struct walk *walk, uint64_t callee) {
    char bytes[INSTRUCTIONS_AHEAD_BYTES];
    const bool has_prologue = callee && walk->registers.machine == MACHINE_X86_64;
    const uint64_t frame_bytes = has_prologue ? instructions_frame_bytes(code_at(walk, callee, bytes)) : 0;
    const uint64_t first = stack_pointer(&walk->registers) + frame_bytes;
    struct registers caller = walk->registers, best = {0};
    uint64_t target = 0, best_target = 0;
    int trials = 0;
    for (uint64_t record = first;
         record - first < SEARCH_BYTES && frame_step_by_record(record, walk->stack, &caller); record += 8) {
        const enum call_kind call = call_before(walk, caller.pc, &target);
        if (call == CALL_NONE)
            continue;
        if (callee && walk->registers.machine == MACHINE_AARCH64)
            step_from_record_by_rule(walk, record, &caller);
        const bool is_sure = callee && (target == callee || (record == first && frame_bytes > 0));
        const bool may_be =
            !best.pc && (call == CALL_INDIRECT || !callee || record == first) && trials++ < MAX_TRIALS;
        if (is_sure || (may_be && leads_to_root(walk, &caller))) {
            best = caller;
            best_target =
                trials > 1 ? 0 : target; /* Beyond a record that led nowhere, it may be an old call's. */
        }
        if (is_sure || (best.pc && (!callee || record == first)))
            break;
    }
    walk->stack->missed = false;
    if (best.pc) {
        walk->registers = best;
        walk->passed_function = callee ? 0 : best_target ? best_target : ADDRESS_OF_UNKNOWN_CALLER;
    }
    return best.pc != 0;
}

/* How well the stack fits if the present function returns to `link`. Leaves *caller in the caller's frame. */
static enum call_verdict try_link(const struct walk *walk, uint64_t link, struct walk *caller) {
    *caller = (struct walk){walk->space, walk->stack, .registers = walk->registers};
    registers_set(&caller->registers, machine_return_address(MACHINE_AARCH64), link);
    if (!frame_step_by_rule(&walk->binary->contents->rules, &walk->rule, walk->stack, &caller->registers))
        return CALL_LEADS_ELSEWHERE;
    enter_frame(caller);
    struct walk next = *caller;
    if (caller->rule.kind != FRAME_CALL || !step(&next))
        return CALL_LEADS_ELSEWHERE;
    uint64_t target;
    if (call_before(walk, next.registers.pc, &target) == CALL_NONE)
        return CALL_LEADS_ELSEWHERE;
    const enum call_verdict verdict =
        call_sites_judge(walk->space, next.registers.pc, function_start(caller));
    return verdict == CALL_MAY_LEAD_THERE && !leads_to_root(walk, &next.registers) ? CALL_LEADS_ELSEWHERE
                                                                                   : verdict;
}

/* Steps from an AArch64 function whose return address is in a register that is not known, if of all its
 * callers one fits the stack better than any other. One that calls it in several places is given without a
 * line. */
static bool step_by_call_sites(struct walk *walk) {
    struct return_addresses links = {0};
    struct walk best = {0}, caller;
    enum call_verdict best_verdict = CALL_LEADS_ELSEWHERE;
    bool has_rival = false, has_other_place = false;
    call_sites_find(walk->space, function_start(walk), &links);
    for (size_t i = 0; i < MIN(links.list.count, MAX_CALL_SITES); i++) {
        const enum call_verdict verdict = try_link(walk, links.list.items[i], &caller);
        if (verdict > best_verdict) {
            best = caller;
            best_verdict = verdict;
            has_rival = has_other_place = false;
        } else if (verdict == best_verdict && verdict != CALL_LEADS_ELSEWHERE) {
            has_rival |= function_start(&caller) != function_start(&best);
            has_other_place = true;
        }
    }
    has_rival |= links.list.count > MAX_CALL_SITES && best_verdict != CALL_LEADS_THERE;
    vec_free(&links.list);
    const bool is_found = best_verdict != CALL_LEADS_ELSEWHERE && !has_rival;
    if (is_found && has_other_place) {
        walk->passed_function = function_start(&best);
        (void)step(&best);
    }
    if (is_found)
        walk->registers = best.registers;
    walk->stack->missed = false;
    return is_found;
}

static bool step_with_rule(struct walk *walk) {
    const enum machine machine = walk->registers.machine;
    if (walk->rule.kind == FRAME_SIGNAL_CONTEXT)
        return frame_step_by_signal_context(walk->stack, &walk->registers);
    if (frame_step_by_rule(&walk->binary->contents->rules, &walk->rule, walk->stack, &walk->registers))
        return true;
    if (walk->stack->missed || !walk->may_search ||
        registers_have(&walk->registers, machine_frame_pointer(machine)))
        return false;
    /* An AArch64 function that calls no other keeps its return address in a register. If its caller cannot be
     * told from the code, the first record on the stack is that caller's. */
    const bool has_record = walk->rule.cfa.source != machine_stack_pointer(machine);
    if (!has_record && machine == MACHINE_AARCH64 && step_by_call_sites(walk))
        return true;
    const uint64_t callee = has_record ? function_start(walk) : 0;
    return (callee || machine == MACHINE_AARCH64) && step_by_search(walk, callee);
}

static bool take_if_called(struct walk *walk, bool stepped, const struct registers *caller) {
    if (!stepped || !follows_call(walk, caller))
        return false;
    walk->registers = *caller;
    return true;
}

static bool step_without_rule(struct walk *walk) {
    const enum machine machine = walk->registers.machine;
    const unsigned pointer = machine_frame_pointer(machine);
    const bool is_generated = walk->binary && walk->binary->kind == BINARY_GENERATED;
    struct registers caller = walk->registers;
    /* Hand-written functions seldom make a frame, and a jump to a bad address makes none. */
    if (walk->interrupted && !is_generated && (machine == MACHINE_X86_64 || !walk->binary) &&
        take_if_called(walk, frame_step_from_leaf(walk->stack, &caller), &caller))
        return true;
    /* Code whose file is missing may have no frame pointer, and the chain would then pass over its callers.
     */
    if (!walk->binary || !(is_generated || walk->binary->contents->image))
        return false;

    caller = walk->registers;
    const uint64_t record = caller.values[pointer];
    struct code_address code;
    if (!registers_have(&caller, pointer)) {
        const bool found = walk->may_search && step_by_search(walk, 0);
        walk->passed_function = 0; /* The record was this frame's own. */
        return found;
    }
    if (record - stack_pointer(&caller) < UINT32_MAX && frame_step_by_record(record, walk->stack, &caller) &&
        (caller.pc == 0 || address_space_find(walk->space, caller.pc - 1, &code))) {
        walk->registers = caller;
        return true;
    }
    /* Python's trampolines keep one word on the stack and no frame pointer. This serves when their code
     * cannot be read. */
    caller = walk->registers;
    for (int words = 0; words < 2 && is_generated && machine == MACHINE_X86_64; words++)
        if (take_if_called(walk, frame_step_from_leaf(walk->stack, &caller), &caller))
            return true;
    return false;
}

/* Moves to the caller's registers. The stack pointer has to rise, or a damaged stack could lead in a circle.
 */
static bool step(struct walk *walk) {
    const uint64_t before = stack_pointer(&walk->registers);
    const bool is_signal = walk->rule.kind == FRAME_SIGNAL || walk->rule.kind == FRAME_SIGNAL_CONTEXT;
    walk->stack->missed = false;
    walk->passed_function = 0;
    if (!(walk->rule.kind == FRAME_WITHOUT_RULE ? step_without_rule(walk) : step_with_rule(walk)))
        return false;
    const uint64_t after = stack_pointer(&walk->registers);
    const bool rose = after > before || (after == before && walk->interrupted);
    walk->interrupted = is_signal;
    return rose || is_signal;
}

struct unwind_result unwind_stack(struct address_space *space, const struct registers *registers,
                                  struct stack_memory memory, struct code_address *frames, size_t capacity) {
    struct stack_reader stack;
    stack.space = space;
    stack.memory = memory;
    stack.bottom = stack.window_start = stack_pointer(registers);
    stack.window_bytes = 0;
    struct walk walk = {space, &stack, *registers, .interrupted = true, .may_search = true};
    struct unwind_result result = {0, UNWIND_TOO_DEEP, stack.bottom};
    bool unmapped = false;
    space->generated_is_current = space->generated_is_current && !space->is_live;

    while (result.count < capacity) {
        enter_frame(&walk);
        unmapped |= !walk.binary;
        if (walk.binary || walk.interrupted)
            frames[result.count++] = walk.code;
        const bool stepped = walk.rule.kind != FRAME_ROOT && step(&walk);
        if (stepped)
            result.stack_top = MAX(result.stack_top, stack_pointer(&walk.registers));
        if (!stepped || (walk.registers.pc == 0 && !walk.interrupted)) {
            result.end = stepped || walk.rule.kind == FRAME_ROOT ? UNWIND_ROOT
                         : stack.missed                          ? UNWIND_OUT_OF_STACK
                                                                 : UNWIND_LOST;
            break;
        }
        if (walk.passed_function && result.count < capacity)
            address_space_find(space, walk.passed_function, &frames[result.count++]);
    }
    if (unmapped)
        result.end = UNWIND_UNMAPPED;
    return result;
}

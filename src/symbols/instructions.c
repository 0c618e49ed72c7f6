#include "symbols/instructions.h"

#define X86_ENDBR64 "\xf3\x0f\x1e\xfa"
#define X86_PUSH_RBP "\x55"
#define X86_MOV_RSP_TO_RBP "\x48\x89\xe5"
#define X86_ADD_TO_RSP "\xc4"
#define X86_SUBTRACT_FROM_RSP "\xec"
#define AARCH64_MAX_STUB_BYTES 24

/* Moves past `bytes` if the code starts with them. */
static bool take(struct text *code, struct text bytes) {
    if (!text_starts_with(*code, bytes))
        return false;
    *code = (struct text){code->data + bytes.length, code->length - bytes.length};
    return true;
}

/* The length of a call through a register or memory, "ff /2", from the two bytes after its opcode; or 0. */
static size_t x86_indirect_call_length(unsigned operand, unsigned index) {
    const unsigned mode = operand >> 6, base = operand & 7;
    if ((operand >> 3 & 7) != 2)
        return 0;
    if (mode == 3)
        return 2;
    const bool has_index = base == 4;
    const bool is_absolute = mode == 0 && (has_index ? (index & 7) == 5 : base == 5);
    return 2 + (size_t)has_index + (mode == 1 ? 1 : mode == 2 || is_absolute ? 4 : 0);
}

enum call_kind instructions_last_call(enum machine machine, const unsigned char code[INSTRUCTIONS_CALL_BYTES],
                                      int64_t *distance) {
    const unsigned char *end = code + INSTRUCTIONS_CALL_BYTES;
    if (machine == MACHINE_AARCH64) {
        const enum branch_kind kind = instructions_aarch64_branch(end - 4, distance);
        *distance -= 4;
        return kind == BRANCH_CALL ? CALL_DIRECT : kind == BRANCH_INDIRECT_CALL ? CALL_INDIRECT : CALL_NONE;
    }
    *distance = load_int32(end - 4);
    if (end[-5] == 0xe8)
        return CALL_DIRECT;
    for (size_t length = 2; length < INSTRUCTIONS_CALL_BYTES; length++) {
        const unsigned char *start = end - length;
        if (start[0] == 0xff && x86_indirect_call_length(start[1], length > 2 ? start[2] : 0) == length)
            return CALL_INDIRECT;
    }
    return CALL_NONE;
}

/* Linkers make stubs of these, and use only the two registers that are set aside for them. */
size_t instructions_aarch64_stub_bytes(struct text code) {
    for (size_t at = 0; at + 4 <= MIN(code.length, AARCH64_MAX_STUB_BYTES); at += 4) {
        const uint32_t word = (uint32_t)load_int32(code.data + at);
        if ((word & ~0x20U) == 0xd61f0200) /* br x16, br x17 */
            return at + 4;
        if (word != 0xd503245f &&                /* bti c */
            (word & ~0x40U) != 0xd503219f &&     /* autia1716, autib1716 */
            (word & 0x9f00001f) != 0x90000010 && /* adrp x16, page */
            (word & 0xffc003ff) != 0xf9400211 && /* ldr x17, [x16, offset] */
            (word & 0xffc003ff) != 0x91000210)   /* add x16, x16, offset */
            break;
    }
    return 0;
}

bool instructions_are_stub(enum machine machine, struct text code) {
    if (machine == MACHINE_AARCH64)
        return instructions_aarch64_stub_bytes(code) > 0;
    take(&code, TEXT(X86_ENDBR64));
    take(&code, TEXT("\xf2"));
    return take(&code, TEXT("\xff\x25"));
}

bool instructions_return_from_signal(enum machine machine, struct text code) {
    if (machine == MACHINE_AARCH64) /* mov x8, #139; svc #0 */
        return take(&code, TEXT("\x68\x11\x80\xd2\x01\x00\x00\xd4"));
    return take(&code, TEXT("\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05")) || /* mov $15, %rax; syscall */
           take(&code, TEXT("\xb8\x0f\x00\x00\x00\x0f\x05"));
}

/* An addition to the stack pointer or a subtraction from it, of a constant. */
static bool take_stack_change(struct text *code, const char *operation, int32_t *bytes) {
    if (code->length < 4 || code->data[0] != '\x48' || code->data[2] != operation[0])
        return false;
    const size_t length = code->data[1] == '\x83' ? 4 : code->data[1] == '\x81' && code->length >= 7 ? 7 : 0;
    const int32_t change = length == 7 ? load_int32(code->data + 3) : (int8_t)code->data[3];
    if (length == 0 || change < 0 || change > INT32_MAX / 2 - *bytes)
        return false;
    *bytes += change;
    return take(code, (struct text){code->data, length});
}

/* A push (0x50) or a pop (0x58) of a register. */
static bool take_register_move(struct text *code, unsigned char opcode, bool *is_rbp) {
    const size_t prefix = code->length > 0 && code->data[0] == '\x41';
    if (code->length <= prefix || ((unsigned char)code->data[prefix] & 0xf8) != opcode)
        return false;
    *is_rbp = !prefix && (code->data[0] & 7) == 5;
    return take(code, (struct text){code->data, prefix + 1});
}

bool instructions_frame_rule(struct text code, struct frame_rules *rules, struct frame_rule *rule) {
    const uint8_t rsp = (uint8_t)machine_stack_pointer(MACHINE_X86_64);
    int32_t above = 0, rbp_at = -1; /* How far above the stack pointer the return address and rbp are. */
    take(&code, TEXT(X86_ENDBR64));
    if (take(&code, TEXT(X86_MOV_RSP_TO_RBP))) {
        above = 8;
    } else if (!take(&code, TEXT(X86_PUSH_RBP X86_MOV_RSP_TO_RBP)) && !take(&code, TEXT("\xff\x25"))) {
        for (bool is_rbp = false; !take(&code, TEXT("\xc3")) && !take(&code, TEXT("\xc2"));) {
            if (take_register_move(&code, 0x58, &is_rbp)) {
                rbp_at = is_rbp ? above : rbp_at;
                above += 8;
            } else if (!take_stack_change(&code, X86_ADD_TO_RSP, &above)) {
                return false;
            }
        }
    }
    *rule =
        (struct frame_rule){{FRAME_REGISTER_PLUS, .source = rsp, .offset = above + 8}, .kind = FRAME_CALL};
    const struct frame_value link = {FRAME_SAVED_AT, (uint8_t)machine_return_address(MACHINE_X86_64),
                                     .offset = -8};
    const struct frame_value rbp = {FRAME_SAVED_AT, (uint8_t)machine_frame_pointer(MACHINE_X86_64),
                                    .offset = rbp_at - above - 8};
    return frame_rule_add_value(rules, rule, link) && (rbp_at < 0 || frame_rule_add_value(rules, rule, rbp));
}

uint64_t instructions_frame_bytes(struct text code) {
    int32_t bytes = 0;
    take(&code, TEXT(X86_ENDBR64));
    if (!take(&code, TEXT(X86_PUSH_RBP X86_MOV_RSP_TO_RBP)))
        return 0;
    for (bool is_rbp; take_register_move(&code, 0x50, &is_rbp);)
        bytes += 8;
    take_stack_change(&code, X86_SUBTRACT_FROM_RSP, &bytes);
    return (uint64_t)bytes;
}

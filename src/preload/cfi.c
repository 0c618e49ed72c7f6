/* The formats are those of the Linux Standard Base (.eh_frame and its header) and of DWARF 5, section 6.4
 * (the instructions). The tables are trusted, as the program's own exceptions trust them. */
#include "preload/cfi.h"

#include <string.h>

#if defined(__x86_64__)
enum {
    DWARF_FP = 6,
    DWARF_SP = 7
};
#else
enum {
    DWARF_FP = 29,
    DWARF_SP = 31
};
#endif

enum {
    ENCODING_OF_TABLE = 0x3b, /* 4 signed bytes, from the start of the header. */
    OP_DEREF = 0x06,
    OP_BREG0 = 0x70,
    MAX_REMEMBERED = 4
};

enum instruction {
    CFA_NOP,
    CFA_SET_LOC,
    CFA_ADVANCE_LOC1,
    CFA_ADVANCE_LOC2,
    CFA_ADVANCE_LOC4,
    CFA_OFFSET_EXTENDED,
    CFA_RESTORE_EXTENDED,
    CFA_UNDEFINED,
    CFA_SAME_VALUE,
    CFA_REGISTER,
    CFA_REMEMBER_STATE,
    CFA_RESTORE_STATE,
    CFA_DEF_CFA,
    CFA_DEF_CFA_REGISTER,
    CFA_DEF_CFA_OFFSET,
    CFA_DEF_CFA_EXPRESSION,
    CFA_EXPRESSION,
    CFA_OFFSET_EXTENDED_SF,
    CFA_DEF_CFA_SF,
    CFA_DEF_CFA_OFFSET_SF,
    CFA_NEGATE_RA_STATE = 0x2d,
    CFA_GNU_ARGS_SIZE,
    CFA_ADVANCE_LOC = 0x40, /* These three have an operand in their low six bits. */
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xc0
};

/* ---- Numbers ---- */

static uint64_t take_fixed(const uint8_t **at, size_t bytes) {
    uint64_t value = 0;
    memcpy(&value, *at, bytes);
    *at += bytes;
    return value;
}

static int64_t take_leb(const uint8_t **at, bool is_signed) {
    uint64_t value = 0;
    unsigned shift = 0;
    uint8_t byte;
    do {
        byte = *(*at)++;
        value |= (uint64_t)(byte & 127) << (shift & 63);
        shift += 7;
    } while (byte & 128);
    return (int64_t)(is_signed && byte & 64 && shift < 64 ? value | UINT64_MAX << shift : value);
}

/* The bits of an encoded pointer. The low three bits of its encoding give its size. */
static uint64_t take_encoded(const uint8_t **at, uint8_t encoding) {
    const unsigned size = encoding & 7;
    return size == 1 ? (uint64_t)take_leb(at, false) : take_fixed(at, size == 2 ? 2 : size == 3 ? 4 : 8);
}

/* ---- Instructions ---- */

/* A rule that is being built, and whether each part of it is one that we can follow. */
struct row {
    struct cfi_rule rule;
    bool return_is_known, fp_is_known;
};

struct interpreter {
    int64_t code_step, data_step, return_register;
    uint8_t pointer_encoding;
    bool has_augmentation;
    uintptr_t location;
    struct row row, initial, remembered[MAX_REMEMBERED];
    unsigned depth;
};

static enum cfi_base base_of(int64_t number) {
    return number == DWARF_SP ? CFI_SP : number == DWARF_FP ? CFI_FP : CFI_NONE;
}

static void set_register(struct interpreter *state, int64_t number, enum cfi_base base, int64_t offset,
                         bool known) {
    struct row *row = &state->row;
    if (number == DWARF_FP) {
        row->rule.fp_base = base;
        row->rule.fp_offset = (int32_t)offset;
        row->fp_is_known = known;
    } else if (number == state->return_register) {
        row->rule.return_base = base;
        row->rule.return_offset = (int32_t)offset;
        row->return_is_known = known;
    }
}

static void restore_register(struct interpreter *state, int64_t number) {
    const struct row *first = &state->initial;
    if (number == DWARF_FP)
        set_register(state, number, first->rule.fp_base, first->rule.fp_offset, first->fp_is_known);
    else
        set_register(state, number, first->rule.return_base, first->rule.return_offset,
                     first->return_is_known);
}

/* Understands "register + offset", perhaps followed by a load: what signal frames and realigned stacks use.
 */
static enum cfi_base take_expression(const uint8_t **at, int64_t *offset, bool *loads) {
    const int64_t bytes = take_leb(at, false);
    const uint8_t *in = *at, *end = *at += bytes;
    const enum cfi_base base = bytes > 1 ? base_of(*in++ - OP_BREG0) : CFI_NONE;
    *offset = base == CFI_NONE ? 0 : take_leb(&in, true);
    *loads = in < end && *in == OP_DEREF;
    return in + *loads == end ? base : CFI_NONE;
}

static void define_cfa(struct interpreter *state, enum instruction code, const uint8_t **at) {
    struct cfi_rule *rule = &state->row.rule;
    int64_t offset = rule->cfa_offset;
    bool loads = false;
    if (code == CFA_DEF_CFA_EXPRESSION)
        rule->cfa_base = take_expression(at, &offset, &loads);
    if (code == CFA_DEF_CFA || code == CFA_DEF_CFA_SF || code == CFA_DEF_CFA_REGISTER)
        rule->cfa_base = base_of(take_leb(at, false));
    if (code == CFA_DEF_CFA || code == CFA_DEF_CFA_OFFSET)
        offset = take_leb(at, false);
    if (code == CFA_DEF_CFA_SF || code == CFA_DEF_CFA_OFFSET_SF)
        offset = take_leb(at, true) * state->data_step;
    rule->cfa_offset = (int32_t)offset;
    rule->cfa_is_stored = loads;
}

static void place_register(struct interpreter *state, enum instruction code, int64_t number,
                           const uint8_t **at) {
    int64_t offset;
    bool loads;
    if (code == CFA_RESTORE || code == CFA_RESTORE_EXTENDED) {
        restore_register(state, number);
    } else if (code == CFA_UNDEFINED || code == CFA_SAME_VALUE) {
        set_register(state, number, CFI_NONE, 0, code == CFA_UNDEFINED || number == DWARF_FP);
    } else if (code == CFA_REGISTER) {
        set_register(state, number, CFI_NONE, take_leb(at, false), false);
    } else if (code == CFA_EXPRESSION) {
        const enum cfi_base base = take_expression(at, &offset, &loads);
        set_register(state, number, base, offset, base != CFI_NONE && !loads);
    } else {
        set_register(state, number, CFI_CFA, take_leb(at, code == CFA_OFFSET_EXTENDED_SF) * state->data_step,
                     true);
    }
}

/* Returns false at an instruction that is not understood. */
static bool run_instruction(struct interpreter *state, const uint8_t **at) {
    const uint8_t byte = *(*at)++, operand = byte & 63;
    const enum instruction code = byte & 0xc0 ? byte & 0xc0 : byte;
    switch (code) {
    case CFA_ADVANCE_LOC:
        state->location += (uintptr_t)(operand * state->code_step);
        return true;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        state->location +=
            take_fixed(at, (size_t)1 << (code - CFA_ADVANCE_LOC1)) * (uint64_t)state->code_step;
        return true;
    case CFA_OFFSET:
    case CFA_RESTORE:
        place_register(state, code, operand, at);
        return true;
    case CFA_OFFSET_EXTENDED:
    case CFA_OFFSET_EXTENDED_SF:
    case CFA_RESTORE_EXTENDED:
    case CFA_UNDEFINED:
    case CFA_SAME_VALUE:
    case CFA_REGISTER:
    case CFA_EXPRESSION:
        place_register(state, code, take_leb(at, false), at);
        return true;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_SF:
    case CFA_DEF_CFA_REGISTER:
    case CFA_DEF_CFA_OFFSET:
    case CFA_DEF_CFA_OFFSET_SF:
    case CFA_DEF_CFA_EXPRESSION:
        define_cfa(state, code, at);
        return true;
    case CFA_REMEMBER_STATE:
        state->remembered[state->depth % MAX_REMEMBERED] = state->row;
        return ++state->depth <= MAX_REMEMBERED;
    case CFA_RESTORE_STATE:
        state->row = state->remembered[(state->depth - 1) % MAX_REMEMBERED];
        return state->depth-- > 0;
    case CFA_GNU_ARGS_SIZE:
        return take_leb(at, false) >= 0;
    default:
        return code == CFA_NOP || code == CFA_NEGATE_RA_STATE;
    }
}

static bool run_until(struct interpreter *state, const uint8_t *at, const uint8_t *end, uintptr_t pc) {
    while (at < end && state->location <= pc) {
        if (!run_instruction(state, &at))
            return false;
    }
    return true;
}

/* ---- Entries ---- */

/* A "CIE" holds what the entries of many functions share. */
static bool read_common_entry(struct interpreter *state, const uint8_t *at) {
    const uint64_t bytes = take_fixed(&at, 4);
    const uint8_t *end = at + bytes, version = at[4];
    const char *letters = (const char *)at + 5;
    at += 6 + strlen(letters);
    state->code_step = take_leb(&at, false);
    state->data_step = take_leb(&at, true);
    state->return_register = version == 1 ? *at++ : take_leb(&at, false);
    state->has_augmentation = letters[0] == 'z';
    if (version > 3 || (letters[0] && !state->has_augmentation))
        return false;
    const int64_t data_bytes = state->has_augmentation ? take_leb(&at, false) : 0;
    for (const uint8_t *data = at; *letters; letters++) {
        const uint8_t encoding = strchr("LPR", *letters) ? *data++ : 0;
        if (*letters == 'P')
            (void)take_encoded(&data, encoding);
        state->pointer_encoding = *letters == 'R' ? encoding : state->pointer_encoding;
        state->row.rule.is_signal |= *letters == 'S';
    }
    const bool understood = run_until(state, at + data_bytes, end, UINTPTR_MAX);
    state->initial = state->row;
    return understood;
}

/* The header has a sorted table: where each function begins, and where its entry, an "FDE", is. */
static const uint8_t *find_entry(const uint8_t *header, uintptr_t pc, uintptr_t *start) {
    if (header[0] != 1 || header[3] != ENCODING_OF_TABLE)
        return NULL;
    const uint8_t *at = header + 4;
    (void)take_encoded(&at, header[1]);
    size_t low = 0, high = take_encoded(&at, header[2]);
    const int32_t *table = (const int32_t *)(const void *)at;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        if ((uintptr_t)(header + table[2 * middle]) <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    *start = low ? (uintptr_t)(header + table[2 * low - 2]) : 0;
    return low ? header + table[2 * low - 1] : NULL;
}

bool cfi_find_rule(const void *header, uintptr_t pc, struct cfi_rule *rule) {
    uintptr_t start;
    const uint8_t *at = header ? find_entry(header, pc, &start) : NULL;
    const uint64_t bytes = at ? take_fixed(&at, 4) : UINT32_MAX;
    if (bytes == UINT32_MAX) /* That marks an entry of the 64-bit format. */
        return false;
    const uint8_t *const body = at;
    struct interpreter state = {.row.fp_is_known = true};
#ifdef __aarch64__
    state.row.rule.return_base = CFI_LINK;
    state.row.return_is_known = true;
#endif
    if (!read_common_entry(&state, body - take_fixed(&at, 4)))
        return false;
    (void)take_encoded(&at, state.pointer_encoding);
    if (pc - start >= take_encoded(&at, state.pointer_encoding))
        return false;
    const int64_t data_bytes = state.has_augmentation ? take_leb(&at, false) : 0;
    state.location = start;
    if (!run_until(&state, at + data_bytes, body + bytes, pc))
        return false;
    *rule = state.row.rule;
    return rule->cfa_base != CFI_NONE && state.row.return_is_known && state.row.fp_is_known;
}

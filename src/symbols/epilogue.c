/* The encodings are in Arm's Architecture Reference Manual for A-profile, chapter C4. */
#include "symbols/epilogue.h"

#include "symbols/instructions.h"

#define MAX_INSTRUCTIONS (2 * EPILOGUE_REACH_BYTES / 4)
#define MAX_FORKS 32
#define FRAME_POINTER 29
#define LINK 30
#define SP 31
#define END_OF_FIRST_STUB "\x20\x02\x1f\xd6\x1f\x20\x03\xd5\x1f\x20\x03\xd5" /* br x17; nop; nop */

/* Where a value came from: one of these, or an offset from the stack pointer as it was at the pc. */
#define UNCHANGED INT32_MAX
#define LOST INT32_MIN

/* What has become of x29 or x30 along one way through the code. */
struct tracked {
    int32_t origin;
    int32_t stored_at, stored_origin; /* The last copy that it has put on the stack. */
};

struct way {
    size_t at;
    int32_t sp;
    struct tracked registers[2];
};

static int32_t signed_field(uint32_t word, unsigned first, unsigned bits) {
    const int32_t sign = 1 << (bits - 1);
    return ((int32_t)(word >> first & ((1U << bits) - 1)) ^ sign) - sign;
}

static struct tracked *tracked_of(struct way *way, unsigned number) {
    return number == FRAME_POINTER || number == LINK ? &way->registers[number - FRAME_POINTER] : NULL;
}

/* `place` is LOST if it is not on the stack. */
static void move(struct way *way, unsigned number, bool loads, int32_t place) {
    struct tracked *tracked = tracked_of(way, number);
    if (tracked && loads) {
        tracked->origin = place == tracked->stored_at ? tracked->stored_origin : place;
    } else if (tracked && place != LOST) {
        tracked->stored_at = place;
        tracked->stored_origin = tracked->origin;
    }
}

static void follow_memory_access(struct way *way, uint32_t word) {
    const bool is_pair = (word & 0x3a000000) == 0x28000000, is_vector = word >> 26 & 1;
    const bool is_indexed = (word & 0x3b200400) == 0x38000400, is_scaled = (word & 0xff800000) == 0xf9000000;
    if (!is_pair && !is_indexed && !is_scaled)
        return;
    const int32_t bytes = is_pair ? 4 << (is_vector ? word >> 30 : word >> 31) : 8;
    const int32_t offset = is_pair      ? signed_field(word, 15, 7) * bytes
                           : is_indexed ? signed_field(word, 12, 9)
                                        : (int32_t)(word >> 10 & 0xfff) * bytes;
    const bool moves_base = is_pair ? word >> 23 & 1 : is_indexed, loads = word >> 22 & 1;
    const bool moves_after = moves_base && !(word >> (is_pair ? 24 : 11) & 1);
    const bool is_on_stack = (word >> 5 & 31) == SP;
    const int32_t place = way->sp + (moves_after ? 0 : offset);
    if (!is_vector)
        move(way, word & 31, loads, is_on_stack ? place : LOST);
    if (!is_vector && is_pair)
        move(way, word >> 10 & 31, loads, is_on_stack ? place + bytes : LOST);
    if (is_on_stack && moves_base)
        way->sp += offset;
}

/* False if the stack pointer gets a value that is not known. */
static bool follow_arithmetic(struct way *way, uint32_t word) {
    if ((word & 0xbf8003ff) == 0x910003ff) { /* add sp, sp, #N; sub sp, sp, #N */
        const int32_t bytes = (int32_t)(word >> 10 & 0xfff) << (word >> 22 & 1 ? 12 : 0);
        way->sp += word >> 30 & 1 ? -bytes : bytes;
        return way->sp > -(1 << 28) && way->sp < 1 << 28;
    }
    move(way, word & 31, true, LOST);
    return (word & 0x3f80001f) != 0x1100001f && /* add sp, ANY, #N */
           (word & 0x3fe0001f) != 0x0b20001f && /* add sp, ANY, ANY */
           (word & 0x7f80001f) != 0x1200001f;   /* and sp, ANY, #N */
}

/* How far a conditional branch goes; 0 for any other instruction. */
static int64_t fork_distance(uint32_t word) {
    if ((word & 0xff000000) == 0x54000000 || (word & 0x7e000000) == 0x34000000) /* b.cond, cbz, cbnz */
        return (int64_t)signed_field(word, 5, 19) * 4;
    return (word & 0x7e000000) == 0x36000000 ? (int64_t)signed_field(word, 5, 14) * 4 : 0; /* tbz, tbnz */
}

static bool is_return(uint32_t word) {
    return word == 0xd65f03c0 || (word & ~0x400U) == 0xd65f0bff; /* ret; retaa, retab */
}

/* Moves to the next instruction. False if this way ends without a return. */
static bool follow(struct way *way, const char *code) {
    const uint32_t word = (uint32_t)load_int32(code);
    int64_t distance;
    const enum branch_kind branch = instructions_aarch64_branch(code, &distance);
    way->at += branch == BRANCH_JUMP ? (size_t)distance : 4;
    if (branch == BRANCH_CALL || branch == BRANCH_INDIRECT_CALL)
        move(way, LINK, true, LOST);
    else if ((word & 0x0a000000) == 0x08000000)
        follow_memory_access(way, word);
    else if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000)
        return follow_arithmetic(way, word);
    return word >> 16 != 0 && (word & 0xffe0001f) != 0xd4200000 && /* udf, brk */
           (branch != BRANCH_NONE ? branch != BRANCH_INDIRECT_JUMP : word >> 25 != 0x6b);
}

static bool make_rule(const struct way *way, struct frame_rules *rules, struct frame_rule *rule) {
    *rule = (struct frame_rule){{FRAME_REGISTER_PLUS, .source = SP, .offset = way->sp}, .kind = FRAME_CALL};
    for (uint8_t i = 0; i < 2; i++) {
        const int32_t origin = way->registers[i].origin;
        if (origin != UNCHANGED &&
            !frame_rule_add_value(
                rules, rule,
                (struct frame_value){FRAME_SAVED_AT, FRAME_POINTER + i, .offset = origin - way->sp}))
            return false;
    }
    return true;
}

/* A stub is as good as a return. The first one of a binary, which calls the loader, begins by pushing two
 * words, and only it is followed by two nops. */
static bool ends_in_stub(struct way *way, struct text rest) {
    const size_t bytes = instructions_aarch64_stub_bytes(rest);
    if (bytes && text_starts_with((struct text){rest.data + bytes - 4, rest.length - bytes + 4},
                                  TEXT(END_OF_FIRST_STUB)))
        way->sp += 16;
    return bytes > 0;
}

bool epilogue_frame_rule(struct text code, size_t pc, bool has_link, struct frame_rules *rules,
                         struct frame_rule *rule) {
    const size_t count = MIN(code.length / 4, MAX_INSTRUCTIONS);
    bool is_seen[MAX_INSTRUCTIONS] = {0};
    struct way ways[MAX_FORKS] = {
        {pc, 0, {{UNCHANGED, LOST, LOST}, {has_link ? UNCHANGED : LOST, LOST, LOST}}}};
    for (size_t waiting = 1; waiting > 0;) {
        struct way way = ways[--waiting];
        while (way.at / 4 < count && way.at % 4 == 0 && !is_seen[way.at / 4]) {
            const struct text rest = {code.data + way.at, code.length - way.at};
            const uint32_t word = (uint32_t)load_int32(rest.data);
            is_seen[way.at / 4] = true;
            if ((is_return(word) || ends_in_stub(&way, rest)) && way.sp >= 0 &&
                way.registers[0].origin != LOST && way.registers[1].origin != LOST)
                return make_rule(&way, rules, rule);
            if (fork_distance(word) && waiting < MAX_FORKS) {
                ways[waiting] = way;
                ways[waiting++].at += (size_t)fork_distance(word);
            }
            if (!follow(&way, rest.data))
                break;
        }
    }
    return false;
}

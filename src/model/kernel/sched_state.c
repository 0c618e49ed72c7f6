/* Converts between a thread's state, its letters, and the bits of each generation of kernels. */
#include "model/kernel/sched_state.h"

#include "base/decimal.h"

static const char LETTERS[] = "SDTtXZPxKWNI";

/* Every kernel agrees on the six lowest bits. */
#define COMMON_BITS 0x3fU

enum {
    OLD_DEAD = 0x40,
    OLD_KILLABLE = 0x80,
    OLD_WAKING = 0x100,
    OLD_PARKED = 0x200,
    OLD_NO_LOAD = 0x400, /* Before Linux 4.2 it meant preempted. Since then it only comes with "D". */
    OLD_PREEMPTED = 0x800 | 0x1000,
    CURRENT_PARKED = 0x40,
    CURRENT_IDLE = 0x80,
    CURRENT_PREEMPTED = 0x100
};

static uint32_t simplify(uint32_t state) {
    if (state & SCHED_STATE_PREEMPTED)
        return SCHED_STATE_PREEMPTED;
    return state == (SCHED_STATE_UNINTERRUPTIBLE | SCHED_STATE_NO_LOAD) ? SCHED_STATE_IDLE : state;
}

uint32_t sched_state_of_letters(struct text letters) {
    uint32_t state = letters.length ? 0 : SCHED_STATE_UNKNOWN;
    for (size_t i = 0; i < letters.length; i++) {
        const char letter = letters.data[i];
        if (letter == 'R' || letter == '|')
            continue;
        unsigned bit = 0;
        while (LETTERS[bit] && LETTERS[bit] != letter)
            bit++;
        if (!LETTERS[bit] && letter != '+')
            return SCHED_STATE_UNKNOWN;
        state |= LETTERS[bit] ? 1U << bit : SCHED_STATE_PREEMPTED;
    }
    return simplify(state);
}

static uint32_t state_of_old_bits(uint32_t bits) {
    uint32_t state = bits & COMMON_BITS;
    state |= bits & OLD_DEAD ? SCHED_STATE_DEAD : 0;
    state |= bits & OLD_KILLABLE ? SCHED_STATE_KILLABLE : 0;
    state |= bits & OLD_WAKING ? SCHED_STATE_WAKING : 0;
    state |= bits & OLD_PARKED ? SCHED_STATE_PARKED : 0;
    state |= bits & OLD_PREEMPTED ? SCHED_STATE_PREEMPTED : 0;
    if (bits & OLD_NO_LOAD)
        state |= bits & SCHED_STATE_UNINTERRUPTIBLE ? SCHED_STATE_NO_LOAD : SCHED_STATE_PREEMPTED;
    return bits >= 0x2000 ? SCHED_STATE_UNKNOWN : simplify(state);
}

static uint32_t state_of_current_bits(uint32_t bits) {
    uint32_t state = bits & COMMON_BITS;
    state |= bits & CURRENT_PARKED ? SCHED_STATE_PARKED : 0;
    state |= bits & CURRENT_IDLE ? SCHED_STATE_IDLE : 0;
    state |= bits & CURRENT_PREEMPTED ? SCHED_STATE_PREEMPTED : 0;
    return bits >= 0x200 ? SCHED_STATE_UNKNOWN : simplify(state);
}

uint32_t sched_state_of_bits(uint32_t bits, enum state_layout layout) {
    if (layout == LAYOUT_SHIFTED)
        return bits & OLD_PREEMPTED ? SCHED_STATE_PREEMPTED : state_of_current_bits(bits >> 1);
    return layout == LAYOUT_CURRENT ? state_of_current_bits(bits) : state_of_old_bits(bits);
}

struct text sched_state_name(uint32_t state, char name[static STATE_NAME_BYTES]) {
    if (state & SCHED_STATE_UNKNOWN)
        return (struct text){0};
    if (state & (SCHED_STATE_RUNNING | SCHED_STATE_CREATED))
        return state == SCHED_STATE_RUNNING ? TEXT("Running") : TEXT("Created");
    if (sched_state_is_runnable(state))
        return state ? TEXT("R+") : TEXT("R");
    size_t length = 0;
    for (unsigned bit = 0; LETTERS[bit]; bit++)
        if (state >> bit & 1)
            name[length++] = LETTERS[bit];
    return (struct text){name, length};
}

/* Takes the number at the start of *text, and the character after it. */
static bool take_version_part(struct text *text, int64_t *part) {
    size_t digits = 0;
    while (digits < text->length && text->data[digits] >= '0' && text->data[digits] <= '9')
        digits++;
    if (!digits || !decimal_to_int((struct text){text->data, digits}, part))
        return false;
    const size_t taken = MIN(digits + 1, text->length);
    *text = (struct text){text->data + taken, text->length - taken};
    return true;
}

enum state_layout layout_of_release(struct text release) {
    int64_t major, minor;
    if (!take_version_part(&release, &major) || !take_version_part(&release, &minor))
        return LAYOUT_UNKNOWN;
    return major > 4 || (major == 4 && minor >= 14) ? LAYOUT_CURRENT : LAYOUT_BEFORE_4_14;
}

void layout_observe(struct layout_evidence *evidence, uint32_t bits, bool of_idle_thread) {
    /* The idle thread never sleeps. Only old kernels report several bits at once, and only current ones an
     * exit state, or one of these high bits on its own. */
    evidence->shifted |= of_idle_thread && bits == 1;
    evidence->old_only |= bits >= OLD_PARKED || (bits & (bits - 1));
    evidence->current_only |= bits == SCHED_STATE_REAPED || bits == SCHED_STATE_ZOMBIE ||
                              bits == CURRENT_IDLE || bits == CURRENT_PREEMPTED;
}

enum state_layout layout_choose(struct layout_evidence evidence, enum state_layout stated) {
    if (evidence.shifted && evidence.current_only && stated != LAYOUT_BEFORE_4_14)
        return LAYOUT_SHIFTED;
    if (evidence.old_only)
        return LAYOUT_BEFORE_4_14;
    if (stated != LAYOUT_UNKNOWN)
        return stated;
    return evidence.current_only ? LAYOUT_CURRENT : LAYOUT_BEFORE_4_14;
}

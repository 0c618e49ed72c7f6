/* The states in which a thread can leave a CPU, whatever the kernel's version calls them. */
#ifndef MODEL_KERNEL_SCHED_STATE_H
#define MODEL_KERNEL_SCHED_STATE_H

#include "base/text.h"

/* A state is a set of these; the empty set is "R". The first twelve are in the order of their letters. */
enum {
    SCHED_STATE_SLEEPING = 1 << 0,
    SCHED_STATE_UNINTERRUPTIBLE = 1 << 1,
    SCHED_STATE_STOPPED = 1 << 2,
    SCHED_STATE_TRACED = 1 << 3,
    SCHED_STATE_REAPED = 1 << 4,
    SCHED_STATE_ZOMBIE = 1 << 5,
    SCHED_STATE_PARKED = 1 << 6,
    SCHED_STATE_DEAD = 1 << 7,
    SCHED_STATE_KILLABLE = 1 << 8,
    SCHED_STATE_WAKING = 1 << 9,
    SCHED_STATE_NO_LOAD = 1 << 10,
    SCHED_STATE_IDLE = 1 << 11,
    SCHED_STATE_PREEMPTED = 1 << 12,
    SCHED_STATE_UNKNOWN = 1 << 13,
    SCHED_STATE_RUNNING = 1 << 14, /* On a CPU. No thread leaves one in this state, or in the next. */
    SCHED_STATE_CREATED = 1 << 15  /* Made, and not yet ready to run. Linux does not report it. */
};

/* How the bits of sched_switch's prev_state are laid out. */
enum state_layout {
    LAYOUT_UNKNOWN,
    LAYOUT_BEFORE_4_14,
    LAYOUT_SHIFTED, /* Some kernels from 4.14 to 4.19: each state is one bit too high, and "R" is 1. */
    LAYOUT_CURRENT
};

/* What the bits seen so far say of their layout. Start it zeroed. */
struct layout_evidence {
    bool old_only, current_only, shifted;
};

#define STATE_NAME_BYTES 16

uint32_t sched_state_of_letters(struct text letters);
uint32_t sched_state_of_bits(uint32_t bits, enum state_layout layout);
struct text sched_state_name(uint32_t state, char name[static STATE_NAME_BYTES]);

enum state_layout layout_of_release(struct text release);
void layout_observe(struct layout_evidence *evidence, uint32_t bits, bool of_idle_thread);
/* `stated` is the layout that the kernel's version implies, if that is known. */
enum state_layout layout_choose(struct layout_evidence evidence, enum state_layout stated);

static inline bool sched_state_is_runnable(uint32_t state) {
    return state == 0 || state == SCHED_STATE_PREEMPTED;
}

static inline bool sched_state_is_dead(uint32_t state) {
    return state & (SCHED_STATE_REAPED | SCHED_STATE_ZOMBIE | SCHED_STATE_DEAD);
}

#endif

/* The states in which a thread can leave a CPU, whatever the kernel's version calls them. */
#ifndef MODEL_KERNEL_SCHED_STATE_H
#define MODEL_KERNEL_SCHED_STATE_H

#include "base/text.h"

/* A state is a set of these; the empty set is "R". The first twelve are in the order of their letters. */
enum {
    TASK_SLEEPING = 1 << 0,
    TASK_UNINTERRUPTIBLE = 1 << 1,
    TASK_STOPPED = 1 << 2,
    TASK_TRACED = 1 << 3,
    TASK_REAPED = 1 << 4,
    TASK_ZOMBIE = 1 << 5,
    TASK_PARKED = 1 << 6,
    TASK_DEAD = 1 << 7,
    TASK_KILLABLE = 1 << 8,
    TASK_WAKING = 1 << 9,
    TASK_NO_LOAD = 1 << 10,
    TASK_IDLE = 1 << 11,
    TASK_PREEMPTED = 1 << 12,
    TASK_STATE_UNKNOWN = 1 << 13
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
    return state == 0 || state == TASK_PREEMPTED;
}

static inline bool sched_state_is_dead(uint32_t state) {
    return state & (TASK_REAPED | TASK_ZOMBIE | TASK_DEAD);
}

#endif

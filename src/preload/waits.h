/* Waits for another thread, and the releases that end them.
 *
 * A wait is a slice that begins before the thread blocks, so a ring shows it even if it never ends. A thread
 * that is about to release something which others wait for records an instant with its own stack, and leaves
 * a note in a table. When the waiter wakes it finds the note, and the flow in it joins the two. */
#ifndef PRELOAD_WAITS_H
#define PRELOAD_WAITS_H

#include "preload/call.h"

#define WAIT_SLOT_BITS 10
#define WAIT_NOTES 8

/* Whom a release lets go on. */
enum wait_ending {
    ENDS_LAST_WAIT,    /* An unlock: whoever gets the lock next. */
    ENDS_WRITERS_WAIT, /* The same by a reader, for whom no other reader waits. */
    ENDS_ONE_WAIT,     /* A signal or a post: one waiter, which uses it up. */
    ENDS_ALL_WAITS     /* A broadcast. */
};

struct release_note {
    const void *object;
    uint64_t flow; /* 0 once it is used up. */
    uint32_t ending;
    uint32_t arrivals; /* The slot's, when it was written. */
};

/* For all the objects whose addresses hash to it. */
struct wait_slot {
    uint32_t waiters;
    uint32_t arrivals; /* Waits so far. */
    uint32_t releases; /* So far. The latest have notes. */
    struct release_note notes[WAIT_NOTES];
};

extern struct wait_slot wait_slots[1 << WAIT_SLOT_BITS] __attribute__((visibility("hidden")));

static inline struct wait_slot *wait_slot_of(const void *object) {
    return &wait_slots[(uintptr_t)object * 0x9e3779b97f4a7c15U >> (64 - WAIT_SLOT_BITS)];
}

/* Whether a thread may be waiting for the object. Relaxed: one that is not seen yet has hardly waited. */
static inline bool waits_are_on(const void *object) {
    return LOAD_RELAXED(&wait_slot_of(object)->waiters) != 0;
}

/* On the waiter's stack. */
struct wait {
    const void *object;
    uint32_t first_release;
    bool recorded;
    bool is_readers; /* These two are the caller's to set. */
    int owner_tid;   /* 0 when unknown. */
    struct _pthread_cleanup_buffer cleanup;
};

/* A wait that is cancelled, or left by longjmp, ends too. `error` is 0 or an errno value. */
void wait_begin(struct wait *wait, struct call_site *site, const void *object);
void wait_end(struct wait *wait, int error);
/* Call it before the real release. */
void wait_release(struct call_site *site, const void *object, enum wait_ending ending);

#endif

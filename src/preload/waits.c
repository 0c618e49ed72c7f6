/* See waits.h. The table's words are relaxed: a note is written before the real release and read after the
 * real wait, and the object itself orders those two. */
#include "preload/waits.h"

#include <dlfcn.h>
#include <errno.h>
#include <weft/trace.h>

#include "preload/addresses.h"
#include "sdk/process.h"

/* glibc's older way of pushing a cleanup handler. Unlike pthread_cleanup_push, it also runs at a longjmp. */
extern void push_cleanup(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *),
                         void *argument) __asm__("_pthread_cleanup_push");
extern void pop_cleanup(struct _pthread_cleanup_buffer *buffer, int execute) __asm__("_pthread_cleanup_pop");

struct wait_slot wait_slots[1 << WAIT_SLOT_BITS];

static void forget_waiters_in_child(void) {
    for (size_t i = 0; preload_wants(PRELOAD_LOCKS) && i < sizeof wait_slots / sizeof wait_slots[0]; i++) {
        if (wait_slots[i].waiters)
            wait_slots[i] = (struct wait_slot){0};
    }
}

__attribute__((constructor)) static void watch_for_forks(void) {
    pthread_atfork(NULL, NULL, forget_waiters_in_child);
}

static struct field_writer describe_object(struct ring_writer *writer, const void *object) {
    struct field_writer fields = writer_scratch(writer);
    arguments_add_list(writer, &fields, WEFT_LIST(WEFT_POINTER("lock", object)));
    struct dl_find_object module;
    if (_dl_find_object((void *)object, &module) != 0)
        return fields;
    const uint32_t name = address_find((uintptr_t)object, RECORD_VARIABLE, (uintptr_t)object).id;
    const uint32_t key = arguments_name_id(writer, "lock_name");
    if (name && name != ADDRESS_OWN && key)
        field_put(&fields, field_head(ROLE_ARG, ENCODING_STRING_ID, key), name);
    return fields;
}

/* The flow of the release that ended the wait, or 0: the latest unlock, or the first signal that no other
 * waiter has used up. */
static uint64_t take_release(const struct wait *wait) {
    struct wait_slot *slot = wait_slot_of(wait->object);
    const uint32_t end = LOAD_RELAXED(&slot->releases);
    uint64_t found = 0;
    for (uint32_t at = end - wait->first_release > WAIT_NOTES ? end - WAIT_NOTES : wait->first_release;
         at != end; at++) {
        struct release_note *note = &slot->notes[at % WAIT_NOTES];
        const enum wait_ending ending = LOAD_RELAXED(&note->ending);
        if (LOAD_RELAXED(&note->object) != wait->object || (ending == ENDS_WRITERS_WAIT && wait->is_readers))
            continue;
        found = ending == ENDS_ONE_WAIT ? __atomic_exchange_n(&note->flow, 0, __ATOMIC_RELAXED)
                                        : LOAD_RELAXED(&note->flow);
        if (found && ending >= ENDS_ONE_WAIT)
            break;
    }
    return found;
}

static void finish_wait(struct wait *wait, int error) {
    const uint64_t ticks = preload_ticks(), flow = error ? 0 : take_release(wait);
    uint32_t *waiters = &wait_slot_of(wait->object)->waiters;
    if (LOAD_RELAXED(waiters) > 0) /* A signal handler may have forked. */
        ADD_RELAXED(waiters, -1);
    struct ring_writer *writer = preload_enter();
    if (!writer)
        return;
    struct field_writer fields = writer_scratch(writer);
    if (flow)
        field_put(&fields, field_head(ROLE_FLOW, ENCODING_UINT64, FLOW_PART_BRANCHES), flow);
    if (error)
        arguments_add_list(writer, &fields, WEFT_LIST(WEFT_LITERAL("error", strerrorname_np(error))));
    if (writer_depth(writer) > 0)
        writer_add(writer, tag_make(RECORD_END, SITE_INLINE), ticks, &fields);
    preload_leave();
}

static void abandon_wait(void *wait) {
    finish_wait(wait, ECANCELED);
}

void wait_begin(struct wait *wait, struct call_site *site, const void *object) {
    struct wait_slot *slot = wait_slot_of(object);
    wait->object = object;
    wait->first_release = LOAD_RELAXED(&slot->releases);
    ADD_RELAXED(&slot->arrivals, 1);
    ADD_RELAXED(&slot->waiters, 1); /* First, since a thread's first record takes a while. */
    const uint64_t ticks = preload_ticks();
    struct ring_writer *writer = preload_enter();
    wait->recorded = writer != NULL;
    if (!writer) {
        ADD_RELAXED(&slot->waiters, -1);
        return;
    }
    struct field_writer fields = describe_object(writer, object);
    if (wait->owner_tid > 0) {
        arguments_add_list(writer, &fields, WEFT_LIST(WEFT_INT("owner_tid", wait->owner_tid)));
        field_put(&fields, field_head(ROLE_PARENT, ENCODING_UINT64, 0),
                  track_id_born(TRACK_CLASS_THREAD, process_birth(), this_process.pid,
                                (uint32_t)wait->owner_tid & TRACK_ID_MASK));
    }
    call_write(writer, RECORD_BEGIN, site, ticks, &fields);
    push_cleanup(&wait->cleanup, abandon_wait, wait);
    preload_leave();
}

void wait_end(struct wait *wait, int error) {
    if (!wait->recorded)
        return;
    pop_cleanup(&wait->cleanup, 0);
    finish_wait(wait, error);
}

/* A busy producer signals again and again while its consumer is still waking up. Notes from before the latest
 * waiter came do not count, as theirs may have timed out instead. */
static bool all_are_waking(const struct wait_slot *slot, const void *object) {
    uint32_t unused = 0;
    for (size_t i = 0; i < WAIT_NOTES; i++) {
        const struct release_note *note = &slot->notes[i];
        unused += LOAD_RELAXED(&note->object) == object && LOAD_RELAXED(&note->flow) &&
                  LOAD_RELAXED(&note->ending) == ENDS_ONE_WAIT &&
                  LOAD_RELAXED(&note->arrivals) == LOAD_RELAXED(&slot->arrivals);
    }
    return unused >= LOAD_RELAXED(&slot->waiters);
}

void wait_release(struct call_site *site, const void *object, enum wait_ending ending) {
    static WEFT_THREAD_LOCAL_ uint32_t flows;
    struct wait_slot *slot = wait_slot_of(object);
    struct ring_writer *writer = all_are_waking(slot, object) ? NULL : preload_enter();
    if (!writer)
        return;
    const uint64_t flow = (uint64_t)(writer->id + 1) << 32 | ++flows;
    struct field_writer fields = describe_object(writer, object);
    field_put(&fields, field_head(ROLE_FLOW, ENCODING_UINT64, FLOW_PART_BEGINS), flow);
    call_write(writer, RECORD_INSTANT, site, preload_ticks(), &fields);
    struct release_note *note = &slot->notes[ADD_RELAXED(&slot->releases, 1) % WAIT_NOTES];
    STORE_RELAXED(&note->object, object);
    STORE_RELAXED(&note->ending, ending);
    STORE_RELAXED(&note->arrivals, LOAD_RELAXED(&slot->arrivals));
    STORE_RELAXED(&note->flow, flow);
    preload_leave();
}

/* Each thread keeps a list of the calls that it is in, which serves two ends.
 *
 * A call that is shorter than the least duration must leave nothing behind. So its begin is held back, until
 * it or a call inside it has turned out long enough.
 *
 * And a longjmp or an exception may skip the exits of calls. Each call is therefore listed with its CFA (see
 * cfi.h). Stacks grow downwards, so a listed call whose CFA lies below that of a new one is over. */
#include "preload/functions.h"

#include <errno.h>
#include <setjmp.h>
#include <sys/mman.h>

#include "preload/places.h"

#define FIRST_CAPACITY 512
/* Two frames that are further apart lie on different stacks, such as a signal handler's own. */
#define ONE_STACK_BYTES ((uintptr_t)64 << 20)

struct open_call {
    uintptr_t cfa;
    const void *function, *caller;
    uint64_t ticks;
    uint32_t site; /* PLACE_OWN if it is not to be recorded. */
};

static WEFT_THREAD_LOCAL_ struct {
    struct open_call *items;
    uint32_t count, capacity;
    uint32_t written; /* The begins of so many are in the ring. */
} calls;

static pthread_key_t exit_key;
static pthread_once_t prepared = PTHREAD_ONCE_INIT;

/* ---- Writing ---- These two do what a scope's inline code does. */

WEFT_INLINE_ bool has_room(const struct weft_lane_v1 *lane, uint64_t ticks) {
    return WEFT_LIKELY_((uint16_t)lane->cursor < lane->limit) &&
           WEFT_LIKELY_(ticks - lane->base_ticks < lane->window_ticks);
}

WEFT_INLINE_ void write_begin(struct ring_writer *writer, uint32_t site, uint64_t ticks) {
    struct weft_lane_v1 *lane = &writer->lane;
    if (!has_room(lane, ticks)) {
        writer_add(writer, tag_make(RECORD_BEGIN, site), ticks, NULL);
        return;
    }
    const uint64_t cursor = lane->cursor;
    __builtin_prefetch(lane->block + (uint16_t)cursor + 96, 1);
    weft_put_word_(lane->block + (uint16_t)cursor, tag_make(RECORD_BEGIN, site),
                   (uint32_t)(ticks - lane->base_ticks));
    lane->open_at[cursor >> 32] = (uint16_t)cursor;
    weft_publish_(lane, lane->block, cursor + WEFT_ONE_SCOPE_ + WEFT_ONE_EVENT_ + 2);
}

WEFT_INLINE_ void write_end(struct ring_writer *writer, uint64_t ticks) {
    struct weft_lane_v1 *lane = &writer->lane;
    if (has_room(lane, ticks) && WEFT_LIKELY_(lane->cursor >= lane->end_floor)) {
        STORE_RELAXED(lane->block + (uint16_t)lane->cursor,
                      (uint32_t)(ticks - lane->base_ticks) << 1 | TAG_SHORT_END);
        weft_publish_(lane, lane->block, lane->cursor - WEFT_ONE_SCOPE_ + WEFT_ONE_EVENT_ + 1);
    } else if (writer_depth(writer) > 0) {
        writer_add(writer, tag_make(RECORD_END, SITE_INLINE), ticks, NULL);
    }
}

__attribute__((noinline)) void functions_write_begins(struct ring_writer *writer) {
    for (; calls.written < calls.count; calls.written++) {
        const struct open_call *call = &calls.items[calls.written];
        if (call->site != PLACE_OWN)
            write_begin(writer, call->site, call->ticks);
    }
}

WEFT_INLINE_ void end_call(struct ring_writer *writer, uint64_t ticks) {
    const struct open_call *call = &calls.items[calls.count - 1];
    if (call->site != PLACE_OWN) {
        if (!WEFT_LIKELY_(calls.written == calls.count) &&
            ticks - call->ticks >= preload.least_function_ticks)
            functions_write_begins(writer);
        if (calls.written == calls.count)
            write_end(writer, ticks);
    }
    calls.count--;
    calls.written = calls.written < calls.count ? calls.written : calls.count;
}

static __attribute__((noinline)) void end_calls_above(struct ring_writer *writer, uint32_t count) {
    const uint64_t ticks = preload_ticks();
    while (calls.count > count)
        end_call(writer, ticks);
}

/* Ends the calls whose CFA is not above `cfa`. */
static __attribute__((noinline)) void end_calls_below(struct ring_writer *writer, uintptr_t cfa) {
    uint32_t count = calls.count;
    while (count > 0 && cfa - calls.items[count - 1].cfa < ONE_STACK_BYTES)
        count--;
    end_calls_above(writer, count);
}

/* For a new call. Those in its very frame are over too, unless it was inlined into them. */
static __attribute__((noinline)) void end_skipped_calls(struct ring_writer *writer, uintptr_t cfa,
                                                        const void *function, const void *caller) {
    end_calls_below(writer, cfa - 1);
    for (uint32_t i = calls.count; i-- > 0 && calls.items[i].cfa == cfa;) {
        if (calls.items[i].caller != caller || calls.items[i].function == function)
            end_calls_above(writer, i);
    }
}

/* ---- Threads and processes ---- */

/* pthread_exit, cancellation and exit leave calls open. */
__attribute__((destructor)) static void end_all_calls(void) {
    struct ring_writer *writer = calls.count ? preload_enter() : NULL;
    if (writer) {
        end_calls_above(writer, 0);
        preload_leave();
    }
}

static void forget_thread(void *unused) {
    (void)unused;
    end_all_calls();
    const bool entered = weft_enter_();
    system_unmap(calls.items, calls.capacity * sizeof *calls.items);
    calls.items = NULL;
    calls.count = calls.capacity = calls.written = 0;
    if (entered)
        weft_leave_();
}

/* The child is inside the same calls, which for it begin now. */
static void begin_again_in_child(void) {
    calls.written = 0;
    for (uint32_t i = 0; i < calls.count; i++)
        calls.items[i].ticks = preload_ticks();
}

static void prepare_process(void) {
    pthread_key_create(&exit_key, forget_thread);
    pthread_atfork(NULL, NULL, begin_again_in_child);
}

static __attribute__((noinline)) bool grow_list(void) {
    const int saved_errno = errno;
    const size_t bytes = calls.capacity * sizeof *calls.items;
    void *items = bytes ? mremap(calls.items, bytes, 2 * bytes, MREMAP_MAYMOVE)
                        : system_map(FIRST_CAPACITY * sizeof *calls.items);
    const bool grown = items && items != MAP_FAILED;
    if (grown) {
        calls.items = items;
        calls.capacity = bytes ? 2 * calls.capacity : FIRST_CAPACITY;
        pthread_once(&prepared, prepare_process);
        pthread_setspecific(exit_key, items);
    }
    errno = saved_errno;
    return grown;
}

/* ---- The hooks ---- */

static __attribute__((noinline)) struct ring_writer *enter_slowly(void) {
    preload_start();
    if (!preload_wants(PRELOAD_FUNCTIONS))
        return NULL;
    if (LOAD_RELAXED(&weft_thread_v1.busy))
        ring_count(&preload.session->ring, LOSS_REENTERED, 1);
    return this_thread.exit_rounds > 1 ? NULL : preload_enter();
}

/* Like preload_enter, without its system call where the thread has a writer. This copy of the recorder has
 * but one session. */
WEFT_INLINE_ struct ring_writer *enter_quickly(void) {
    struct ring_writer *writer = this_thread.writers[0];
    if (WEFT_LIKELY_(preload_wants(PRELOAD_FUNCTIONS) && writer) && weft_enter_())
        return writer;
    return preload_wants(PRELOAD_FUNCTIONS | PRELOAD_NOT_STARTED) ? enter_slowly() : NULL;
}

/* The hook's own frame record holds its caller's frame pointer, and lies just below its caller's stack. */
WEFT_INLINE_ uintptr_t cfa_of_caller(const struct cfi_rule *rule, uintptr_t sp, uintptr_t fp) {
    return rule->cfa_is_stored ? fp + 16 : (rule->cfa_base == CFI_SP ? sp : fp) + (uintptr_t)rule->cfa_offset;
}

STAND_IN(void, __cyg_profile_func_enter, (const void *function, const void *caller)) {
    struct ring_writer *writer = enter_quickly();
    if (!writer)
        return;
    const struct place place =
        places_find((uintptr_t)__builtin_return_address(0) - 1, RECORD_FUNCTION, (uintptr_t)function);
    const uintptr_t cfa = cfa_of_caller(&place.rule, (uintptr_t)__builtin_dwarf_cfa(),
                                        *(const uintptr_t *)__builtin_frame_address(0));
    if (WEFT_LIKELY_(calls.count > 0)) {
        /* A function that was inlined has the frame and the caller of the one that it lies in. */
        const struct open_call *last = &calls.items[calls.count - 1];
        if (!WEFT_LIKELY_(last->cfa > cfa) &&
            (last->cfa < cfa || last->caller != caller || last->function == function))
            end_skipped_calls(writer, cfa, function, caller);
    }
    if (WEFT_LIKELY_(calls.count < calls.capacity) || grow_list()) {
        const uint32_t site = place.id ? place.id : PLACE_OWN;
        const uint64_t ticks = site != PLACE_OWN ? preload_ticks() : 0;
        calls.items[calls.count++] = (struct open_call){cfa, function, caller, ticks, site};
        if (preload.least_function_ticks == 0) {
            if (!WEFT_LIKELY_(calls.written + 1 == calls.count))
                functions_write_begins(writer);
            else if (site != PLACE_OWN)
                write_begin(writer, site, ticks);
            calls.written = calls.count;
        }
    }
    weft_leave_();
}

/* Without a match, the call was taken for over when the thread changed stacks. */
static __attribute__((noinline)) void end_inner_call(struct ring_writer *writer, const void *function,
                                                     const void *caller) {
    uint32_t count = calls.count;
    while (count > 0 &&
           (calls.items[count - 1].function != function || calls.items[count - 1].caller != caller))
        count--;
    if (count > 0)
        end_calls_above(writer, count - 1);
    else
        ring_count(&writer->session->ring, LOSS_OUT_OF_TURN, 1);
}

STAND_IN(void, __cyg_profile_func_exit, (const void *function, const void *caller)) {
    struct ring_writer *writer = enter_quickly();
    if (!writer)
        return;
    const struct open_call *last = calls.count > 0 ? &calls.items[calls.count - 1] : NULL;
    if (WEFT_LIKELY_(last && last->function == function && last->caller == caller))
        end_call(writer, last->site != PLACE_OWN ? preload_ticks() : 0);
    else
        end_inner_call(writer, function, caller);
    weft_leave_();
}

/* ---- longjmp ---- The calls that it leaves end now, and not when the next one begins. */

/* glibc hides the stack pointer in a jmp_buf behind a secret, which a jmp_buf of our own gives away. */
static __attribute__((noinline)) uintptr_t sp_of_jump(const jmp_buf target) {
    jmp_buf own;
    uintptr_t sp;
    (void)_setjmp(own);
#ifdef __x86_64__
    __asm__ volatile("mov %%rsp, %0" : "=r"(sp));
    const uintptr_t difference = (uintptr_t)(target->__jmpbuf[6] ^ own->__jmpbuf[6]);
    return sp ^ (difference >> 17 | difference << 47);
#else
    __asm__ volatile("mov %0, sp" : "=r"(sp));
    return sp ^ target->__jmpbuf[13] ^ own->__jmpbuf[13];
#endif
}

static void end_calls_before_jump(const jmp_buf target) {
    struct ring_writer *writer = calls.count ? preload_enter() : NULL;
    if (writer) {
        end_calls_below(writer, sp_of_jump(target));
        preload_leave();
    }
}

#define INTERPOSE_JUMP(name)                                                                                 \
    INTERPOSE(void, name, (jmp_buf target, int value)) {                                                     \
        end_calls_before_jump(target);                                                                       \
        NEXT(name)(target, value);                                                                           \
    }

INTERPOSE_JUMP(longjmp)
INTERPOSE_JUMP(_longjmp)
INTERPOSE_JUMP(siglongjmp)
INTERPOSE_JUMP(__longjmp_chk)

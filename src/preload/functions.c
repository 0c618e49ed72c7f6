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

#include "preload/addresses.h"

#define FIRST_CAPACITY 512
#define KNOWN_ENTRIES 1024
/* Two frames that are further apart lie on different stacks, such as a signal handler's own. */
#define ONE_STACK_BYTES ((uintptr_t)64 << 20)

struct open_call {
    uintptr_t cfa;
    const void *function, *caller;
    uint64_t ticks;
    uint32_t site; /* ADDRESS_OWN if it is not to be recorded. */
};

/* What the quick way into a function needs to know of its address. */
struct known_entry {
    uint64_t key;
    uint32_t site;
    int32_t cfa_offset; /* From the stack pointer; or if it is negative, minus that from the frame pointer. */
};

static WEFT_THREAD_LOCAL_ struct {
    struct known_entry
        *known; /* NULL where there is no quick way: with a least duration, or without a counter. */
    struct open_call *items;
    uint32_t count, capacity;
    uint32_t written; /* The begins of so many are in the ring. */
} calls;

static pthread_key_t exit_key;
static pthread_once_t prepared = PTHREAD_ONCE_INIT;

/* ---- Writing ---- The first three do what a scope's inline code does. */

WEFT_INLINE_ bool has_room(const struct weft_lane_v1 *lane, uint64_t ticks) {
    return WEFT_LIKELY_((uint16_t)lane->cursor < lane->limit) &&
           WEFT_LIKELY_(ticks - lane->base_ticks < lane->window_ticks);
}

WEFT_INLINE_ void put_begin(struct weft_lane_v1 *lane, uint32_t site, uint64_t ticks) {
    const uint64_t cursor = lane->cursor;
    uint32_t *block = lane->block;
    __builtin_prefetch(block + (uint16_t)cursor + 96, 1);
    weft_put_word_(block + (uint16_t)cursor, tag_make(RECORD_BEGIN, site),
                   (uint32_t)(ticks - lane->base_ticks));
    lane->open_at[cursor >> 32] = (uint16_t)cursor;
    weft_publish_(lane, block, cursor + WEFT_ONE_SCOPE_ + WEFT_ONE_EVENT_ + 2);
}

WEFT_INLINE_ void put_end(struct weft_lane_v1 *lane, uint64_t ticks) {
    const uint64_t cursor = lane->cursor;
    uint32_t *block = lane->block;
    STORE_RELAXED(block + (uint16_t)cursor, (uint32_t)(ticks - lane->base_ticks) << 1 | TAG_SHORT_END);
    weft_publish_(lane, block, cursor - WEFT_ONE_SCOPE_ + WEFT_ONE_EVENT_ + 1);
}

__attribute__((noinline)) void functions_write_begins(struct ring_writer *writer) {
    for (; calls.written < calls.count; calls.written++) {
        const struct open_call *call = &calls.items[calls.written];
        if (call->site != ADDRESS_OWN)
            writer_add(writer, tag_make(RECORD_BEGIN, call->site), call->ticks, NULL);
    }
}

WEFT_INLINE_ void end_call(struct ring_writer *writer, uint64_t ticks) {
    const struct open_call *call = &calls.items[calls.count - 1];
    if (call->site != ADDRESS_OWN) {
        if (!WEFT_LIKELY_(calls.written == calls.count) &&
            ticks - call->ticks >= preload.least_function_ticks)
            functions_write_begins(writer);
        if (calls.written == calls.count && writer_depth(writer) > 0)
            writer_add(writer, tag_make(RECORD_END, SITE_INLINE), ticks, NULL);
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
    system_unmap(calls.known, KNOWN_ENTRIES * sizeof *calls.known);
    calls.items = NULL;
    calls.known = NULL;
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

/* An instrumented process fills the ring quickly, and a fault for each page would show in its slices. */
static void prepare_process(void) {
    (void)madvise(preload.session->ring.header, preload.session->ring.bytes, MADV_POPULATE_WRITE);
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
        if (!calls.known && preload.least_function_ticks == 0 && preload.tick_source == TICKS_COUNTER)
            calls.known = system_map(KNOWN_ENTRIES * sizeof *calls.known);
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

WEFT_INLINE_ uint64_t key_of_entry(uintptr_t pc) {
    return pc ^ LOAD_RELAXED(&address_cache_epoch) << 48;
}

WEFT_INLINE_ struct known_entry *entry_at(uintptr_t pc) {
    return &calls.known[(pc >> 4 ^ pc >> 14) % KNOWN_ENTRIES];
}

/* The last three are the caller's, as it called the hook. */
static __attribute__((noinline)) void begin_call(const void *function, const void *caller, uintptr_t pc,
                                                 uintptr_t sp, uintptr_t fp) {
    struct ring_writer *writer = enter_quickly();
    if (!writer)
        return;
    const struct address_info info = address_find(pc - 1, RECORD_FUNCTION, (uintptr_t)function);
    const uint32_t site = info.id ? info.id : ADDRESS_OWN;
    const int32_t offset = info.rule.cfa_is_stored        ? -16
                           : info.rule.cfa_base == CFI_SP ? info.rule.cfa_offset
                                                          : -info.rule.cfa_offset;
    const uintptr_t cfa = offset < 0 ? fp - (uintptr_t)offset : sp + (uintptr_t)offset;
    if (calls.count > 0 && calls.items[calls.count - 1].cfa <= cfa)
        end_skipped_calls(writer, cfa, function, caller);
    if (calls.count < calls.capacity || grow_list()) {
        calls.items[calls.count++] =
            (struct open_call){cfa, function, caller, site != ADDRESS_OWN ? preload_ticks() : 0, site};
        if (preload.least_function_ticks == 0)
            functions_write_begins(writer);
        if (calls.known && site != ADDRESS_OWN)
            *entry_at(pc) = (struct known_entry){key_of_entry(pc), site, offset};
    }
    weft_leave_();
}

/* A function that was inlined has the frame and the caller of the one that it lies in. */
WEFT_INLINE_ bool lies_inside(const struct open_call *last, uintptr_t cfa, const void *function,
                              const void *caller) {
    return WEFT_LIKELY_(last->cfa > cfa) ||
           (last->cfa == cfa && last->caller == caller && last->function != function);
}

/* The hook's own frame record holds its caller's frame pointer. */
STAND_IN(void, __cyg_profile_func_enter, (const void *function, const void *caller)) {
    const uintptr_t pc = (uintptr_t)__builtin_return_address(0), sp = (uintptr_t)__builtin_dwarf_cfa();
    const uintptr_t fp = *(const uintptr_t *)__builtin_frame_address(0);
    struct ring_writer *writer = this_thread.writers[0];
    if (WEFT_LIKELY_(calls.known && writer) && weft_enter_()) {
        const struct known_entry *entry = entry_at(pc);
        const uintptr_t cfa =
            entry->cfa_offset < 0 ? fp - (uintptr_t)entry->cfa_offset : sp + (uintptr_t)entry->cfa_offset;
        const uint32_t count = calls.count;
        struct open_call *call = calls.items + count;
        if (WEFT_LIKELY_(entry->key == key_of_entry(pc)) && WEFT_LIKELY_(count - 1 < calls.capacity - 1) &&
            WEFT_LIKELY_(calls.written == count) && lies_inside(call - 1, cfa, function, caller)) {
            const uint64_t ticks = weft_ticks_();
            if (has_room(&writer->lane, ticks)) {
                *call = (struct open_call){cfa, function, caller, ticks, entry->site};
                calls.count = calls.written = count + 1;
                put_begin(&writer->lane, entry->site, ticks);
                weft_leave_();
                return;
            }
        }
        weft_leave_();
    }
    begin_call(function, caller, pc, sp, fp);
}

/* Without a match, the call was taken for over when the thread changed stacks. */
static __attribute__((noinline)) void end_matching_call(const void *function, const void *caller) {
    struct ring_writer *writer = enter_quickly();
    if (!writer)
        return;
    uint32_t count = calls.count;
    while (count > 0 &&
           (calls.items[count - 1].function != function || calls.items[count - 1].caller != caller))
        count--;
    if (count == 0)
        ring_count(&writer->session->ring, LOSS_OUT_OF_TURN, 1);
    else if (count == calls.count && calls.items[count - 1].site == ADDRESS_OWN)
        end_call(writer, 0);
    else
        end_calls_above(writer, count - 1);
    weft_leave_();
}

STAND_IN(void, __cyg_profile_func_exit, (const void *function, const void *caller)) {
    struct ring_writer *writer = this_thread.writers[0];
    if (WEFT_LIKELY_(calls.known && writer) && weft_enter_()) {
        const uint32_t count = calls.count;
        if (WEFT_LIKELY_(count > 0 && calls.written == count)) {
            const struct open_call *last = &calls.items[count - 1];
            const uint64_t ticks = last->site != ADDRESS_OWN ? weft_ticks_() : 0;
            if (WEFT_LIKELY_(last->function == function && last->caller == caller) &&
                has_room(&writer->lane, ticks) &&
                WEFT_LIKELY_(writer->lane.cursor >= writer->lane.end_floor)) {
                calls.count = calls.written = count - 1;
                put_end(&writer->lane, ticks);
                weft_leave_();
                return;
            }
        }
        weft_leave_();
    }
    end_matching_call(function, caller);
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

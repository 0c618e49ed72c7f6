/* Walks the stack by the rules that addresses.h remembers, which takes some nanoseconds a frame. A rule may
 * be wrong and a frame pointer may be none, so no word is read before its page is known to be there. */
#include "preload/stack.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "preload/addresses.h"

#define PROBE_BYTES ((uintptr_t)4096)
#define LARGEST_FRAME_BYTES ((uintptr_t)16 << 20)

struct walker {
    uintptr_t pc, sp, fp;
    uintptr_t link; /* AArch64's link register, in a frame that a signal interrupted; otherwise 0. */
};

/* The part of the thread's present stack that has been found readable. */
static WEFT_THREAD_LOCAL_ uintptr_t readable_start, readable_end;

/* The kernel reads the mask before it looks at what to do with it, and then refuses. */
static bool page_is_readable(uintptr_t page) {
    return syscall(SYS_rt_sigprocmask, -1, page, NULL, 8) != 0 && errno == EINVAL;
}

static void enter_stack(uintptr_t sp) {
    if (sp < readable_start || sp >= readable_end)
        readable_start = readable_end = sp & ~(PROBE_BYTES - 1);
}

static bool read_word(uintptr_t address, uintptr_t *word) {
    if (address < readable_start || address % sizeof *word != 0 ||
        address > readable_end + LARGEST_FRAME_BYTES)
        return false;
    for (; address >= readable_end; readable_end += PROBE_BYTES) {
        if (readable_end == 0 || !page_is_readable(readable_end))
            return false;
    }
    *word = *(const uintptr_t *)address; /* NOLINT(performance-no-int-to-ptr) */
    return true;
}

static uintptr_t base_value(const struct walker *walker, uintptr_t cfa, enum cfi_base base) {
    return base == CFI_CFA ? cfa : base == CFI_SP ? walker->sp : walker->fp;
}

#ifdef __aarch64__
#define HAS_LINK_REGISTER true
#define ADDRESS_MASK (((uintptr_t)1 << 48) - 1) /* The bits above may hold a return address's signature. */
#else
#define HAS_LINK_REGISTER false
#define ADDRESS_MASK UINTPTR_MAX
#endif

/* Leaves the walker at the caller's call instruction, or where a signal came. */
static bool step_to_caller(struct walker *walker, const struct cfi_rule *rule) {
    uintptr_t cfa = base_value(walker, 0, rule->cfa_base) + (uintptr_t)rule->cfa_offset;
    uintptr_t pc = walker->link, fp = walker->fp, link = 0;
    const bool is_leaf = HAS_LINK_REGISTER && rule->return_base == CFI_LINK;
    if ((rule->cfa_is_stored && !read_word(cfa, &cfa)) || (cfa <= walker->sp && !rule->is_signal && !is_leaf))
        return false;
    const uintptr_t return_at = base_value(walker, cfa, rule->return_base) + (uintptr_t)rule->return_offset;
    const uintptr_t fp_at = base_value(walker, cfa, rule->fp_base) + (uintptr_t)rule->fp_offset;
    if ((!is_leaf && !read_word(return_at, &pc)) || (rule->fp_base != CFI_NONE && !read_word(fp_at, &fp)) ||
        (HAS_LINK_REGISTER && rule->is_signal && !read_word(fp_at + sizeof fp, &link)))
        return false;
    pc &= ADDRESS_MASK;
    if (rule->is_signal)
        enter_stack(cfa);
    *walker = (struct walker){pc - !rule->is_signal, cfa, fp, link};
    return pc != 0;
}

WEFT_INLINE_ struct walker walker_here(void) {
    struct walker walker = {0};
#ifdef __x86_64__
    __asm__ volatile("mov %%rbp, %2\n\tmov %%rsp, %1\n\tlea 0(%%rip), %0"
                     : "=&a"(walker.pc), "=&c"(walker.sp), "=&d"(walker.fp));
#else
    __asm__ volatile("mov %2, x29\n\tmov %1, sp\n\tadr %0, ."
                     : "=&r"(walker.pc), "=&r"(walker.sp), "=&r"(walker.fp));
#endif
    return walker;
}

__attribute__((noinline)) void stack_put(struct field_writer *fields) {
    uint32_t ids[PRELOAD_MAX_FRAMES];
    size_t count = 0;
    struct walker walker = walker_here();
    enter_stack(walker.sp);
    for (;;) {
        const struct address_info info = address_find(walker.pc, RECORD_CODE, walker.pc);
        /* A run of generated code has no names to tell its frames apart. */
        if (info.id != ADDRESS_OWN &&
            (info.id != STACK_UNKNOWN_CODE || count == 0 || ids[count - 1] != info.id))
            ids[count++] = info.id;
        if (info.rule.return_base == CFI_NONE)
            break;
        if (count == PRELOAD_MAX_FRAMES - 1 || !step_to_caller(&walker, &info.rule)) {
            ids[count++] = STACK_TRUNCATED;
            break;
        }
    }
    field_put_text(fields, field_head(ROLE_STACK, ENCODING_TEXT, 0), (const char *)ids, count * sizeof *ids);
}

/* Stand-ins for the allocator. Unless an allocation is sampled, each ends in a jump to the real function. */
#include <dlfcn.h>
#include <link.h>
#include <stdlib.h>

#include "preload/live_set.h"
#include "preload/sampler.h"

/* The rare half of a stand-in is a function of its own, so that the common half needs no frame. */
#define INTERPOSE_ALLOCATION(name, parameters, arguments, bytes)                                             \
    static void *sample_##name parameters __attribute__((noinline));                                         \
    INTERPOSE(void *, name, parameters) {                                                                    \
        any_function *next = LOAD_RELAXED(&next_##name.function);                                            \
        return WEFT_LIKELY_(next) && sampler_passes(bytes)                                                   \
                   ? ((__typeof__(&sample_##name))next)(UNWRAP arguments)                                    \
                   : sample_##name arguments;                                                                \
    }                                                                                                        \
    static void *sample_##name parameters {                                                                  \
        return sampler_take(NEXT(name)(UNWRAP arguments), bytes);                                            \
    }

INTERPOSE_ALLOCATION(malloc, (size_t bytes), (bytes), bytes)
INTERPOSE_ALLOCATION(calloc, (size_t count, size_t bytes), (count, bytes), (count * bytes))
INTERPOSE_ALLOCATION(aligned_alloc, (size_t alignment, size_t bytes), (alignment, bytes), bytes)
INTERPOSE_ALLOCATION(memalign, (size_t alignment, size_t bytes), (alignment, bytes), bytes)
INTERPOSE_ALLOCATION(valloc, (size_t bytes), (bytes), bytes)
INTERPOSE_ALLOCATION(pvalloc, (size_t bytes), (bytes), bytes)

INTERPOSE(int, posix_memalign, (void **memory, size_t alignment, size_t bytes)) {
    const int error = NEXT(posix_memalign)(memory, alignment, bytes);
    if (!error && !sampler_passes(bytes))
        (void)sampler_take(*memory, bytes);
    return error;
}

static void free_sample(void *memory) __attribute__((noinline));

INTERPOSE(void, free, (void *memory)) {
    void (*next)(void *) = (void (*)(void *))LOAD_RELAXED(&next_free.function);
    if (WEFT_LIKELY_(next && !live_set_may_have(memory)))
        next(memory);
    else
        free_sample(memory);
}

static void free_sample(void *memory) {
    if (live_set_may_have(memory))
        (void)live_set_remove(memory);
    NEXT(free)(memory);
}

/* It counts as a free and a new allocation. The C library's reallocarray calls this one. */
INTERPOSE(void *, realloc, (void *memory, size_t bytes)) {
    const uint64_t weight = live_set_may_have(memory) ? live_set_remove(memory) : 0;
    void *moved = NEXT(realloc)(memory, bytes);
    if (!moved && bytes > 0 && weight)
        live_set_add(memory, weight);
    return !moved || sampler_passes(bytes) ? moved : sampler_take(moved, bytes);
}

/* A program that defines malloc itself comes before every library. Without position independence, one that
 * merely takes malloc's address has a symbol for it too, but in no section. */
__attribute__((constructor)) static void count_own_allocator(void) {
    preload_start();
    Dl_info first, own;
    void *symbol = NULL;
    if (preload_wants(PRELOAD_HEAP) &&
        dladdr1(dlsym(RTLD_DEFAULT, "malloc"), &first, &symbol, RTLD_DL_SYMENT) && symbol &&
        ((const ElfW(Sym) *)symbol)->st_shndx != SHN_UNDEF && dladdr(&preload, &own) &&
        first.dli_fbase != own.dli_fbase)
        ring_count(&preload.session->ring, LOSS_HEAP_NOT_SEEN, 1);
}

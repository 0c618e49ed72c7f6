/* Stand-ins for C++'s operators new and delete.
 *
 * Those of the C++ library call malloc, where the allocation is seen already. But an allocator such as
 * jemalloc brings operators of its own, which do not. So an operator samples only if the real one lies in the
 * same library as the real malloc.
 *
 * When a C program loads a C++ plug-in, the real operators are private to that plug-in, and ours are found
 * first. Ours then do what the C++ library's would, and call malloc and free. */
#include <dlfcn.h>
#include <stdlib.h>

#include "preload/live_set.h"
#include "preload/sampler.h"

enum operator_way {
    WAY_UNKNOWN,
    WAY_PASSES,
    WAY_SAMPLES,
    WAY_MALLOC
};

/* Decided once for all operators, so that what one allocates the others can free. */
static enum operator_way way_of_operators(void) {
    static uint32_t way;
    uint32_t known = LOAD_RELAXED(&way);
    if (WEFT_LIKELY_(known))
        return known;
    const void *new = (const void *)interpose_look_up(&(struct next_symbol){NULL, "_Znwm"});
    const void *allocate = (const void *)interpose_look_up(&(struct next_symbol){NULL, "malloc"});
    const uint32_t found = !new                                                          ? WAY_MALLOC
                           : interpose_library_of(new) == interpose_library_of(allocate) ? WAY_SAMPLES
                                                                                         : WAY_PASSES;
    return __atomic_compare_exchange_n(&way, &known, found, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED)
               ? found
               : known;
}

/* When memory runs out, the plug-in's own operator must call the handler or throw. */
static any_function *operator_of_plugin(const void *caller, const char *name) {
    Dl_info info;
    void *plugin = dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    void *found = plugin ? dlsym(plugin, name) : NULL;
    if (plugin)
        dlclose(plugin);
    if (!found || interpose_library_of(found) == interpose_library_of(&preload))
        abort();
    return (any_function *)found;
}

static void *allocate_plainly(size_t bytes, size_t alignment) {
    void *memory = NULL;
    bytes += bytes == 0;
    if (alignment <= sizeof memory)
        return malloc(bytes);
    return posix_memalign(&memory, alignment, bytes) == 0 ? memory : NULL;
}

/* These are not looked up at the start, since most programs have none. */
#define INTERPOSE_NEW(name, parameters, arguments, alignment)                                                \
    static struct next_symbol next_##name = {NULL, #name};                                                   \
    STAND_IN(void *, name, parameters) {                                                                     \
        const enum operator_way way = way_of_operators();                                                    \
        if (way == WAY_MALLOC || !NEXT(name)) {                                                              \
            void *memory = allocate_plainly(bytes, alignment);                                               \
            return memory ? memory                                                                           \
                          : ((__typeof__(&stand_in_##name))operator_of_plugin(__builtin_return_address(0),   \
                                                                              #name))(UNWRAP arguments);     \
        }                                                                                                    \
        if (way == WAY_PASSES || sampler_passes(bytes))                                                      \
            return NEXT(name)(UNWRAP arguments);                                                             \
        return sampler_take(NEXT(name)(UNWRAP arguments), bytes);                                            \
    }

#define INTERPOSE_DELETE(name, parameters, arguments)                                                        \
    static struct next_symbol next_##name = {NULL, #name};                                                   \
    STAND_IN(void, name, parameters) {                                                                       \
        const enum operator_way way = way_of_operators();                                                    \
        if (way == WAY_SAMPLES && live_set_may_have(memory))                                                 \
            (void)live_set_remove(memory);                                                                   \
        if (way == WAY_MALLOC || !NEXT(name))                                                                \
            free(memory);                                                                                    \
        else                                                                                                 \
            NEXT(name)(UNWRAP arguments);                                                                    \
    }

/* `new` is nw for an object and na for an array. `tag` is std::nothrow. */
#define INTERPOSE_NEWS(new)                                                                                  \
    INTERPOSE_NEW(_Z##new##m, (size_t bytes), (bytes), 0)                                                    \
    INTERPOSE_NEW(_Z##new##mRKSt9nothrow_t, (size_t bytes, const void *tag), (bytes, tag), 0)                \
    INTERPOSE_NEW(_Z##new##mSt11align_val_t, (size_t bytes, size_t align), (bytes, align), align)            \
    INTERPOSE_NEW(_Z##new##mSt11align_val_tRKSt9nothrow_t, (size_t bytes, size_t align, const void *tag),    \
                  (bytes, align, tag), align)

#define INTERPOSE_DELETES(delete)                                                                            \
    INTERPOSE_DELETE(_Z##delete##Pv, (void *memory), (memory))                                               \
    INTERPOSE_DELETE(_Z##delete##Pvm, (void *memory, size_t bytes), (memory, bytes))                         \
    INTERPOSE_DELETE(_Z##delete##PvRKSt9nothrow_t, (void *memory, const void *tag), (memory, tag))           \
    INTERPOSE_DELETE(_Z##delete##PvSt11align_val_t, (void *memory, size_t align), (memory, align))           \
    INTERPOSE_DELETE(_Z##delete##PvmSt11align_val_t, (void *memory, size_t bytes, size_t align),             \
                     (memory, bytes, align))                                                                 \
    INTERPOSE_DELETE(_Z##delete##PvSt11align_val_tRKSt9nothrow_t,                                            \
                     (void *memory, size_t align, const void *tag), (memory, align, tag))

INTERPOSE_NEWS(nw)
INTERPOSE_NEWS(na)
INTERPOSE_DELETES(dl)
INTERPOSE_DELETES(da)

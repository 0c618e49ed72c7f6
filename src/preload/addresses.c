/* See addresses.h. Requests name a module and an address within it, so all processes share them, and the
 * launcher needs nothing of a process that may be gone by the time it looks. */
#include "preload/addresses.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <unistd.h>

#define MODULE_PATH_BYTES 1024
#define BUILD_ID_MAX_BYTES 32
#define RECENT_MODULES 64

struct address_entry address_cache[1 << ADDRESS_CACHE_BITS];
uint64_t address_cache_epoch;

/* Another library may be loaded where this one was. */
INTERPOSE(int, dlclose, (void *handle)) {
    const int result = NEXT(dlclose)(handle);
    ADD_RELAXED(&address_cache_epoch, 1);
    return result;
}

/* ---- Modules ---- */

static void put_build_id(struct field_writer *fields, const char *notes, const ElfW(Phdr) * segment) {
    const size_t round = segment->p_align == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) + 4 <= segment->p_memsz;) {
        const ElfW(Nhdr) *note = (const void *)(notes + at);
        const size_t data_at = (at + sizeof *note + note->n_namesz + round) & ~round;
        at = (data_at + note->n_descsz + round) & ~round;
        if (note->n_type != NT_GNU_BUILD_ID || memcmp(note + 1, "GNU", 4) != 0 ||
            note->n_descsz > BUILD_ID_MAX_BYTES || at > segment->p_memsz)
            continue;
        char text[2 * BUILD_ID_MAX_BYTES];
        for (size_t i = 0; i < (size_t)2 * note->n_descsz; i++)
            text[i] = "0123456789abcdef"[(unsigned char)notes[data_at + i / 2] >> (i % 2 ? 0 : 4) & 15];
        field_put_text(fields, field_head(ROLE_ID, ENCODING_TEXT, 0), text, (size_t)2 * note->n_descsz);
    }
}

static void put_segments(struct field_writer *fields, const struct link_map *map, const ElfW(Phdr) * segments,
                         size_t count) {
    bool has_code = false;
    for (const ElfW(Phdr) *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type == PT_NOTE)
            put_build_id(fields, (const char *)(map->l_addr + segment->p_vaddr),
                         segment); /* NOLINT(performance-no-int-to-ptr) */
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) || has_code)
            continue;
        has_code = true;
        field_put(fields, field_head(ROLE_VALUE, ENCODING_UINT64, 0), segment->p_vaddr);
        field_put(fields, field_head(ROLE_DURATION, ENCODING_UINT64, 0), segment->p_memsz);
        field_put(fields, field_head(ROLE_LINE, ENCODING_UINT64, 0), segment->p_offset);
    }
}

/* The loader has no name for the program, and keeps a library's as it was given. The inode tells the
 * launcher that it has found the right file, where there is no build id. */
static void put_path(struct field_writer *fields, const char *name) {
    char path[MODULE_PATH_BYTES];
    const int saved_errno = errno;
    ssize_t bytes = name[0] == '/' || name[0] == '['
                        ? 0
                        : readlink(name[0] ? "/proc/self/cwd" : "/proc/self/exe", path, sizeof path - 1);
    bytes = bytes > 0 ? bytes : 0;
    if (bytes > 0 && name[0])
        path[bytes++] = '/';
    const size_t rest = strnlen(name, sizeof path - (size_t)bytes);
    memcpy(path + bytes, name, rest);
    field_put_text(fields, field_head(ROLE_NAME, ENCODING_TEXT, 0), path, (size_t)bytes + rest);
    struct stat status;
    if (stat(name[0] ? name : "/proc/self/exe", &status) == 0)
        field_put(fields, field_head(ROLE_TRACK, ENCODING_UINT64, 0), status.st_ino);
    errno = saved_errno;
}

static __attribute__((noinline)) uint32_t define_module(const struct dl_find_object *object) {
    uint32_t words[(MODULE_PATH_BYTES + 2 * BUILD_ID_MAX_BYTES) / 4 + 24];
    struct field_writer fields = {words, 0, sizeof words / sizeof words[0]};
    const struct link_map *map = object->dlfo_link_map;
    const ElfW(Ehdr) *header = object->dlfo_map_start;
    put_path(&fields, (uintptr_t)header == getauxval(AT_SYSINFO_EHDR) ? "[vdso]" : map->l_name);
    if (!map->l_name[0]) /* The program's segments may have gaps, and then `header` is just one's start. */
        put_segments(&fields, map, (const void *)getauxval(AT_PHDR),
                     getauxval(AT_PHNUM)); /* NOLINT(performance-no-int-to-ptr) */
    else if (memcmp(header->e_ident, ELFMAG, SELFMAG) == 0)
        put_segments(&fields, map, (const void *)((const char *)header + header->e_phoff), header->e_phnum);
    const struct ring *ring = &preload.session->ring;
    const uint32_t *entry = ring_intern_entry(ring, RECORD_MODULE, &fields, SHARE_STATIC);
    if (entry && !(LOAD_RELAXED(entry) & DEFINITION_ANSWERED))
        system_wake(
            &ring->header->drain_requests); /* A test's program may be deleted as soon as it has run. */
    return definition_id(entry);
}

/* Each word has a module's id below a hash of its loader's entry. */
static uint32_t module_id(const struct dl_find_object *object) {
    static uint64_t recent[RECENT_MODULES];
    const uintptr_t map = (uintptr_t)object->dlfo_link_map;
    const uint64_t hash =
        wire_hash(&map, sizeof map, LOAD_RELAXED(&address_cache_epoch)) & ~(uint64_t)MAX_DEFINITION_ID;
    uint64_t *slot = &recent[(hash >> 32) % RECENT_MODULES], word = LOAD_RELAXED(slot);
    if ((word & ~(uint64_t)MAX_DEFINITION_ID) != hash) {
        word = hash | define_module(object);
        STORE_RELAXED(slot, word);
    }
    return word & MAX_DEFINITION_ID;
}

/* ---- Addresses ---- */

static bool find_object(uintptr_t address, struct dl_find_object *object) {
    return _dl_find_object((void *)address, object) == 0; /* NOLINT(performance-no-int-to-ptr) */
}

static uint32_t request_name(enum record_kind kind, uintptr_t address) {
    struct dl_find_object object, own;
    if (!find_object(address, &object))
        return 0;
    if (find_object((uintptr_t)&preload, &own) && own.dlfo_link_map == object.dlfo_link_map)
        return ADDRESS_OWN;
    uint32_t words[5];
    struct field_writer fields = {words, 0, sizeof words / sizeof words[0]};
    field_put(&fields, field_head(ROLE_PARENT, ENCODING_INT32, 0), module_id(&object));
    field_put(&fields, field_head(ROLE_VALUE, ENCODING_UINT64, 0), address - object.dlfo_link_map->l_addr);
    const struct ring *ring = &preload.session->ring;
    const uint32_t *entry = ring_intern_entry(ring, kind, &fields, SHARE_DESCRIPTOR);
    if (!entry)
        ring_count(ring, LOSS_ARGS_CUT, 1);
    if (kind == RECORD_FUNCTION && LOAD_RELAXED(&ring->header->preload.chooses_functions) &&
        ring_await_answer(ring, entry) && LOAD_RELAXED(entry) & DEFINITION_REFUSED)
        return ADDRESS_OWN;
    return definition_id(entry);
}

/* On AArch64 a signal handler returns to code in the vDSO that has no rules: mov x8, #139; svc #0. `address`
 * is a byte before that, as it is for any caller. */
static bool is_signal_return(uintptr_t address) {
#ifdef __aarch64__
    static const uint32_t code[] = {0xd2801168, 0xd4000001};
    struct dl_find_object object;
    return find_object(address + sizeof code, &object) &&
           (uintptr_t)object.dlfo_map_start == getauxval(AT_SYSINFO_EHDR) &&
           memcmp((const void *)(address + 1), code, sizeof code) ==
               0; /* NOLINT(performance-no-int-to-ptr) */
#else
    (void)address;
    return false;
#endif
}

/* The stack there holds a siginfo_t and then a ucontext_t, in which x29, x30, sp and pc follow each other. */
#define SAVED_X29_OFFSET 544
static const struct cfi_rule signal_return_rule = {.fp_base = CFI_SP,
                                                   .fp_offset = SAVED_X29_OFFSET,
                                                   .cfa_base = CFI_SP,
                                                   .cfa_offset = SAVED_X29_OFFSET + 16,
                                                   .cfa_is_stored = true,
                                                   .return_base = CFI_SP,
                                                   .return_offset = SAVED_X29_OFFSET + 24,
                                                   .is_signal = true};

static struct cfi_rule rule_at(uintptr_t address) {
    struct dl_find_object object;
    struct cfi_rule rule;
    if (find_object(address, &object) && cfi_find_rule(object.dlfo_eh_frame, address, &rule))
        return rule;
    /* A frame pointer points to its caller's, and the return address follows. */
    return (struct cfi_rule){
        .cfa_base = CFI_FP, .cfa_offset = 16, .return_base = CFI_FP, .return_offset = 8, .fp_base = CFI_FP};
}

struct address_info address_learn(uintptr_t address, enum record_kind kind, uintptr_t named) {
    const int saved_errno = errno;
    const bool is_signal = kind == RECORD_CODE && is_signal_return(address);
    const struct address_info info = {is_signal ? signal_return_rule : rule_at(address),
                                      request_name(kind, named + is_signal)};
    errno = saved_errno;
    uint64_t words[3] = {0};
    memcpy(words, &info, sizeof info);
    const uint64_t key = address_key(address, kind);
    size_t index = key >> (64 - ADDRESS_CACHE_BITS);
    if (LOAD_RELAXED(&address_cache[index].check))
        index ^= !LOAD_RELAXED(&address_cache[index ^ 1].check) || preload_ticks() & 64;
    for (size_t i = 0; i < 3; i++)
        STORE_RELAXED(&address_cache[index].words[i], words[i]);
    STORE_RELAXED(&address_cache[index].check, address_check(key, words));
    return info;
}

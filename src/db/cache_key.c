/* A key covers this build of Weft and, for each trace, its offset, its file's identity, size and times, and
 * samples of its bytes. The change time is what counts: no program can set it back. */
#include "db/cache_key.h"

#include <fcntl.h>
#include <link.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "import/native/native.h"
#include "store/file.h"

#define SAMPLES 16
#define SAMPLE_BYTES 4096
/* How long a file's times may stay the same while it is written: the kernel's tick, or FAT's two seconds. */
#define FINE_TICK_S 0.02
#define COARSE_TICK_S 2

uint64_t cache_key_source_bytes(const char *const *paths, size_t count) {
    uint64_t bytes = 0;
    for (size_t i = 0; i < count; i++) {
        struct stat info;
        if (strcmp(paths[i], "-") == 0 || stat(paths[i], &info) != 0 || !S_ISREG(info.st_mode))
            return 0;
        bytes += (uint64_t)info.st_size;
    }
    return bytes;
}

static bool holds_address(const struct dl_phdr_info *object, uintptr_t address) {
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz)
            return true;
    }
    return false;
}

/* Adds the layout and the notes, which hold the build id, of the program or library that this code is in. */
static int add_build(struct dl_phdr_info *object, size_t size, void *state) {
    (void)size;
    if (!holds_address(object, (uintptr_t)add_build))
        return 0;
    buffer_add(state, object->dlpi_phdr, object->dlpi_phnum * sizeof *object->dlpi_phdr);
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        if (segment->p_type == PT_NOTE) /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
            buffer_add(state, (const void *)(object->dlpi_addr + segment->p_vaddr), segment->p_memsz);
    }
    return 1;
}

/* Whether any further change to the file will give it another time. That takes the end of the tick in which
 * it last changed, which is waited for if it is short. */
static bool await_next_tick(struct timespec changed) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const double age_s = difftime(now.tv_sec, changed.tv_sec) + (double)(now.tv_nsec - changed.tv_nsec) / 1e9;
    if (changed.tv_nsec == 0)
        return fabs(age_s) > COARSE_TICK_S;
    return fabs(age_s) > FINE_TICK_S || usleep((useconds_t)((FINE_TICK_S - age_s) * 1e6)) == 0;
}

/* A ring is written through a mapping, which leaves the file's times as they are. A store by itself is mapped
 * where it lies. */
static bool is_never_kept(struct text head, bool alone) {
    return ring_detect(head) || (alone && store_file_detect(head));
}

static bool add_samples(struct buffer *state, int fd, int64_t file_bytes, bool alone) {
    const int64_t last = MAX(file_bytes - SAMPLE_BYTES, 0);
    for (int i = 0; i <= SAMPLES; i++) {
        char sample[SAMPLE_BYTES];
        const ssize_t bytes = pread(fd, sample, sizeof sample, i == SAMPLES ? last : last / SAMPLES * i);
        if (bytes <= 0 || (i == 0 && is_never_kept((struct text){sample, (size_t)bytes}, alone)))
            return false;
        buffer_add(state, sample, (size_t)bytes);
    }
    return true;
}

static bool add_file(struct buffer *state, const char *path, int64_t offset_ns, bool alone) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    struct stat info;
    const bool ok = fstat(fd, &info) == 0 && add_samples(state, fd, info.st_size, alone);
    close(fd);
    if (!ok)
        return false;
    const int64_t facts[] = {offset_ns,           (int64_t)info.st_ino, info.st_size,
                             info.st_mtim.tv_sec, info.st_mtim.tv_nsec, info.st_ctim.tv_sec,
                             info.st_ctim.tv_nsec};
    buffer_add(state, facts, sizeof facts);
    return await_next_tick(info.st_ctim);
}

bool cache_key_make(struct cache_key *key, const char *const *paths, size_t count, const weft_db_opts *opts) {
    const int64_t *offsets_ns = opts->offsets_ns;
    struct buffer state = {0};
    bool ok = true;
    dl_iterate_phdr(add_build, &state);
    buffer_add_char(&state, (opts->flags & WEFT_DB_SAME_RUN) != 0);
    for (size_t i = 0; i < count && ok; i++) {
        char absolute[PATH_MAX];
        ok = realpath(paths[i], absolute) &&
             add_file(&state, absolute, offsets_ns ? offsets_ns[i] : 0, count == 1);
        if (ok)
            buffer_printf(&key->sources, "%s%s", i ? ", " : "", absolute);
    }
    ok = ok && !state.failed && !key->sources.failed;
    if (ok)
        cache_entry_name(key->name, hash_bytes(key->sources.data, key->sources.length, 0),
                         hash_bytes_wide(state.data, state.length));
    buffer_free(&state);
    return ok;
}

void cache_key_free(struct cache_key *key) {
    buffer_free(&key->sources);
}

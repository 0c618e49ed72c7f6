/* Guarded mappings. The handler walks a fixed table without a lock; `lock` orders everything else. */
#include "base/mapped_file.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#define MAX_GUARDS 4096

/* `start` is set last and cleared first. */
struct mapped_range {
    _Atomic(char *) start;
    atomic_size_t bytes;
    _Atomic(atomic_bool *) lost;
};

static struct mapped_range guards[MAX_GUARDS];
static size_t guards_in_use;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool installed;
static struct sigaction previous_action;

static bool replace_with_zeros(uintptr_t address) {
    for (struct mapped_range *guard = guards; guard < guards + MAX_GUARDS; guard++) {
        char *start = atomic_load(&guard->start);
        const size_t bytes = atomic_load(&guard->bytes);
        if (!start || address - (uintptr_t)start >= bytes || start != atomic_load(&guard->start))
            continue;
        atomic_store(atomic_load(&guard->lost), true);
        /* Writable, in case the owner has made its private view so. */
        return mmap(start, bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1, 0) != MAP_FAILED;
    }
    return false;
}

static void pass_on(int signal_number, siginfo_t *info, void *context) {
    if (previous_action.sa_handler == SIG_DFL || previous_action.sa_handler == SIG_IGN) {
        sigaction(signal_number, &previous_action, NULL);
        raise(signal_number);
    } else if (previous_action.sa_flags & SA_SIGINFO) {
        previous_action.sa_sigaction(signal_number, info, context);
    } else {
        previous_action.sa_handler(signal_number);
    }
}

static void on_bus_error(int signal_number, siginfo_t *info, void *context) {
    const int saved_errno = errno;
    const bool is_fault = info->si_code > 0;
    if (!is_fault || !replace_with_zeros((uintptr_t)info->si_addr))
        pass_on(signal_number, info, context);
    errno = saved_errno;
}

static void install_handler(void) {
    const struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    if (!installed)
        installed = sigaction(SIGBUS, &action, &previous_action) == 0;
}

/* A handler that the program has put on top may call ours, which then has to stay. */
static void remove_handler(void) {
    struct sigaction current;
    if (sigaction(SIGBUS, NULL, &current) == 0 && current.sa_sigaction == on_bus_error)
        installed = sigaction(SIGBUS, &previous_action, NULL) != 0;
}

static struct mapped_range *guard_take(char *start, size_t bytes, atomic_bool *lost) {
    struct mapped_range *guard = NULL;
    pthread_mutex_lock(&lock);
    if (guards_in_use < MAX_GUARDS) {
        for (guard = guards; atomic_load(&guard->start);)
            guard++;
        atomic_store(&guard->bytes, bytes);
        atomic_store(&guard->lost, lost);
        atomic_store(&guard->start, start);
        guards_in_use++;
        install_handler();
    }
    pthread_mutex_unlock(&lock);
    return guard;
}

static void guard_release(struct mapped_range *guard) {
    pthread_mutex_lock(&lock);
    atomic_store(&guard->start, NULL);
    if (--guards_in_use == 0)
        remove_handler();
    pthread_mutex_unlock(&lock);
}

static size_t reserved_bytes(size_t file_bytes) {
    return file_bytes + (size_t)sysconf(_SC_PAGESIZE);
}

bool mapped_file_open(struct mapped_file *mapping, int fd, size_t bytes, atomic_bool *lost) {
    char *start = mmap(NULL, reserved_bytes(bytes), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return false;
    int failure = EMFILE;
    struct mapped_range *guard = NULL;
    if (mmap(start, bytes, PROT_READ, MAP_PRIVATE | MAP_FIXED, fd, 0) == MAP_FAILED)
        failure = errno;
    else
        guard = guard_take(start, bytes, lost);
    if (!guard) {
        munmap(start, reserved_bytes(bytes));
        errno = failure;
        return false;
    }
    *mapping = (struct mapped_file){start, bytes, guard};
    return true;
}

void mapped_file_close(struct mapped_file *mapping) {
    if (!mapping->data)
        return;
    guard_release(mapping->guard);
    munmap((void *)mapping->data, reserved_bytes(mapping->bytes));
    *mapping = (struct mapped_file){0};
}

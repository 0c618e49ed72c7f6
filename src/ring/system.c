/* The system calls behind ring/system.h. */
#include "ring/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>
#ifdef __x86_64__
#include <cpuid.h>
#endif

/* From <linux/futex.h>, which musl's headers lack. */
enum {
    FUTEX_OP_WAIT = 0,
    FUTEX_OP_WAKE = 1
};

enum tick_source system_tick_source(void) {
    const char *chosen = secure_getenv("WEFT_CLOCK");
    if (chosen && strcmp(chosen, "monotonic") == 0)
        return TICKS_MONOTONIC;
#if defined(__x86_64__)
    /* The kernel withdraws the counter from this list when it finds it unstable. */
    char list[256];
    if (system_read_file("/sys/devices/system/clocksource/clocksource0/available_clocksource", list,
                         sizeof list))
        return strncmp(list, "tsc ", 4) == 0 || strstr(list, " tsc ") ? TICKS_COUNTER : TICKS_MONOTONIC;
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    const bool invariant = __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) && (edx & 1U << 8);
    return invariant ? TICKS_COUNTER : TICKS_MONOTONIC;
#elif defined(__aarch64__)
    return TICKS_COUNTER;
#else
    return TICKS_MONOTONIC;
#endif
}

static int64_t read_clock_ns(clockid_t clock) {
    struct timespec time = {0};
    (void)clock_gettime(clock, &time);
    return (int64_t)time.tv_sec * NS_PER_S + time.tv_nsec;
}

static int64_t monotonic_offset_ns, boottime_offset_ns;

/* The file has lines such as "monotonic 1000 0": seconds and nanoseconds. */
static int64_t offset_in(const char *text, const char *clock) {
    const char *line = strstr(text, clock);
    char *rest;
    const int64_t seconds = line ? strtoll(line + strlen(clock), &rest, 10) : 0;
    return line ? seconds * NS_PER_S + strtoll(rest, NULL, 10) : 0;
}

/* The file describes the namespace of future children, which is another between an unshare and a fork. */
void system_find_clock_offsets(void) {
    char text[128];
    system_read_file("/proc/self/timens_offsets", text, sizeof text);
    const int64_t monotonic = offset_in(text, "monotonic"), boottime = offset_in(text, "boottime");
    struct stat own, next;
    if ((monotonic == LOAD_RELAXED(&monotonic_offset_ns) && boottime == LOAD_RELAXED(&boottime_offset_ns)) ||
        stat("/proc/self/ns/time", &own) != 0 || stat("/proc/self/ns/time_for_children", &next) != 0 ||
        own.st_ino != next.st_ino)
        return;
    STORE_RELAXED(&monotonic_offset_ns, monotonic);
    STORE_RELAXED(&boottime_offset_ns, boottime);
}

int64_t system_clock_offset_ns(uint32_t clock) {
    return clock <= WIRE_CLOCK_MONOTONIC  ? LOAD_RELAXED(&monotonic_offset_ns)
           : clock == WIRE_CLOCK_BOOTTIME ? LOAD_RELAXED(&boottime_offset_ns)
                                          : 0;
}

int64_t system_now_ns(void) {
    return read_clock_ns(CLOCK_MONOTONIC) - LOAD_RELAXED(&monotonic_offset_ns);
}

/* Unlike a trace point's reading, this one waits for the instructions before it. */
uint64_t system_ticks(enum tick_source source) {
    if (source == TICKS_COUNTER) {
#if defined(__x86_64__)
        __builtin_ia32_lfence();
        return __builtin_ia32_rdtsc();
#elif defined(__aarch64__)
        uint64_t ticks;
        __asm__ volatile("isb\n\tmrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
        return ticks;
#endif
    }
    return (uint64_t)system_now_ns();
}

/* Of several tries, keeps the one that was least disturbed. */
struct clock_pair system_clock_pair(enum tick_source source) {
    struct clock_pair pair = {0};
    uint64_t narrowest = UINT64_MAX;
    int64_t narrowest_ns = INT64_MAX, boottime_delta = 0, realtime_delta = 0;
    for (int attempt = 0; attempt < 4; attempt++) {
        const uint64_t before = system_ticks(source);
        const int64_t now = system_now_ns();
        const uint64_t width = system_ticks(source) - before;
        if (width < narrowest) {
            narrowest = width;
            pair.ticks = source == TICKS_COUNTER ? before + width / 2 : (uint64_t)now;
            pair.monotonic_ns = now;
        }
        const int64_t boottime = read_clock_ns(CLOCK_BOOTTIME) - LOAD_RELAXED(&boottime_offset_ns);
        const int64_t middle = system_now_ns();
        const int64_t realtime = read_clock_ns(CLOCK_REALTIME);
        const int64_t after = system_now_ns();
        if (after - now < narrowest_ns) {
            narrowest_ns = after - now;
            boottime_delta = boottime - middle + (after - middle) / 2;
            realtime_delta = realtime - middle - (after - middle) / 2;
        }
    }
    pair.boottime_ns = pair.monotonic_ns + boottime_delta;
    pair.realtime_ns = pair.monotonic_ns + realtime_delta;
    return pair;
}

uint32_t system_tid(void) {
    return (uint32_t)syscall(SYS_gettid);
}

uint32_t system_pid_space(void) {
    struct stat status;
    return stat("/proc/self/ns/pid", &status) == 0 ? (uint32_t)status.st_ino : 0;
}

/* The kernel numbers a process's folder afresh when it is first looked at. A start time would not do: it
 * counts hundredths of a second, in which a pid can be used several times. */
uint32_t system_birth(void) {
    struct stat status;
    return stat("/proc/self", &status) == 0 ? (uint32_t)status.st_ino : 0;
}

bool system_thread_is_gone(uint32_t pid, uint32_t tid) {
    return syscall(SYS_tgkill, (pid_t)pid, (pid_t)tid, 0) != 0 && (errno == ESRCH || errno == EINVAL);
}

int system_start_thread(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const int error = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

void *system_map(size_t bytes) {
    void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return pages == MAP_FAILED ? NULL : pages;
}

void system_unmap(void *pages, size_t bytes) {
    if (pages)
        (void)munmap(pages, bytes);
}

void system_wait(uint32_t *word, uint32_t seen, int64_t timeout_ns) {
    const struct timespec timeout = {(time_t)(timeout_ns / NS_PER_S), (long)(timeout_ns % NS_PER_S)};
    (void)syscall(SYS_futex, word, FUTEX_OP_WAIT, seen, &timeout, NULL, 0);
}

void system_wake(uint32_t *word) {
    /* wake:A pairs with the waiter's acquiring load of the word; what it waited for is done. */
    __atomic_fetch_add(word, 1, __ATOMIC_RELEASE);
    (void)syscall(SYS_futex, word, FUTEX_OP_WAKE, INT_MAX, NULL, NULL, 0);
}

bool system_await_writable(int fd) {
    const int64_t deadline = system_now_ns() + NS_PER_S;
    for (int64_t left = NS_PER_S; left > 0; left = deadline - system_now_ns()) {
        const int ready = poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, (int)(left / NS_PER_MS));
        if (ready >= 0 || errno != EINTR)
            return ready != 0;
    }
    return false;
}

static int write_fully(int fd, const char *data, size_t bytes) {
    while (bytes > 0) {
        const ssize_t written = write(fd, data, bytes);
        if (written > 0) {
            data += written;
            bytes -= (size_t)written;
        } else if (written == 0) {
            return ENOSPC;
        } else if (errno == EAGAIN) {
            if (!system_await_writable(fd))
                return EAGAIN;
        } else if (errno != EINTR) {
            return errno;
        }
    }
    return 0;
}

int system_write(int fd, const void *data, size_t bytes) {
    sigset_t fatal, before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    const int error = write_fully(fd, data, bytes);
    if (error == EPIPE || error == EFBIG) {
        sigdelset(&fatal, error == EPIPE ? SIGXFSZ : SIGPIPE);
        (void)sigtimedwait(&fatal, NULL, &(struct timespec){0});
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return error;
}

size_t system_read_file(const char *path, char *text, size_t bytes) {
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t got = fd < 0 ? 0 : read(fd, text, bytes - 1);
    if (fd >= 0)
        close(fd);
    const size_t length = got > 0 ? (size_t)got : 0;
    text[length] = '\0';
    return length;
}

/* Unlike strtod, this does not depend on the host's locale. Returns what follows the number, or NULL. */
static const char *parse_quantity(const char *text, double *value) {
    double scale = 0;
    bool digits = false;
    for (*value = 0;; text++) {
        if (*text == '.' && scale == 0) {
            scale = 1;
        } else if (*text >= '0' && *text <= '9') {
            *value = *value * 10 + (*text - '0');
            scale *= 10;
            digits = true;
        } else {
            *value /= scale > 0 ? scale : 1;
            return digits ? text : NULL;
        }
    }
}

bool system_parse_size(const char *text, size_t *bytes) {
    static const char prefixes[] = "kmg";
    double value;
    const char *unit = parse_quantity(text, &value);
    if (!unit)
        return false;
    const char *prefix = *unit ? strchr(prefixes, *unit | 0x20) : NULL;
    if (prefix) {
        value *= (double)((uint64_t)1 << 10 * (prefix - prefixes + 1));
        unit += 1 + (unit[1] == 'i');
    }
    if ((*unit && strcasecmp(unit, "b") != 0) || value >= (double)(SIZE_MAX / 2))
        return false;
    *bytes = (size_t)value;
    return true;
}

bool system_parse_duration(const char *text, int64_t *ns) {
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"", 1e9}, {"m", 60e9}, {"h", 3600e9}};
    double value;
    const char *unit = parse_quantity(text, &value);
    for (size_t i = 0; unit && i < sizeof units / sizeof units[0]; i++) {
        if (strcmp(unit, units[i].name) == 0 && value * units[i].ns < 1e18) {
            *ns = (int64_t)(value * units[i].ns);
            return true;
        }
    }
    return false;
}

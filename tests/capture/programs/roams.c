/* Works in a library that it loads late, then in a forked child, and there also in a signal handler. */
#include <dlfcn.h>
#include <signal.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline, used))

static unsigned long (*checksum)(unsigned long, const unsigned char *, unsigned);
static volatile unsigned long sink;

/* Unlike clock(), this is safe in a signal handler. */
static long long cpu_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

static void work(void) {
    static const unsigned char data[1 << 18];
    for (const long long until = cpu_ns() + 50000000; cpu_ns() < until;)
        sink += checksum(sink & 0xffff, data, sizeof data);
}

NOINLINE static void in_handler(int number) {
    work();
    sink += (unsigned long)number;
}

NOINLINE static void in_child(void) {
    signal(SIGUSR1, in_handler);
    sink += (unsigned long)raise(SIGUSR1);
}

NOINLINE static void in_parent(void) {
    work();
    sink++;
}

int main(void) {
    for (const clock_t until = clock() + CLOCKS_PER_SEC / 100; clock() < until;)
        sink++;
    void *library = dlopen("libz.so.1", RTLD_NOW);
    if (!library || !(*(void **)&checksum = dlsym(library, "adler32")))
        return 1;
    in_parent();
    if (fork() == 0) {
        in_child();
        _exit(0);
    }
    return wait(NULL) < 0;
}

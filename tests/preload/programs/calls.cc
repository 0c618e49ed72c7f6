/* Built with -finstrument-functions. Each scenario ends in a call of `after`, whose depth shows a missed
 * exit. */
#include <csetjmp>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static volatile int sink;
static jmp_buf escape;

FRAME void leaf() {
    sink = 1;
}
static inline __attribute__((always_inline)) void inlined() {
    leaf();
}

/* Its frame is larger than those that were left, so the stack pointer alone would put it inside them. */
FRAME void after() {
    volatile unsigned char large[4096];
    large[sink] = 1;
    sink = large[sink];
}

FRAME void recurse(int depth) { /* NOLINT(misc-no-recursion) */
    if (depth > 1)
        recurse(depth - 1);
}

FRAME void plain() {
    inlined();
    recurse(1000);
    after();
}

FRAME void thrower() {
    throw 1;
}
FRAME void passes_throw() {
    thrower();
}

FRAME void catcher() {
    for (int i = 0; i < 2; i++) {
        try {
            passes_throw();
        } catch (int) {
            sink = 0;
        }
    }
    after();
}

FRAME void jumper() {
    longjmp(escape, 1);
} /* NOLINT(cert-err52-cpp) */
FRAME void passes_jump() {
    jumper();
}

FRAME void lands() {
    if (setjmp(escape) == 0) /* NOLINT(cert-err52-cpp) */
        passes_jump();
    usleep(1000);
    after();
}

FRAME void forks() {
    const pid_t child = fork();
    after();
    if (child > 0)
        waitpid(child, nullptr, 0);
}

FRAME void quits() {
    pthread_exit(nullptr);
}

FRAME void *in_thread(void *unused) {
    quits();
    return unused;
}

FRAME void threads() {
    pthread_t thread;
    REQUIRE(pthread_create(&thread, nullptr, in_thread, nullptr) == 0 && pthread_join(thread, nullptr) == 0);
    after();
    exit(0);
}

FRAME void slow() {
    usleep(300000);
}

FRAME void mixed() {
    leaf();
    slow();
    after();
}

FRAME void many() {
    for (int i = 0; i < 200000; i++)
        leaf();
}

int main(int argc, char **argv) {
    static const scenario scenarios[] = {
        {"plain", plain},     {"throw", catcher}, {"jump", lands}, {"fork", forks},
        {"threads", threads}, {"mixed", mixed},   {"many", many},  {}};
    return run_scenario(scenarios, argc > 1 ? argv[1] : nullptr);
}

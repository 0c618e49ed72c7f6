/* Stacks of many shapes. The first argument chooses one, and SIGTRAP marks where to look. */
#include <alloca.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "subject.h"

static inline __attribute__((always_inline)) void inner_inline(void) {
    raise(SIGTRAP); /* line: inner_inline */
    KEEP_FRAME();
}

static inline __attribute__((always_inline)) void outer_inline(void) {
    inner_inline(); /* line: outer_inline */
    KEEP_FRAME();
}

FUNCTION void has_inlines(void) {
    outer_inline(); /* line: has_inlines */
    KEEP_FRAME();
}

FUNCTION void descend(int depth, void (*at_bottom)(void)) {
    volatile char room[160];
    room[0] = (char)depth;
    if (depth > 1)
        descend(depth - 1, at_bottom);
    else
        at_bottom();
    (void)room[0];
}

FUNCTION void nothing(void) {
    KEEP_FRAME();
}

/* Its array lies over the return addresses of calls that have ended. */
FUNCTION void with_alloca(size_t bytes) {
    char *volatile room = alloca(bytes);
    has_inlines();
    (void)room;
}

FUNCTION void with_aligned_stack(size_t bytes) {
    _Alignas(64) volatile char aligned[64];
    char *volatile room = alloca(bytes);
    aligned[0] = 1;
    nothing();
    (void)room;
    (void)aligned[0];
}

FUNCTION int compare(const void *a, const void *b) {
    return *(const int *)a - *(const int *)b;
}

FUNCTION void handler(int number) {
    (void)number;
    nothing();
    KEEP_FRAME();
}

FUNCTION void busy(size_t bytes) {
    int numbers[] = {3, 1, 2};
    struct timespec now;
    qsort(numbers, 3, sizeof *numbers, compare);
    clock_gettime(CLOCK_MONOTONIC, &now);
    with_aligned_stack(bytes);
    raise(SIGUSR1);
    KEEP_FRAME();
}

FUNCTION void roomy_handler(int number) {
    char *volatile room = alloca(1000 + (size_t)number);
    has_inlines();
    (void)room;
}

/* The C library's kill calls no other function. Each of these has a frame of another size. */

FUNCTION void kill_directly(void) {
    kill(getpid(), SIGTRAP);
    KEEP_FRAME();
}

FUNCTION void kill_by_pointer(void) {
    volatile char room[40] = "";
    kill(getpid(), SIGTRAP);
    (void)room[0];
}

FUNCTION void jump_to_kill(pid_t pid) {
    kill(pid, SIGTRAP);
}

FUNCTION void kill_by_jump(void) {
    jump_to_kill(getpid());
    KEEP_FRAME();
}

FUNCTION void kill_in_handler(int number) {
    volatile char room[200] = "";
    kill(getpid(), SIGTRAP);
    (void)room[number];
}

FUNCTION void kill_in_each_way(void) {
    void (*volatile by_pointer)(void) = kill_by_pointer;
    kill_directly();
    by_pointer();
    kill_by_jump();
    signal(SIGUSR1, kill_in_handler);
    raise(SIGUSR1);
    KEEP_FRAME();
}

FUNCTION void call_library(const char *path, const char *fate) {
    void *library = dlopen(path, RTLD_NOW);
    void (*function)(void) = library ? (void (*)(void))dlsym(library, "library_function") : NULL;
    if (strcmp(fate, "delete") == 0)
        unlink(path);
    else if (strcmp(fate, "keep") != 0)
        rename(fate, path);
    if (function)
        function();
    KEEP_FRAME();
}

/* Generates a function that calls its argument, names it and calls it. */
FUNCTION void generate(char *page, const char *code, size_t bytes, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    FILE *map = fopen(path, "a");
    fprintf(map, "%lx %zx %s\n", (unsigned long)page, bytes, name);
    fclose(map);
    memcpy(page, code, bytes);
    __builtin___clear_cache(page, page + bytes);
    ((void (*)(void (*)(void)))(void *)page)(has_inlines);
    KEEP_FRAME();
}

static void generate_both(void) {
#ifdef __x86_64__
    static const char framed[] = "\x55\x48\x89\xe5\xff\xd7\x90\x5d\xc3";
    static const char frameless[] = "\x48\x83\xec\x08\xff\xd7\x48\x83\xc4\x08\xc3";
#else /* Each pushes x29 and x30, and only the first points x29 at them. */
    static const char framed[] =
        "\xfd\x7b\xbf\xa9\xfd\x03\x00\x91\x00\x00\x3f\xd6\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6";
    static const char frameless[] = "\xfd\x7b\xbf\xa9\x00\x00\x3f\xd6\xfd\x7b\xc1\xa8\xc0\x03\x5f\xd6";
#endif
    char *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
         path[64];
    generate(page, framed, sizeof framed, "JS:*first app.js:1:2");
    generate(page, frameless, sizeof frameless, "py::second:/app.py");
    snprintf(path, sizeof path, "/tmp/perf-%d.map", (int)getpid());
    unlink(path);
}

int main(int count, char **words) {
    void (*volatile indirect)(size_t) = with_alloca;
    void (*volatile nowhere)(void) = NULL;
    const size_t bytes = 4000 + (size_t)count;
    if (strcmp(words[1], "inlines") == 0) {
        has_inlines(); /* line: main */
    } else if (strcmp(words[1], "deep") == 0) {
        descend(200, has_inlines);
    } else if (strcmp(words[1], "alloca") == 0) {
        descend(20, nothing);
        with_alloca(bytes);
        indirect(bytes);
    } else if (strcmp(words[1], "busy") == 0) {
        signal(SIGUSR1, handler);
        raise(SIGTRAP);
        busy(bytes);
        raise(SIGTRAP);
    } else if (strcmp(words[1], "library") == 0) {
        call_library(words[2], words[3]);
    } else if (strcmp(words[1], "deleted") == 0) {
        unlink(words[0]);
        has_inlines();
    } else if (strcmp(words[1], "leaves") == 0) {
        kill_in_each_way();
    } else if (strcmp(words[1], "roomy") == 0) {
        signal(SIGUSR1, roomy_handler);
        raise(SIGUSR1);
    } else if (strcmp(words[1], "generated") == 0) {
        generate_both();
    } else {
        descend(1, nowhere);
    }
    KEEP_FRAME();
    return 0;
}

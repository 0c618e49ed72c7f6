/* What the programs here share. Each runs the scenario that its first argument names. */
#ifndef TESTS_PRELOAD_SCENARIO_H
#define TESTS_PRELOAD_SCENARIO_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A function that is to show on stacks. It is built without tail calls. */
#if __has_attribute(no_icf) /* gcc would merge functions with the same code. */
#define FRAME static __attribute__((noinline, no_icf))
#else
#define FRAME static __attribute__((noinline))
#endif

#define REQUIRE(condition)                                                                                   \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

struct scenario {
    const char *name;
    void (*run)(void);
};

/* The list ends with a NULL name. */
static inline __attribute__((always_inline, no_instrument_function)) int
run_scenario(const struct scenario *list, const char *name) {
    for (; name && list->name; list++) {
        if (strcmp(name, list->name) == 0) {
            list->run();
            return 0;
        }
    }
    return 2;
}

#endif

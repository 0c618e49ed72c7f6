/* A program with a stray pointer: between bursts of events it overwrites words of its own ring, which others
 * are reading. What becomes of the program itself does not matter. usage: scribbler SEED */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft/trace.h>

enum {
    ROUNDS = 12,
    HEADER_WORDS = 64, /* The busiest part of the header. */
    NO_RING_STATUS = 3
};

/* Returns the number of its words, or 0. */
static size_t find_ring(volatile uint32_t **words) {
    char line[4096];
    void *start = NULL, *end = NULL;
    FILE *maps = fopen("/proc/self/maps", "re");
    while (maps && fgets(line, sizeof line, maps))
        if (strstr(line, ".ring") && sscanf(line, "%p-%p", &start, &end) == 2)
            break;
    if (maps)
        fclose(maps);
    *words = start;
    return (size_t)((char *)end - (char *)start) / sizeof **words;
}

static size_t below(size_t limit) {
    return (size_t)random() % limit;
}

static void scribble(volatile uint32_t *words, size_t count) {
    size_t at = below(2) ? below(HEADER_WORDS) : below(count);
    while (at >= HEADER_WORDS && at + 1 < count && words[at] == 0) /* On to where there is something. */
        at++;
    const uint32_t values[] = {
        0, 1, UINT32_MAX, INT32_MAX, words[at] + 1, words[at] ^ 1U << below(32), (uint32_t)random()};
    const uint32_t value = values[below(sizeof values / sizeof *values)];
    for (size_t left = below(4) ? 1 : below(200); left > 0 && at < count; left--)
        words[at++] = value;
}

int main(int argc, char **argv) {
    srandom(argc > 1 ? (unsigned)strtoul(argv[1], NULL, 10) : 0);
    close(STDERR_FILENO);
    alarm(2);
    WEFT_SCOPE("app", "main", WEFT_STR("text", "open throughout"));
    volatile uint32_t *words;
    const size_t count = find_ring(&words);
    for (int round = 0; count > 0 && round < ROUNDS; round++) {
        for (int i = 0; i < 500; i++) {
            WEFT_SCOPE("app", "step", WEFT_INT("i", i));
            WEFT_COUNTER("app", "round", round);
        }
        for (size_t left = below(8); left > 0; left--)
            scribble(words, count);
        usleep(300);
    }
    return count > 0 ? 0 : NO_RING_STATUS;
}

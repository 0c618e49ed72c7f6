#include "bench/support/queries.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench/support/harness.h"

#define MOST_QUERIES 256

static struct bench_query queries[MOST_QUERIES + 1];

static void read_file(const char *folder, const char *name, const char *origin, int *count) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s/%s.sql", WEFT_SOURCE_DIR, folder, name);
    FILE *file = fopen(path, "re");
    char line[4096];
    char label[sizeof line] = "";
    for (int number = 1; file && *count < MOST_QUERIES && fgets(line, sizeof line, file);) {
        line[strcspn(line, "\n")] = '\0';
        if (strncmp(line, "-- ", 3) == 0) {
            snprintf(label, sizeof label, "%s", line + 3);
        } else if (*line) {
            if (origin)
                snprintf(label, sizeof label, "%s %d", origin, number++);
            queries[*count] = (struct bench_query){strdup(label), strdup(line)};
            if (!queries[*count].label || !queries[(*count)++].sql)
                bench_fail("out of memory");
        }
    }
    if (file)
        fclose(file);
}

const struct bench_query *bench_queries(const char *name) {
    int count = 0;
    read_file("bench", name, NULL, &count);
    if (!count)
        bench_fail("bench/%s.sql has no query", name);
    read_file("../shared/queries", name, "shared query", &count);
    return queries;
}

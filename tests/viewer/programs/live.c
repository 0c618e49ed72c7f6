/* Stays inside one scope, and for each line of its input records a slice and echoes the line. A line that is
 * a number gives that many slices. */
#include <stdio.h>
#include <stdlib.h>
#include <weft/trace.h>

int main(void) {
    WEFT_THREAD_NAME("live");
    WEFT_SCOPE("test", "serve");
    char line[64];
    while (fgets(line, sizeof line, stdin)) {
        long left = strtol(line, NULL, 10);
        do {
            WEFT_SCOPE("test", "line");
        } while (--left > 0);
        if (fputs(line, stdout) == EOF || fflush(stdout) != 0)
            return 1;
    }
    return 0;
}

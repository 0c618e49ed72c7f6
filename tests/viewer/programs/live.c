/* Stays inside one scope, and for each line of its input records a slice and echoes the line. */
#include <stdio.h>
#include <weft/trace.h>

int main(void) {
    WEFT_THREAD_NAME("live");
    WEFT_SCOPE("test", "serve");
    char line[64];
    while (fgets(line, sizeof line, stdin)) {
        { WEFT_SCOPE("test", "line"); }
        if (fputs(line, stdout) == EOF || fflush(stdout) != 0)
            return 1;
    }
    return 0;
}

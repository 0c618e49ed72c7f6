/* A server that handles a million requests, and crashes on the one that has no colon in its header.
 * docs/guides/flight-recorder.md finds out which. */
#include <stdio.h>
#include <string.h>
#include <weft/trace.h>

static size_t parse_header(const char *header) {
    WEFT_SCOPE("http", "parse_header", WEFT_STR("header", header));
    const char *volatile colon = strchr(header, ':');
    return strlen(colon + 1); /* The bug. */
}

static size_t handle(long id) {
    char header[64];
    snprintf(header, sizeof header, "X-Request%s %ld", id == 765432 ? "" : ":", id);
    WEFT_SCOPE("http", "request", WEFT_INT("id", id));
    return parse_header(header);
}

int main(void) {
    WEFT_SCOPE("http", "serve");
    size_t bytes = 0;
    for (long id = 0; id < 1000000; id++)
        bytes += handle(id);
    printf("%zu bytes of headers\n", bytes);
    return 0;
}

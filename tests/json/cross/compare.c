/* Parses strings of every length with the best vector code and with portable code, and prints how many events
 * both read alike. It needs only the C library, so that it can be built for another processor. */
#include <stdio.h>

#include "import/json/parser.h"

#define EVENTS 100

static bool same_name(const struct json_parser *a, const struct json_parser *b, size_t event) {
    return text_equal(atoms_text(&a->atoms, a->events.items[event].label),
                      atoms_text(&b->atoms, b->events.items[event].label));
}

int main(void) {
    struct buffer json = {0};
    for (int length = 0; length < EVENTS; length++)
        buffer_printf(&json, "{\"cat\":\"%*s\",\"name\":\"%*s\\\"%*s\\\\\"},", length, "", length, "",
                      length / 2, "");
    if (!scan_pad(&json))
        return 1;
    struct json_parser vector = {0}, portable = {0};
    json_parse_events(&vector, buffer_text(&json));
    cpu_use_simd(SIMD_PORTABLE);
    json_parse_events(&portable, buffer_text(&json));
    int alike = 0;
    for (size_t i = 0; i < MIN(vector.events.count, portable.events.count); i++)
        alike += same_name(&vector, &portable, i);
    printf("%s: %d alike\n", vector.simd == SIMD_NEON ? "neon" : "not neon", alike);
    json_parser_free(&vector);
    json_parser_free(&portable);
    buffer_free(&json);
    return 0;
}

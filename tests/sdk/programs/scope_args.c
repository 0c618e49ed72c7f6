/* Many scopes, each with arguments of every plain type that follow from its number. usage: scope_args COUNT
 */
#include <stdio.h>
#include <stdlib.h>
#include <weft/trace.h>

int main(int argc, char **argv) {
    const long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long n = 0; n < count; n++) {
        char text[64];
        snprintf(text, sizeof text, "%0*ld", (int)(n % 40), n); /* Short and long ones, alike at the start. */
        WEFT_SCOPE("args", "plain", WEFT_INT("n", n), WEFT_INT("twice", 1), WEFT_STR("text", text),
                   WEFT_INT("wide", -n * 5000000000), WEFT_UINT("uint", UINT64_MAX),
                   WEFT_DOUBLE("half", 0.5 * (double)n), WEFT_BOOL("odd", n % 2),
                   WEFT_POINTER("pointer", 0xbeef), WEFT_LITERAL("literal", "once"), WEFT_STR("null", NULL),
                   WEFT_STR("empty", ""), WEFT_STR("bad", "a\xff"), WEFT_INT("twice", 2));
        WEFT_SCOPE("args", "nested", WEFT_INT("n", n), WEFT_ARRAY("list", WEFT_INT(NULL, n + 1)));
    }
    return 0;
}

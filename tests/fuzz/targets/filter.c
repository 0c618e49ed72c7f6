/* Fuzzes the filters and quantities that users type. The input is a filter, a space and a name. */
#include "fuzz/fuzz.h"

#include "analysis/filter.h"
#include "base/decimal.h"

#include <weft/session.h>
#include <weft/trace.h>

static void record_with(const char *filter, const char *category) {
    const weft_session_options options = {
        .size = sizeof options, .categories = filter, .buffer_bytes = 64 << 10, .output = WEFT_OUTPUT_NONE};
    weft_session *session = NULL;
    if (weft_session_start(&options, &session, NULL) == WEFT_OK && weft_category_enabled(category))
        WEFT_INSTANT_DYNAMIC(category, "wanted");
    weft_session_destroy(session);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *filter = fuzz_text(data, size);
    char *space = strchrnul(filter, ' ');
    const char *name = *space ? space + 1 : "net.verbose,debug";
    *space = '\0';

    record_with(filter, name);
    filter_keeps_category(&(struct slice_filter){.categories = filter}, text_of(name));
    if (text_is_utf8(text_of(filter))) /* As every name in a trace is. */
        fuzz_require(filter_pattern_matches(text_of(filter), text_of(filter)),
                     "a pattern matches its own text");
    uint64_t bytes;
    int64_t duration_ns;
    decimal_to_size(text_of(filter), &bytes);
    decimal_to_duration(text_of(filter), &duration_ns);
    free(filter);
    return 0;
}

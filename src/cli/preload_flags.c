/* See preload_flags.h. */
#include "cli/preload_flags.h"

#include "base/decimal.h"

#define DEFAULT_HEAP_INTERVAL_BYTES ((uint64_t)512 << 10)
#define LARGEST_HEAP_INTERVAL_BYTES ((uint64_t)1 << 40)
#define DEFAULT_IO_THRESHOLD_NS 100000

static bool read_calls(const char *list, uint32_t *parts) {
    for (struct text rest = text_of(list); rest.length;) {
        int index;
        if (!flags_find_choice("locks|io", text_take_until(&rest, ','), &index))
            return false;
        *parts |= index == 0 ? PRELOAD_LOCKS : PRELOAD_IO;
    }
    return *list != '\0';
}

const char *preload_flags_read(const struct preload_flags *given, struct preload_options *options) {
    const bool has_threshold = given->io_threshold_ns != INT64_MIN,
               has_least = given->least_function_ns != INT64_MIN;
    options->functions = given->functions && *given->functions ? given->functions : NULL;
    struct preload_settings *settings = &options->settings;
    *settings = (struct preload_settings){
        .parts = (given->heap ? PRELOAD_HEAP : 0) | (given->functions ? PRELOAD_FUNCTIONS : 0),
        .chooses_functions = options->functions != NULL,
        .heap_interval_bytes = DEFAULT_HEAP_INTERVAL_BYTES,
        .io_threshold_ns = has_threshold ? (uint64_t)given->io_threshold_ns : DEFAULT_IO_THRESHOLD_NS,
        .least_function_ns = has_least ? (uint64_t)given->least_function_ns : 0};
    if (given->calls && !read_calls(given->calls, &settings->parts))
        return "--calls takes locks, io or locks,io";
    if (given->heap && *given->heap &&
        (!decimal_to_size(text_of(given->heap), &settings->heap_interval_bytes) ||
         settings->heap_interval_bytes - 1 >= LARGEST_HEAP_INTERVAL_BYTES))
        return "--heap takes a size from 1 to 1024G, as in --heap=64K";
    if (has_threshold && (given->io_threshold_ns < 0 || !(settings->parts & PRELOAD_IO)))
        return "--io-threshold takes a time that is not negative, and goes with --calls io";
    if (has_least && (given->least_function_ns < 0 || !given->functions))
        return "--min-duration takes a time that is not negative, and goes with --functions";
    return NULL;
}

const char *preload_flags_explain_silence(const struct preload_options *options) {
    const struct preload_settings *settings = &options->settings;
    if (!(settings->parts & PRELOAD_FUNCTIONS))
        return "did none of the things asked for";
    return options->functions || settings->least_function_ns
               ? "called none of the functions asked for (is it built with -finstrument-functions?)"
               : "called no function that was built with -finstrument-functions";
}

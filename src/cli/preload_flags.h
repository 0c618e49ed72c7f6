/* The flags with which `weft record` sees into unmodified programs. */
#ifndef CLI_PRELOAD_FLAGS_H
#define CLI_PRELOAD_FLAGS_H

#include "capture/preload/options.h"
#include "cli/flags.h"

struct preload_flags {
    const char *calls, *heap, *functions;
    int64_t io_threshold_ns, least_function_ns;
};

#define PRELOAD_FLAGS_UNSET                                                                                  \
    { NULL, NULL, NULL, INT64_MIN, INT64_MIN }

/* clang-format off */
#define PRELOAD_FLAGS(given)                                                                                 \
    {"calls", 0, FLAG_TEXT, &(given)->calls, "locks,io", "record waits for locks, and slow I/O calls"},      \
    {"io-threshold", 0, FLAG_DURATION, &(given)->io_threshold_ns, "TIME", "how slow is slow (100us)"},       \
    {"heap", 0, FLAG_OPTIONAL, &(given)->heap, "BYTES", "sample an allocation in so many bytes (512K)"},     \
    {"functions", 0, FLAG_OPTIONAL, &(given)->functions, "LIST",                                             \
     "record calls in -finstrument-functions code"},                                                         \
    {"min-duration", 0, FLAG_DURATION, &(given)->least_function_ns, "TIME",                                  \
     "leave out the functions that are shorter"}
/* clang-format on */

/* Returns NULL, or what is wrong with them. */
const char *preload_flags_read(const struct preload_flags *given, struct preload_options *options);
/* What to tell a user whose recording is empty. */
const char *preload_flags_explain_silence(const struct preload_options *options);

#endif

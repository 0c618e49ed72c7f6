/* The clocks that a program may give times in, and their readings on the trace's clock. */
#ifndef SDK_CLOCK_H
#define SDK_CLOCK_H

#include <weft/event.h>

#include "ring/system.h"

#define USER_CLOCKS (WEFT_CLOCK_USER_LAST - WEFT_CLOCK_USER + 1)

struct user_clock_point {
    int64_t reading, trace_ns;
};

/* The last two of a clock's sync points, and how many it has had. Under the registry lock. */
struct user_clock {
    uint64_t count;
    struct user_clock_point previous, latest;
};

LOCAL_EXTERN struct user_clock user_clocks[USER_CLOCKS];

LOCAL int64_t clock_to_trace_ns(uint32_t clock, int64_t reading);

#endif

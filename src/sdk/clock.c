/* The trace's clock, and other clocks' readings on it. */
#include "sdk/clock.h"

#include "sdk/host.h"
#include "sdk/process.h"

LOCAL struct user_clock user_clocks[USER_CLOCKS];

int64_t weft_clock_now(void) {
    return system_now_ns() + system_clock_offset_ns(WIRE_CLOCK_TRACE);
}

weft_clock weft_clock_of_trace(void) {
    return WEFT_CLOCK_MONOTONIC;
}

static int64_t user_clock_to_trace_ns(uint32_t index, int64_t reading) {
    registry_lock();
    const struct user_clock_point previous = user_clocks[index].previous, latest = user_clocks[index].latest;
    const bool has_rate = user_clocks[index].count > 1 && latest.reading != previous.reading;
    registry_unlock();
    const double rate = has_rate
                            ? ((double)latest.trace_ns - (double)previous.trace_ns) /
                                  (double)(int64_t)((uint64_t)latest.reading - (uint64_t)previous.reading)
                            : 1;
    const double since = (double)(int64_t)((uint64_t)reading - (uint64_t)latest.reading) * rate;
    return since > -4e18 && since < 4e18 ? (int64_t)((uint64_t)latest.trace_ns + (uint64_t)(int64_t)since)
                                         : 0;
}

int64_t clock_to_trace_ns(uint32_t clock, int64_t reading) {
    if (clock >= WEFT_CLOCK_USER && clock <= WEFT_CLOCK_USER_LAST)
        return user_clock_to_trace_ns(clock - WEFT_CLOCK_USER, reading);
    if (clock != WEFT_CLOCK_BOOTTIME && clock != WEFT_CLOCK_REALTIME)
        return reading;
    const struct clock_pair now = system_clock_pair(TICKS_MONOTONIC);
    const int64_t delta =
        (clock == WEFT_CLOCK_BOOTTIME ? now.boottime_ns : now.realtime_ns) - now.monotonic_ns;
    return (int64_t)(machine_time(clock, reading) - (uint64_t)delta +
                     (uint64_t)system_clock_offset_ns(WIRE_CLOCK_TRACE));
}

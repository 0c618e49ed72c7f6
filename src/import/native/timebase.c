/* All arithmetic is on integers and wraps, so that a file gives the same times everywhere, whatever is in it.
 */
#include "import/native/timebase.h"

__extension__ typedef unsigned __int128 wide;

static uint64_t rate_between(struct timebase_point first, struct timebase_point last) {
    const uint64_t span = (uint64_t)last.from - (uint64_t)first.from;
    if (span == 0)
        return (uint64_t)1 << TIMEBASE_FRACTION_BITS;
    const wide rise = last.to > first.to ? (uint64_t)last.to - (uint64_t)first.to : 0;
    const wide rate = (rise << TIMEBASE_FRACTION_BITS) / span;
    return rate > UINT64_MAX ? UINT64_MAX : (uint64_t)rate;
}

struct timebase_segment timebase_find_segment(struct timebase timebase, int64_t reading) {
    if (timebase.count == 0)
        return (struct timebase_segment){reading, reading, UINT32_MAX, (uint64_t)1 << TIMEBASE_FRACTION_BITS};
    const struct timebase_point first = timebase.points[0], last = timebase.points[timebase.count - 1];
    const uint64_t overall = rate_between(first, last);
    if (reading >= last.from)
        return (struct timebase_segment){last.from, last.to, (uint64_t)INT64_MAX - (uint64_t)last.from,
                                         overall};
    if (reading < first.from) {
        const wide back =
            (wide)((uint64_t)first.from - (uint64_t)reading) * overall >> TIMEBASE_FRACTION_BITS;
        return (struct timebase_segment){reading, (int64_t)((uint64_t)first.to - (uint64_t)back), 1, overall};
    }
    size_t low = 0, high = timebase.count - 1;
    while (high - low > 1) {
        const size_t middle = low + (high - low) / 2;
        *(timebase.points[middle].from <= reading ? &low : &high) = middle;
    }
    const struct timebase_point from = timebase.points[low], to = timebase.points[high];
    return (struct timebase_segment){from.from, from.to, (uint64_t)to.from - (uint64_t)from.from,
                                     rate_between(from, to)};
}

/* SQLite before 3.43 adds every value to a double. Later ones add integers exactly for as long as they can,
 * and from then on carry the rounding error along, by Neumaier's method. */
#include "sql/executor/group/sum.h"

#include <sqlite3.h>

#define FIRST_COMPENSATING_VERSION 3043000
/* They add an integer from this size on in two parts, each of which a double holds. */
#define LARGE_INTEGER ((int64_t)1 << 52)
#define LOW_PART 16384

static int64_t low_part(int64_t integer) {
    return integer >= LARGE_INTEGER || integer <= -LARGE_INTEGER ? integer % LOW_PART : 0;
}

static void add_compensated(struct ordered_sum *sum, double value) {
    const double total = sum->real + value;
    sum->error += fabs(sum->real) > fabs(value) ? sum->real - total + value : value - total + sum->real;
    sum->real = total;
}

void ordered_sum_add(struct ordered_sum *sum, struct exec_value value) {
    const bool compensates = sqlite3_libversion_number() >= FIRST_COMPENSATING_VERSION;
    sum->count++;
    if (!compensates)
        sum->real += exec_number(value);
    if (!sum->is_real) {
        int64_t total;
        if (value.type == EXEC_INT && !__builtin_add_overflow(sum->integer, value.cell, &total)) {
            sum->integer = total;
            return;
        }
        sum->is_real = true;
        sum->has_overflowed = value.type == EXEC_INT;
        if (compensates) {
            sum->real = (double)(sum->integer - low_part(sum->integer));
            sum->error = (double)low_part(sum->integer);
        }
    }
    if (!compensates)
        return;
    const int64_t low = value.type == EXEC_INT ? low_part(value.cell) : 0;
    add_compensated(sum, value.type == EXEC_INT ? (double)(value.cell - low) : exec_number(value));
    if (low)
        add_compensated(sum, (double)low);
}

bool ordered_sum_result(const struct ordered_sum *sum, enum exec_aggregate_kind kind,
                        struct exec_value *result) {
    double total = sum->real + (isfinite(sum->error) ? sum->error : 0);
    if (!sum->is_real && sqlite3_libversion_number() >= FIRST_COMPENSATING_VERSION)
        total = (double)sum->integer;
    if (kind == AGGREGATE_TOTAL || !sum->count)
        *result = kind == AGGREGATE_TOTAL ? exec_real(total) : EXEC_NO_VALUE;
    else if (kind == AGGREGATE_AVERAGE)
        *result = exec_real(total / (double)sum->count);
    else
        *result = sum->is_real ? exec_real(total) : exec_int(sum->integer);
    return kind != AGGREGATE_SUM || !sum->has_overflowed;
}

/* Decimal text to numbers, exactly and whatever the locale. Each function wants the whole text to be the
 * number, and returns false otherwise or when it does not fit. */
#ifndef BASE_DECIMAL_H
#define BASE_DECIMAL_H

#include "base/text.h"

bool decimal_to_int(struct text text, int64_t *value);
bool decimal_to_uint(struct text text, uint64_t *value);
/* The number times 10^digits, rounded to the nearest integer, halves away from zero. Accepts a fraction
 * and an exponent: with 3 digits, "1.5e2" microseconds give 150000 nanoseconds. */
bool decimal_to_scaled(struct text text, int digits, int64_t *value);
/* Also accepts nan, inf and infinity, in either case. */
bool decimal_to_real(struct text text, double *value);
/* A duration with its unit (ns, us, ms, s), as flags take it; a bare number is nanoseconds. */
bool decimal_to_duration(struct text text, int64_t *ns);
/* A size with an optional K, M, G or T (powers of 1024; "B" or "iB" may follow). */
bool decimal_to_size(struct text text, uint64_t *bytes);

#endif

/* Decimal text to numbers. */
#include "base/decimal.h"

#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <strings.h>

#define EXPONENT_LIMIT 1000000

/* sign whole [. fraction] [e exponent] */
struct numeral {
    bool negative;
    struct text whole, fraction;
    int64_t exponent;
};

static bool take_char(struct text *text, char c) {
    if (text->length == 0 || text->data[0] != c)
        return false;
    text->data++;
    text->length--;
    return true;
}

/* Returns whether it was a minus. */
static bool take_sign(struct text *text) {
    return !take_char(text, '+') && take_char(text, '-');
}

static struct text take_digits(struct text *text) {
    struct text digits = {text->data, 0};
    while (digits.length < text->length && (unsigned char)(text->data[digits.length] - '0') < 10)
        digits.length++;
    if (digits.length)
        *text = (struct text){text->data + digits.length, text->length - digits.length};
    return digits;
}

static bool append_digit(uint64_t *value, int digit) {
    return !__builtin_mul_overflow(*value, 10U, value) && !__builtin_add_overflow(*value, digit, value);
}

static bool with_sign(bool negative, uint64_t magnitude, int64_t *value) {
    if (magnitude > (uint64_t)INT64_MAX + negative)
        return false;
    *value = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

static bool digits_to_uint(struct text text, uint64_t *value) {
    const struct text digits = take_digits(&text);
    uint64_t sum = 0;
    if (digits.length == 0 || text.length)
        return false;
    for (size_t i = 0; i < digits.length; i++)
        if (!append_digit(&sum, digits.data[i] - '0'))
            return false;
    *value = sum;
    return true;
}

bool decimal_to_uint(struct text text, uint64_t *value) {
    take_char(&text, '+');
    return digits_to_uint(text, value);
}

bool decimal_to_int(struct text text, int64_t *value) {
    const bool negative = take_sign(&text);
    uint64_t magnitude;
    return digits_to_uint(text, &magnitude) && with_sign(negative, magnitude, value);
}

static bool split_numeral(struct text text, struct numeral *numeral) {
    *numeral = (struct numeral){.negative = take_sign(&text)};
    numeral->whole = take_digits(&text);
    if (take_char(&text, '.'))
        numeral->fraction = take_digits(&text);
    if (take_char(&text, 'e') || take_char(&text, 'E')) {
        const bool negative = take_sign(&text);
        const struct text digits = take_digits(&text);
        if (digits.length == 0)
            return false;
        for (size_t i = 0; i < digits.length && numeral->exponent < EXPONENT_LIMIT; i++)
            numeral->exponent = numeral->exponent * 10 + (digits.data[i] - '0');
        if (negative)
            numeral->exponent = -numeral->exponent;
    }
    return text.length == 0 && numeral->whole.length + numeral->fraction.length > 0;
}

/* Counts from the first digit of the whole part; beyond the last come zeros. */
static int digit_at(const struct numeral *numeral, size_t at) {
    if (at < numeral->whole.length)
        return numeral->whole.data[at] - '0';
    at -= numeral->whole.length;
    return at < numeral->fraction.length ? numeral->fraction.data[at] - '0' : 0;
}

bool decimal_to_scaled(struct text text, int digits, int64_t *value) {
    struct numeral numeral;
    if (!split_numeral(text, &numeral))
        return false;
    const int64_t written = (int64_t)(numeral.whole.length + numeral.fraction.length);
    const int64_t kept = (int64_t)numeral.whole.length + numeral.exponent + digits;
    uint64_t magnitude = 0;
    for (int64_t at = 0; at < kept && (at < written || magnitude); at++)
        if (!append_digit(&magnitude, digit_at(&numeral, (size_t)at)))
            return false;
    if (kept >= 0 && digit_at(&numeral, (size_t)kept) >= 5 && ++magnitude == 0)
        return false;
    return with_sign(numeral.negative, magnitude, value);
}

static bool equal_ignoring_case(struct text text, const char *word) {
    return text.length == strlen(word) &&
           (text.length == 0 || strncasecmp(text.data, word, text.length) == 0);
}

/* Up to 15 digits and a power of ten up to 22 are both exact doubles, so one operation rounds correctly. */
static bool short_numeral_to_real(const struct numeral *numeral, double *value) {
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const size_t written = numeral->whole.length + numeral->fraction.length;
    const int64_t exponent = numeral->exponent - (int64_t)numeral->fraction.length;
    if (written > 15 || exponent < -22 || exponent > 22)
        return false;
    int64_t digits = 0;
    for (size_t at = 0; at < written; at++)
        digits = digits * 10 + digit_at(numeral, at);
    const double magnitude =
        exponent < 0 ? (double)digits / powers[-exponent] : (double)digits * powers[exponent];
    *value = numeral->negative ? -magnitude : magnitude;
    return true;
}

static locale_t plain_locale;

static void make_plain_locale(void) {
    plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

bool decimal_to_real(struct text text, double *value) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    struct numeral numeral;
    if (split_numeral(text, &numeral)) {
        if (short_numeral_to_real(&numeral, value))
            return true;
    } else {
        struct text word = text;
        take_sign(&word);
        if (!equal_ignoring_case(word, "nan") && !equal_ignoring_case(word, "inf") &&
            !equal_ignoring_case(word, "infinity"))
            return false;
    }
    char copy[1100]; /* More than the digits of any double, written out in full. */
    if (text.length >= sizeof copy)
        return false;
    memcpy(copy, text.data, text.length);
    copy[text.length] = '\0';
    pthread_once(&once, make_plain_locale);
    *value = plain_locale ? strtod_l(copy, NULL, plain_locale) : strtod(copy, NULL);
    return true;
}

/* Takes the letters off the end of the text, and any spaces before them. */
static struct text take_unit(struct text *text) {
    size_t end = text->length;
    while (end && (unsigned char)((text->data[end - 1] | 0x20) - 'a') < 26)
        end--;
    const struct text unit = {end < text->length ? text->data + end : "", text->length - end};
    while (end && text->data[end - 1] == ' ')
        end--;
    text->length = end;
    return unit;
}

bool decimal_to_duration(struct text text, int64_t *ns) {
    static const struct {
        const char *name;
        int digits;
    } units[] = {{"", 0}, {"ns", 0}, {"us", 3}, {"ms", 6}, {"s", 9}};
    const struct text unit = take_unit(&text);
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (text_equal(unit, text_of(units[i].name)))
            return decimal_to_scaled(text, units[i].digits, ns);
    return false;
}

bool decimal_to_size(struct text text, uint64_t *bytes) {
    static const char prefixes[] = "kmgt";
    struct text unit = take_unit(&text);
    const char *prefix = unit.length ? strchr(prefixes, unit.data[0] | 0x20) : NULL;
    if (prefix)
        unit = (struct text){unit.data + 1, unit.length - 1};
    if (unit.length && !equal_ignoring_case(unit, "b") && !(prefix && equal_ignoring_case(unit, "ib")))
        return false;
    int64_t thousandths;
    if (!decimal_to_scaled(text, 3, &thousandths) || thousandths < 0)
        return false;
    const uint64_t scale = (uint64_t)1 << (prefix ? 10 * (prefix - prefixes + 1) : 0);
    return !__builtin_mul_overflow((uint64_t)thousandths / 1000, scale, bytes) &&
           !__builtin_add_overflow(*bytes, (uint64_t)thousandths % 1000 * scale / 1000, bytes);
}

/* Decimal numbers, UTF-8 and escapes. */
#include "support/support.h"

#include <math.h>

#include "base/decimal.h"

static void microseconds_become_exact_nanoseconds(void **state) {
    (void)state;
    static const struct {
        const char *text;
        int64_t ns;
    } good[] = {{"1.005", 1005},
                {"1750000000123457.891", 1750000000123457891},
                {"-0.0005", -1},
                {"0.00049999", 0},
                {"1.5e2", 150000},
                {"15E-4", 2},
                {"+7.", 7000},
                {".5", 500},
                {"0e999999999", 0},
                {"1e-999999999", 0},
                {"-9223372036854775.808", INT64_MIN}};
    int64_t ns;
    for (size_t i = 0; i < COUNT_OF(good); i++) {
        assert_true(decimal_to_scaled(text_of(good[i].text), 3, &ns));
        assert_int_equal(ns, good[i].ns);
    }
    static const char *const bad[] = {"", "-", ".", "1e", "1,5", "1 ", "nan", "9223372036854775.808", "1e30"};
    for (size_t i = 0; i < COUNT_OF(bad); i++)
        assert_false(decimal_to_scaled(text_of(bad[i]), 3, &ns));
}

static void integers_keep_all_their_bits(void **state) {
    (void)state;
    int64_t value;
    uint64_t large;
    assert_true(decimal_to_int(TEXT("-9223372036854775808"), &value) && value == INT64_MIN);
    assert_false(decimal_to_int(TEXT("9223372036854775808"), &value));
    assert_true(decimal_to_uint(TEXT("18446744073709551615"), &large) && large == UINT64_MAX);
    assert_false(decimal_to_uint(TEXT("18446744073709551616"), &large));
    assert_false(decimal_to_uint(TEXT("-1"), &large));
}

static void reals_read_back_as_they_were_written(void **state) {
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 20000; i++) {
        const double short_one = (double)random_below(&seed, 1000000) / 1000;
        const double value =
            i % 2 ? short_one : ldexp(random_unit(&seed) - 0.5, (int)random_below(&seed, 2000) - 1000);
        struct buffer text = {0};
        buffer_add_real(&text, value);
        double read;
        assert_true(decimal_to_real(buffer_text(&text), &read) && read == value);
        assert_true(i % 2 == 0 || text.length <= 7);
        buffer_free(&text);
    }
    double special;
    assert_true(decimal_to_real(TEXT("-Infinity"), &special) && special == -INFINITY);
    assert_true(decimal_to_real(TEXT("NaN"), &special) && isnan(special));
    assert_false(decimal_to_real(TEXT("0x10"), &special));
}

static void flags_take_units(void **state) {
    (void)state;
    int64_t ns;
    uint64_t bytes;
    assert_true(decimal_to_duration(TEXT("-1.5ms"), &ns) && ns == -1500000);
    assert_true(decimal_to_duration(TEXT("12"), &ns) && ns == 12);
    assert_false(decimal_to_duration(TEXT("3 weeks"), &ns));
    assert_true(decimal_to_size(TEXT("1.5 GiB"), &bytes) && bytes == 3U << 29);
    assert_true(decimal_to_size(TEXT("16m"), &bytes) && bytes == 16U << 20);
    assert_false(decimal_to_size(TEXT("99999999T"), &bytes));
    assert_false(decimal_to_size(TEXT("M"), &bytes));
}

static void check_written(void (*add)(struct buffer *, struct text), struct text text, const char *expected) {
    struct buffer out = {0};
    add(&out, text);
    assert_string_equal(buffer_string(&out), expected);
    buffer_free(&out);
}

static void text_stays_inert(void **state) {
    (void)state;
    check_written(buffer_add_json, TEXT("a\"\\\n\0\x1b\xff\xc3\xa9"),
                  "\"a\\\"\\\\\\n\\u0000\\u001b\\ufffd\xc3\xa9\"");
    check_written(buffer_add_printable, TEXT("\x1b[2J\t\xc2\x9b\xff\xe2\x98\x83"),
                  "\\x1b[2J\\t\\u009b\\xff\xe2\x98\x83");
    check_written(buffer_add_utf8, TEXT("a\xe2\x98"), "a\xef\xbf\xbd\xef\xbf\xbd");
    assert_true(text_is_utf8(TEXT("\xf0\x9f\x98\x80")));
    assert_false(text_is_utf8(TEXT("\xc0\xaf")));     /* Overlong. */
    assert_false(text_is_utf8(TEXT("\xed\xa0\x80"))); /* A surrogate. */
}

static void amounts_have_three_digits(void **state) {
    (void)state;
    struct buffer out = {0};
    static const int64_t durations[] = {999, 1000, 999499, 999500, -12345678, 4000000000000};
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        buffer_add_duration(&out, durations[i]);
        buffer_add_char(&out, '|');
    }
    buffer_add_size(&out, 1250000);
    assert_string_equal(buffer_string(&out), "999 ns|1.00 us|999 us|1.00 ms|-12.3 ms|4000 s|1.25 MB");
    buffer_free(&out);
}

static void paths_have_a_last_part_and_bytes_two_digits(void **state) {
    (void)state;
    static const char *const paths[][2] = {{"/a/b.c", "b.c"}, {"b.c", "b.c"}, {"a/", ""}, {"", ""}};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        assert_true(text_equal(path_last_part(text_of(paths[i][0])), text_of(paths[i][1])));
    assert_null(path_last_part((struct text){0}).data);
    struct buffer out = {0};
    buffer_add_hex(&out, TEXT(""));
    buffer_add_hex(&out, TEXT("\x00\x9a\xff"));
    assert_string_equal(buffer_string(&out), "009aff");
    buffer_free(&out);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(microseconds_become_exact_nanoseconds),
        cmocka_unit_test(integers_keep_all_their_bits),
        cmocka_unit_test(reals_read_back_as_they_were_written),
        cmocka_unit_test(flags_take_units),
        cmocka_unit_test(text_stays_inert),
        cmocka_unit_test(amounts_have_three_digits),
        cmocka_unit_test(paths_have_a_last_part_and_bytes_two_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

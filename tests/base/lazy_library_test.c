/* Libraries that are loaded on first use. */
#include "base/lazy_library.h"

#include <math.h>
#include <string.h>

#include "support/support.h"

int weft_no_such_function(void);

#define MATH_FUNCTIONS(F) F(floor) F(ceil)
#define MISSING_FUNCTIONS(F) F(floor) F(weft_no_such_function)
LAZY_LIBRARY_DECLARE(libm, MATH_FUNCTIONS);
LAZY_LIBRARY_DEFINE(libm, MATH_FUNCTIONS, "libm.so.6");
LAZY_LIBRARY_DECLARE(too_old, MISSING_FUNCTIONS);
LAZY_LIBRARY_DEFINE(too_old, MISSING_FUNCTIONS, "libm.so.6");
LAZY_LIBRARY_DECLARE(absent, MATH_FUNCTIONS);
LAZY_LIBRARY_DEFINE(absent, MATH_FUNCTIONS, "libweft-absent.so.1");

static void each_function_is_found(void **state) {
    (void)state;
    assert_int_equal(lazy_library_load(&libm.library, "rounding", NULL), WEFT_OK);
    assert_int_equal(lazy_library_load(&libm.library, "rounding", NULL), WEFT_OK);
    assert_int_equal((int)libm.floor(2.5), 2);
    assert_int_equal((int)libm.ceil(2.5), 3);
}

static void what_is_missing_is_named(void **state) {
    (void)state;
    weft_error err;
    assert_int_equal(lazy_library_load(&absent.library, "rounding", &err), WEFT_ERR_IO);
    assert_non_null(strstr(err.cause, "rounding needs libweft-absent.so.1"));
    assert_int_equal(lazy_library_load(&too_old.library, "rounding", &err), WEFT_ERR_IO);
    assert_non_null(strstr(err.cause, "weft_no_such_function"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_function_is_found),
        cmocka_unit_test(what_is_missing_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

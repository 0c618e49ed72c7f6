/* A user's program, which the package tests build in every way that the manual describes. */
#ifdef TWO_FILES
#include "weft.h"
#else
#include <weft/trace.h>
#endif

int main(void) {
    WEFT_SCOPE("app", "main");
    for (int row = 1; row <= 3; row++) {
        WEFT_SCOPE("app", "step", WEFT_INT("row", row));
    }
    return 0;
}

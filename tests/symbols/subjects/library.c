/* A library with an exported function and a hidden one. */
#include <signal.h>

#include "subject.h"

FUNCTION void HIDDEN_NAME(void) {
    raise(SIGTRAP);
    KEEP_FRAME();
}

void library_function(void);

void library_function(void) {
    HIDDEN_NAME();
    KEEP_FRAME();
}

/* A symbol's name as its programmer would write it. */
#ifndef SYMBOLS_DEMANGLE_H
#define SYMBOLS_DEMANGLE_H

#include "base/text.h"

/* Adds the name to `out`, demangled if it is C++'s or Rust's. The marks of a symbol's version (@@GLIBC_2.34)
 * and of the compiler's copies and pieces of a function (.isra.0, .cold) are left out, so that a function has
 * one name. */
void demangle_symbol(const char *name, struct buffer *out);

#endif

/* Shortens the names of C++ and Rust functions so that what tells them apart is kept:
 *
 *     void at::native::(anonymous namespace)::max_pool<float, 4>(int, float*)   becomes
 * at::native::max_pool<>()
 */
#ifndef RENDER_CXX_NAME_H
#define RENDER_CXX_NAME_H

#include "base/text.h"

#define CXX_NAME_BYTES 512

/* Drops the lists of template arguments and parameters, and the return type; then outer namespaces, while the
 * name has more than most_bytes. The result lies in `room`. Any other kind of name is returned as it is. */
struct text cxx_name_shorten(struct text name, size_t most_bytes, char room[static CXX_NAME_BYTES]);

#endif

/* Writing JSON into a buffer. Commas are put in as needed. `name` is that of an object's member, which needs
 * no escapes; it is NULL for an item of an array and for the outermost value. */
#ifndef BASE_JSON_H
#define BASE_JSON_H

#include "base/text.h"

/* bracket is '{' or '[', and then '}' or ']'. */
void json_put_open(struct buffer *out, const char *name, char bracket);
void json_put_close(struct buffer *out, char bracket);
/* Text without data, INT64_MIN and a number that is not finite are null. */
void json_put_text(struct buffer *out, const char *name, struct text text);
void json_put_int(struct buffer *out, const char *name, int64_t value);
void json_put_real(struct buffer *out, const char *name, double value);
void json_put_bool(struct buffer *out, const char *name, bool value);
void json_put_null(struct buffer *out, const char *name);

#endif

/* The JSON objects that report and why have in common. Each is null for NO_ROW. */
#ifndef RENDER_JSON_PARTS_H
#define RENDER_JSON_PARTS_H

#include "base/json.h"
#include "store/store.h"

/* {utid, tid, name, pid, process_name} */
void json_put_thread(struct buffer *out, const char *name, const struct store *store, uint32_t utid);
/* {id, category, name, ts, dur, unfinished, args} */
void json_put_slice(struct buffer *out, const char *name, const struct store *store, uint32_t slice);
/* The members category and name. */
void json_put_label(struct buffer *out, const struct store *store, uint32_t label);
/* The value of a row of TABLE_ARG. */
void json_put_argument(struct buffer *out, const char *name, const struct store *store, uint32_t row);

#endif

/* The JSON objects that report and why have in common. Each is null for NO_ROW. */
#ifndef RENDER_JSON_PARTS_H
#define RENDER_JSON_PARTS_H

#include "analysis/rivals.h"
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
/* The members rival and cpu_went_to. */
void json_put_rivals(struct buffer *out, const struct store *store, const struct rivals *rivals);
/* {function, mapping, source_file, source_line}, for a frame. */
void json_put_frame(struct buffer *out, const char *name, const struct store *store, uint32_t frame);
/* {sample_id, call, object, caller, owner_tid}, for a sample of a blocked thread. */
void json_put_wait_site(struct buffer *out, const char *name, const struct store *store, uint32_t sample);
/* Opens an object if there is something to put in it, and writes null otherwise. */
bool json_open_if(struct buffer *out, const char *name, bool present);

#endif

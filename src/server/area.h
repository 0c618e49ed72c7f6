/* An area: some series of one kind of track, between two times.
 *
 * In a large trace the page first asks with a `limit`. The area is then cut short in time until it has no
 * more rows than that, so that a first answer comes at once. Such an answer has the member `partial`. */
#ifndef SERVER_AREA_H
#define SERVER_AREA_H

#include "analysis/call_tree/call_tree.h"
#include "analysis/filter.h"
#include "analysis/interval.h"
#include "analysis/lod/kind.h"
#include "analysis/track_sets.h"
#include "server/api.h"

struct area {
    const struct api_request *request;
    const struct lod_kind *kind;
    /* Its `tracks` are the ids of the series, whatever their kind, or NULL for all. */
    struct slice_filter filter;
    bool is_partial;
};

/* Cuts the area down to the request's `limit`, if it has one. It keeps its beginning, or else its end. */
void area_apply_limit(struct area *area, bool keep_end);
/* The rows of a series that begin in the area. */
struct rows area_rows(const struct area *area, uint32_t id);

/* Adds members to the answer's object. */
typedef weft_status area_writer(const struct area *area, struct buffer *out, weft_error *err);
/* Answers about the series whose ids the body lists, from `begin` to `end`, or without those at any time.
 * A sum uses all cores. So they take turns, and one whose client left while it waited is not begun. */
weft_status area_answer(const struct api_request *request, const struct lod_kind *kind, area_writer *write,
                        struct buffer *out, weft_error *err);

/* Adds `totalsLeftOut`: how many of the area's tracks are in neither set, since they only sum up other
 * slices. */
void area_put_left_out(const struct area *area, const struct track_sets *sets, struct buffer *out);

#define AREA_MAX_STACKS 20000
/* The least total that a node needs to be sent, for no more than AREA_MAX_STACKS to be. A node is no wider
 * than its parent, so what remains is a tree. */
int64_t area_least_total(const struct call_tree *tree);

#endif

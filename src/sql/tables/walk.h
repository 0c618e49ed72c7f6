/* The rows of the table functions that start from a slice. Their meaning is Perfetto's. */
#ifndef SQL_TABLES_WALK_H
#define SQL_TABLES_WALK_H

#include "sql/tables/catalog.h"

weft_status walk_ancestors(struct store *store, uint32_t slice, struct stop *stop, row_ranges *rows,
                           weft_error *err);
weft_status walk_descendants(struct store *store, uint32_t slice, struct stop *stop, row_ranges *rows,
                             weft_error *err);
/* The flows that leave the slice or its descendants, and so on from the slices that they reach. */
weft_status walk_following_flows(struct store *store, uint32_t slice, struct stop *stop, row_ranges *rows,
                                 weft_error *err);
/* The flows that enter the slice or its ancestors, and so on back from the slices that they left. */
weft_status walk_preceding_flows(struct store *store, uint32_t slice, struct stop *stop, row_ranges *rows,
                                 weft_error *err);
/* The chains of flows through the slice itself, in both directions. */
weft_status walk_connected_flows(struct store *store, uint32_t slice, struct stop *stop, row_ranges *rows,
                                 weft_error *err);

#endif

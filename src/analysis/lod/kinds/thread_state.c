/* The states of a thread. The key is the state's string. */
#include "analysis/lod/kind.h"

/* Sleep and death get a depth of their own, so that they never hide a short run when items merge. */
static void set_rest_apart(const struct store *store, struct lod_item *items, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        const struct text state = strings_get(store, items[i].key);
        items[i].depth = state.length == 1 && strchr("SIXZx", state.data[0]);
    }
}

const struct lod_kind lod_thread_state_kind = {
    .name = "thread_state",
    .owner = TABLE_THREAD,
    .rows = store_thread_states,
    .columns = {TABLE_THREAD_STATE, .ts = STATE_TS, .dur = STATE_DUR, .key = STATE_STATE},
    .complete = set_rest_apart,
    .name_of_key = strings_get,
};

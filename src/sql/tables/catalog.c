/* Gathers the schema's views and the table functions of slices into one list. */
#include "sql/tables/catalog.h"

#include <assert.h>
#include <strings.h>

#include "analysis/slice_state.h"
#include "sql/tables/walk.h"

#define MAX_ENTRIES 128

static const struct catalog_entry functions[] = {
    {.name = "ancestor_slice", .table = TABLE_SLICE, .walk = walk_ancestors},
    {.name = "descendant_slice", .table = TABLE_SLICE, .walk = walk_descendants},
    {.name = "following_flow", .table = TABLE_FLOW, .walk = walk_following_flows},
    {.name = "preceding_flow", .table = TABLE_FLOW, .walk = walk_preceding_flows},
    {.name = "directly_connected_flow", .table = TABLE_FLOW, .walk = walk_connected_flows},
};

/* For the derived tables that SQL shows. */
static weft_status (*const builders[TABLE_COUNT])(struct store *, struct stop *, weft_error *) = {
    [TABLE_SLICE_STATE] = slice_state_build,
};

static struct catalog_entry entries[MAX_ENTRIES];
static size_t entry_count;
static pthread_once_t entries_listed = PTHREAD_ONCE_INIT;

static void list_entries(void) {
    assert(schema_view_count() + COUNT_OF(functions) <= MAX_ENTRIES);
    for (; entry_count < schema_view_count(); entry_count++) {
        const struct schema_view view = schema_view_at(entry_count);
        entries[entry_count] =
            (struct catalog_entry){view.name, view.table, view, builders[view.table], NULL};
    }
    for (size_t i = 0; i < COUNT_OF(functions); i++) {
        entries[entry_count] = functions[i];
        entries[entry_count++].view.table = functions[i].table;
    }
}

size_t catalog_count(void) {
    pthread_once(&entries_listed, list_entries);
    return entry_count;
}

const struct catalog_entry *catalog_at(size_t index) {
    return index < catalog_count() ? &entries[index] : NULL;
}

size_t catalog_find(struct text name) {
    const size_t count = catalog_count();
    size_t i = 0;
    while (i < count && (strlen(entries[i].name) != name.length ||
                         strncasecmp(entries[i].name, name.data, name.length) != 0))
        i++;
    return i;
}

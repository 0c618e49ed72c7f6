/* Perfetto's table of machines. Weft tells files apart and not machines, so it has one row, which is filled
 * from the first metadata that there is of each name. */
#include "sql/tables/computed.h"

static struct value metadata_value(const struct store *store, const char *name) {
    for (uint32_t row = 0; row < store_rows(store, TABLE_METADATA); row++) {
        if (!text_equal(store_text(store, TABLE_METADATA, METADATA_NAME, row), text_of(name)))
            continue;
        const struct value text = column_value(store_column(store, TABLE_METADATA, METADATA_STR_VALUE), row);
        return text.type != VALUE_NULL
                   ? text
                   : column_value(store_column(store, TABLE_METADATA, METADATA_INT_VALUE), row);
    }
    return (struct value){.type = VALUE_NULL};
}

static weft_status fill(struct store *store, const struct value *arguments, struct stop *stop,
                        struct sql_rows *rows, weft_error *err) {
    static const char *const names[] = {"system_hostname",
                                        "system_name",
                                        "system_release",
                                        "system_version",
                                        "system_machine",
                                        "system_num_cpus",
                                        "android_build_fingerprint",
                                        "android_device_manufacturer",
                                        "android_sdk_version",
                                        "system_ram_bytes"};
    (void)arguments, (void)stop, (void)err;
    sql_add_int(rows, 0);
    sql_add_int(rows, 0);
    for (size_t i = 0; i < COUNT_OF(names); i++)
        sql_add_value(rows, metadata_value(store, names[i]));
    return WEFT_OK;
}

const struct computed_table machine_table = {
    "machine",
    "id INT, raw_id INT, name TEXT, sysname TEXT, release TEXT, version TEXT, arch TEXT, num_cpus INT, "
    "android_build_fingerprint TEXT, android_device_manufacturer TEXT, android_sdk_version INT, "
    "system_ram_bytes INT",
    fill};

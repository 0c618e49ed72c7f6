#include "import/perfetto/packages.h"

/* The fields of PackagesList, and of its entries. */
enum {
    LIST_PACKAGES = 1,
    LIST_PARSE_ERROR,
    LIST_READ_ERROR
};
enum {
    APP_NAME = 1,
    APP_UID,
    APP_DEBUGGABLE,
    APP_PROFILEABLE,
    APP_VERSION_CODE
};

static void read_package(struct perfetto_reader *reader, struct text bytes) {
    struct proto_message app;
    if (!reader_decode(reader, &app, bytes))
        return;
    const uint32_t name = reader_name(reader, &app, APP_NAME);
    const uint32_t uid = (uint32_t)message_uint(&app, APP_UID);
    uint32_t *seen = map_slot(&reader->packages, name, uid); /* Several sources may each list it. */
    if (!model_require(reader->model, seen) || *seen != MAP_ABSENT)
        return;
    *seen = 0;
    model_add_row(reader->model, TABLE_PACKAGE,
                  (int64_t[PACKAGE_STORED]){[PACKAGE_NAME] = name,
                                            [PACKAGE_UID] = uid,
                                            [PACKAGE_DEBUGGABLE] = message_uint(&app, APP_DEBUGGABLE) != 0,
                                            [PACKAGE_PROFILEABLE] = message_uint(&app, APP_PROFILEABLE) != 0,
                                            [PACKAGE_VERSION_CODE] = message_int(&app, APP_VERSION_CODE)});
    reader_count_unread(reader, bytes, FIELD_BIT(APP_VERSION_CODE + 1) - 1);
}

void packages_read(struct perfetto_reader *reader, struct text list) {
    struct proto_reader proto = proto_open(list);
    for (struct proto_field field; proto_next(&proto, &field);) {
        if (field.number == LIST_PACKAGES)
            read_package(reader, field.bytes);
        else if (field.number > LIST_READ_ERROR)
            reader_skip_fields(reader, 1);
        else if (field.value)
            READER_WARN(reader, recorder_lost_data,
                        "the recorder could not read all of the list of packages");
    }
    reader_check(reader, &proto);
}

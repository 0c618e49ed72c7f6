/* A .cpuprofile: one profile of V8, of one thread that it does not name. */
#include "import/json/kind.h"
#include "import/json/v8_profile.h"
#include "import/profiles/profiles.h"

bool cpuprofile_detect(struct text head) {
    return json_kind_of(head) == JSON_CPUPROFILE;
}

weft_status cpuprofile_read(struct input *input, struct model *model, weft_error *err) {
    struct frame_tree tree;
    struct v8_profiles profiles;
    struct json_reader reader = {.input = input};
    frame_tree_init(&tree, model);
    v8_profiles_init(&profiles, &tree);
    const uint32_t name = model_string(model, TEXT("JavaScript"));
    const uint32_t upid = process_of_name(model, name);
    uint64_t count = 0;
    do /* Profiles that were appended to one file are a thread each. */
        v8_profiles_read(&profiles, &reader, count++, 0, thread_made_up(model, upid, name), 0);
    while (json_peek(&reader) == '{' && model_ok(model));
    if (json_peek(&reader))
        json_reader_fail(&reader, "expected the end of the file");
    json_reader_report(&reader, model, STAT_profile_damaged, STAT_profile_field_skipped);
    v8_profiles_finish(&profiles);
    const weft_status status =
        reader.cause && !tree.samples.count
            ? error_set(err, WEFT_ERR_FORMAT, input_name(input), json_reader_offset(&reader),
                        "%s, before any sample of the profile is whole", reader.cause)
            : WEFT_OK;
    frame_tree_finish(&tree);
    v8_profiles_free(&profiles);
    frame_tree_free(&tree);
    json_reader_free(&reader);
    return status;
}

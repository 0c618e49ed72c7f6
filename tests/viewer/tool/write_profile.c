/* Writes the store that the browser tests show: 100 ms of a server with a sample every millisecond.
 *
 *   ms    0         30        50        80       100
 *   main  request ------------------------|
 *         parse     | waits   | render    | walk, which calls itself
 *
 * Usage: write_profile FILE.weftdb */
#include "db/save.h"
#include "model/profile/profile.h"

#define MS INT64_C(1000000)

static uint32_t string(struct model *model, const char *text) {
    return model_string(model, text_of(text));
}

/* Each frame is NAME or NAME:LINE, with one digit for the line. */
static uint32_t stack(struct model *model, struct text frames) {
    uint32_t callsite = NO_ROW;
    while (frames.length) {
        struct text line = text_take_until(&frames, ';');
        const struct text name = text_take_until(&line, ':');
        const struct profile_frame frame = {
            .name = model_string(model, name),
            .mapping = profile_mapping(model, string(model, "/bin/app"), STRING_NONE),
            .rel_pc = CELL_NULL,
            .source_file = string(model, "app.c"),
            .source_line = line.length ? (uint32_t)(line.data[0] - '0') : 0};
        callsite = profile_callsite(model, callsite, profile_frame(model, &frame));
    }
    return callsite;
}

int main(int argc, char **argv) {
    static const struct {
        const char *kind, *unit;
        int from_ms, count;
        int64_t weight;
        const char *stack;
    } runs[] = {
        {"cpu", "nanoseconds", 0, 20, MS, "main;serve:1;parse:4"},
        {"cpu", "nanoseconds", 20, 10, MS, "main;serve:1;parse:5;memcpy"},
        {"wait", "nanoseconds", 30, 1, 20 * MS, "main;serve:2;pthread_mutex_lock"},
        {"cpu", "nanoseconds", 50, 30, MS, "main;serve:3;<b>render</b>;memcpy"},
        {"cpu", "nanoseconds", 80, 20, MS, "main;walk:7;walk:7;walk:8"},
        {"alloc", "bytes", 10, 4, 500000, "main;serve:1;parse:6;malloc"},
    };
    struct store *store = store_create(0, NULL);
    struct model *model = model_create(store);
    model_begin_file(model, "profile", "test", 0);
    const uint32_t upid = process_of_pid(model, 7);
    const uint32_t server = thread_of_pair(model, upid, 7), holder = thread_of_pair(model, upid, 8);
    process_at(model, upid)->name = string(model, "app");
    thread_at(model, server)->name = string(model, "main");
    thread_at(model, holder)->name = string(model, "holder");
    slice_complete(model, track_of_thread(model, server), 0, 80 * MS,
                   (struct details){.label = model_label(model, STRING_NONE, string(model, "request"))});
    slice_complete(model, track_of_thread(model, holder), 0, 100 * MS,
                   (struct details){.label = model_label(model, STRING_NONE, string(model, "compact"))});
    const struct arg owner = {model_arg_key(model, string(model, "owner")), ARG_INT, 8};
    for (size_t run = 0; run < COUNT_OF(runs); run++) {
        struct profile_sample sample = {
            .weight = runs[run].weight,
            .type = profile_sample_type(model, string(model, runs[run].kind), string(model, runs[run].unit)),
            .callsite = stack(model, text_of(runs[run].stack)),
            .utid = server,
            .cpu = NO_ROW,
            .args = runs[run].count == 1 ? model_arg_set(model, &owner, 1) : ARGS_NONE};
        for (int i = 0; i < runs[run].count; i++) {
            sample.ts = (runs[run].from_ms + i) * MS;
            profile_add_sample(model, &sample);
        }
    }
    model_end_file(model);
    const bool ok = argc == 2 && model_finish(model, NULL) == WEFT_OK &&
                    db_save(store, STORE_KEPT, argv[1], TEXT(""), NULL) == WEFT_OK;
    model_destroy(model);
    store_destroy(store);
    return !ok;
}

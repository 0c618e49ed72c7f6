/* Builds stores through the model. */
#include "analysis/builder.h"

#include <stdio.h>

#include "support/support.h"

#define THREADS 3
#define MAX_DEPTH 5

struct builder builder_start(void) {
    struct builder builder = {store_create(0, NULL), NULL};
    assert_non_null(builder.store);
    builder.model = model_create(builder.store);
    assert_non_null(builder.model);
    model_begin_file(builder.model, "built", "test", 0);
    return builder;
}

uint32_t builder_track(const struct builder *builder, int64_t tid) {
    struct model *model = builder->model;
    char name[32];
    snprintf(name, sizeof name, "thread-%d", (int)tid);
    const uint32_t utid = thread_of_pair(model, process_of_pid(model, 1), tid);
    thread_at(model, utid)->name = model_string(model, text_of(name));
    return track_of_thread(model, utid);
}

uint32_t builder_label(const struct builder *builder, const char *category, const char *name) {
    struct model *model = builder->model;
    return model_label(model, model_string(model, text_of(category)), model_string(model, text_of(name)));
}

struct store *builder_finish(struct builder *builder) {
    model_end_file(builder->model);
    assert_int_equal(model_finish(builder->model, NULL), WEFT_OK);
    model_destroy(builder->model);
    return builder->store;
}

static uint32_t random_label(const struct builder *builder, uint64_t *random, uint32_t names) {
    static const char *const categories[] = {"db", "net", "net,debug", NULL};
    struct model *model = builder->model;
    char name[32];
    snprintf(name, sizeof name, "name-%d", (int)random_below(random, names));
    return model_label_at(model, model_string(model, text_of(categories[random_below(random, 4)])),
                          model_string(model, text_of(name)), model_string(model, TEXT("a.c")),
                          (uint32_t)random_below(random, 2));
}

struct store *builder_random_store(uint64_t seed, uint32_t slices, uint32_t names) {
    struct builder builder = builder_start();
    for (int thread = 1; thread <= THREADS; thread++) {
        const uint32_t track = builder_track(&builder, thread);
        int64_t now = -1000;
        int depth = 0;
        for (uint32_t begun = 0; begun < slices / THREADS;) {
            now += (int64_t)random_below(&seed, (uint64_t)1 << random_below(&seed, thread == 1 ? 5 : 24));
            if (depth == MAX_DEPTH || (depth && random_below(&seed, 2))) {
                slice_end(builder.model, track, now, (struct details){0});
                depth--;
            } else {
                slice_begin(builder.model, track, now,
                            (struct details){.label = random_label(&builder, &seed, names)});
                depth++;
                begun++;
            }
        }
    }
    return builder_finish(&builder);
}

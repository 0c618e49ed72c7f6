/* Importing a recording, beside importing Chrome JSON with the same slices: the same trees, names and
 * arguments. Run with an argument, this is the program that is recorded. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/trace.h>

#include "bench/support/generator.h"
#include "bench/support/harness.h"

enum {
    THREADS = 8,
    NAMES = 200
};

struct replay {
    pthread_t thread;
    struct generator_options options;
    uint32_t number;
    weft_site *sites[NAMES];
};

static void replay_begin(void *context, const struct generated_slice *slice) {
    struct replay *replay = context;
    weft_site **site = &replay->sites[slice->name_index];
    if (slice->thread != replay->number)
        return;
    *site = *site ? *site : weft_site_create(slice->category, slice->name, NULL, 0);
    weft_site_emit(*site, WEFT_KIND_BEGIN,
                   slice->path ? WEFT_LIST(WEFT_INT("size", slice->size), WEFT_STR("path", slice->path))
                               : NULL);
}

static void replay_end(void *context, const struct generated_slice *slice) {
    if (slice->thread == ((const struct replay *)context)->number)
        WEFT_END("bench");
}

static void *replay_thread(void *context) {
    generator_run(&((struct replay *)context)->options,
                  &(struct generator_sink){replay_begin, replay_end, context});
    return NULL;
}

static int replay_all(struct generator_options options) {
    static struct replay replays[THREADS];
    for (uint32_t i = 0; i < THREADS; i++) {
        replays[i] = (struct replay){.options = options, .number = i};
        if (pthread_create(&replays[i].thread, NULL, replay_thread, &replays[i]) != 0)
            return 1;
    }
    for (uint32_t i = 0; i < THREADS; i++)
        pthread_join(replays[i].thread, NULL);
    return 0;
}

int main(int argc, char **argv) {
    const struct generator_options options = {
        .slices = bench_scaled(2000000), .threads = THREADS, .names = NAMES};
    if (argc > 1) {
        return replay_all(
            (struct generator_options){.slices = options.slices, .without_args = argv[1][0] == 'p'});
    }
    const char *json = generator_json_file(&options);
    const char *with_args = bench_data_path("native-args.weft"),
               *plain = bench_data_path("native-plain.weft");
    const char *const record = "%s record -o '%s' -- " WEFT_BUILD_DIR "/bench/native_import %s 2>/dev/null";
    bench_shell(1, record, BENCH_WEFT, with_args, "args");
    bench_shell(1, record, BENCH_WEFT, plain, "plain");

    struct bench_sample json_best = {0}, args_best = {0}, plain_best = {0};
    for (int run = bench_runs(7); run > 0; run--) {
        bench_keep_best(&json_best, bench_import(1, json, "slice", options.slices));
        bench_keep_best(&args_best, bench_import(1, with_args, "slice", options.slices));
        bench_keep_best(&plain_best, bench_import(1, plain, "slice", options.slices));
    }
    const double slices = (double)options.slices;
    bench_title("Native import: %" PRIu64 " slices, the whole of weft query", options.slices);
    bench_figure("JSON, arguments on a third", slices / json_best.wall_s / 1e6, "M slices/s");
    bench_figure("recording, the same arguments", slices / args_best.wall_s / 1e6, "M slices/s");
    bench_figure("recording, no arguments", slices / plain_best.wall_s / 1e6, "M slices/s");
    bench_at_least("recording, the same arguments", json_best.wall_s / args_best.wall_s, 5, "times JSON");
    bench_at_least("recording, no arguments", json_best.wall_s / plain_best.wall_s, 5, "times JSON");
    bench_figure("file, the same arguments", (double)bench_file_bytes(with_args) / slices, "bytes a slice");
    bench_figure("file, no arguments", (double)bench_file_bytes(plain) / slices, "bytes a slice");
    bench_figure("peak memory, the same arguments", (double)args_best.peak_bytes / slices, "bytes a slice");
    return bench_finish();
}

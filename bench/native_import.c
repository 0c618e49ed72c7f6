/* Importing a recording, beside only decompressing and decoding it, and beside importing Chrome JSON with the
 * same slices: the same trees, names and arguments. Run with one argument, this is the program that is
 * recorded. Run as `native_import decode FILE`, it is the one that only decodes. */
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/trace.h>
#include <zstd.h>

#include "bench/support/generator.h"
#include "bench/support/harness.h"
#include "import/native/plain_args.h"
#include "wire/recording.h"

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

/* The floor for an import: every chunk's events and arguments are decoded, on one thread, and none is kept.
 */
static int decode_only(const char *path) {
    static unsigned char stored[CHUNK_MAX_BYTES + DECODE_SLACK_BYTES],
        raw[CHUNK_MAX_BYTES + DECODE_SLACK_BYTES];
    struct decoded_chunk chunk = {0};
    struct plain_args args = {0};
    struct chunk_header header;
    uint64_t events = 0;
    ZSTD_DCtx *zstd = ZSTD_createDCtx();
    FILE *file = fopen(path, "re");
    if (!zstd || !file || fseek(file, sizeof(struct recording_header), SEEK_SET) != 0)
        bench_fail("cannot read %s", path);
    while (fread(&header, sizeof header, 1, file) == 1 && header.stored_bytes <= CHUNK_MAX_BYTES &&
           fread(stored, 1, header.stored_bytes, file) == header.stored_bytes) {
        const bool packed = header.codec == CHUNK_CODEC_ZSTD;
        if (packed &&
            ZSTD_decompressDCtx(zstd, raw, CHUNK_MAX_BYTES, stored, header.stored_bytes) != header.raw_bytes)
            bench_fail("cannot decompress %s", path);
        if (header.type != CHUNK_EVENTS)
            continue;
        if (!decode_chunk(&chunk, packed ? raw : stored, header.raw_bytes, (struct timebase){0}) ||
            chunk.damaged || !plain_args_read(&args, &chunk, packed ? raw : stored))
            bench_fail("cannot decode %s", path);
        events += chunk.events.count;
    }
    printf("%" PRIu64 "\n", events);
    fclose(file);
    ZSTD_freeDCtx(zstd);
    decoded_chunk_free(&chunk);
    plain_args_free(&args);
    return 0;
}

static struct bench_sample time_decoding(const char *path, uint64_t slices) {
    const struct bench_sample sample =
        bench_command(1, (const char *[]){WEFT_BUILD_DIR "/bench/native_import", "decode", path, NULL});
    if (strtoull(bench_output(), NULL, 10) < slices)
        bench_fail("decoding %s gave too few events", path);
    return sample;
}

static void compare_with_floor(const char *what, struct bench_sample import, struct bench_sample floor) {
    bench_title("A recording with %s, beside decompressing and decoding it on one thread", what);
    bench_figure("decoding alone", floor.wall_s * 1e3, "ms");
    bench_at_most("import / decoding alone", import.wall_s / floor.wall_s, 2, "times");
    bench_figure("the same, in CPU time", import.cpu_s / floor.cpu_s, "times");
}

int main(int argc, char **argv) {
    const struct generator_options options = {
        .slices = bench_scaled(2000000), .threads = THREADS, .names = NAMES};
    if (argc > 2)
        return decode_only(argv[2]);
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

    struct bench_sample json_best = {0}, args_best = {0}, plain_best = {0}, args_floor = {0},
                        plain_floor = {0};
    for (int run = bench_runs(15); run > 0; run--) {
        bench_keep_best(&json_best, bench_import(1, json, "slice", options.slices));
        bench_keep_best(&args_best, bench_import(1, with_args, "slice", options.slices));
        bench_keep_best(&plain_best, bench_import(1, plain, "slice", options.slices));
        bench_keep_best(&args_floor, time_decoding(with_args, options.slices));
        bench_keep_best(&plain_floor, time_decoding(plain, options.slices));
    }
    const double slices = (double)options.slices;
    bench_title("Native import: %" PRIu64 " slices, the whole of weft query", options.slices);
    bench_figure("JSON, arguments on a third", slices / json_best.wall_s / 1e6, "M slices/s");
    bench_figure("recording, the same arguments", slices / args_best.wall_s / 1e6, "M slices/s");
    bench_figure("recording, no arguments", slices / plain_best.wall_s / 1e6, "M slices/s");
    bench_figure("file, the same arguments", (double)bench_file_bytes(with_args) / slices, "bytes a slice");
    bench_figure("file, no arguments", (double)bench_file_bytes(plain) / slices, "bytes a slice");
    bench_figure("peak memory, the same arguments", (double)args_best.peak_bytes / slices, "bytes a slice");
    compare_with_floor("arguments on a third of its slices", args_best, args_floor);
    compare_with_floor("no arguments", plain_best, plain_floor);
    return bench_finish();
}

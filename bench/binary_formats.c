/* Perfetto and FXT import beside JSON import of the same slices, and the writers beside it too. The traces
 * are laid out as their usual recorders lay them out: a begin and an end for each slice, threads interleaved.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/output.h"
#include "bench/support/generator.h"
#include "bench/support/perfetto.h"
#include "formats/fxt.h"
#include "formats/perfetto.h"

#define THREADS 8
#define NAMES 200
#define INCREMENTAL_CLOCK PB_FIRST_SEQUENCE_CLOCK

/* Iids and string indexes. A slice's name has the first after these, and its category the next. */
enum {
    SIZE_KEY = 1,
    PATH_KEY,
    FIRST_NAME
};

static const char *const weft = BENCH_WEFT;

struct recorder {
    struct output *output;
    struct buffer *out;
    int64_t last_ts[THREADS];
    bool started[THREADS];
    bool named[THREADS][NAMES];
};

static uint32_t name_id(const struct generated_slice *slice) {
    return FIRST_NAME + 2 * slice->name_index;
}

/* ---- As Perfetto's SDK writes: a sequence for each thread, with defaults and an incremental clock ---- */

static void add_interned(struct buffer *out, uint32_t field, uint32_t iid, const char *text) {
    const size_t entry = proto_begin(out, field);
    proto_add_varint(out, PB_INTERNED_IID, iid);
    proto_add_text(out, PB_INTERNED_TEXT, text_of(text));
    proto_end(out, entry);
}

static void add_clock(struct buffer *out, uint32_t id) {
    const size_t clock = proto_begin(out, PB_SNAPSHOT_CLOCKS);
    proto_add_varint(out, PB_CLOCK_ID, id);
    proto_add_varint(out, PB_CLOCK_IS_INCREMENTAL, id == INCREMENTAL_CLOCK);
    proto_end(out, clock);
}

static size_t begin_packet(struct buffer *out, uint32_t thread, uint32_t flags) {
    const size_t packet = proto_begin(out, PB_TRACE_PACKET);
    proto_add_varint(out, PB_PACKET_TRUSTED_UID, 1000);
    proto_add_varint(out, PB_PACKET_SEQUENCE_ID, thread + 2);
    proto_add_varint(out, PB_PACKET_SEQUENCE_FLAGS, flags);
    proto_add_varint(out, PB_PACKET_TRUSTED_PID, GENERATOR_PID);
    return packet;
}

static void start_sequence(struct buffer *out, uint32_t thread) {
    const uint64_t uuid = UINT64_MAX - thread;
    size_t packet = begin_packet(out, thread, PB_SEQUENCE_CLEARED);
    size_t outer = proto_begin(out, PB_PACKET_CLOCK_SNAPSHOT);
    add_clock(out, PB_BOOTTIME);
    add_clock(out, INCREMENTAL_CLOCK);
    proto_end(out, outer);
    outer = proto_begin(out, PB_PACKET_INTERNED_DATA);
    add_interned(out, PB_INTERNED_ANNOTATION_NAMES, SIZE_KEY, "size");
    add_interned(out, PB_INTERNED_ANNOTATION_NAMES, PATH_KEY, "path");
    proto_end(out, outer);
    outer = proto_begin(out, PB_PACKET_DEFAULTS);
    proto_add_varint(out, PB_PACKET_CLOCK_ID, INCREMENTAL_CLOCK);
    size_t inner = proto_begin(out, PB_PACKET_TRACK_EVENT);
    proto_add_varint(out, PB_EVENT_TRACK_UUID, uuid);
    proto_end(out, inner);
    proto_end(out, outer);
    proto_end(out, packet);

    packet = begin_packet(out, thread, PB_SEQUENCE_NEEDS_STATE);
    outer = proto_begin(out, PB_PACKET_TRACK_DESCRIPTOR);
    proto_add_varint(out, PB_TRACK_UUID, uuid);
    inner = proto_begin(out, PB_TRACK_THREAD);
    proto_add_varint(out, PB_THREAD_PID, GENERATOR_PID);
    proto_add_varint(out, PB_THREAD_TID, GENERATOR_PID + thread);
    proto_end(out, inner);
    proto_end(out, outer);
    proto_end(out, packet);
}

static void add_annotations(struct buffer *out, const struct generated_slice *slice) {
    size_t annotation = proto_begin(out, PB_EVENT_ANNOTATIONS);
    proto_add_varint(out, PB_ANNOTATION_NAME_IID, SIZE_KEY);
    proto_add_varint(out, PB_ANNOTATION_INT, slice->size);
    proto_end(out, annotation);
    annotation = proto_begin(out, PB_EVENT_ANNOTATIONS);
    proto_add_varint(out, PB_ANNOTATION_NAME_IID, PATH_KEY);
    proto_add_text(out, PB_ANNOTATION_STRING, text_of(slice->path));
    proto_end(out, annotation);
}

static void perfetto_event(void *context, const struct generated_slice *slice) {
    struct recorder *recorder = context;
    struct buffer *out = recorder->out;
    const bool begins = slice->dur_ns == 0;
    if (!recorder->started[slice->thread])
        start_sequence(out, slice->thread);
    recorder->started[slice->thread] = true;
    const size_t packet = begin_packet(out, slice->thread, PB_SEQUENCE_NEEDS_STATE);
    proto_add_varint(out, PB_PACKET_TIMESTAMP,
                     (uint64_t)(slice->ts_ns + slice->dur_ns - recorder->last_ts[slice->thread]));
    recorder->last_ts[slice->thread] = slice->ts_ns + slice->dur_ns;
    const size_t event = proto_begin(out, PB_PACKET_TRACK_EVENT);
    proto_add_varint(out, PB_EVENT_TYPE, begins ? PB_SLICE_BEGIN : PB_SLICE_END);
    if (begins) {
        proto_add_varint(out, PB_EVENT_CATEGORY_IIDS, name_id(slice) + 1);
        proto_add_varint(out, PB_EVENT_NAME_IID, name_id(slice));
    }
    if (begins && slice->path)
        add_annotations(out, slice);
    proto_end(out, event);
    if (!recorder->named[slice->thread][slice->name_index]) {
        const size_t interned = proto_begin(out, PB_PACKET_INTERNED_DATA);
        add_interned(out, PB_INTERNED_EVENT_NAMES, name_id(slice), slice->name);
        add_interned(out, PB_INTERNED_CATEGORIES, name_id(slice) + 1, slice->category);
        proto_end(out, interned);
        recorder->named[slice->thread][slice->name_index] = true;
    }
    proto_end(out, packet);
    output_pump(recorder->output);
}

/* ---- FXT, with tables for names and threads, and values inline ---- */

static void add_word(struct buffer *out, uint64_t word) {
    word = htole64(word);
    buffer_add(out, &word, sizeof word);
}

static void add_padded(struct buffer *out, const char *text) {
    buffer_add_string(out, text);
    buffer_add(out, "\0\0\0\0\0\0\0", -strlen(text) % FXT_WORD_BYTES);
}

static void define_string(struct buffer *out, uint32_t index, const char *text) {
    add_word(out, fxt_header(FXT_RECORD_STRING, 1 + fxt_words_for(strlen(text))) |
                      fxt_put(FXT_STRING_INDEX, index) | fxt_put(FXT_STRING_BYTES, strlen(text)));
    add_padded(out, text);
}

static void start_fxt(struct buffer *out) {
    add_word(out, FXT_MAGIC);
    define_string(out, SIZE_KEY, "size");
    define_string(out, PATH_KEY, "path");
    for (uint32_t thread = 0; thread < THREADS; thread++) {
        add_word(out, fxt_header(FXT_RECORD_THREAD, 3) | fxt_put(FXT_THREAD_INDEX, thread + 1));
        add_word(out, GENERATOR_PID);
        add_word(out, GENERATOR_PID + thread);
    }
}

static void fxt_event(void *context, const struct generated_slice *slice) {
    struct recorder *recorder = context;
    struct buffer *out = recorder->out;
    if (output_offset(recorder->output) == 0)
        start_fxt(out);
    if (!recorder->named[0][slice->name_index]) {
        define_string(out, name_id(slice), slice->name);
        define_string(out, name_id(slice) + 1, slice->category);
        recorder->named[0][slice->name_index] = true;
    }
    const bool has_args = slice->dur_ns == 0 && slice->path;
    const size_t path_words = has_args ? 1 + fxt_words_for(strlen(slice->path)) : 0;
    add_word(out, fxt_header(FXT_RECORD_EVENT, 2 + has_args + path_words) |
                      fxt_put(FXT_EVENT_TYPE, slice->dur_ns ? FXT_END : FXT_BEGIN) |
                      fxt_put(FXT_EVENT_ARGS, has_args ? 2 : 0) |
                      fxt_put(FXT_EVENT_THREAD, slice->thread + 1) | fxt_put(FXT_EVENT_NAME, name_id(slice)) |
                      fxt_put(FXT_EVENT_CATEGORY, name_id(slice) + 1));
    add_word(out, (uint64_t)(slice->ts_ns + slice->dur_ns));
    if (has_args) {
        add_word(out, fxt_header(FXT_ARG_INT32, 1) | fxt_put(FXT_ARG_NAME, SIZE_KEY) |
                          fxt_put(FXT_ARG_VALUE, slice->size));
        add_word(out, fxt_header(FXT_ARG_STRING, path_words) | fxt_put(FXT_ARG_NAME, PATH_KEY) |
                          fxt_put(FXT_ARG_TEXT, FXT_STRING_INLINE | strlen(slice->path)));
        add_padded(out, slice->path);
    }
    output_pump(recorder->output);
}

/* ---- Measuring ---- */

static const char *trace_file(const struct generator_options *options, const char *ending,
                              void (*write)(void *context, const struct generated_slice *slice)) {
    const char *path = bench_data_path("recorded-%" PRIu64 "%s", options->slices, ending);
    struct recorder recorder = {0};
    weft_error err;
    if (access(path, R_OK) == 0)
        return path;
    if (output_open(path, &recorder.output, &err) != WEFT_OK)
        bench_fail("%s: %s", path, err.cause);
    recorder.out = output_buffer(recorder.output);
    generator_run(options, &(struct generator_sink){write, write, &recorder});
    if (output_commit(recorder.output, &err) != WEFT_OK)
        bench_fail("%s: %s", path, err.cause);
    return path;
}

static void report_import(const char *path, struct bench_sample sample, struct bench_sample json,
                          double slices) {
    bench_title("Import of %s: %.0f MB", strrchr(path, '/') + 1, (double)bench_file_bytes(path) / 1e6);
    bench_figure("weft query", sample.wall_s, "s");
    bench_figure("slices a second", slices / sample.wall_s / 1e6, "million");
    bench_at_most("time / JSON import", sample.wall_s / json.wall_s, 1, "times");
    bench_at_most("peak memory", (double)sample.peak_bytes / slices, 80, "bytes a slice");
    bench_against_perfetto(path, (uint64_t)slices, sample);
}

/* From a store that is mapped, so that nearly all the time is the writer's. */
static struct bench_sample time_export(const char *store, const char *name) {
    const char *path = bench_data_path("%s", name);
    const struct bench_sample sample =
        bench_command(1, (const char *const[]){weft, "convert", store, "-o", path, NULL});
    unlink(path);
    return sample;
}

int main(void) {
    const struct generator_options options = {
        .slices = bench_scaled(5000000), .threads = THREADS, .names = NAMES};
    const double slices = (double)options.slices;
    const char *const traces[] = {
        generator_json_file(&options), trace_file(&options, ".pftrace", perfetto_event),
        trace_file(&options, ".fxt", fxt_event), trace_file(&options, ".pftrace.gz", perfetto_event)};
    const char *const exports[] = {"exported.json", "exported.pftrace", "exported.fxt", "exported.folded"};
    const char *store = bench_data_path("to-export.weftdb");
    bench_command(1, (const char *const[]){weft, "convert", "--no-cache", traces[0], "-o", store, NULL});

    struct bench_sample imported[COUNT_OF(traces)] = {0};
    struct bench_sample exported[COUNT_OF(exports)] = {0};
    for (int run = bench_runs(5); run > 0; run--) {
        for (size_t i = 0; i < COUNT_OF(traces); i++)
            bench_keep_best(&imported[i], bench_import(1, traces[i], "slice", options.slices));
        for (size_t i = 0; i < COUNT_OF(exports); i++)
            bench_keep_best(&exported[i], time_export(store, exports[i]));
    }
    unlink(store);

    bench_title("JSON import of the same %" PRIu64 " slices", options.slices);
    bench_figure("weft query", imported[0].wall_s, "s");
    report_import(traces[1], imported[1], imported[0], slices);
    bench_figure("with gzip", imported[3].wall_s, "s");
    bench_figure("with gzip, CPU time", imported[3].cpu_s, "s");
    report_import(traces[2], imported[2], imported[0], slices);
    bench_title("Export of those slices, from a .weftdb");
    for (size_t i = 0; i < COUNT_OF(exports); i++)
        bench_figure(exports[i], exported[i].wall_s, "s");
    bench_at_most("JSON export / JSON import", exported[0].wall_s / imported[0].wall_s, 1, "times");
    bench_at_most("folded export / JSON export", exported[3].wall_s / exported[0].wall_s, 1, "times");
    return bench_finish();
}

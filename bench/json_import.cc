// Chrome JSON import: the whole of `weft query`, beside simdjson parsing the same bytes from memory
// with warm buffers, and beside Perfetto where TRACE_PROCESSOR names its trace processor.
#include "bench/support/generator.h"
#include "bench/support/perfetto.h"

#include <cinttypes>

#ifdef HAVE_SIMDJSON
#include <simdjson.h>
#endif

namespace {

#ifdef HAVE_SIMDJSON
class Simdjson {
  public:
    explicit Simdjson(const char *path) {
        if (simdjson::padded_string::load(path).get(text))
            bench_fail("simdjson cannot read %s", path);
        parse(this); // Allocates and touches the parser's buffers.
    }

    bench_sample run() {
        return bench_function(1, parse, this);
    }

  private:
    static void parse(void *context) {
        auto *self = static_cast<Simdjson *>(context);
        if (const auto error = self->parser.parse(self->text).error())
            bench_fail("simdjson: %s", simdjson::error_message(error));
    }

    simdjson::padded_string text;
    simdjson::dom::parser parser;
};
#else
struct Simdjson {
    explicit Simdjson(const char *) {}
    static bench_sample run() {
        return {};
    }
};
#endif

} // namespace

int main() {
    generator_options options = {};
    options.slices = bench_scaled(2000000);
    const char *ordered_trace = generator_json_file(&options);
    options.shuffled = true;
    const char *shuffled_trace = generator_json_file(&options);
    const auto slices = static_cast<double>(options.slices);
    const double megabytes = static_cast<double>(bench_file_bytes(ordered_trace)) / 1e6;
    bench_title("JSON import: %" PRIu64 " slices, %.0f MB", options.slices, megabytes);

    bench_sample ordered = {}, shuffled = {}, peer = {};
    Simdjson peer_parser(ordered_trace);
    for (int run = bench_runs(7); run > 0; run--) {
        bench_keep_best(&ordered, bench_import(1, ordered_trace, "slice", options.slices));
        bench_keep_best(&peer, peer_parser.run());
        bench_keep_best(&shuffled, bench_import(1, shuffled_trace, "slice", options.slices));
    }

    bench_figure("weft query", ordered.wall_s, "s");
    bench_figure("weft query, CPU time", ordered.cpu_s, "s");
    bench_figure("weft query, throughput", megabytes / ordered.wall_s, "MB/s");
    if (peer.wall_s > 0) {
        bench_figure("simdjson, parsing alone", peer.wall_s, "s");
        bench_at_most("weft / simdjson", ordered.wall_s / peer.wall_s, 1.25, "times");
    } else {
        bench_skipped("simdjson", "not installed");
    }
    bench_at_most("peak memory", static_cast<double>(ordered.peak_bytes) / slices, 80, "bytes a slice");
    bench_figure("shuffled", shuffled.wall_s, "s");
    bench_figure("shuffled, peak memory", static_cast<double>(shuffled.peak_bytes) / slices, "bytes a slice");
    bench_at_most("shuffled / in order", shuffled.wall_s / ordered.wall_s, 2, "times");
    bench_against_perfetto(ordered_trace, options.slices, ordered);
    return bench_finish();
}

/* Writes the benchmarks' synthetic trace to standard output, as Chrome JSON. */
#include "bench/support/generator.h"
#include "bench/support/harness.h"

#include <getopt.h>
#include <stdlib.h>

#define USAGE "usage: generate_trace SLICES [--seed N] [--threads N] [--names N] [--no-args] [--shuffled]"

static uint64_t parse_count(const char *text) {
    char *end;
    const uint64_t value = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end)
        bench_fail("'%s' is not a whole number\n" USAGE, text);
    return value;
}

int main(int argc, char **argv) {
    static const struct option flags[] = {
        {"seed", required_argument, NULL, 's'},  {"threads", required_argument, NULL, 't'},
        {"names", required_argument, NULL, 'n'}, {"no-args", no_argument, NULL, 'a'},
        {"shuffled", no_argument, NULL, 'r'},    {0},
    };
    struct generator_options options = {0};
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        if (flag == 's')
            options.seed = parse_count(optarg);
        else if (flag == 't')
            options.threads = (uint32_t)parse_count(optarg);
        else if (flag == 'n')
            options.names = (uint32_t)parse_count(optarg);
        else if (flag == 'a')
            options.without_args = true;
        else if (flag == 'r')
            options.shuffled = true;
        else
            bench_fail(USAGE);
    }
    if (optind != argc - 1)
        bench_fail(USAGE);
    options.slices = parse_count(argv[optind]);

    static char buffer[1 << 16];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    generator_write_json(&options, stdout);
    return 0;
}

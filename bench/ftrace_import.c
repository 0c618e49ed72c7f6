/* ftrace text import, beside Chrome JSON import of about as many bytes. The text is what atrace's usual
 * categories give on 8 CPUs: switches, wake-ups, markers, idle states and a few other events. */
#include <inttypes.h>
#include <stdio.h>

#include "bench/support/generator.h"
#include "bench/support/harness.h"
#include "bench/support/random.h"

#define CPUS 8
#define THREADS_PER_CPU 40
#define FIRST_TID 1000

struct machine {
    FILE *file;
    uint64_t seed, now_us;
    int running[CPUS]; /* A tid, or 0. */
};

static const char *name_of(int tid, char name[static 32]) {
    snprintf(name, 32, tid ? "worker-%d" : "swapper/%d", tid % FIRST_TID);
    return name;
}

static int pid_of(int tid) {
    return tid / 10 * 10;
}

static void start_line(struct machine *machine, int cpu) {
    char name[32];
    const int tid = machine->running[cpu];
    machine->now_us += random_next(&machine->seed) % 8;
    fprintf(machine->file, "%16s-%-7d (%7d) [%03d] d..2. %5" PRIu64 ".%06" PRIu64 ": ",
            tid ? name_of(tid, name) : "<idle>", tid, pid_of(tid), cpu, machine->now_us / 1000000,
            machine->now_us % 1000000);
}

static void write_work(struct machine *machine, int cpu) {
    const int pid = pid_of(machine->running[cpu]);
    const unsigned choice = (unsigned)(random_next(&machine->seed) % 200);
    start_line(machine, cpu);
    fprintf(machine->file, "tracing_mark_write: B|%d|operation_%u\n", pid, choice);
    if (choice % 4 == 0) {
        start_line(machine, cpu);
        fprintf(machine->file, "irq_handler_entry: irq=%u name=device%u\n", choice, choice % 7);
    }
    start_line(machine, cpu);
    fprintf(machine->file, "tracing_mark_write: E|%d\n", pid);
}

static void write_stint(struct machine *machine) {
    char name[32], next_name[32];
    const int cpu = (int)(random_next(&machine->seed) % CPUS), tid = machine->running[cpu];
    int next = FIRST_TID + cpu * THREADS_PER_CPU + (int)(random_next(&machine->seed) % THREADS_PER_CPU);
    if (tid && (next == tid || next % 4 == 0))
        next = 0;
    if (tid) {
        write_work(machine, cpu);
    } else {
        start_line(machine, cpu);
        fprintf(machine->file, "cpu_idle: state=4294967295 cpu_id=%d\n", cpu);
    }
    if (next) {
        start_line(machine, cpu);
        fprintf(machine->file, "sched_waking: comm=%s pid=%d prio=120 target_cpu=%03d\n", name_of(next, name),
                next, cpu);
    }
    start_line(machine, cpu);
    fprintf(machine->file,
            "sched_switch: prev_comm=%s prev_pid=%d prev_prio=120 prev_state=%s ==> next_comm=%s next_pid=%d "
            "next_prio=120\n",
            name_of(tid, name), tid, tid ? "S" : "R", name_of(next, next_name), next);
    machine->running[cpu] = next;
}

static const char *write_trace(uint64_t switches) {
    const char *path = bench_data_path("ftrace-%" PRIu64 ".txt", switches);
    struct machine machine = {.file = fopen(path, "we"), .seed = 1, .now_us = 1000000000};
    if (!machine.file)
        bench_fail("cannot write %s", path);
    fputs("# tracer: nop\n#\n", machine.file);
    for (uint64_t i = 0; i < switches; i++)
        write_stint(&machine);
    if (fclose(machine.file) != 0)
        bench_fail("cannot write %s", path);
    return path;
}

int main(void) {
    const struct generator_options options = {.slices = bench_scaled(2000000)};
    const uint64_t switches = bench_scaled(550000);
    const char *json_trace = generator_json_file(&options), *text_trace = write_trace(switches);
    const double json_mb = (double)bench_file_bytes(json_trace) / 1e6;
    const double text_mb = (double)bench_file_bytes(text_trace) / 1e6;
    bench_title("ftrace text import: %" PRIu64 " switches, %.0f MB", switches, text_mb);

    struct bench_sample json = {0}, text = {0};
    for (int run = bench_runs(7); run > 0; run--) {
        bench_keep_best(&json, bench_import(1, json_trace, "slice", options.slices));
        bench_keep_best(&text, bench_import(1, text_trace, "sched", switches));
    }
    bench_figure("ftrace text", text_mb / text.wall_s, "MB/s");
    bench_figure("ftrace text, peak memory", (double)text.peak_bytes / 1e6, "MB");
    bench_figure("JSON", json_mb / json.wall_s, "MB/s");
    bench_at_least("ftrace text / JSON", text_mb / text.wall_s / (json_mb / json.wall_s), 0.5, "times");
    return bench_finish();
}

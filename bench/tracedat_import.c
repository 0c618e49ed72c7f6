/* trace.dat import, beside `trace-cmd report`. The file is of version 6, and holds what a recording of the
 * scheduler gives on 8 CPUs: switches, wake-ups, markers and interrupts. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "bench/support/harness.h"
#include "bench/support/random.h"

#define CPUS 8
#define THREADS_PER_CPU 40
#define FIRST_TID 1000
#define PAGE_BYTES 4096
#define HEADER_PAGES 2

#define FIELD(declaration, offset, size)                                                                     \
    "\tfield:" declaration ";\toffset:" #offset ";\tsize:" #size ";\tsigned:1;\n"
#define FORMAT(name, id, fields, print)                                                                      \
    "name: " name "\nID: " #id "\nformat:\n" FIELD("unsigned short common_type", 0, 2)                       \
        FIELD("unsigned char common_flags", 2, 1) FIELD("int common_pid", 4, 4) "\n" fields                  \
                                                                                "\nprint fmt: " print "\n"

/* clang-format off */
static const char *const FORMATS[] = {
    FORMAT("sched_switch", 1,
           FIELD("char prev_comm[16]", 8, 16) FIELD("pid_t prev_pid", 24, 4) FIELD("int prev_prio", 28, 4)
           FIELD("long prev_state", 32, 8) FIELD("char next_comm[16]", 40, 16) FIELD("pid_t next_pid", 56, 4)
           FIELD("int next_prio", 60, 4),
           "\"%s %d %d %ld %s %d %d\", REC->prev_comm, REC->prev_pid, REC->prev_prio, REC->prev_state, "
           "REC->next_comm, REC->next_pid, REC->next_prio"),
    FORMAT("sched_waking", 2,
           FIELD("char comm[16]", 8, 16) FIELD("pid_t pid", 24, 4) FIELD("int prio", 28, 4)
           FIELD("int target_cpu", 32, 4),
           "\"comm=%s pid=%d prio=%d target_cpu=%03d\", REC->comm, REC->pid, REC->prio, REC->target_cpu"),
    FORMAT("print", 3, FIELD("unsigned long ip", 8, 8) FIELD("char buf[]", 16, 0), "\"%s\", REC->buf"),
    FORMAT("softirq_entry", 4, FIELD("int vec", 8, 4), "\"vec=%d\", REC->vec"),
};
/* clang-format on */

struct task {
    char comm[16];
    int32_t tid, priority;
};

struct page {
    uint64_t ts, used;
    char data[PAGE_BYTES - 2 * sizeof(uint64_t)];
};

struct cpu_writer {
    FILE *file;
    struct page page;
    uint64_t seed, now_ns;
    struct task running;
};

static void write_page(struct cpu_writer *writer) {
    fwrite(&writer->page, sizeof writer->page, 1, writer->file);
    writer->page = (struct page){.ts = writer->now_ns};
}

/* `bytes` is a multiple of 4. */
static void add_event(struct cpu_writer *writer, uint32_t id, const void *fields, size_t bytes) {
    const uint32_t delta_ns = (uint32_t)random_below(&writer->seed, 60000);
    const uint32_t head[] = {delta_ns << 5 | (uint32_t)(8 + bytes) / 4, id, (uint32_t)writer->running.tid};
    if (writer->page.used + sizeof head + bytes > sizeof writer->page.data)
        write_page(writer);
    writer->now_ns += delta_ns;
    memcpy(writer->page.data + writer->page.used, head, sizeof head);
    memcpy(writer->page.data + writer->page.used + sizeof head, fields, bytes);
    writer->page.used += sizeof head + bytes;
}

static void add_work(struct cpu_writer *writer) {
    struct {
        uint64_t ip;
        char text[24];
    } marker = {0};
    const uint32_t choice = (uint32_t)random_below(&writer->seed, 200), vector = choice % 10;
    snprintf(marker.text, sizeof marker.text, "B|%d|operation_%u\n", writer->running.tid / 10 * 10, choice);
    add_event(writer, 3, &marker, sizeof marker);
    if (choice % 4 == 0)
        add_event(writer, 4, &vector, sizeof vector);
    snprintf(marker.text, sizeof marker.text, "E|%d\n", writer->running.tid / 10 * 10);
    add_event(writer, 3, &marker, sizeof marker.ip + 8);
}

static void add_stint(struct cpu_writer *writer, int cpu) {
    struct task next = {.tid = FIRST_TID + cpu * THREADS_PER_CPU +
                               (int)random_below(&writer->seed, THREADS_PER_CPU),
                        .priority = 120};
    if (writer->running.tid && (next.tid == writer->running.tid || next.tid % 4 == 0))
        next.tid = 0;
    snprintf(next.comm, sizeof next.comm, next.tid ? "worker-%d" : "swapper", next.tid);
    if (writer->running.tid)
        add_work(writer);
    const struct {
        struct task woken;
        int32_t cpu;
    } waking = {next, cpu};
    if (next.tid)
        add_event(writer, 2, &waking, sizeof waking);
    const struct {
        struct task previous;
        int64_t state;
        struct task next;
    } change = {writer->running, writer->running.tid != 0, next};
    add_event(writer, 1, &change, sizeof change);
    writer->running = next;
}

static void put_number(FILE *file, uint64_t value, size_t bytes) {
    fwrite(&value, bytes, 1, file);
}

static void put_string(FILE *file, const char *string) {
    fwrite(string, strlen(string) + 1, 1, file);
}

static void put_sized(FILE *file, const char *text, size_t size_bytes) {
    put_number(file, strlen(text), size_bytes);
    fputs(text, file);
}

static void write_headers(FILE *file) {
    put_string(file, "\x17\x08\x44tracing6");
    put_number(file, 0, 1);
    put_number(file, sizeof(uint64_t), 1);
    put_number(file, PAGE_BYTES, 4);
    put_string(file, "header_page");
    put_sized(file,
              FIELD(" u64 timestamp", 0, 8) FIELD(" local_t commit", 8, 8) FIELD(" char data", 16, 4080), 8);
    put_string(file, "header_event");
    put_sized(file, "#\n", 8);
    put_number(file, 0, 4);
    put_number(file, 1, 4);
    put_string(file, "sched");
    put_number(file, sizeof FORMATS / sizeof *FORMATS, 4);
    for (size_t i = 0; i < sizeof FORMATS / sizeof *FORMATS; i++)
        put_sized(file, FORMATS[i], 8);
    put_sized(file, "", 4); /* The kernel's symbols, trace_printk's formats, and the names of threads. */
    put_sized(file, "", 4);
    put_sized(file, "", 8);
    put_number(file, CPUS, 4);
    put_string(file, "flyrecord");
}

static const char *write_trace(uint64_t switches_per_cpu) {
    const char *path = bench_data_path("trace-%" PRIu64 ".dat", switches_per_cpu);
    FILE *file = fopen(path, "we");
    uint64_t extents[CPUS][2];
    if (!file)
        bench_fail("cannot write %s", path);
    fseek(file, (long)HEADER_PAGES * PAGE_BYTES, SEEK_SET);
    for (int cpu = 0; cpu < CPUS; cpu++) {
        struct cpu_writer writer = {.file = file, .seed = (uint64_t)cpu + 1};
        extents[cpu][0] = (uint64_t)ftell(file);
        for (uint64_t i = 0; i < switches_per_cpu; i++)
            add_stint(&writer, cpu);
        write_page(&writer);
        extents[cpu][1] = (uint64_t)ftell(file) - extents[cpu][0];
    }
    fseek(file, 0, SEEK_SET);
    write_headers(file);
    fwrite(extents, sizeof extents, 1, file);
    if (fclose(file) != 0)
        bench_fail("cannot write %s", path);
    return path;
}

int main(void) {
    const uint64_t switches_per_cpu = bench_scaled(100000);
    const char *trace = write_trace(switches_per_cpu);
    const bool has_peer = bench_have_program("trace-cmd");
    bench_title("trace.dat import: %" PRIu64 " switches, %.0f MB", switches_per_cpu * CPUS,
                (double)bench_file_bytes(trace) / 1e6);

    struct bench_sample weft = {0}, peer = {0};
    for (int run = bench_runs(5); run > 0; run--) {
        bench_keep_best(&weft, bench_import(1, trace, "sched", switches_per_cpu * CPUS));
        if (has_peer)
            bench_keep_best(&peer, bench_shell(1, "trace-cmd report '%s' >/dev/null", trace));
    }
    bench_figure("Weft", weft.wall_s, "s");
    bench_figure("Weft, CPU time", weft.cpu_s, "s");
    if (!has_peer) {
        bench_skipped("Weft / trace-cmd report", "trace-cmd is not installed");
        return bench_finish();
    }
    bench_figure("trace-cmd report", peer.wall_s, "s");
    bench_figure("trace-cmd report, CPU time", peer.cpu_s, "s");
    bench_at_most("Weft / trace-cmd report", weft.wall_s / peer.wall_s, 0.2, "times");
    return bench_finish();
}

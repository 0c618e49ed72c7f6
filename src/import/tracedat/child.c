/* The child never returns and frees nothing. Any failure just ends it, and the parent finds no EXTRACTED_END.
 */
#include "import/tracedat/child.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <trace-cmd.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/lazy_library.h"
#include "base/map.h"
#include "import/ftrace/format.h"
#include "import/tracedat/extractor.h"
#include "model/kernel/kernel.h"

/* The library exports these, but its installed header leaves them out. */
const char *tracecmd_get_trace_clock(struct tracecmd_input *handle);
const char *tracecmd_get_cpustats(struct tracecmd_input *handle);
const char *tracecmd_get_uname(struct tracecmd_input *handle);
int tracecmd_latency_data_read(struct tracecmd_input *handle, char **buf, size_t *size);

/* clang-format off */
#define TRACECMD_FUNCTIONS(F) \
    F(tracecmd_open_fd) F(tracecmd_get_tep) F(tracecmd_iterate_events) F(tracecmd_buffer_instances) \
    F(tracecmd_buffer_instance_handle) F(tracecmd_get_trace_clock) F(tracecmd_get_cpustats) \
    F(tracecmd_get_uname) F(tracecmd_latency_data_read) F(tep_is_file_bigendian) \
    F(tep_find_event) F(tep_find_function) F(tep_data_comm_from_pid) F(tep_read_number_field) \
    F(tep_print_event) F(trace_seq_init) F(trace_seq_reset)
/* clang-format on */
LAZY_LIBRARY_DECLARE(libtracecmd, TRACECMD_FUNCTIONS);
LAZY_LIBRARY_DEFINE(libtracecmd, TRACECMD_FUNCTIONS, "libtracecmd.so.1");

#define FLUSH_BYTES ((size_t)128 << 10)
#define MAX_PAYLOAD_BYTES ((1 << 24) - 1)
#define STUCK_CPU_SECONDS 10 /* So long without output means that the library is in a loop. */
#define PREFETCH_BYTES 256
#define RECENT_KEYS 4096
#define MAX_FUNCTION_FIELDS 2

/* The second half of a key in `sent`. */
enum {
    SENT_FUNCTION = 1,
    SENT_THREAD,
    SENT_CPU /* Plus the number of the buffer instance. */
};

struct sent_key {
    uint64_t key, what;
};

struct event_type {
    bool is_described, is_printed;
    struct tep_format_field *functions[MAX_FUNCTION_FIELDS];
};

struct child {
    int out;
    bool is_big_endian;
    struct buffer pending, description;
    struct tep_handle *tep;
    struct trace_seq printed;
    struct event_type *types; /* By their ids, which have 16 bits. */
    struct map sent;
    struct sent_key recent[RECENT_KEYS]; /* Some of those in `sent`. */
    uint64_t instance;
};

weft_status tracedat_child_load(weft_error *err) {
    return lazy_library_load(&libtracecmd.library, "reading a trace.dat file", err);
}

static void require(bool holds) {
    if (!holds)
        _exit(EXIT_FAILURE);
}

static void require_memory(bool holds) {
    if (!holds)
        _exit(TRACEDAT_CHILD_OUT_OF_MEMORY);
}

static void restart_watchdog(void) {
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = STUCK_CPU_SECONDS}, NULL);
}

/* ---- Output ---- */

static void flush(struct child *child) {
    require_memory(!child->pending.failed);
    for (size_t done = 0; done < child->pending.length;) {
        const ssize_t written = write(child->out, child->pending.data + done, child->pending.length - done);
        require(written > 0 || errno == EINTR);
        done += (size_t)MAX(written, 0);
    }
    child->pending.length = 0;
    restart_watchdog();
}

static void send_item(struct child *child, enum extracted_kind kind, int cpu, int64_t value,
                      struct text payload) {
    require(payload.length <= MAX_PAYLOAD_BYTES);
    const struct extracted header = {value, (uint32_t)cpu, kind,
                                     (uint32_t)payload.length & MAX_PAYLOAD_BYTES};
    buffer_add(&child->pending, &header, sizeof header);
    buffer_add_text(&child->pending, payload);
    if (child->pending.length >= FLUSH_BYTES)
        flush(child);
}

static bool is_new(struct child *child, uint64_t key, uint64_t what) {
    struct sent_key *recent = &child->recent[hash_pair(key, what) % RECENT_KEYS];
    if (LIKELY(recent->key == key && recent->what == what))
        return false;
    *recent = (struct sent_key){key, what};
    if (map_get(&child->sent, key, what) != MAP_ABSENT)
        return false;
    require_memory(map_put(&child->sent, key, what, 0));
    return true;
}

/* ---- Events ---- */

/* The library keeps the parsed fields, not their text. An array's type has its brackets. */
static void describe_field(struct buffer *out, const struct tep_format_field *field) {
    const char *brackets = field->flags & TEP_FIELD_IS_DYNAMIC ? NULL : strchr(field->type, '[');
    buffer_printf(out, "field:%.*s %s",
                  (int)(brackets ? (size_t)(brackets - field->type) : strlen(field->type)), field->type,
                  field->name);
    if (brackets)
        buffer_printf(out, "[%u]", field->arraylen);
    buffer_printf(out, "; offset:%d; size:%d; signed:%d;\n", field->offset, field->size,
                  (field->flags & TEP_FIELD_IS_SIGNED) != 0);
}

static void describe(struct child *child, int id, struct event_type *type) {
    const struct tep_event *event = libtracecmd.tep_find_event(child->tep, id);
    size_t functions = 0;
    type->is_described = true;
    if (!event)
        return;
    type->is_printed = strcmp(event->name, "bprint") == 0 || strcmp(event->name, "bputs") == 0;
    child->description.length = 0;
    buffer_printf(&child->description, "name: %s\nID: %d\n", event->name, id);
    for (struct tep_format_field *field = event->format.fields; field; field = field->next) {
        describe_field(&child->description, field);
        if (functions < MAX_FUNCTION_FIELDS && !(field->flags & TEP_FIELD_IS_ARRAY) &&
            kernel_field_is_function(text_of(field->name)))
            type->functions[functions++] = field;
    }
    require_memory(!child->description.failed);
    send_item(child, EXTRACTED_FORMAT, 0, 0, buffer_text(&child->description));
}

static void name_function(struct child *child, struct tep_format_field *field,
                          const struct tep_record *record) {
    unsigned long long address;
    if (field->offset < 0 || field->offset > record->size - field->size ||
        libtracecmd.tep_read_number_field(field, record->data, &address) != 0 ||
        !is_new(child, address, SENT_FUNCTION))
        return;
    const char *name = libtracecmd.tep_find_function(child->tep, address);
    if (name)
        send_item(child, EXTRACTED_FUNCTION, 0, (int64_t)address, text_of(name));
}

static void send_what_it_needs(struct child *child, struct tep_record *record) {
    const char *bytes = record->data;
    const int id = (int)format_load(bytes, COMMON_TYPE_BYTES, child->is_big_endian);
    const int tid = (int)format_load(bytes + COMMON_TID_OFFSET, sizeof(int32_t), child->is_big_endian);
    struct event_type *type = &child->types[id];
    if (UNLIKELY(!type->is_described))
        describe(child, id, type);
    for (size_t i = 0; i < MAX_FUNCTION_FIELDS && type->functions[i]; i++)
        name_function(child, type->functions[i], record);
    if (tid > 0 && is_new(child, (uint64_t)tid, SENT_THREAD)) {
        const char *comm = libtracecmd.tep_data_comm_from_pid(child->tep, tid);
        if (strcmp(comm, "<...>") != 0)
            send_item(child, EXTRACTED_THREAD, 0, tid, text_of(comm));
    }
    if (type->is_printed) {
        libtracecmd.trace_seq_reset(&child->printed);
        libtracecmd.tep_print_event(child->tep, &child->printed, record, "%s", TEP_PRINT_INFO);
        send_item(child, EXTRACTED_PRINTED, 0, 0, (struct text){child->printed.buffer, child->printed.len});
    }
}

static int send_event(struct tracecmd_input *handle, struct tep_record *record, int index, void *context) {
    struct child *child = context;
    (void)handle;
    /* The library reads all CPUs' pages in turn, which the processor does not foresee. */
    __builtin_prefetch((const char *)record->data + PREFETCH_BYTES);
    const bool is_first = is_new(child, (uint64_t)index, SENT_CPU + child->instance);
    if (UNLIKELY(record->missed_events))
        send_item(child, is_first ? EXTRACTED_OVERWRITTEN : EXTRACTED_LOST, record->cpu,
                  record->missed_events, TEXT(""));
    if (LIKELY(record->size >= COMMON_BYTES))
        send_what_it_needs(child, record);
    send_item(child, EXTRACTED_EVENT, record->cpu, (int64_t)record->ts,
              (struct text){record->data, (size_t)MAX(record->size, 0)});
    return 0;
}

/* ---- The file ---- */

/* The text has a line for each count of each CPU: "overrun: 12", "commit overrun: 0", "dropped events: 0". */
static int64_t count_overruns(const char *statistics) {
    static const char *const KEYS[] = {"overrun: ", "dropped events: "};
    int64_t total = 0;
    for (size_t i = 0; statistics && i < COUNT_OF(KEYS); i++)
        for (const char *at = statistics; (at = strstr(at, KEYS[i])); at++)
            total += (int64_t)MIN(strtoull(at + strlen(KEYS[i]), NULL, 10), UINT32_MAX);
    return total;
}

/* Returns whether the file holds text. */
static bool send_text(struct child *child, struct tracecmd_input *file) {
    char *piece = NULL;
    size_t room = 0;
    int bytes;
    while ((bytes = libtracecmd.tracecmd_latency_data_read(file, &piece, &room)) > 0)
        send_item(child, EXTRACTED_TEXT, 0, 0, (struct text){piece, (size_t)bytes});
    return piece != NULL;
}

static void send_buffers(struct child *child, struct tracecmd_input *file) {
    const int instances = libtracecmd.tracecmd_buffer_instances(file);
    for (int i = 0; i <= instances; i++) {
        struct tracecmd_input *buffer = i ? libtracecmd.tracecmd_buffer_instance_handle(file, i - 1) : file;
        child->instance = (uint64_t)i;
        require(buffer && libtracecmd.tracecmd_iterate_events(buffer, NULL, 0, send_event, child) >= 0);
    }
}

/* The handlers and the terminal are the parent's, and a crash here is no reason for a core file. */
static void detach(int *file, int *out) {
    sigset_t none;
    for (int number = 1; number < SIGRTMIN; number++)
        signal(number, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    *file = fcntl(*file, F_DUPFD, STDERR_FILENO + 1);
    *out = fcntl(*out, F_DUPFD, STDERR_FILENO + 1);
    const int nowhere = open("/dev/null", O_WRONLY);
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
        if (dup2(nowhere, fd) < 0)
            close(fd);
    restart_watchdog();
}

void tracedat_child_run(int file, int out) {
    detach(&file, &out);
    struct child child = {.out = out, .types = mem_zeroed(UINT16_MAX + 1, sizeof *child.types)};
    require_memory(child.types);
    require(lseek(file, 0, SEEK_SET) == 0);
    struct tracecmd_input *handle = libtracecmd.tracecmd_open_fd(file, TRACECMD_FL_LOAD_NO_PLUGINS);
    require(handle);
    child.tep = libtracecmd.tracecmd_get_tep(handle);
    libtracecmd.trace_seq_init(&child.printed);
    child.is_big_endian = libtracecmd.tep_is_file_bigendian(child.tep);
    send_item(&child, EXTRACTED_OPENED, 0, child.is_big_endian, TEXT(""));
    send_item(&child, EXTRACTED_CLOCK, 0, 0, text_of(libtracecmd.tracecmd_get_trace_clock(handle)));
    send_item(&child, EXTRACTED_UNAME, 0, 0, text_of(libtracecmd.tracecmd_get_uname(handle)));
    send_item(&child, EXTRACTED_OVERRUNS, 0, count_overruns(libtracecmd.tracecmd_get_cpustats(handle)),
              TEXT(""));
    if (!send_text(&child, handle))
        send_buffers(&child, handle);
    send_item(&child, EXTRACTED_END, 0, 0, TEXT(""));
    flush(&child);
    _exit(EXIT_SUCCESS);
}

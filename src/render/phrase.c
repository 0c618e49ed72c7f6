/* Phrases for people. */
#include "render/phrase.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>

#include "analysis/callsites.h"
#include "analysis/interval.h"
#include "analysis/waits.h"
#include "render/cxx_name.h"
#include "store/args.h"

#define NAME_BYTES 56
#define NAME_TAIL_BYTES 20
#define PATH_TAIL_BYTES 42
#define COMMAND_BYTES ((size_t)64)
#define PROCESS_BYTES 28
#define STACK_BYTES_A_NAME 20
#define RIVAL_LEAST_DIVISOR 50 /* A rival is named if it had more than this fraction of a wait. */

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

struct phrase phrase_format(const char *format, ...) {
    struct phrase words;
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(words.text, sizeof words.text, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof words.text) { /* Leave no half of a character. */
        size_t end = sizeof words.text - 2;
        while (end && continues_character(words.text[end]))
            end--;
        words.text[end] = '\0';
    }
    return words;
}

/* A buffer on the stack, so that making words cannot fail. It must never have to grow: it has room for the
 * longest words with every byte escaped, and nothing longer is put in it. */
#define LOCAL_BUFFER                                                                                         \
    { (char[8 * sizeof(struct phrase)]){0}, 0, 8 * sizeof(struct phrase), false }

static struct phrase words_of_buffer(struct buffer *buffer) {
    return phrase_format("%s", buffer_string(buffer));
}

struct phrase phrase_duration(int64_t ns) {
    struct buffer buffer = LOCAL_BUFFER;
    buffer_add_duration(&buffer, ns);
    return words_of_buffer(&buffer);
}

struct phrase phrase_count(int64_t count) {
    const struct phrase digits = phrase_format("%" PRId64, count);
    const size_t length = strlen(digits.text);
    struct phrase words;
    size_t at = 0;
    for (size_t i = 0; i < length; i++) {
        if (i && digits.text[i - 1] != '-' && (length - i) % 3 == 0)
            words.text[at++] = ',';
        words.text[at++] = digits.text[i];
    }
    words.text[at] = '\0';
    return words;
}

struct phrase phrase_counted(int64_t count, const char *noun) {
    const char *plural = noun[strlen(noun) - 1] == 's' ? "es" : "s";
    return phrase_format("%s %s%s", phrase_count(count).text, noun, count == 1 ? "" : plural);
}

struct phrase phrase_share(double part, double whole) {
    if (whole <= 0)
        return phrase_format("-");
    const double percent = 100 * part / whole;
    return percent > 0 && percent < 0.5 ? phrase_format("<1%%") : phrase_format("%.0f%%", percent);
}

struct phrase phrase_quantity(double value, struct text unit) {
    const bool fits = fabs(value) < 9e18;
    if (fits && value >= 0 && text_equal(unit, TEXT("bytes"))) {
        struct buffer buffer = LOCAL_BUFFER;
        buffer_add_size(&buffer, (uint64_t)value);
        return words_of_buffer(&buffer);
    }
    const struct phrase number = fits && (value == floor(value) || fabs(value) >= 1000)
                                     ? phrase_count(llround(value))
                                     : phrase_format("%.4g", value);
    return unit.length ? phrase_format("%s %s", number.text, phrase_name(unit).text) : number;
}

struct phrase phrase_moment(const struct store *store, int64_t ts) {
    return phrase_duration(time_between(store_start_ts(store), ts));
}

struct phrase phrase_text(struct text text) {
    struct buffer buffer = LOCAL_BUFFER;
    buffer_add_printable(&buffer, (struct text){text.data, MIN(text.length, sizeof(struct phrase) + 4)});
    return words_of_buffer(&buffer);
}

struct phrase phrase_for_shell(struct text text) {
    const struct phrase plain = phrase_text(text);
    struct buffer quoted = LOCAL_BUFFER;
    bool needs_quotes = false;
    for (const char *at = plain.text; *at; at++) {
        needs_quotes |= !isalnum((unsigned char)*at) && !strchr("_-+./:=@%,", *at);
        if (*at == '\'')
            buffer_add_string(&quoted, "'\\'");
        buffer_add_char(&quoted, *at);
    }
    const struct phrase inner = words_of_buffer(&quoted);
    return needs_quotes ? phrase_format("'%s'", inner.text) : plain;
}

struct phrase phrase_cut(struct text text, size_t head, size_t tail_bytes) {
    struct buffer buffer = LOCAL_BUFFER;
    if (text.length > head + 3 + tail_bytes) {
        size_t tail = text.length - tail_bytes;
        while (head && continues_character(text.data[head]))
            head--;
        while (tail < text.length && continues_character(text.data[tail]))
            tail++;
        buffer_add_printable(&buffer, (struct text){text.data, head});
        buffer_add_string(&buffer, "...");
        text = (struct text){text.data + tail, text.length - tail};
    }
    buffer_add_printable(&buffer, text);
    return words_of_buffer(&buffer);
}

/* A long C++ name first loses its lists. What is still long loses its middle, and a path most of its start.
 */
struct phrase phrase_name(struct text name) {
    if (!name.length)
        return phrase_format("(unnamed)");
    const char *path = frame_name_is_of_script(name) ? memchr(name.data, '/', name.length) : NULL;
    if (path) { /* The function is worth more than its file's folders. */
        const size_t head = MIN((size_t)(path - name.data), NAME_BYTES - NAME_TAIL_BYTES);
        return phrase_cut(name, head, MAX(NAME_BYTES - 3 - head, NAME_TAIL_BYTES));
    }
    char shortened[CXX_NAME_BYTES];
    if (name.length > NAME_BYTES)
        name = cxx_name_shorten(name, NAME_BYTES, shortened);
    const bool is_path = memchr(name.data, '/', name.length) && !memchr(name.data, ' ', name.length);
    const size_t tail_bytes = is_path ? PATH_TAIL_BYTES : NAME_TAIL_BYTES;
    return phrase_cut(name, NAME_BYTES - tail_bytes - 3, tail_bytes);
}

struct phrase phrase_label(const struct store *store, uint32_t label) {
    return phrase_name(store_text(store, TABLE_LABEL, LABEL_NAME, label));
}

struct phrase phrase_stack(const struct store *store, uint32_t slice, uint32_t above, int most_names) {
    struct phrase words = phrase_name(store_text(store, TABLE_SLICE, SLICE_NAME, slice));
    for (int names = 1; (slice = slice_parent(store, slice)) != above && slice != NO_ROW; names++) {
        const struct phrase longer = phrase_format(
            "%s > %s", phrase_name(store_text(store, TABLE_SLICE, SLICE_NAME, slice)).text, words.text);
        if (names == most_names || strlen(longer.text) > (size_t)most_names * STACK_BYTES_A_NAME)
            return most_names > 1 ? phrase_format("... > %s", words.text) : words;
        words = longer;
    }
    return words;
}

struct phrase phrase_argument_value(const struct store *store, uint32_t row) {
    const struct arg arg = args_get(store, row);
    if (arg.type == ARG_STRING) {
        const struct text text = strings_get(store, arg.bits);
        return text.length ? phrase_name(text) : phrase_format("\"\"");
    }
    struct buffer number = LOCAL_BUFFER;
    arg_display(store, arg, &number);
    return words_of_buffer(&number);
}

struct phrase phrase_argument(const struct store *store, uint32_t row) {
    return phrase_format("%s=%s", phrase_name(arg_bare_key(store_text(store, TABLE_ARG, ARG_KEY, row))).text,
                         phrase_argument_value(store, row).text);
}

/* Text says most about which slice this was. Numbers among many arguments are usually bookkeeping. */
struct phrase phrase_arguments(const struct store *store, uint32_t slice, int most) {
    const struct rows rows = store_set_args(store, store_get(store, TABLE_SLICE, SLICE_ARG_SET_ID, slice));
    const int passes = rows.end - rows.first <= (uint32_t)most + 1 || most > 1 ? 2 : 1;
    struct phrase list = {""};
    int shown = 0;
    for (int pass = 0; pass < passes; pass++) {
        for (uint32_t row = rows.first; row < rows.end && shown < most; row++) {
            if ((args_get(store, row).type == ARG_STRING) == (pass == 0))
                list =
                    phrase_format("%s%s%s", list.text, shown++ ? ", " : "", phrase_argument(store, row).text);
        }
    }
    return shown ? phrase_format(" (%s%s)", list.text, (uint32_t)shown < rows.end - rows.first ? ", ..." : "")
                 : list;
}

struct phrase phrase_thread(const struct store *store, uint32_t utid) {
    const struct text name = store_text(store, TABLE_THREAD, THREAD_NAME, utid);
    return name.length ? phrase_name(name)
                       : phrase_format("thread %" PRId64, store_get(store, TABLE_THREAD, THREAD_TID, utid));
}

struct phrase phrase_process(struct text name) {
    /* A path that ends in a slash keeps it, with the part before it. */
    if (text_starts_with(name, TEXT("/"))) {
        name = path_last_part((struct text){name.data, name.length - 1});
        name.length++;
    }
    if (name.length <= PROCESS_BYTES)
        return phrase_name(name);
    size_t tail = name.length - PROCESS_BYTES + 3;
    while (tail < name.length && continues_character(name.data[tail]))
        tail++;
    return phrase_format("...%s", phrase_text((struct text){name.data + tail, name.length - tail}).text);
}

/* " of server", where there are several processes besides the idle one and the name says something new. */
static struct phrase of_process(const struct store *store, uint32_t upid, struct text known_name) {
    const struct text name = store_text(store, TABLE_PROCESS, PROCESS_NAME, upid);
    const struct text labels = store_text(store, TABLE_PROCESS, PROCESS_LABELS, upid);
    if (text_starts_with(labels,
                         TEXT("GPU"))) /* Such a process has the name of the program that uses the device. */
        return phrase_format(" of %s", phrase_process(labels).text);
    if (upid == NO_ROW || store_rows(store, TABLE_PROCESS) <= 2 || !name.length ||
        (known_name.data && strstr(known_name.data, phrase_process(name).text)))
        return (struct phrase){""};
    return phrase_format(" of %s", phrase_process(name).text);
}

struct phrase phrase_thread_fully(const struct store *store, uint32_t utid) {
    const struct text name = store_text(store, TABLE_THREAD, THREAD_NAME, utid);
    const struct phrase process =
        of_process(store, store_get_row(store, TABLE_THREAD, THREAD_UPID, utid), name);
    const struct phrase tid = phrase_format("%" PRId64, store_get(store, TABLE_THREAD, THREAD_TID, utid));
    if (!name.length || (strlen(tid.text) > 2 && strstr(name.data, tid.text)))
        return phrase_format("%s%s", phrase_thread(store, utid).text, process.text);
    return phrase_format("%s [%s]%s", phrase_name(name).text, tid.text, process.text);
}

struct phrase phrase_other_thread(const struct store *store, uint32_t utid, uint32_t against) {
    const bool is_namesake = utid != against && store_get(store, TABLE_THREAD, THREAD_NAME, utid) ==
                                                    store_get(store, TABLE_THREAD, THREAD_NAME, against);
    return is_namesake ? phrase_thread_fully(store, utid) : phrase_thread(store, utid);
}

struct phrase phrase_rivals(const struct store *store, const struct rivals *rivals, int64_t wait_dur,
                            int64_t waits) {
    const struct phrase name = phrase_thread(store, rivals->utid);
    struct {
        struct phrase who;
        int64_t dur;
    } holders[] = {{rivals->namesakes
                        ? phrase_format("%" PRId64 " threads named %s", rivals->namesakes + 1, name.text)
                        : name,
                    time_add(rivals->dur, rivals->namesakes_dur)},
                   {{"something outside the recording"}, rivals->outside_dur},
                   {{"various threads"}, rivals->others_dur - rivals->namesakes_dur},
                   {{"nothing"}, rivals->idle_dur}};
    struct phrase list = {""};
    for (size_t shown = 0; shown < COUNT_OF(holders); shown++) {
        size_t next = 0;
        for (size_t i = 1; i < COUNT_OF(holders); i++)
            next = holders[i].dur > holders[next].dur ? i : next;
        if (holders[next].dur <= wait_dur / RIVAL_LEAST_DIVISOR)
            break;
        const struct phrase dur = phrase_duration(holders[next].dur / waits);
        if (!shown && holders[next].dur >= wait_dur - wait_dur / RIVAL_LEAST_DIVISOR)
            return phrase_format(", while %s ran", holders[next].who.text);
        list = shown ? phrase_format("%s, %s for %s", list.text, holders[next].who.text, dur.text)
                     : phrase_format(", while %s ran for %s", holders[next].who.text, dur.text);
        holders[next].dur = 0;
    }
    return list;
}

struct phrase phrase_place(const struct store *store, uint32_t utid, uint32_t track, bool fully) {
    if (utid != NO_ROW)
        return fully ? phrase_thread_fully(store, utid) : phrase_thread(store, utid);
    const struct text name = store_text(store, TABLE_TRACK, TRACK_NAME, track);
    const uint32_t upid = fully ? store_get_row(store, TABLE_TRACK, TRACK_UPID, track) : NO_ROW;
    return phrase_format("track %s%s", name.length ? phrase_name(name).text : phrase_count(track).text,
                         of_process(store, upid, name).text);
}

struct phrase phrase_function(const struct store *store, uint32_t callsite) {
    return callsite == NO_ROW ? phrase_format("[no stack]") : phrase_name(callsite_name(store, callsite));
}

struct phrase phrase_function_in_context(const struct store *store, uint32_t callsite) {
    const uint32_t telling = callsite_telling(store, callsite);
    if (callsite_function(store, telling) == callsite_function(store, callsite))
        return phrase_function(store, callsite);
    return phrase_format("%s, called from %s", phrase_function(store, callsite).text,
                         phrase_function(store, telling).text);
}

struct phrase phrase_source_line(const struct store *store, uint32_t frame) {
    const struct text path = store_text(store, TABLE_FRAME, FRAME_SOURCE_FILE, frame);
    const int64_t line = store_get(store, TABLE_FRAME, FRAME_SOURCE_LINE, frame);
    if (!path.length)
        return (struct phrase){""};
    const struct phrase file = phrase_name(path_last_part(path));
    return line > 0 ? phrase_format("%s:%" PRId64, file.text, line) : file;
}

struct phrase phrase_wait_site(const struct store *store, const struct wait_site *site,
                               const char *after_object) {
    const bool has_caller =
        site->caller != NO_ROW &&
        callsite_origin(store, site->caller) > (site->call.length ? FRAME_OF_RUNTIME : FRAME_OF_SYSTEM);
    if (!site->call.length)
        return has_caller ? phrase_function(store, site->caller) : phrase_format("a call that was not seen");
    struct phrase words = phrase_name(site->call);
    if (site->object.length) {
        const bool is_file = !site->object_kind.length || text_equal(site->object_kind, TEXT("file"));
        words = phrase_format("%s %s %s%s", words.text, is_file ? "of" : "on", phrase_name(site->object).text,
                              after_object);
    }
    return has_caller
               ? phrase_format("%s, called from %s", words.text, phrase_function(store, site->caller).text)
               : words;
}

struct phrase phrase_signal(int64_t number) {
    static const char *const names[] = {
        [SIGHUP] = "SIGHUP",   [SIGINT] = "SIGINT",   [SIGQUIT] = "SIGQUIT", [SIGILL] = "SIGILL",
        [SIGTRAP] = "SIGTRAP", [SIGABRT] = "SIGABRT", [SIGBUS] = "SIGBUS",   [SIGFPE] = "SIGFPE",
        [SIGKILL] = "SIGKILL", [SIGSEGV] = "SIGSEGV", [SIGPIPE] = "SIGPIPE", [SIGALRM] = "SIGALRM",
        [SIGTERM] = "SIGTERM", [SIGXCPU] = "SIGXCPU", [SIGSYS] = "SIGSYS"};
    if ((uint64_t)number < COUNT_OF(names) && names[number])
        return phrase_format("%s (signal %" PRId64 ")", names[number], number);
    return number == CELL_NULL ? phrase_format("a signal") : phrase_format("signal %" PRId64, number);
}

struct phrase phrase_command(struct text command) {
    struct buffer line = LOCAL_BUFFER;
    size_t at = 0;
    for (; at < command.length && (line.length < COMMAND_BYTES || continues_character(command.data[at])) &&
           line.length < 2 * COMMAND_BYTES;
         at++) {
        const char c = command.data[at];
        if (!isspace((unsigned char)c))
            buffer_add_char(&line, (char)(c == '`' ? '\'' : c));
        else if (line.length && line.data[line.length - 1] != ' ')
            buffer_add_char(&line, ' ');
    }
    line.length -= line.length && line.data[line.length - 1] == ' ';
    return phrase_format("\"%s%s\"", phrase_text(buffer_text(&line)).text, at < command.length ? "..." : "");
}

struct phrase phrase_weight(int64_t weight, struct text unit) {
    if (text_equal(unit, TEXT("nanoseconds")))
        return phrase_duration(weight);
    return phrase_quantity((double)weight, text_equal(unit, TEXT("count")) ? TEXT("") : unit);
}

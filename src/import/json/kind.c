/* Follows brackets and quotes, and keeps the path of the member in hand, such as "nodes.callFrame". Arrays
 * add nothing to a path. The first telltale path decides, unless one of Chrome's follows: a trace may carry
 * any other member. */
#include "import/json/kind.h"

#include "import/json/scan.h"

#define PATH_DEPTH 3
#define PATH_BYTES 96

static const struct {
    const char *path;
    enum json_kind kind;
} telltales[] = {
    {"traceEvents", JSON_CHROME},
    {"ph", JSON_CHROME},
    {"systemTraceEvents", JSON_CHROME},
    {"stackFrames", JSON_CHROME},
    {"nodes.callFrame", JSON_CPUPROFILE},
    {"profile.nodes.callFrame", JSON_CPUPROFILE},
    {"head.functionName", JSON_CPUPROFILE},
    {"timeDeltas", JSON_CPUPROFILE},
    {"activeProfileIndex", JSON_SPEEDSCOPE},
    {"shared.frames", JSON_SPEEDSCOPE},
    {"profiles.startValue", JSON_SPEEDSCOPE},
    {"profiles.endValue", JSON_SPEEDSCOPE},
    {"profiles.samples", JSON_SPEEDSCOPE},
    {"profiles.events.at", JSON_SPEEDSCOPE},
    {"resourceSpans", JSON_OTLP},
    {"resource_spans", JSON_OTLP},
    {"resourceMetrics", JSON_OTLP},
    {"resourceLogs", JSON_OTLP},
    {"result.resourceSpans", JSON_OTLP},
    {"trace.resourceSpans", JSON_OTLP},
    {"batches.resource", JSON_OTLP},
    {"batches.scopeSpans", JSON_OTLP},
    {"batches.instrumentationLibrarySpans", JSON_OTLP},
    {"data.spans.spanID", JSON_JAEGER},
    {"data.traceID", JSON_JAEGER},
    {"data.processes", JSON_JAEGER},
    {"spans.spanID", JSON_JAEGER},
    {"meta.preprocessedProfileVersion", JSON_FIREFOX},
    {"meta.stackwalk", JSON_FIREFOX},
    {"meta.interval", JSON_FIREFOX},
    {"threads.stackTable", JSON_FIREFOX},
    {"localEndpoint.serviceName", JSON_ZIPKIN},
    {"snapshot.meta.node_fields", JSON_V8_HEAP},
    {"head.selfSize", JSON_V8_HEAP},
};

struct member_path {
    char text[PATH_BYTES];
    size_t ends[PATH_DEPTH + 1]; /* Where the path of the member at each depth ends. */
    size_t depth;                /* How many objects are open. */
};

static enum json_kind meet_key(struct member_path *path, struct text key) {
    if (path->depth == 0 || path->depth > PATH_DEPTH)
        return JSON_UNKNOWN;
    size_t length = path->ends[path->depth - 1];
    if (length + 1 + key.length >= PATH_BYTES) {
        path->ends[path->depth] = PATH_BYTES;
        return JSON_UNKNOWN;
    }
    if (path->depth > 1)
        path->text[length++] = '.';
    memcpy(path->text + length, key.data, key.length);
    path->ends[path->depth] = length += key.length;
    for (size_t i = 0; i < COUNT_OF(telltales); i++)
        if (text_equal((struct text){path->text, length}, text_of(telltales[i].path)))
            return telltales[i].kind;
    return JSON_UNKNOWN;
}

/* Where the string that begins at `at` has its closing quote, or the text's length. */
static size_t string_end(struct text text, size_t at) {
    for (at++; at < text.length && text.data[at] != '"';)
        at += text.data[at] == '\\' ? 2 : 1;
    return MIN(at, text.length);
}

enum json_kind json_kind_of(struct text head) {
    struct member_path path = {0};
    struct text string = TEXT("");
    enum json_kind first = JSON_UNKNOWN;
    size_t at = scan_next_token(head, 0);
    if (at == head.length || (head.data[at] != '{' && head.data[at] != '['))
        return JSON_UNKNOWN;
    for (; at < head.length; at = scan_next_token(head, at + 1)) {
        const char c = head.data[at];
        if (c == '"') {
            const size_t end = string_end(head, at);
            string = (struct text){head.data + at + 1, end - at - 1};
            at = end;
        } else if (c == ':') {
            const enum json_kind kind = meet_key(&path, string);
            if (kind == JSON_CHROME)
                return kind;
            first = first == JSON_UNKNOWN ? kind : first;
        } else {
            path.depth += c == '{';
            path.depth -= c == '}' && path.depth;
        }
    }
    return first;
}

/* Every allocation of report, why and diff fails in turn: the answer is then an error, or else unchanged. */
#include "analysis/builder.h"
#include "analysis/report/charts.h"
#include "model/profile/profile.h"
#include "render/diff.h"
#include "render/report.h"
#include "render/tail.h"
#include "render/why.h"
#include "support/support.h"

typedef weft_status answerer(struct store *store, struct buffer *out);

static uint32_t string(struct model *model, const char *text) {
    return model_string(model, text_of(text));
}

static void add_sample(struct model *model, const char *kind, uint32_t utid, int64_t ts,
                       const char *function) {
    const uint32_t root = profile_callsite(model, NO_ROW, profile_frame_named(model, string(model, "main")));
    profile_add_sample(
        model, &(struct profile_sample){
                   ts, 3000, profile_sample_type(model, string(model, kind), string(model, "nanoseconds")),
                   profile_callsite(model, root, profile_frame_named(model, string(model, function))), utid,
                   NO_ROW, ARGS_NONE});
}

/* Jobs with ids and a tail, with samples; each launches a kernel and waits for it, and is a step of a build.
 */
static void add_jobs(const struct builder *builder) {
    struct model *model = builder->model;
    const uint32_t host = builder_track(builder, 3);
    const uint32_t stream = builder_track(builder, 4);
    const uint32_t utid = thread_of_pair(model, process_of_pid(model, 1), 3);
    for (int i = 0; i < 100; i++) {
        const int64_t ts = i * 50000;
        const struct arg args[] = {{model_arg_key(model, string(model, "args.correlation")), ARG_INT, i},
                                   {model_arg_key(model, string(model, "args.stream")), ARG_INT, 4}};
        slice_complete(model, host, ts, i % 40 ? 5000 : 40000,
                       (struct details){.label = builder_label(builder, "action processing",
                                                               test_format("job %d", i % 3))});
        slice_complete(model, host, ts + 100, 1000,
                       (struct details){builder_label(builder, "cuda_runtime", "cudaMemcpy"),
                                        model_arg_set(model, args, 1), 0});
        slice_complete(
            model, stream, ts + 200, 500,
            (struct details){builder_label(builder, "gpu_memcpy", "copy"), model_arg_set(model, args, 2), 0});
        add_sample(model, "cpu", utid, ts + 2000, i % 40 ? "quick" : "slow");
        if (i % 40 == 0)
            add_sample(model, "wait", utid, ts + 9000, "flush");
    }
    add_sample(model, "crash", utid, 5000000, "slow");
    add_sample(model, "stack", utid, 5000000, "slow");
}

/* Requests that each wait for a stage on another thread; the last is an outlier. */
static struct store *make_store(void) {
    struct builder builder = builder_start();
    struct model *model = builder.model;
    const uint32_t tracks[] = {builder_track(&builder, 1), builder_track(&builder, 2)};
    const struct arg arg = {model_arg_key(model, model_string(model, TEXT("args.rows"))), ARG_INT, 7};
    const struct details request = {builder_label(&builder, "app", "request"), model_arg_set(model, &arg, 1),
                                    0};
    const struct details stage = {.label = builder_label(&builder, "job", "stage")};
    for (int i = 0; i < 8; i++) {
        const int64_t ts = i * 1000000;
        const int64_t dur = i == 7 ? 900000 : 10000;
        slice_complete(model, tracks[0], ts, dur, request);
        slice_complete(model, tracks[0], ts + 1, 10, stage);
        slice_complete(model, tracks[1], ts + 20, dur - 100, stage);
        flow_add(model, FLOW_BEGIN, 1, LABEL_NONE, tracks[1], ts + 21, BIND_ENCLOSING);
        flow_add(model, FLOW_END, 1, LABEL_NONE, tracks[0], ts + dur - 50, BIND_ENCLOSING);
    }
    add_jobs(&builder);
    return builder_finish(&builder);
}

static weft_status answer_report(struct store *store, struct buffer *out) {
    const struct slice_filter filter = {.has_window = true, .start_ts = 5, .end_ts = INT64_MAX};
    struct report report;
    struct report_charts charts = {0};
    weft_status status =
        report_make(store, &(struct report_options){filter, 5, .split_key = "rows"}, &report, NULL);
    if (status == WEFT_OK)
        status = report_make_charts(store, &report, &charts, NULL);
    if (status == WEFT_OK)
        report_render_html(store, &report, &charts, 5, out);
    report_free_charts(&charts);
    report_free(&report);
    return status;
}

static weft_status answer_why(struct store *store, struct buffer *out) {
    struct why why = {0};
    uint32_t slice;
    weft_status status = why_find_slowest(store, TEXT("request"), &slice, NULL);
    if (status == WEFT_OK)
        status = why_explain(store, slice, NULL, &why, NULL);
    if (status == WEFT_OK)
        why_add_answer(&(struct document){.style = DOCUMENT_TEXT, .out = out}, store, &why, 0);
    why_free(&why);
    return status;
}

static weft_status answer_tail(struct store *store, struct buffer *out) {
    struct why_tail tail;
    const weft_status status = why_explain_tail(store, &(struct slice_filter){0}, TEXT("job *"),
                                                (struct tail_threshold){.percentile = 98.5}, &tail, NULL);
    if (status == WEFT_OK)
        tail_add_answer(&(struct document){.style = DOCUMENT_TEXT, .out = out}, store, &tail, TEXT("job *"),
                        0);
    why_tail_free(&tail);
    return status;
}

static weft_status answer_profile_diff(struct store *store, struct buffer *out) {
    struct diff diff;
    diff_init(&diff);
    diff.kind = "cpu";
    weft_status status = diff_add_run(&diff, DIFF_BEFORE, store,
                                      &(struct slice_filter){.has_window = true, .end_ts = 500000}, NULL);
    if (status == WEFT_OK)
        status = diff_add_run(&diff, DIFF_AFTER, store, &(struct slice_filter){0}, NULL);
    if (status == WEFT_OK)
        status = diff_conclude(&diff, &(struct diff_options){0}, NULL);
    if (status == WEFT_OK)
        diff_render_document(&diff, DOCUMENT_HTML, 5, out);
    diff_free(&diff);
    return status;
}

static weft_status answer_diff(struct store *store, struct buffer *out) {
    struct diff diff;
    diff_init(&diff);
    diff.groups_names = true;
    weft_status status =
        diff_add_run(&diff, DIFF_BEFORE, store, &(struct slice_filter){.threads = "1,3,4"}, NULL);
    if (status == WEFT_OK)
        status = diff_add_run(&diff, DIFF_AFTER, store, &(struct slice_filter){0}, NULL);
    if (status == WEFT_OK)
        status = diff_conclude(&diff, &(struct diff_options){0}, NULL);
    if (status == WEFT_OK)
        diff_render_document(&diff, DOCUMENT_MARKDOWN, 5, out);
    diff_free(&diff);
    return status;
}

static void check_every_fault(answerer *answer, const char *telling_part) {
    struct store *store = make_store();
    struct buffer right = {0};
    assert_int_equal(answer(store, &right), WEFT_OK);
    assert_contains(buffer_string(&right), telling_part);
    for (int for_good = 0; for_good < 2; for_good++) {
        bool reached = true;
        for (size_t nth = 1; reached; nth++) {
            struct buffer out = {0};
            mem_fail_at(nth, for_good);
            const weft_status status = answer(store, &out);
            reached = mem_fault_reached();
            mem_fail_at(0, false);
            if (status != WEFT_OK)
                assert_int_equal(status, WEFT_ERR_NOMEM);
            else if (!out.failed)
                assert_string_equal(buffer_string(&out), buffer_string(&right));
            buffer_free(&out);
        }
    }
    buffer_free(&right);
    store_destroy(store);
}

static void report_survives(void **state) {
    (void)state;
    check_every_fault(answer_report, "request (rows=7) took 900 us");
}

static void why_survives(void **state) {
    (void)state;
    check_every_fault(answer_why, "waiting for a flow from thread-2, which was in stage");
    check_every_fault(answer_tail, "3 of 100 took");
}

static void diff_survives(void **state) {
    (void)state;
    check_every_fault(answer_diff, "stage got worse");
    check_every_fault(answer_profile_diff, "quick got worse");
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(report_survives), cmocka_unit_test(why_survives),
                                       cmocka_unit_test(diff_survives)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}

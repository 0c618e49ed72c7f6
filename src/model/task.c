/* Waits overlap, so each is an async slice of its own; a run is a slice of its thread. */
#include "model/task.h"

#include "base/hash.h"
#include "model/trackers.h"

#define TASK_ID_SPACE 0x7461736bU /* Keeps their async and flow ids apart from a format's own. */

static uint32_t prefixed_label(struct model *model, uint32_t label, const char *prefix) {
    const uint32_t known = map_get(&model->task_labels, label, (uint64_t)prefix[0]);
    if (known != MAP_ABSENT)
        return known;
    const struct label task = model->labels.items[label];
    struct buffer name = {0};
    buffer_printf(&name, "%s[", prefix);
    buffer_add_text(&name, model_string_text(model, task.name));
    buffer_add_char(&name, ']');
    const uint32_t made = model_label(model, task.category, model_string(model, buffer_text(&name)));
    model_require(model, !name.failed && map_put(&model->task_labels, label, (uint64_t)prefix[0], made));
    buffer_free(&name);
    return made;
}

void task_add(struct model *model, struct task task) {
    if (!model_reach(model, task.post_ts) || !model_reach(model, task.dispatch_ts) ||
        !model_reach(model, task.finish_ts))
        return;
    const int64_t row[TASK_STORED] = {
        [TASK_NAME] = label_at(model, task.label)->name,
        [TASK_TYPE_ID] = task.type_id,
        [TASK_PRIORITY] = task.priority,
        [TASK_POST_TS] = task.post_ts,
        [TASK_DISPATCH_TS] = task.dispatch_ts,
        [TASK_FINISH_TS] = task.finish_ts,
        [TASK_QUEUE_DUR] = MAX(task.dispatch_ts - task.post_ts, 0),
        [TASK_RUN_DUR] = MAX(task.finish_ts - task.dispatch_ts, 0),
        [TASK_TOTAL_DUR] = MAX(task.finish_ts - task.post_ts, 0),
        [TASK_UTID] = task.utid,
    };
    model_add_row(model, TABLE_TASK, row);
    const uint64_t id = hash_pair(TASK_ID_SPACE, ++model->task_count);
    const int64_t queued_ts = MIN(task.post_ts, task.dispatch_ts);
    const uint32_t upid = thread_at(model, task.utid)->upid;
    struct details wait = {.label = prefixed_label(model, task.label, "QueueWait"), .args = task.args};
    struct details run = {.label = prefixed_label(model, task.label, "Dispatch"), .args = task.args};
    flow_attach(model, FLOW_BEGIN, id, queued_ts, &wait);
    async_add(model, ASYNC_BEGIN, upid, id, queued_ts, wait);
    async_add(model, ASYNC_END, upid, id, task.dispatch_ts, (struct details){0});
    flow_attach(model, FLOW_END, id, task.dispatch_ts, &run);
    slice_complete(model, track_of_thread(model, task.utid), task.dispatch_ts,
                   MAX(task.finish_ts - task.dispatch_ts, 0), run);
}

/* A CPU's frequency and idle state. A CPU is the same at all times, so these need not wait in the queue. */
#include "model/kernel/tracker.h"

static void add_value(struct model *model, int64_t ts, uint32_t cpu, uint32_t *name, struct text text,
                      int64_t value) {
    if (*name == STRING_NONE)
        *name = model_string(model, text);
    if (kernel_check_cpu(model, cpu, true))
        counter_add_int(model, track_named(model, TRACK_COUNTER, OWNER_CPU, cpu, *name), ts, value);
}

void kernel_frequency(struct model *model, int64_t ts, uint32_t cpu, int64_t khz) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (tracker)
        add_value(model, ts, cpu, &tracker->frequency_name, TEXT("cpufreq"), khz);
}

void kernel_idle(struct model *model, int64_t ts, uint32_t cpu, int64_t state) {
    struct kernel_tracker *tracker = kernel_tracker(model);
    if (tracker)
        add_value(model, ts, cpu, &tracker->idle_name, TEXT("cpuidle"), state == -1 ? UINT32_MAX : state);
}

#include "import/perfetto/ftrace_layouts.h"

#include "base/mem.h"

static const struct ftrace_layout layouts[] = {
    {12, "cpu_frequency_limits", {"min_freq", "max_freq", "cpu_id"}},
    {16, "clock_set_rate", {"name", "state", "cpu_id"}},
    {18, "sched_blocked_reason", {"pid", "caller", "io_wait"}},
    {21, "ipi_entry", {"reason"}},
    {22, "ipi_exit", {"reason"}},
    {24, "softirq_entry", {"vec"}},
    {25, "softirq_exit", {"vec"}},
    {26, "softirq_raise", {"vec"}},
    {36, "irq_handler_entry", {"irq", "name", "handler"}},
    {37, "irq_handler_exit", {"irq", "ret"}},
    {45, "block_rq_issue", {"dev", "sector", "nr_sector", "bytes", "rwbs", "comm", "cmd"}},
    {46, "mm_vmscan_direct_reclaim_begin", {"order", "may_writepage", "gfp_flags"}},
    {47, "mm_vmscan_direct_reclaim_end", {"nr_reclaimed"}},
    {50, "binder_transaction", {"debug_id", "target_node", "to_proc", "to_thread", "reply", "code", "flags"}},
    {51, "binder_transaction_received", {"debug_id"}},
    {57, "workqueue_execute_end", {"work", "function"}},
    {58, "workqueue_execute_start", {"work", "function"}},
    {59, "workqueue_queue_work", {"work", "function", NULL, "req_cpu", "cpu", "workqueue"}},
    {113, "suspend_resume", {"action", "val", "start"}},
    {125, "block_rq_complete", {"dev", "sector", "nr_sector", "errors", "rwbs", "cmd", "error"}},
    {324, "signal_deliver", {"code", "sa_flags", "sig"}},
    {325, "signal_generate", {"code", "comm", "group", "pid", "result", "sig"}},
    {329, "sys_enter", {"id"}},
    {330, "sys_exit", {"id", "ret"}},
    {332, "gpu_frequency", {"gpu_id", "state"}},
    {334, "mark_victim", {"pid"}},
    {353, "sched_pi_setprio", {"comm", "newprio", "oldprio", "pid"}},
    {491, "sched_migrate_task", {"comm", "pid", "prio", "orig_cpu", "dest_cpu", "running", "load"}},
};

const struct ftrace_layout *ftrace_layout_of(uint32_t number) {
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (layouts[i].number == number)
            return &layouts[i];
    return NULL;
}

/* The stacks that a snapshot took of all threads. */
#include "analysis/report/parts.h"

struct stack_finder {
    const struct report_maker *maker;
    struct map indexes;
};

static bool add_stack(void *context, const struct sample *sample) {
    struct stack_finder *finder = context;
    const struct store *store = finder->maker->store;
    struct report *report = finder->maker->report;
    const struct wait_site site = wait_site_of(store, sample->row);
    const int64_t deadlock = sample_number(store, sample->row, TEXT("deadlock"));
    const bool is_blocked = sample_text(store, sample->row, TEXT("syscall")).length;
    /* Each thread of a deadlock stands alone. */
    const uint64_t subkey = deadlock == CELL_NULL ? wait_site_key(store, &site, true) : sample->row;
    const uint32_t index = index_of_key(&finder->indexes, sample->callsite, subkey, report->stacks.count);
    if (index == NO_ROW ||
        (index == report->stacks.count &&
         !vec_push(&report->stacks,
                   (struct report_stack){sample->row, 0, deadlock,
                                         is_blocked ? wait_site_class(&site) : WAIT_HELD_UP})))
        return false;
    report->stacks.items[index].threads++;
    return true;
}

static int compare_stacks(const void *left, const void *right) {
    const struct report_stack *a = left;
    const struct report_stack *b = right;
    if (a->deadlock != b->deadlock)
        return a->deadlock == CELL_NULL   ? 1
               : b->deadlock == CELL_NULL ? -1
                                          : ORDER_OF(a->deadlock, b->deadlock);
    return a->class != b->class ? ORDER_OF(a->class, b->class) : ORDER_OF(a->sample, b->sample);
}

bool report_find_stacks(const struct report_maker *maker) {
    struct stack_finder finder = {.maker = maker};
    const bool ok = samples_visit(maker->store,
                                  &(struct sample_query){.filter = maker->filter, .kind = SAMPLE_KIND_STACK},
                                  add_stack, &finder);
    scratch_sort(&maker->report->stacks, compare_stacks);
    map_free(&finder.indexes);
    return ok;
}

/* Sums up the samples of blocked threads by call and caller. Reading a site is slow, so samples are first
 * summed by their thread, stack and arguments. */
#include "analysis/callsites.h"
#include "analysis/report/profile.h"
#include "analysis/scratch.h"

/* A thread is idle if one sleep has all of its life but this fraction. */
#define AWAKE_DIVISOR 10

struct site_summer {
    const struct store *store;
    struct report_waits *out;
    struct ranking samples;
    struct map site_of_key;
    struct ranking objects, threads; /* A key is a site. */
};

static bool add_sample(void *context, const struct sample *sample) {
    struct site_summer *summer = context;
    const int64_t args = store_get(summer->store, TABLE_SAMPLE, SAMPLE_ARG_SET_ID, sample->row);
    return !sample->weight || ranking_add(&summer->samples, (uint64_t)sample->utid << 32 | sample->callsite,
                                          (uint64_t)args, sample->weight, sample->row);
}

/* A child such as `sleep 1` does nothing else either, but its parent is held up by it. */
static bool is_pause_in_script(const struct store *store, uint32_t utid, const struct wait_site *site) {
    const uint32_t upid = store_get_row(store, TABLE_THREAD, THREAD_UPID, utid);
    return filter_pattern_matches(TEXT("*nanosleep"), site->call) && upid != NO_ROW &&
           store_get(store, TABLE_THREAD, THREAD_TID, utid) ==
               store_get(store, TABLE_PROCESS, PROCESS_PID, upid) &&
           store_get(store, TABLE_PROCESS, PROCESS_PARENT_UPID, upid) != CELL_NULL &&
           store_get(store, TABLE_PROCESS, PROCESS_END_TS, upid) != CELL_NULL;
}

static bool add_to_site(struct site_summer *summer, const struct ranking_row *like) {
    const struct store *store = summer->store;
    const uint32_t utid = (uint32_t)(like->key >> 32);
    const struct wait_site site = wait_site_of(store, like->example);
    enum wait_class class = wait_site_class(&site);
    const int64_t life = interval_length(thread_life(store, utid));
    if (class == WAIT_ASLEEP && like->example_weight > life - life / AWAKE_DIVISOR &&
        !is_pause_in_script(store, utid, &site))
        class = WAIT_IDLE;
    const bool is_unseen = !site.call.length &&
                           (site.caller == NO_ROW || callsite_origin(store, site.caller) == FRAME_OF_SYSTEM);
    const size_t count = summer->out->sites.count;
    const uint32_t index =
        index_of_key(&summer->site_of_key, wait_site_key(store, &site, false), class, count);
    if (index == NO_ROW ||
        (index == count &&
         !vec_push(&summer->out->sites, (struct report_wait){.class = class, .is_unseen = is_unseen})))
        return false;
    struct report_wait *wait = &summer->out->sites.items[index];
    wait->dur = time_add(wait->dur, like->weight);
    wait->count += like->count;
    wait->estimated_dur = time_add(wait->estimated_dur, site.estimated ? like->weight : 0);
    wait->estimated_count += site.estimated ? like->count : 0;
    wait->longest_dur = MAX(wait->longest_dur, like->example_weight);
    summer->out->dur = time_add(summer->out->dur, like->weight);
    return ranking_add(&summer->objects, index, wait_site_key(store, &site, true), like->weight,
                       like->example) &&
           ranking_add(&summer->threads, index, utid, like->weight, utid);
}

static int compare_sites(const void *left, const void *right) {
    const struct report_wait *a = left;
    const struct report_wait *b = right;
    if (a->is_unseen != b->is_unseen)
        return ORDER_OF(a->is_unseen, b->is_unseen);
    if (a->class != b->class)
        return ORDER_OF(a->class, b->class);
    return a->dur != b->dur ? ORDER_OF(b->dur, a->dur) : ORDER_OF(a->sample, b->sample);
}

bool report_waits_make(const struct store *store, const struct slice_filter *filter,
                       struct report_waits *out) {
    *out = (struct report_waits){0};
    const uint32_t series = samples_find_series(store, SAMPLE_KIND_WAIT);
    if (series == NO_ROW || !store_series_lasts(store, series))
        return true;
    struct site_summer summer = {.store = store, .out = out};
    bool ok = samples_visit(store, &(struct sample_query){.filter = filter, .kind = SAMPLE_KIND_WAIT},
                            add_sample, &summer);
    for (size_t i = 0; ok && i < summer.samples.rows.count; i++)
        ok = add_to_site(&summer, &summer.samples.rows.items[i]);
    ok = ok && ranking_sort(&summer.objects) && ranking_sort(&summer.threads);
    for (size_t i = 0; ok && i < summer.objects.rows.count; i++) {
        const struct ranking_row *object = &summer.objects.rows.items[i];
        struct report_wait *wait = &out->sites.items[object->key];
        if (wait->objects++ == 0) {
            wait->sample = object->example;
            wait->object_dur = object->weight;
        }
    }
    for (size_t i = 0; ok && i < summer.threads.rows.count; i++) {
        struct report_wait *wait = &out->sites.items[summer.threads.rows.items[i].key];
        if (wait->threads++ == 0)
            wait->utid = summer.threads.rows.items[i].example;
    }
    scratch_sort(&out->sites, compare_sites);
    ranking_free(&summer.samples);
    ranking_free(&summer.objects);
    ranking_free(&summer.threads);
    map_free(&summer.site_of_key);
    return ok;
}

/* Groups steps, and finds for each group who had the CPU and which functions ran. */
#include "analysis/why/causes.h"

#include "analysis/callsites.h"
#include "analysis/scratch.h"
#include "analysis/waits.h"
#include "base/hash.h"

static const struct why_wait *first_wait_of(const struct why *path, const struct why_step *step) {
    const struct why_wait *wait = &path->waits.items[step->wait];
    while (wait->outer != NO_ROW)
        wait = &path->waits.items[wait->outer];
    return wait;
}

static uint64_t key_of_sample(const struct store *store, uint32_t sample) {
    if (sample == NO_ROW)
        return 0;
    const struct wait_site site = wait_site_of(store, sample);
    return wait_site_key(store, &site,
                         text_equal(site.object_kind, TEXT("file")) ||
                             text_equal(site.object_kind, TEXT("mutex")));
}

static uint64_t key_of_name(const struct store *store, const struct why *path, uint32_t slice) {
    return slice == path->origin.slice ? 0 : (uint64_t)store_get(store, TABLE_SLICE, SLICE_NAME, slice) + 1;
}

static struct hash128 key_of_step(const struct why_summer *summer, const struct why *path,
                                  const struct why_step *step) {
    const struct store *store = summer->lookups->store;
    uint64_t words[5] = {(uint64_t)step->assumed << 8 | (uint64_t)step->state << 4 | step->part,
                         key_of_sample(store, step->sample)};
    const struct why_wait *wait = step->wait == NO_ROW ? NULL : first_wait_of(path, step);
    if (wait)
        words[2] = key_of_sample(store, wait->sample) + 1;
    if (wait && wait->link == WHY_LINK_RELEASE) /* Each function that held it is a cause. */
        words[2] += (uint64_t)callsite_function(store, call_caller(store, wait->waker.slice)) << 32;
    if (path->is_request) { /* A service's threads are made up, and its name is in the label. */
        words[3] = (uint64_t)store_get(store, TABLE_SLICE, SLICE_LABEL, step->place.slice);
        words[2] = 0;
    } else if (!summer->many_paths) {
        words[3] = (uint64_t)store_get(store, TABLE_SLICE, SLICE_STACK_ID, step->place.slice);
        words[4] = why_thread_key(step->place);
    } else if (step->part != WHY_PART_RUNNABLE) {
        words[3] = key_of_name(store, path, step->place.slice);
        words[4] = wait ? key_of_name(store, path, wait->waiter.slice) : 0;
    }
    return hash_bytes_wide(words, sizeof words);
}

static void take_as_example(const struct why_summer *summer, struct why_cause *cause, const struct why *path,
                            const struct why_step *step) {
    cause->step = *step;
    cause->origin = path->origin.slice;
    if (summer->many_paths && step->part == WHY_PART_RUNNABLE)
        cause->step.place.slice = path->origin.slice;
    if (step->wait != NO_ROW) {
        cause->first_wait = *first_wait_of(path, step);
        cause->last_wait = path->waits.items[step->wait];
    }
}

static void add_samples(struct why_summer *summer, uint32_t cause, const struct why_step *step) {
    const struct store *store = summer->lookups->store;
    const struct rows rows = samples_on_cpu(&summer->lookups->samples, step->place.utid,
                                            (struct interval){step->ts, step->ts + step->dur});
    for (uint32_t row = rows.first; row < rows.end; row++) {
        const int64_t weight = MAX(store_get(store, TABLE_SAMPLE, SAMPLE_WEIGHT, row), 0);
        const uint32_t callsite = sample_callsite(store, row);
        const uint32_t telling = callsite_telling(store, callsite);
        const uint64_t function = callsite_function(store, telling);
        ranking_add(&summer->telling_functions, cause, function, weight, telling);
        ranking_add(&summer->functions, cause, function << 32 | callsite_function(store, callsite), weight,
                    callsite);
    }
}

static bool add_step(struct why_summer *summer, const struct why *path, const struct why_step *step) {
    const struct hash128 key = key_of_step(summer, path, step);
    const size_t count = summer->out->list.count;
    const uint32_t index = index_of_key(&summer->cause_of_key, key.low, key.high, count);
    if (index == NO_ROW)
        return false;
    if (index == count) {
        const struct why_cause added = {key.low, key.high, .step.place = step->place, .rivals = RIVALS_NONE,
                                        .callsite = NO_ROW};
        if (!vec_push(&summer->sightings, (struct why_sighting){NO_ROW, 0, 0}) ||
            !vec_push(&summer->out->list, added))
            return false;
    }
    struct why_cause *cause = &summer->out->list.items[index];
    cause->dur = time_add(cause->dur, step->dur);
    struct why_sighting *last = &summer->sightings.items[index];
    cause->slices += last->slice != step->place.slice;
    *last = (struct why_sighting){step->place.slice, summer->paths,
                                  time_add(last->path == summer->paths ? last->dur : 0, step->dur)};
    if (summer->leader == NO_ROW || last->dur > summer->sightings.items[summer->leader].dur)
        summer->leader = index;
    cause->several_threads |= why_thread_key(step->place) != why_thread_key(cause->step.place);
    if (step->dur > cause->step.dur)
        take_as_example(summer, cause, path, step);
    if (step->state == WHY_RUNNABLE)
        rivals_add(summer->lookups->store, step->ucpu, (struct interval){step->ts, step->ts + step->dur},
                   index, &summer->runners);
    else if (step->state == WHY_WORKING)
        add_samples(summer, index, step);
    return true;
}

bool why_summer_add(struct why_summer *summer, const struct why *path) {
    summer->paths++;
    summer->leader = NO_ROW;
    for (size_t i = 0; i < path->steps.count; i++) {
        if (stop_ask_at(summer->lookups->stop, i + 1) || !add_step(summer, path, &path->steps.items[i]))
            return false;
    }
    if (summer->leader != NO_ROW)
        summer->out->list.items[summer->leader].leads++;
    return true;
}

static int compare_causes(const void *left, const void *right) {
    const struct why_cause *a = left;
    const struct why_cause *b = right;
    return a->dur != b->dur ? ORDER_OF(b->dur, a->dur) : ORDER_OF(a->step.ts, b->step.ts);
}

static int compare_functions(const void *left, const void *right) {
    const struct why_function *a = left;
    const struct why_function *b = right;
    return a->dur != b->dur ? ORDER_OF(b->dur, a->dur) : ORDER_OF(a->callsite, b->callsite);
}

/* A sample may stand for more time than a short step lasts, so a cause's functions are scaled to fit it. */
static bool list_functions(struct why_summer *summer) {
    struct why_causes *out = summer->out;
    VEC(uint32_t) sorted_index = {0};
    bool ok =
        !summer->functions.rows.count || scratch_make(&sorted_index, summer->lookups->store, out->list.count);
    for (uint32_t i = 0; ok && i < sorted_index.count; i++)
        sorted_index
            .items[map_get(&summer->cause_of_key, out->list.items[i].key, out->list.items[i].subkey)] = i;
    for (size_t i = 0; ok && i < summer->functions.rows.count; i++) {
        const struct ranking_row *row = &summer->functions.rows.items[i];
        const uint32_t index = sorted_index.items[row->key];
        const struct why_cause *cause = &out->list.items[index];
        const double scale =
            cause->sampled_dur > cause->dur ? (double)cause->dur / (double)cause->sampled_dur : 1;
        ok = vec_push(&out->functions,
                      (struct why_function){time_scale(row->weight, scale), row->count, row->example, index});
    }
    scratch_sort(&out->functions, compare_functions);
    vec_free(&sorted_index);
    return ok;
}

static struct rivals *rivals_of_cause(void *causes, uint64_t index) {
    return &((struct why_cause *)causes)[index].rivals;
}

static struct rivals *rivals_of_all(void *rivals, uint64_t key) {
    (void)key;
    return rivals;
}

static bool sum_all_rivals(struct why_summer *summer) {
    struct ranking runners = {0};
    for (size_t i = 0; i < summer->runners.rows.count; i++) {
        const struct ranking_row *row = &summer->runners.rows.items[i];
        if (summer->out->list.items[row->key].step.part == WHY_PART_RUNNABLE)
            ranking_add(&runners, 0, row->subkey, row->weight, row->example);
    }
    summer->out->rivals = RIVALS_NONE;
    rivals_sum(summer->lookups->store, &runners, rivals_of_all, &summer->out->rivals);
    const bool ok = !runners.failed;
    ranking_free(&runners);
    return ok;
}

bool why_summer_finish(struct why_summer *summer) {
    summer->runners.failed |= !sum_all_rivals(summer);
    struct why_cause *causes = summer->out->list.items;
    rivals_sum(summer->lookups->store, &summer->runners, rivals_of_cause, causes);
    for (size_t i = 0; i < summer->telling_functions.rows.count; i++) {
        const struct ranking_row *row = &summer->telling_functions.rows.items[i];
        struct why_cause *cause = &causes[row->key];
        cause->sampled_dur = time_add(cause->sampled_dur, row->weight);
        if (row->weight > cause->callsite_dur) {
            cause->callsite = row->example;
            cause->callsite_dur = row->weight;
        }
    }
    scratch_sort(&summer->out->list, compare_causes);
    const bool ok = !summer->runners.failed && !summer->telling_functions.failed &&
                    !summer->functions.failed && !summer->lookups->samples.failed && list_functions(summer);
    map_free(&summer->cause_of_key);
    vec_free(&summer->sightings);
    ranking_free(&summer->runners);
    ranking_free(&summer->telling_functions);
    ranking_free(&summer->functions);
    return ok;
}

void why_causes_free(struct why_causes *causes) {
    vec_free(&causes->list);
    vec_free(&causes->functions);
}

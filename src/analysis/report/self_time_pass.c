/* The report's own pass over the slices: self time by thread and name, and a few of the outliers' peers.
 * A hash of its row decides whether a slice is picked, so the result is the same on any number of cores. */
#include "analysis/report/parts.h"
#include "base/parallel.h"

#define PICKED_PEERS 128
#define ROW_SCATTER 2654435761U

/* One name, in the track that a shard is reading. */
struct name_slot {
    uint64_t self_dur;
    uint32_t pick_up_to; /* 0 if no outlier has this name. */
    bool touched;
};

/* The self time of one name in one thread, or in one track that has no thread. */
struct share {
    uint32_t utid, track, group;
    int64_t self_dur;
};

struct self_time_shard {
    uint32_t track;
    VEC(struct name_slot) slots;
    VEC(uint32_t) touched; /* It has room for every slot. */
    VEC(struct share) shares;
    VEC(uint32_t) picked;
    bool failed;
    char cache_line[64];
};

struct self_time_pass {
    const struct slice_scan *scan;
    const struct tally_grouping *grouping;
    struct self_time_shard shards[PARALLEL_MAX_THREADS];
};

static void close_track(const struct self_time_pass *pass, struct self_time_shard *shard) {
    const uint32_t utid = store_get_row(pass->scan->store, TABLE_TRACK, TRACK_UTID, shard->track);
    for (size_t i = 0; i < shard->touched.count; i++) {
        const uint32_t group = shard->touched.items[i];
        struct name_slot *slot = &shard->slots.items[group];
        const struct share share = {utid, utid == NO_ROW ? shard->track : NO_ROW, group,
                                    (int64_t)slot->self_dur};
        if (group < pass->grouping->count && !vec_push(&shard->shares, share))
            shard->failed = true;
        *slot = (struct name_slot){.pick_up_to = slot->pick_up_to};
    }
    shard->touched.count = 0;
}

static void pass_over_block(void *context, unsigned index, const struct slice_scan_run *block) {
    struct self_time_pass *pass = context;
    struct self_time_shard *shard = &pass->shards[index];
    if (block->track != shard->track)
        close_track(pass, shard);
    shard->track = block->track;
    int64_t groups[SLICE_SCAN_ROWS];
    int64_t self_durs[SLICE_SCAN_ROWS];
    pass->grouping->classify(pass->grouping, pass->scan, block, groups);
    slice_scan_read_self_durs(pass->scan, block, self_durs);

    struct name_slot *slots = shard->slots.items;
    const uint32_t first = block->first;
    const uint32_t count = block->count;
    for (uint32_t i = 0; i < count; i++) {
        struct name_slot *slot = &slots[groups[i]];
        slot->self_dur = (uint64_t)time_add((int64_t)slot->self_dur, self_durs[i]);
        if (UNLIKELY(!slot->touched)) {
            slot->touched = true;
            shard->touched.items[shard->touched.count++] = (uint32_t)groups[i];
        }
        if (UNLIKELY((first + i) * ROW_SCATTER < slot->pick_up_to) && !vec_push(&shard->picked, first + i))
            shard->failed = true;
    }
}

static bool open_shard(const struct self_time_pass *pass, struct self_time_shard *shard,
                       const struct tally_name_grouping *names, const struct report_peers *peer_sets,
                       size_t peer_set_count) {
    const struct store *store = pass->scan->store;
    const size_t slots = (size_t)pass->grouping->count + 1;
    shard->shares.space = store->space;
    if (!scratch_make(&shard->slots, store, slots) || !scratch_make(&shard->touched, store, slots))
        return false;
    shard->touched.count = 0;
    for (size_t i = 0; i < peer_set_count; i++) {
        if (peer_sets[i].scan != pass->scan)
            continue;
        const uint64_t fraction = ((uint64_t)PICKED_PEERS << 32) / (uint64_t)peer_sets[i].population;
        shard->slots.items[names->group_of_label.items[peer_sets[i].label]].pick_up_to =
            (uint32_t)MIN(fraction, UINT32_MAX);
    }
    return true;
}

static bool deal_peers(const struct slice_scan *scan, const struct self_time_shard *shard,
                       const struct tally_name_grouping *names, struct report_peers *peer_sets,
                       size_t peer_set_count) {
    for (size_t at = 0; at < shard->picked.count; at++) {
        const uint32_t slice = shard->picked.items[at];
        const uint32_t label = store_get_row(scan->store, TABLE_SLICE, SLICE_LABEL, slice);
        for (size_t i = 0; label < names->group_of_label.count && i < peer_set_count; i++) {
            if (peer_sets[i].scan == scan &&
                names->group_of_label.items[label] == names->group_of_label.items[peer_sets[i].label] &&
                !vec_push(&peer_sets[i].slices, slice))
                return false;
        }
    }
    return true;
}

static int compare_owners(const struct share *a, const struct share *b) {
    return a->utid != b->utid ? ORDER_OF(a->utid, b->utid) : ORDER_OF(a->track, b->track);
}

static int compare_shares(const void *left, const void *right) {
    const struct share *a = left;
    const struct share *b = right;
    return compare_owners(a, b) ? compare_owners(a, b) : ORDER_OF(a->group, b->group);
}

static int compare_threads(const void *left, const void *right) {
    const struct report_thread *a = left;
    const struct report_thread *b = right;
    if (a->self_dur != b->self_dur)
        return ORDER_OF(b->self_dur, a->self_dur);
    return a->utid != b->utid ? ORDER_OF(a->utid, b->utid) : ORDER_OF(a->track, b->track);
}

static void add_name(struct report_thread *thread, uint32_t label, int64_t self_dur) {
    thread->self_dur = time_add(thread->self_dur, self_dur);
    for (size_t at = REPORT_THREAD_NAMES; at-- > 0 && thread->heaviest[at].self_dur < self_dur;) {
        if (at + 1 < REPORT_THREAD_NAMES)
            thread->heaviest[at + 1] = thread->heaviest[at];
        thread->heaviest[at].label = label;
        thread->heaviest[at].self_dur = self_dur;
    }
}

/* Gathers all shares in the first shard, and turns them into threads. */
static bool add_threads(struct self_time_pass *pass, unsigned shards, const struct tally_name_grouping *names,
                        struct report *report) {
    struct self_time_shard *all = &pass->shards[0];
    for (unsigned index = 1; index < shards; index++) {
        for (size_t i = 0; i < pass->shards[index].shares.count; i++) {
            if (!vec_push(&all->shares, pass->shards[index].shares.items[i]))
                return false;
        }
    }
    scratch_sort(&all->shares, compare_shares);
    const struct share *shares = all->shares.items;
    for (size_t i = 0; i < all->shares.count;) {
        const struct share *share = &shares[i];
        if ((i == 0 || compare_owners(share, share - 1)) &&
            !vec_push(&report->threads, (struct report_thread){.utid = share->utid, .track = share->track}))
            return false;
        int64_t self_dur = 0;
        for (; i < all->shares.count && compare_shares(share, &shares[i]) == 0; i++)
            self_dur = time_add(self_dur, shares[i].self_dur);
        add_name(vec_last(&report->threads), names->label_of_group.items[share->group], self_dur);
    }
    scratch_sort(&report->threads, compare_threads);
    return true;
}

bool report_pass_over_slices(const struct report_maker *maker, const struct slice_scan *scan,
                             const struct tally_name_grouping *names, struct report_peers *peer_sets,
                             size_t peer_set_count, bool threads) {
    if (!scan->rows)
        return true;
    struct self_time_pass pass = {.scan = scan, .grouping = &names->grouping};
    const unsigned shards = slice_scan_shards(scan, names->grouping.count * sizeof(struct name_slot));
    bool ok = true;
    for (unsigned i = 0; ok && i < shards; i++)
        ok = open_shard(&pass, &pass.shards[i], names, peer_sets, peer_set_count);
    if (ok)
        slice_scan_visit(scan, shards, pass_over_block, &pass);
    for (unsigned i = 0; ok && i < shards; i++) {
        close_track(&pass, &pass.shards[i]);
        ok = !pass.shards[i].failed && deal_peers(scan, &pass.shards[i], names, peer_sets, peer_set_count);
    }
    ok = ok && (!threads || add_threads(&pass, shards, names, maker->report));
    for (unsigned i = 0; i < shards; i++) {
        vec_free(&pass.shards[i].slots);
        vec_free(&pass.shards[i].touched);
        vec_free(&pass.shards[i].shares);
        vec_free(&pass.shards[i].picked);
    }
    return ok;
}

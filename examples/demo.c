/* A small search service, traced. The main thread hands queries to three workers, which look them up in a
 * sorted index and rank the hits. Now and then one query is far slower than the others. Find out why:
 *
 *     weft record -o demo.weft -- build/release/examples/demo
 *     weft report demo.weft
 *     weft why demo.weft --slowest query
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <weft/trace.h>

enum {
    WORKERS = 3,
    QUERIES = 3000,
    INDEX_TERMS = 60000,
    TERMS_PER_QUERY = 200,
    QUEUE_SLOTS = 8,
    QUERIES_PER_UPDATE = 600
};

struct query {
    uint32_t id;
    bool adds_term;
};

static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct query slots[QUEUE_SLOTS];
    uint32_t taken, posted;
} queue = {.lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};

static struct {
    pthread_rwlock_t lock;
    uint32_t terms[INDEX_TERMS + QUERIES];
    size_t count;
} term_index = {.lock = PTHREAD_RWLOCK_INITIALIZER};

static uint32_t term_of(uint32_t number) {
    number = (number ^ number >> 15) * 0x2c1b3c6dU;
    return (number ^ number >> 12) * 0x297a2d39U;
}

static int compare_terms(const void *left, const void *right) {
    const uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void build_index(void) {
    WEFT_SCOPE("index", "build_index", WEFT_INT("terms", INDEX_TERMS));
    for (uint32_t i = 0; i < INDEX_TERMS; i++)
        term_index.terms[term_index.count++] = term_of(i);
    qsort(term_index.terms, term_index.count, sizeof(uint32_t), compare_terms);
}

/* The slowdown: to add one term, this builds and sorts the whole index again, with every reader shut out. */
static void add_term(uint32_t term) {
    WEFT_SCOPE("index", "add_term");
    pthread_rwlock_wrlock(&term_index.lock);
    {
        WEFT_SCOPE("index", "rebuild_index", WEFT_UINT("terms", term_index.count));
        for (uint32_t i = 0; i < INDEX_TERMS; i++)
            term_index.terms[i] = term_of(i);
        term_index.terms[term_index.count++] = term;
        qsort(term_index.terms, term_index.count, sizeof(uint32_t), compare_terms);
    }
    pthread_rwlock_unlock(&term_index.lock);
}

static size_t look_up(uint32_t query, uint32_t hits[static TERMS_PER_QUERY]) {
    WEFT_BEGIN("index", "wait_for_index");
    pthread_rwlock_rdlock(&term_index.lock);
    WEFT_END("index");
    WEFT_SCOPE("index", "look_up");
    size_t count = 0;
    for (uint32_t i = 0; i < TERMS_PER_QUERY; i++) {
        const uint32_t term = term_of(term_of(query * TERMS_PER_QUERY + i) % (2 * INDEX_TERMS));
        if (bsearch(&term, term_index.terms, term_index.count, sizeof term, compare_terms))
            hits[count++] = term;
    }
    pthread_rwlock_unlock(&term_index.lock);
    return count;
}

static void rank(uint32_t *hits, size_t count) {
    WEFT_SCOPE("search", "rank", WEFT_UINT("hits", count));
    qsort(hits, count, sizeof *hits, compare_terms);
}

static size_t answer(struct query query) {
    WEFT_SCOPE("search", "query", WEFT_INT("id", query.id),
               WEFT_LITERAL("kind", query.adds_term ? "update" : "read"));
    WEFT_FLOW_END("search", "handoff", query.id);
    if (query.adds_term)
        add_term(term_of(2 * INDEX_TERMS + query.id));
    uint32_t hits[TERMS_PER_QUERY];
    const size_t count = look_up(query.id, hits);
    rank(hits, count);
    return count;
}

static void post(uint32_t id) {
    pthread_mutex_lock(&queue.lock);
    while (queue.posted - queue.taken == QUEUE_SLOTS)
        pthread_cond_wait(&queue.changed, &queue.lock);
    {
        WEFT_SCOPE("search", "post");
        WEFT_FLOW_BEGIN("search", "handoff", id);
        queue.slots[queue.posted++ % QUEUE_SLOTS] =
            (struct query){id, id % QUERIES_PER_UPDATE == QUERIES_PER_UPDATE / 2};
        WEFT_COUNTER("search", "queue length", queue.posted - queue.taken);
    }
    pthread_mutex_unlock(&queue.lock);
    pthread_cond_broadcast(&queue.changed);
}

/* Returns false when all queries have been taken. */
static bool take(struct query *query) {
    pthread_mutex_lock(&queue.lock);
    while (queue.taken == queue.posted && queue.taken < QUERIES)
        pthread_cond_wait(&queue.changed, &queue.lock);
    const bool more = queue.taken < QUERIES;
    if (more) {
        *query = queue.slots[queue.taken++ % QUEUE_SLOTS];
        WEFT_COUNTER("search", "queue length", queue.posted - queue.taken);
    }
    pthread_mutex_unlock(&queue.lock);
    pthread_cond_broadcast(&queue.changed);
    return more;
}

struct worker {
    pthread_t thread;
    char name[16];
    size_t hits;
};

static void *work(void *argument) {
    struct worker *worker = argument;
    WEFT_THREAD_NAME(worker->name);
    for (struct query query; take(&query);)
        worker->hits += answer(query);
    return NULL;
}

int main(void) {
    struct worker workers[WORKERS] = {0};
    build_index();
    for (int i = 0; i < WORKERS; i++) {
        snprintf(workers[i].name, sizeof workers[i].name, "worker-%d", i + 1);
        if (pthread_create(&workers[i].thread, NULL, work, &workers[i]) != 0)
            return 1;
    }
    for (uint32_t id = 0; id < QUERIES; id++)
        post(id);
    size_t hits = 0;
    for (int i = 0; i < WORKERS; i++) {
        pthread_join(workers[i].thread, NULL);
        hits += workers[i].hits;
    }
    printf("answered %d queries with %zu hits\n", QUERIES, hits);
    return 0;
}

/* Blocks in known ways, for profiles and for `weft stacks`.
 *
 *   waits kinds FOLDER   one wait after another, each ended once it has lasted; prints their nanoseconds
 *   waits short          many sleeps that are too short to be seen one by one; prints the two places' totals
 *   waits sync FILE      writes and syncs that file; prints how long it was off the CPU and its queue in
 * fsync waits churn PATTERN  works in a scope until that file is there, with %d for the pid; exits with 3
 *   waits snapshot FILE  saves a snapshot
 *   waits deadlock       two threads take two mutexes in opposite orders, and three others sleep
 *   waits crowd N        N threads sleep
 *
 * The last two print "ready", and end when their input does. */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
#include <weft/trace.h>

#define NOINLINE __attribute__((noinline, used))
#define WAIT_US 150000

pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER, journal_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t barrier;
static int pipe_fds[2], listener, held_file;
static struct sockaddr_un address = {.sun_family = AF_UNIX};
static char lock_path[4096];
static volatile long sink;

static int64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

static void step_together(void) {
    pthread_barrier_wait(&barrier);
}

static void *release_each(void *unused) {
    pthread_setname_np(pthread_self(), "releaser");
    pthread_mutex_lock(&ledger_lock);
    step_together();
    usleep(WAIT_US);
    pthread_mutex_unlock(&ledger_lock);
    usleep(WAIT_US);
    sink = write(pipe_fds[1], "x", 1);
    const int served = accept(listener, NULL, NULL);
    usleep(WAIT_US);
    close(served);
    usleep(WAIT_US);
    close(held_file);
    usleep(WAIT_US);
    return unused;
}

static pthread_t releaser;

NOINLINE static void take_ledger(void) {
    sink = pthread_mutex_lock(&ledger_lock);
}

NOINLINE static void read_pipe(void) {
    char byte;
    sink = read(pipe_fds[0], &byte, 1);
}

NOINLINE static void ask_server(void) {
    char byte;
    const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    sink = connect(fd, (struct sockaddr *)&address, sizeof address);
    sink = read(fd, &byte, 1);
}

NOINLINE static void lock_file(void) {
    sink = flock(open(lock_path, O_RDONLY), LOCK_EX);
}

NOINLINE static void join_releaser(void) {
    sink = pthread_join(releaser, NULL);
}

NOINLINE static void await_child(void) {
    const pid_t child = fork();
    if (child == 0)
        _exit(usleep(WAIT_US));
    sink = waitpid(child, NULL, 0);
}

NOINLINE static void nap(void) {
    WEFT_SCOPE("test", "napping");
    sink = usleep(WAIT_US);
}

static int wait_in_kinds(const char *folder) {
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"take_ledger", take_ledger},
                 {"read_pipe", read_pipe},
                 {"ask_server", ask_server},
                 {"lock_file", lock_file},
                 {"join_releaser", join_releaser},
                 {"await_child", await_child},
                 {"nap", nap}};
    snprintf(address.sun_path, sizeof address.sun_path, "%s/socket", folder);
    snprintf(lock_path, sizeof lock_path, "%s/lock", folder);
    unlink(address.sun_path);
    listener = socket(AF_UNIX, SOCK_STREAM, 0);
    held_file = open(lock_path, O_RDWR | O_CREAT, 0600);
    if (pipe(pipe_fds) != 0 || bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, 1) != 0 || flock(held_file, LOCK_EX) != 0)
        return 1;
    pthread_create(&releaser, NULL, release_each, NULL);
    step_together();
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        const int64_t start_ns = now_ns();
        kinds[i].run();
        printf("%s %lld\n", kinds[i].name, (long long)(now_ns() - start_ns));
    }
    return 0;
}

NOINLINE static void brief(void) {
    sink = usleep(200);
}

NOINLINE static void longer(void) {
    sink = usleep(1500);
}

static int wait_briefly(void) {
    int64_t brief_ns = 0, longer_ns = 0;
    for (int i = 0; i < 300; i++) {
        const int64_t start_ns = now_ns();
        for (int k = 0; k < 4; k++)
            brief();
        const int64_t middle_ns = now_ns();
        longer();
        brief_ns += middle_ns - start_ns;
        longer_ns += now_ns() - middle_ns;
    }
    printf("brief %lld\nlonger %lld\n", (long long)brief_ns, (long long)longer_ns);
    return 0;
}

NOINLINE static void take_both(pthread_mutex_t *first, pthread_mutex_t *second) {
    WEFT_SCOPE("test", "transfer");
    pthread_mutex_lock(first);
    step_together();
    sink = pthread_mutex_lock(second);
}

static void *deposit(void *unused) {
    pthread_setname_np(pthread_self(), "deposit");
    take_both(&ledger_lock, &journal_lock);
    return unused;
}

static void *audit(void *unused) {
    pthread_setname_np(pthread_self(), "audit");
    take_both(&journal_lock, &ledger_lock);
    return unused;
}

static void *doze(void *unused) {
    pthread_setname_np(pthread_self(), "dozer");
    sink = pause();
    return unused;
}

static int wait_for_good(long dozers, int deadlocks) {
    pthread_t thread;
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, 256 << 10);
    for (long i = 0; i < dozers; i++)
        if (pthread_create(&thread, &small, doze, NULL) != 0)
            return 1;
    if (deadlocks) {
        pthread_create(&thread, NULL, deposit, NULL);
        pthread_create(&thread, NULL, audit, NULL);
    }
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF)
        continue;
    return 0;
}

/* The time since the machine's start in which this thread has neither run nor waited for a CPU. */
static int64_t slept_ns(void) {
    char text[128] = "", *rest;
    const int fd = open("/proc/thread-self/schedstat", O_RDONLY);
    sink = (int)read(fd, text, sizeof text - 1);
    close(fd);
    const int64_t ran_ns = strtoll(text, &rest, 10);
    return now_ns() - ran_ns - strtoll(rest, NULL, 10);
}

NOINLINE static int checkpoint(const char *path) {
    static char data[16 << 20];
    int64_t total_ns = 0;
    const int fd = open(path, O_WRONLY | O_CREAT, 0666);
    for (int i = 0; i < 4; i++) {
        sink = (int)write(fd, data, sizeof data);
        total_ns -= slept_ns();
        sink = fsync(fd);
        total_ns += slept_ns();
    }
    printf("fsync %lld\n", (long long)total_ns);
    return fd < 0;
}

/* Works until the file is there whose name is `pattern` with this process's id. */
NOINLINE static int churn(const char *pattern) {
    char path[256];
    const char *mark = strstr(pattern, "%d");
    snprintf(path, sizeof path, "%.*s%d%s", (int)(mark - pattern), pattern, (int)getpid(), mark + 2);
    WEFT_SCOPE("test", "churn");
    while (access(path, F_OK) != 0)
        for (int i = 0; i < 1000000; i++)
            sink = i;
    return 3;
}

int main(int argc, char **argv) {
    pthread_barrier_init(&barrier, NULL, 2);
    if (argc > 2 && strcmp(argv[1], "kinds") == 0)
        return wait_in_kinds(argv[2]);
    if (argc > 2 && strcmp(argv[1], "crowd") == 0)
        return wait_for_good(strtol(argv[2], NULL, 10), 0);
    if (argc > 2 && strcmp(argv[1], "sync") == 0)
        return sink = checkpoint(argv[2]);
    if (argc > 2 && strcmp(argv[1], "churn") == 0)
        return sink = churn(argv[2]);
    if (argc > 2 && strcmp(argv[1], "snapshot") == 0)
        return weft_session_snapshot(NULL, argv[2]) != WEFT_OK;
    if (argc > 1 && strcmp(argv[1], "short") == 0)
        return wait_briefly();
    return argc > 1 && strcmp(argv[1], "deadlock") == 0 ? wait_for_good(3, 1) : 2;
}

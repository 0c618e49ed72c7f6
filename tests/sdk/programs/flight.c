/* Programs that end badly, or not at all: `flight SCENARIO [ARGUMENT]`. "ready" on standard output says that
 * a scenario has reached the state that its test waits for. */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/trace.h>

enum {
    THREADS = 4,
    SLOT_STRIDE = 8
};

static const char *argument;

static void say_ready(void) {
    puts("ready");
    fflush(stdout);
}

static void await_input_end(void) {
    while (getchar() != EOF) {
    }
}

static void spin(long scopes) {
    for (long i = 0; i < scopes; i++) {
        WEFT_SCOPE("test", "noise");
    }
}

static pthread_barrier_t barrier;

static void *stay_quiet(void *unused) {
    WEFT_THREAD_NAME("quiet");
    for (int i = 0; i < 200; i++)
        WEFT_INSTANT("test", "whisper", WEFT_INT("n", i));
    WEFT_SCOPE("test", "waiting");
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

/* Wraps a small ring many times inside two scopes, and then ends as the argument says. */
static void die(void) {
    static char long_text[1000];
    memset(long_text, 'x', sizeof long_text - 1);
    pthread_t quiet;
    pthread_barrier_init(&barrier, NULL, 2);
    pthread_create(&quiet, NULL, stay_quiet, NULL);
    pthread_barrier_wait(&barrier);
    const int64_t before = weft_clock_now();
    WEFT_SCOPE("test", "request", WEFT_INT("before", before), WEFT_STR("body", long_text));
    WEFT_BEGIN("test", "ended");
    WEFT_METADATA(WEFT_INT("after", weft_clock_now()));
    spin(strtol(getenv("FLIGHT_NOISE"), NULL, 10));
    WEFT_END("test");
    WEFT_SCOPE("test", "step", WEFT_NAME("made step"));
    spin(400);
    WEFT_INSTANT("test", "last words");
    if (strcmp(argument, "_exit") == 0)
        _exit(3);
    if (strcmp(argument, "hang") == 0) {
        say_ready();
        await_input_end();
        _exit(0);
    }
    signal(SIGSEGV, SIG_DFL);
    prctl(PR_SET_DUMPABLE, 0);
    raise(strcmp(argument, "segv") == 0 ? SIGSEGV : strcmp(argument, "abort") == 0 ? SIGABRT : SIGKILL);
}

/* Each thread notes in a shared file the number of the last event whose trace point has returned. */
static int64_t *progress;

static void *count_for_ever(void *slot) {
    const long thread = ((int64_t *)slot - progress) / SLOT_STRIDE;
    WEFT_SCOPE("test", "counting", WEFT_INT("thread", thread));
    for (int64_t n = 0;; n++) {
        char check[] = "abcdefghijklmnopqrstuvwxyz";
        check[n % 26] = '\0';
        WEFT_SCOPE("test", "number", WEFT_INT("n", n), WEFT_STR("check", check));
        __atomic_store_n((int64_t *)slot, n, __ATOMIC_RELEASE);
        if (n == 0)
            pthread_barrier_wait(&barrier);
        spin(n % 3);
    }
    return NULL;
}

static void count(void) {
    const size_t bytes = sizeof *progress * THREADS * SLOT_STRIDE;
    const int fd = open(argument, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (ftruncate(fd, (off_t)bytes) != 0)
        exit(1);
    progress = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    pthread_barrier_init(&barrier, NULL, THREADS + 1);
    for (long i = 0; i < THREADS; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, count_for_ever, progress + i * SLOT_STRIDE);
    }
    pthread_barrier_wait(&barrier);
    say_ready();
    await_input_end();
    _exit(0);
}

static void on_crash(int signal) {
    /* NOLINTNEXTLINE(bugprone-signal-handler): it is made for this. */
    _exit(weft_session_snapshot(NULL, argument) == WEFT_OK ? signal : 1);
}

static void snapshot_in_handler(void) {
    signal(SIGUSR1, on_crash);
    WEFT_SCOPE("test", "doomed", WEFT_INT("id", 42));
    raise(SIGUSR1);
}

static void slow_request(void) {
    for (int i = 0; i < 1000; i++) {
        WEFT_SCOPE("test", "request", WEFT_INT("id", i));
        if (i == 700)
            usleep(600000);
    }
}

/* The first process leaves, by exit or as daemon(3) does; then its child dies or exits. */
static void outlive_parent(void) {
    const pid_t parent = getpid();
    const bool dies = strcmp(argument, "dies") == 0;
    WEFT_INSTANT("test", "starting");
    if (fork() != 0)
        (dies ? exit : _exit)(0);
    setsid();
    while (kill(parent, 0) == 0)
        usleep(1000);
    WEFT_SCOPE("test", "serving");
    if (dies)
        raise(SIGKILL);
}

/* The worker hangs until its snapshot is there. */
static void hang_in_worker(void) {
    if (fork() != 0) {
        wait(NULL);
        return;
    }
    char path[4096];
    snprintf(path, sizeof path, "%s-%d-1.weft", getenv("WEFT_TRIGGER_PREFIX"), (int)getpid());
    WEFT_SCOPE("test", "request");
    for (int waited_ms = 0; access(path, F_OK) != 0 && waited_ms < 120000; waited_ms++)
        usleep(1000);
    _exit(0);
}

/* The first process exits after its worker, which ends as the argument says. */
static void outlive_worker(void) {
    if (fork() != 0) {
        wait(NULL);
        spin(strcmp(argument, "dies-long-before") == 0 ? 30000 : 1);
        return;
    }
    WEFT_BEGIN("test", "job", WEFT_INT("id", 7));
    spin(1000);
    if (strcmp(argument, "exits") == 0)
        exit(0);
    if (strcmp(argument, "leaves-when-done") != 0)
        raise(SIGKILL);
    WEFT_END("test");
    _exit(0);
}

/* Slices on no thread's stack, whose begins the noise overwrites. */
static void outlast_ring(void) {
    const weft_track track = weft_track_create(weft_track_process(), "track", 0);
    WEFT_ASYNC_BEGIN("test", "async", 1);
    WEFT_ASYNC_BEGIN("test", "async on track", 2, WEFT_ON(track));
    WEFT_BEGIN("test", "on track", WEFT_ON(track));
    spin(30000);
    WEFT_END("test", WEFT_ON(track));
    WEFT_ASYNC_END("test", "async on track", 2, WEFT_ON(track));
    WEFT_ASYNC_END("test", "async", 1);
}

static void complete_backwards(void) {
    WEFT_COMPLETE("test", "backwards", weft_clock_now() - 1000000, -1);
    WEFT_INSTANT("test", "later");
}

/* Traces until the recorder gives up. */
static void until_off(void) {
    WEFT_INSTANT("test", "first");
    say_ready();
    while (weft_tracing_enabled()) {
        spin(1000);
        usleep(1000);
    }
    puts("still alive");
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"die", die},
                     {"count", count},
                     {"handler", snapshot_in_handler},
                     {"slow", slow_request},
                     {"daemon", outlive_parent},
                     {"worker", hang_in_worker},
                     {"master", outlive_worker},
                     {"outlast", outlast_ring},
                     {"backwards", complete_backwards},
                     {"until-off", until_off}};
    argument = argc > 2 ? argv[2] : "";
    size_t chosen = 0;
    while (argc < 2 || strcmp(argv[1], scenarios[chosen].name) != 0) {
        if (++chosen == sizeof scenarios / sizeof scenarios[0])
            return 2;
    }
    scenarios[chosen].run();
    return 0;
}

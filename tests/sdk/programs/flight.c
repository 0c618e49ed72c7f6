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
    argument = argc > 2 ? argv[2] : "";
    const char *scenario = argc > 1 ? argv[1] : "";
    if (strcmp(scenario, "die") == 0)
        die();
    else if (strcmp(scenario, "count") == 0)
        count();
    else if (strcmp(scenario, "handler") == 0)
        snapshot_in_handler();
    else if (strcmp(scenario, "slow") == 0)
        slow_request();
    else if (strcmp(scenario, "until-off") == 0)
        until_off();
    else
        return 2;
    return 0;
}

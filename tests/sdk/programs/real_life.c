/* What real programs do to a recorder: `real_life SCENARIO [ARGUMENT]`. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/trace.h>

static char **arguments;
static long number;

static void require(bool condition) {
    if (!condition)
        abort();
}

static void scopes(void) {
    WEFT_SCOPE("test", "all");
    for (long i = 0; i < number; i++) {
        WEFT_SCOPE("test", "scope");
    }
}

static void run_threads(long count, void *(*run)(void *)) {
    pthread_t *threads = calloc((size_t)count, sizeof *threads);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 2 << 20);
    for (long i = 0; i < count; i++)
        require(pthread_create(&threads[i], &attributes, run, NULL) == 0);
    for (long i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

static void *run_scopes(void *unused) {
    scopes();
    return unused;
}

static void busy_threads(void) {
    run_threads(4, run_scopes);
}

static pthread_key_t key;

static void in_thread_destructor(void *unused) {
    (void)unused;
    WEFT_SCOPE("test", "thread destructor");
}

static void *live_briefly(void *unused) {
    WEFT_SCOPE("test", "brief");
    pthread_setname_np(pthread_self(), "named late");
    pthread_setspecific(key, &key);
    return unused;
}

static void brief_threads(void) {
    pthread_key_create(&key, in_thread_destructor);
    for (long i = 0; i < number; i += 4)
        run_threads(4, live_briefly);
}

static pthread_barrier_t barrier;

static void *live_together(void *unused) {
    WEFT_SCOPE("test", "together");
    WEFT_INSTANT("crowd", "before");
    pthread_barrier_wait(&barrier);
    WEFT_INSTANT("crowd", "after");
    pthread_barrier_wait(&barrier);
    return unused;
}

static void crowd(void) {
    pthread_barrier_init(&barrier, NULL, (unsigned)number);
    run_threads(number, live_together);
}

static void *work_together(void *unused) {
    WEFT_SCOPE("test", "together");
    for (int i = 0; i < 400; i++) {
        WEFT_SCOPE("test", "step", WEFT_INT("i", i));
        if (i % 100 == 0)
            pthread_barrier_wait(&barrier);
    }
    return unused;
}

static void busy_crowd(void) {
    pthread_barrier_init(&barrier, NULL, (unsigned)number);
    run_threads(number, work_together);
}

static void *rename_and_stay(void *unused) {
    WEFT_SCOPE("test", "staying");
    pthread_setname_np(pthread_self(), "parked");
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

static void outlive_main(void) {
    pthread_t thread;
    pthread_barrier_init(&barrier, NULL, 2);
    require(pthread_create(&thread, NULL, rename_and_stay, NULL) == 0);
    pthread_barrier_wait(&barrier);
}

/* Like a new user namespace, this is refused to a process with several threads. It needs no rights. */
static void stay_alone(void) {
    scopes();
    puts(unshare(CLONE_THREAD) == 0 ? "alone" : "accompanied");
}

static void await_child(pid_t child) {
    int status;
    require(waitpid(child, &status, 0) == child && status == 0);
}

static void tree(void) {
    WEFT_SCOPE("test", "parent");
    pid_t child;
    {
        WEFT_SCOPE("test", "forking");
        child = fork();
    }
    if (child == 0) {
        WEFT_BEGIN("test", "forked");
        WEFT_END("test");
        WEFT_END("test"); /* The parent's scope is not this process's to end. */
        execl(arguments[0], "after-exec", "scopes", "3", NULL);
    }
    await_child(child);
}

static void replace_self(void) {
    WEFT_SCOPE("test", "before exec");
    execl(arguments[0], arguments[0], "scopes", "2", NULL);
}

/* The parent leaves, and its child closes every descriptor. Standard output ends when the child does. */
static void daemonize(void) {
    const pid_t parent = getpid();
    WEFT_INSTANT("test", "leaving");
    if (fork() != 0)
        return;
    for (int fd = 3; fd < 1024; fd++)
        close(fd);
    while (getppid() == parent)
        usleep(1000);
    require(chdir("/") == 0);
    scopes();
}

static volatile sig_atomic_t handled;

static void on_alarm(int signal) {
    (void)signal;
    WEFT_SCOPE("test", "handler", WEFT_INT("n", handled));
    handled++;
}

static void signals(void) {
    struct itimerval often = {{0, 200}, {0, 200}};
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm, .sa_flags = SA_RESTART}, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    long count = 0;
    for (; handled < number && count < 1000000; count++) {
        errno = EDOM;
        { WEFT_SCOPE("test", "interrupted"); }
        require(errno == EDOM);
    }
    signal(SIGALRM, SIG_IGN);
    printf("%ld %d\n", count, (int)handled);
}

static int count_descriptors(void) {
    int count = 0;
    for (int fd = 0; fd < 1024; fd++)
        count += fcntl(fd, F_GETFD) >= 0;
    return count;
}

static void plugins(void) {
    int descriptors = 0; /* After the first round, since libweft.so stays loaded. */
    for (int round = 0; round < 3; round++) {
        void *plugin = dlopen(arguments[2], RTLD_NOW);
        require(plugin != NULL);
        void (*run)(int);
        *(void **)&run = dlsym(plugin, "plugin_run");
        run(round);
        dlclose(plugin);
        weft_session *session = NULL; /* Starting one visits every site that is registered. */
        require(weft_session_start(NULL, &session, NULL) == WEFT_OK);
        weft_session_destroy(session);
        descriptors = round == 0 ? count_descriptors() : descriptors;
        require(count_descriptors() == descriptors);
    }
}

/* The child's only thread returns, which ends the child unless a thread of the recorder lives on. */
static void *fork_and_return(void *unused) {
    const pid_t child = fork();
    int status = 1;
    require(child == 0 || (waitpid(child, &status, 0) == child && status == 0));
    return unused;
}

static void fork_from_thread(void) {
    pthread_t thread;
    require(pthread_create(&thread, NULL, fork_and_return, NULL) == 0);
    pthread_join(thread, NULL);
    WEFT_INSTANT("test", "reaped");
}

static void descend(long depth) { /* NOLINT(misc-no-recursion) */
    WEFT_SCOPE("test", "level", WEFT_INT("depth", depth));
    if (depth + 1 < number)
        descend(depth + 1);
    for (int i = 0; i < 20; i++)
        WEFT_INSTANT("test", "leaf");
}

static void deep(void) {
    descend(0);
}

static void names(void) {
    for (long i = 0; i < number; i++) {
        char text[32];
        snprintf(text, sizeof text, "name %ld", i);
        WEFT_SCOPE_DYNAMIC("test", text, WEFT_INT(text, i));
    }
    WEFT_INSTANT("test", "static", WEFT_INT("literal key", 1));
}

static void too_much(void) {
    static char text[10000];
    for (size_t i = 0; i + 3 < sizeof text; i += 3)
        memcpy(text + i, "\xe2\x82\xac", 3);
    weft_arg list[400] = {{0}};
    for (size_t i = 0; i < 399; i++)
        list[i] = i ? WEFT_INT(NULL, i) : WEFT_ARRAY_OPEN("many");
    WEFT_INSTANT("test", "long", WEFT_STR("text", text), WEFT_INT("after", 1));
    weft_emit(WEFT_KIND_INSTANT, "test", "many", list);
    WEFT_INSTANT_DYNAMIC("test", text);
}

static void strings(void) {
    char text[160] = "";
    for (size_t length = 0; length < 150; text[length] = (char)('a' + length % 26), length++) {
        WEFT_SCOPE("test", "inline", WEFT_INT("length", length), WEFT_STR("text", text));
        WEFT_INSTANT("test", "library", WEFT_INT("length", length), WEFT_STR("text", text));
    }
}

static void slow_thread(void) {
    WEFT_SCOPE("test", "outer");
    for (int i = 0; i < 4; i++) {
        const int64_t before = weft_clock_now();
        WEFT_BEGIN("test", "sleep", WEFT_INT("before", before));
        usleep(20000U << i);
        WEFT_END("test", WEFT_INT("inside", weft_clock_now()));
        WEFT_INSTANT("test", "woke", WEFT_INT("after", weft_clock_now()));
    }
}

static void leave_main(void) {
    WEFT_INSTANT("test", "leaving");
    pthread_exit(NULL);
}

__attribute__((constructor)) static void before_main(void) {
    WEFT_SCOPE("edges", "constructor");
}

__attribute__((destructor)) static void after_main(void) {
    WEFT_SCOPE("edges", "destructor");
}

int main(int argc, char **argv) {
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {{"scopes", scopes},
                     {"busy", busy_threads},
                     {"brief", brief_threads},
                     {"crowd", crowd},
                     {"busy-crowd", busy_crowd},
                     {"outlive", outlive_main},
                     {"alone", stay_alone},
                     {"tree", tree},
                     {"exec", replace_self},
                     {"daemon", daemonize},
                     {"signals", signals},
                     {"plugins", plugins},
                     {"deep", deep},
                     {"names", names},
                     {"too-much", too_much},
                     {"strings", strings},
                     {"slow", slow_thread},
                     {"leave-main", leave_main},
                     {"thread-fork", fork_from_thread}};
    arguments = argv;
    number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof scenarios / sizeof scenarios[0]; i++) {
        if (strcmp(argv[1], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    }
    return 2;
}

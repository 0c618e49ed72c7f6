/* Descendants that are hard to follow: `cut_off SCENARIO [ARGUMENT]`. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/trace.h>

#define NOBODY 65534

static void *nap(void *name) {
    WEFT_SCOPE("test", "nap", WEFT_NAME(name));
    usleep(20000);
    return NULL;
}

/* Everything here has ids that are equal in two containers. */
static int work(char *name) {
    WEFT_PROCESS_NAME(name);
    WEFT_SCOPE("test", "work", WEFT_NAME(name));
    const weft_track lane = weft_track_create(weft_track_process(), "lane", 0);
    WEFT_ASYNC_BEGIN("test", "async", 1);
    const int64_t start = weft_clock_now();
    pthread_t thread;
    if (pthread_create(&thread, NULL, nap, name) != 0 || pthread_join(thread, NULL) != 0)
        return 1;
    WEFT_COMPLETE("test", "timed", start, weft_clock_now() - start, WEFT_ON(lane));
    WEFT_ASYNC_END("test", "async", 1);
    return 0;
}

/* In a pid namespace of its own: two children in turn get pid 100. */
static int reuse_pid(void) {
    for (int round = 0; round < 2; round++) {
        const int fd = open("/proc/sys/kernel/ns_last_pid", O_WRONLY);
        if (fd < 0 || write(fd, "99", 2) != 2 || close(fd) != 0)
            return 77;
        if (fork() == 0) {
            WEFT_BEGIN("test", "unfinished");
            _exit(0);
        }
        wait(NULL);
    }
    return 0;
}

static int run_bare(char *program, bool as_nobody) {
    if (as_nobody && setuid(NOBODY) != 0)
        return 1;
    return execve(program, (char *[]){program, "work", "bare", NULL}, (char *[]){NULL});
}

/* Says its pid in a file, since a daemon has no output. */
static int be_daemon(const char *pid_file) {
    FILE *file = fopen(pid_file, "w");
    if (!file || daemon(0, 0) != 0)
        return 1;
    WEFT_SCOPE("test", "serving");
    fprintf(file, "%d\n", (int)getpid());
    fclose(file);
    return pause();
}

static int be_slow_as_nobody(void) {
    if (setuid(NOBODY) != 0)
        return 1;
    nap("slow");
    return 0;
}

int main(int argc, char **argv) {
    const char *scenario = argc > 1 ? argv[1] : "";
    if (argc > 2)
        return strcmp(scenario, "work") == 0 ? work(argv[2]) : be_daemon(argv[2]);
    return strcmp(scenario, "reuse") == 0  ? reuse_pid()
           : strcmp(scenario, "slow") == 0 ? be_slow_as_nobody()
                                           : run_bare(argv[0], strcmp(scenario, "bare-nobody") == 0);
}

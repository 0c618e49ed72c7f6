/* Two processes on one CPU pass a byte back and forth, which takes two switches a round. It has no trace
 * points. usage: rally ROUNDS */
#include <sched.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv) {
    int there[2], back[2];
    char ball = 0;
    cpu_set_t one_cpu;
    CPU_ZERO(&one_cpu);
    CPU_SET(sched_getcpu(), &one_cpu);
    if (argc < 2 || sched_setaffinity(0, sizeof one_cpu, &one_cpu) != 0 || pipe(there) != 0 ||
        pipe(back) != 0)
        return 1;
    const pid_t child = fork();
    for (long round = strtol(argv[1], NULL, 10); child >= 0 && round > 0; round--) {
        if (child ? write(there[1], &ball, 1) != 1 || read(back[0], &ball, 1) != 1
                  : read(there[0], &ball, 1) != 1 || write(back[1], &ball, 1) != 1)
            return 1;
    }
    return child < 0 || (child > 0 && waitpid(child, NULL, 0) != child);
}

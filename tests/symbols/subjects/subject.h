/* For programs whose stacks are known. */
#ifndef TESTS_SYMBOLS_SUBJECT_H
#define TESTS_SYMBOLS_SUBJECT_H

#define FUNCTION static __attribute__((noinline, used))
/* After a call, keeps the compiler from turning it into a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

#endif

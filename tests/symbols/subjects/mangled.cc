// Names that need demangling. Rust's two schemes are given to functions by hand.
#include <csignal>

#include "subject.h"

void rust_new() __asm__("_RNvNtCs1234_7mycrate3net6listen");
void rust_old() __asm__("_ZN7mycrate6server3run17h0123456789abcdefE");
void copy() __asm__("_ZN3app4copyEi.isra.0.cold");

namespace app {
template <typename T> struct box {
    __attribute__((noinline)) static T open(T value, const char *) {
        raise(SIGTRAP);
        KEEP_FRAME();
        return value;
    }
};

inline __attribute__((always_inline)) int peek(int value) {
    return box<int>::open(value, "") + 1;
}
} // namespace app

__attribute__((noinline)) void copy() {
    volatile int value = 1;
    value = app::peek(value);
}

__attribute__((noinline)) void rust_new() {
    copy();
    KEEP_FRAME();
}

__attribute__((noinline)) void rust_old() {
    rust_new();
    KEEP_FRAME();
}

int main() {
    rust_old();
    KEEP_FRAME();
}

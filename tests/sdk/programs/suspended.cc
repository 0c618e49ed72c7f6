/* Scopes in code that is suspended and resumed: `suspended SCENARIO`. Instants mark each step. */
#include <coroutine>
#include <cstring>
#include <thread>
#include <ucontext.h>
#include <weft/trace.h>

namespace {

struct job {
    struct promise_type {
        job get_return_object() {
            return {std::coroutine_handle<promise_type>::from_promise(*this)};
        }
        std::suspend_never initial_suspend() {
            return {};
        }
        std::suspend_never final_suspend() noexcept {
            return {};
        }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<> handle;
};

job with_scope(const char *name) {
    WEFT_SCOPE("job", "job", WEFT_NAME(name));
    co_await std::suspend_always{};
}

job with_async_scope(const char *name) {
    WEFT_ASYNC_SCOPE("job", "job", 0, WEFT_NAME(name));
    co_await std::suspend_always{};
}

void step(int number) {
    WEFT_COUNTER("step", "step", number);
}

void take_turns(job (*start)(const char *)) {
    WEFT_SCOPE("job", "outer");
    const job first = start("first");
    step(1);
    const job second = start("second");
    step(2);
    first.handle.resume();
    step(3);
    second.handle.resume();
    step(4);
}

void hop(job (*start)(const char *)) {
    const job first = start("first");
    step(1);
    std::thread([&] {
        WEFT_SCOPE("job", "pool");
        step(2);
        first.handle.resume();
        step(3);
    }).join();
}

struct fiber {
    ucontext_t own, caller;
    weft_track track;
    char stack[1 << 17];
} fibers[2];

void run_fiber(int index) {
    WEFT_SCOPE("job", "fiber", WEFT_NAME(index ? "second" : "first"));
    { WEFT_SCOPE("job", "brief"); }
    swapcontext(&fibers[index].own, &fibers[index].caller);
}

void switch_to(fiber &next) {
    weft_thread_set_track(next.track);
    swapcontext(&next.caller, &next.own);
    weft_thread_set_track(0);
}

void switch_fibers() {
    WEFT_SCOPE("job", "outer");
    for (int i = 0; i < 2; i++) {
        getcontext(&fibers[i].own);
        fibers[i].own.uc_stack = {fibers[i].stack, 0, sizeof fibers[i].stack};
        fibers[i].own.uc_link = &fibers[i].caller;
        fibers[i].track = weft_track_create(weft_track_process(), "fiber", static_cast<uint64_t>(i));
        makecontext(&fibers[i].own, reinterpret_cast<void (*)()>(run_fiber), 1, i);
        switch_to(fibers[i]);
        step(i + 1);
    }
    std::thread([] { switch_to(fibers[0]); }).join();
    step(3);
    switch_to(fibers[1]);
    step(4);
}

} // namespace

int main(int argc, char **argv) {
    const char *scenario = argc > 1 ? argv[1] : "";
    const auto start = strstr(scenario, "async") ? with_async_scope : with_scope;
    if (strstr(scenario, "turns"))
        take_turns(start);
    else if (strstr(scenario, "hop"))
        hop(start);
    else
        switch_fibers();
}

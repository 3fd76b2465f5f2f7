// C++20 coroutines in every state. Each prints the line at which it is about to suspend.
#include <coroutine>
#include <cstdio>
#include <cstdlib>
#include <vector>

struct Task {
    struct promise_type {
        std::coroutine_handle<> continuation = std::noop_coroutine();
        struct Final {
            bool await_ready() noexcept { return false; }
            std::coroutine_handle<> await_suspend(std::coroutine_handle<promise_type> self) noexcept {
                return self.promise().continuation;
            }
            void await_resume() noexcept {}
        };
        Task get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
        std::suspend_always initial_suspend() { return {}; }
        Final final_suspend() noexcept { return {}; }
        void return_void() {}
        void unhandled_exception() {}
    };
    std::coroutine_handle<promise_type> handle;
    bool await_ready() { return false; }
    std::coroutine_handle<> await_suspend(std::coroutine_handle<> caller) {
        handle.promise().continuation = caller;
        return handle;
    }
    void await_resume() {}
};

FILE* g_lines;
volatile int g_pauses;
void* volatile g_sink;
#define AT(name) fprintf(g_lines, "%s %d\n", name, __LINE__), fflush(g_lines)
#define NOINLINE __attribute__((noinline))

struct Pause {
    bool await_ready() { return false; }
    void await_suspend(std::coroutine_handle<>) { g_pauses = g_pauses + 1; }
    int await_resume() { g_pauses = g_pauses - 1; return g_pauses; }
};

NOINLINE Task download(int port) {
    {
        std::vector<int> header(11);
        co_await Pause{};
        g_sink = header.data();
    }
    std::vector<char> body(3000000);
    int retries = port + g_pauses;
    AT("download"); co_await Pause{};
    g_sink = body.data() + retries + port;
    std::vector<long> later(5);
    co_await Pause{};
    g_sink = later.data();
}

Task g_download;

NOINLINE Task session(int user) {
    std::vector<int> cart{user, 2, 3};
    g_download = download(8080);
    AT("session"); co_await g_download;
    g_sink = cart.data();
}

NOINLINE Task serve() {
    Task inner = session(7);
    AT("serve"); co_await inner;
}

// Enough points for a jump table.
NOINLINE Task steps(int number) {
    co_await Pause{};
    co_await Pause{};
    for (int round = 0; round < number; ++round) {
        co_await Pause{};
        AT("steps"); co_await Pause{};
    }
    co_await Pause{};
    co_await Pause{};
}

struct Server {
    int id = 5;
    NOINLINE Task accept() {
        AT("Server::accept"); int socket = co_await Pause{};
        g_sink = &id + socket;
    }
} g_server;

NOINLINE Task unstarted(int ticket) { g_pauses = ticket; co_return; }
NOINLINE Task finished() { co_await Pause{}; }
NOINLINE Task destroyed() { co_await Pause{}; }
NOINLINE Task running() { co_await Pause{}; if (g_pauses) abort(); }
NOINLINE Task caller(Task callee) { AT("caller"); co_await callee; }

std::vector<Task> g_tasks;

NOINLINE Task start(Task task, int resumes) {
    g_tasks.push_back(task);
    while (resumes--) task.handle.resume();
    return task;
}

int main() {
    g_lines = fopen("lines.txt", "w");
    start(serve(), 1);
    g_download.handle.resume();
    start(steps(3), 4);
    start(g_server.accept(), 1);
    start(unstarted(99), 0);
    start(finished(), 2);
    Task last = running();
    start(caller(last), 1);
    start(destroyed(), 1).handle.destroy();
    last.handle.resume();
}

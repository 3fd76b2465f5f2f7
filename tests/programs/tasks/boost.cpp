// Fibers of Boost.Context, Boost.Coroutine2 and Boost.Fiber. Each that parks prints its line.
#include <boost/context/fiber.hpp>
#include <boost/coroutine2/coroutine.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/mutex.hpp>
#include <boost/fiber/operations.hpp>
#include <boost/fiber/protected_fixedsize_stack.hpp>
#include <cstdio>
#include <vector>

FILE* g_lines;
void* volatile g_sink;
#define AT(name) fprintf(g_lines, "%s %d\n", name, __LINE__), fflush(g_lines)
#define NOINLINE __attribute__((noinline))
namespace context = boost::context;
using Numbers = boost::coroutines2::coroutine<int>;

NOINLINE context::fiber parse(context::fiber&& caller) {
    std::vector<char> text(4000000);
    g_sink = &text;
    AT("parse"); caller = std::move(caller).resume();
    return std::move(caller);
}

NOINLINE void count(Numbers::push_type& yield) {
    for (int number = 0; number < 9; ++number) { AT("count"); yield(number); }
}

boost::fibers::mutex g_lock;
NOINLINE void locks() { AT("locks"); g_lock.lock(); g_sink = nullptr; }
NOINLINE void naps() { AT("naps"); boost::this_fiber::sleep_for(std::chrono::hours(1)); g_sink = nullptr; }
NOINLINE void ends() { boost::this_fiber::yield(); g_sink = &g_lock; }

int main() {
    g_lines = fopen("lines.txt", "w");
    context::fiber parser = context::fiber(parse).resume();
    g_sink = &parser;
    Numbers::pull_type numbers(count);
    numbers();
    g_lock.lock();
    boost::fibers::fiber(locks).detach();
    boost::fibers::fiber(std::allocator_arg, boost::fibers::protected_fixedsize_stack(), naps).detach();
    boost::fibers::fiber ended(ends);
    for (int round = 0; round < 3; ++round) boost::this_fiber::yield();
    abort();
}

// Fibers on ucontext_t, and on an engine's own switch, in every state. Each that parks prints its line.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <ucontext.h>
#include <vector>

FILE* g_lines;
void* volatile g_sink;
#define AT(name) fprintf(g_lines, "%s %d\n", name, __LINE__), fflush(g_lines)
#define NOINLINE __attribute__((noinline))
constexpr size_t STACK = 1 << 16;

struct Fiber { int id; ucontext_t context; };
ucontext_t g_scheduler;
Fiber* g_current;
std::vector<Fiber*> g_fibers;
// Only a number leads to this one.
uintptr_t g_hidden;

NOINLINE void park() { swapcontext(&g_current->context, &g_scheduler); g_sink = nullptr; }
NOINLINE void resume(Fiber* fiber) { g_current = fiber; swapcontext(&g_scheduler, &fiber->context); g_sink = nullptr; }

NOINLINE void decode(int level) {
    std::vector<char> file(5000000);
    g_sink = &file;
    AT("decode"); park();
    g_sink = file.data() + level;
}
NOINLINE void load() { AT("load"); decode(3); g_sink = nullptr; }
NOINLINE void hidden() { AT("hidden"); park(); g_sink = nullptr; }
NOINLINE void ends() { park(); g_sink = nullptr; }
NOINLINE void unstarted() { g_sink = &g_lines; }
NOINLINE void deep() { park(); g_sink = &g_hidden; }
NOINLINE void crashes() { deep(); abort(); }

Fiber* spawn(void (*work)()) {
    auto fiber = new Fiber{int(g_fibers.size())};
    getcontext(&fiber->context);
    fiber->context.uc_stack = {malloc(STACK), 0, STACK};
    fiber->context.uc_link = &g_scheduler;
    makecontext(&fiber->context, work, 0);
    return g_fibers.emplace_back(fiber);
}

#ifdef __x86_64__
// The switch pushes six registers, and keeps only the stack pointer.
namespace eng {
struct Job { const char* title; void** top; bool is_parked; };
}
extern "C" void switch_stacks(void*** from, void** to);
asm(".text\n.type switch_stacks, @function\nswitch_stacks:\n"
    "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
    "mov %rsp, (%rdi); mov %rsi, %rsp\n"
    "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret\n");
eng::Job g_jobs[2] = {{"shadows"}, {"idle"}};
void** g_worker;

NOINLINE void render() {
    std::string pass = "cascade";
    g_sink = &pass;
    g_jobs[0].is_parked = true;
    AT("render"); switch_stacks(&g_jobs[0].top, g_worker);
    abort();
}

void start_job() {
    auto top = (void**)calloc(STACK, 1) + STACK / sizeof(void*) - 2;
    top[0] = (void*)render;
    switch_stacks(&g_worker, top - 6);
    g_jobs[1].top = g_jobs[0].top - 64;
}
#else
void start_job() {}
#endif

int main(int count, char**) {
    g_lines = fopen("lines.txt", "w");
    resume(spawn(load));
    resume(spawn(hidden));
    g_hidden = uintptr_t(g_fibers.back());
    g_fibers.pop_back();
    Fiber* ended = spawn(ends);
    resume(ended);
    resume(ended);
    spawn(unstarted);
    start_job();
    if (count == 1) abort();
    Fiber* last = spawn(crashes);
    resume(last);
    AT("main"); resume(last);
    g_sink = nullptr;
}

// One frame whose arguments lead to classes with and without a layout, in turn.
namespace app {
struct Counted { int count; };
struct Plain { int number; };
struct Derived : Counted { int more; };
struct Tag {};
struct Mixed { int* numbers; double* fractions; };
using Alias = Counted;
using Handle = Counted*;

int stop(Plain* plain, Counted* pointer, const Plain& other, const Counted& reference,
         Derived* derived, Alias* alias, Handle handle, Tag tag, Mixed mixed) {
    __builtin_trap();
}
}  // namespace app

int main() {
    app::Plain plain{9};
    app::Counted counted[]{{1}, {2}, {4}, {5}};
    app::Derived derived{{3}, 0};
    int numbers[]{7};
    double fractions[]{0.5};
    return app::stop(&plain, &counted[0], plain, counted[1], &derived, &counted[2], &counted[3],
                     {}, {numbers, fractions});
}

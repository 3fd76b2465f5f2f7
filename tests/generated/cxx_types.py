"""The types of a generated C++ program.

Each gives two pieces of C++ for a value `x`: `fill` puts random data in it, and `write` prints what
it holds as the JSON that `export` has to give. Neither spells the type, so both also work outside
the function that declares it. `depth` keeps the variables of nested loops apart.
"""

from dataclasses import dataclass


@dataclass(eq=False)
class Type:
    name: str

    # How many values one of these holds, roughly. It bounds the nesting.
    weight = 1

    def declare(self, variable):
        return f"{self.name} {variable}"

    def fill(self, x, depth):
        raise NotImplementedError

    def write(self, x, depth):
        raise NotImplementedError


@dataclass(eq=False)
class Scalar(Type):
    source: str
    writer: str
    bits: int = 0

    def fill(self, x, depth):
        return f"{x} = {self.source};"

    def write(self, x, depth):
        return self.writer.format(x) + ";"


def _integers(writer, widths):
    return [Scalar(name, "bits()", writer + "({})", bits) for name, bits in widths.items()]


SIGNED = _integers("integer", {"short": 16, "int": 32, "long": 64, "long long": 64})
UNSIGNED = _integers(
    "natural", {"unsigned short": 16, "unsigned": 32, "unsigned long": 64, "unsigned long long": 64}
)
INTEGERS = SIGNED + UNSIGNED
BYTES = _integers("integer", {"signed char": 8, "unsigned char": 8})
SCALARS = [
    *INTEGERS,
    *BYTES,
    Scalar("bool", "below(2)", 'word({} ? "true" : "false")', 1),
    Scalar("float", "fraction()", "real({})"),
    Scalar("double", "fraction()", "real({})"),
]
STRING = Scalar("std::string", "words()", "text({}.c_str())")


@dataclass(eq=False)
class Enum(Type):
    enumerators: dict[str, int]

    def fill(self, x, depth):
        values = list(self.enumerators.values())
        chosen = f"{values[0]} + {values[1] - values[0]} * below({len(values)})"
        return f"{x} = decltype(plain({x}))({chosen});"

    def write(self, x, depth):
        cases = (f'int({x}) == {value} ? "{name}" : ' for name, value in self.enumerators.items())
        return f'text({"".join(cases)}"");'


@dataclass(eq=False)
class Alias(Type):
    """A typedef, or any other name for the same value."""

    target: Type

    @property
    def weight(self):
        return self.target.weight

    def fill(self, x, depth):
        return self.target.fill(x, depth)

    def write(self, x, depth):
        return self.target.write(x, depth)


@dataclass(eq=False)
class Record(Type):
    """A struct or a union. `members` includes the inherited ones."""

    members: dict[str, Type]
    # A base class that has a layout.
    container: Type | None = None
    # The one member that its own layout shows, if it has a layout.
    marked: str | None = None
    can_be_base: bool = False
    # The unqualified names of the class and all its bases.
    class_names: frozenset = frozenset()

    @property
    def weight(self):
        parts = [*self.members.values(), *filter(None, [self.container])]
        return sum(part.weight for part in parts) or 1

    def fill(self, x, depth):
        code = [member.fill(f"{x}.{name}", depth) for name, member in self.members.items()]
        return " ".join([self.container.fill(x, depth), *code] if self.container else code)

    def write(self, x, depth):
        shown = {name: member.write(f"{x}.{name}", depth) for name, member in self.members.items()}
        if self.marked:
            shown = {"marked": shown[self.marked]}
        elif self.container and not shown:
            return self.container.write(x, depth)
        elif self.container:
            shown["$base"] = self.container.write(x, depth)
        entries = " ".join(f'key("{name}"); {code}' for name, code in shown.items())
        return f"open('{{'); {entries} close('}}');"


@dataclass(eq=False)
class Container(Type):
    """A type whose code is given as text, around that of its element.

    In the text, `$x` is the container and `$e` a new variable. `FILL(y)` and `WRITE(y)` stand for
    the element's code for `y`, and end their statement.
    """

    element: Type
    filling: str
    writing: str
    items: int = 2

    @property
    def weight(self):
        return 1 + self.items * self.element.weight

    def _code(self, text, marker, element_code, x, depth):
        before, _, rest = text.replace("$x", x).replace("$e", f"e{depth}").partition(f"{marker}(")
        element, _, after = rest.partition(");")
        return f"{{ {before}{{ {element_code(element, depth + 1)} }}{after} }}"

    def fill(self, x, depth):
        return self._code(self.filling, "FILL", self.element.fill, x, depth)

    def write(self, x, depth):
        return self._code(self.writing, "WRITE", self.element.write, x, depth)


FILL_EACH = "for (auto&& $e : $x) FILL($e);"
WRITE_EACH = "open('['); for (auto&& $e : $x) WRITE($e); close(']');"
WRITE_POINTEE = 'if (!$x) word("null"); else { auto& $e = *$x; WRITE($e); }'


class Array(Container):
    def __init__(self, element, length):
        super().__init__(f"{element.name}[{length}]", element, FILL_EACH, WRITE_EACH, length)

    def declare(self, variable):
        return self.element.declare(f"{variable}[{self.items}]")

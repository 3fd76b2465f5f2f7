"""Makes up pairs of an old and a new Rust type, with a value of the old and what it must become."""

from collections.abc import Callable
from dataclasses import dataclass
from random import Random

WIDTHS = [8, 16, 32, 64, 128]


@dataclass
class Pair:
    """Two types. `value()` gives an expression of each, which stand for the same value."""

    old: str
    new: str
    value: Callable[[], tuple[str, str]]


class Maker:
    """Makes one root pair. If `broken`, it makes at most one change that cannot be converted."""

    def __init__(self, seed, broken):
        self.random = Random(seed)
        self.may_break = broken
        self.definitions = []
        # The path that the error must name, if the types do not match.
        self.broken_path = None
        # What the error may say, if a value cannot be converted.
        self.value_errors = set()

    def breaks(self, path):
        if self.may_break and self.random.random() < 0.25:
            self.may_break, self.broken_path = False, path
            return True
        return False

    def pair(self, path, depth, key=False):
        """A `key` must hash and compare."""
        makers = [self.integer, self.integer, self.leaf]
        if depth:
            makers += [self.sequence, self.pointer, self.struct, self.struct, self.enum]
            makers += [] if key else [self.table, self.table]
        return self.random.choice(makers)(path, depth - 1, key)

    def unmatched(self, depth, key):
        """A pair of which only one side is used, so that nothing in it can be an error."""
        may_break, self.may_break = self.may_break, False
        made = self.pair("", depth, key)
        self.may_break = may_break

        def value():
            errors, values = set(self.value_errors), made.value()
            self.value_errors = errors
            return values

        return Pair(made.old, made.new, value)

    def integer(self, path, *_):
        every = [(sign, bits) for sign in "ui" for bits in WIDTHS]

        def limits(sign, bits):
            return (0, 2**bits - 1) if sign == "u" else (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1)

        old = self.random.choice(every)
        low, high = limits(*old)
        wide = [new for new in every if limits(*new)[0] <= low and high <= limits(*new)[1]]
        non_zero = self.random.random() < 0.15
        if self.breaks(f"{path}.__0" if non_zero else path):
            new = self.random.choice([new for new in every if new not in wide])
        else:
            new = self.random.choice([old, old, *wide])
        names = ["".join(map(str, each)) for each in (old, new)]

        def value():
            number = self.random.choice([low, high, 1, self.random.randint(low, high)])
            if non_zero:
                return tuple(f"NonZero::new({number or 2}{name}).unwrap()" for name in names)
            return tuple(f"{number}{name}" for name in names)

        return Pair(*(f"NonZero<{name}>" if non_zero else name for name in names), value)

    def leaf(self, path, _, key):
        leaves = [
            ("bool", "bool", ["true", "false"]),
            ("char", "char", ["'a'", "'€'"]),
            ("String", "String", ["String::new()", 'String::from("größe")', 'String::from("a")']),
            ("Duration", "Duration", ["Duration::MAX", "Duration::new(1, 2)"]),
        ]
        if not key:
            floats = [("f32", "f32"), ("f32", "f64"), ("f64", "f64")]
            leaves += [(old, new, ["0.5", "-1048576.25"]) for old, new in floats]
        old, new, values = self.random.choice(leaves)
        if self.breaks(path):
            new = {"f64": "f32", "String": "Array<u8>"}.get(old, "u64")
        return Pair(old, new, lambda: (self.random.choice(values),) * 2)

    def several(self, element, count):
        values = [element.value() for _ in range(count)]
        return [", ".join(value[side] for value in values) for side in (0, 1)]

    def sequence(self, path, depth, key):
        kind = self.random.choice(["Array", "Deque", "fixed"])
        broken, element = self.breaks(path), self.pair(f"{path}[]", depth, key)
        if kind == "fixed":
            count = self.random.randrange(3)
            types = f"[{element.old}; {count}]", f"[{element.new}; {count + broken}]"
            return Pair(*types, lambda: tuple(f"[{x}]" for x in self.several(element, count)))

        def value():
            lists = self.several(element, self.random.randrange(4))
            return tuple(f"{kind}::from_iter([{items}])" for items in lists)

        return Pair(
            f"{kind}<{element.old}>", f"{'Unique' if broken else kind}<{element.new}>", value
        )

    def pointer(self, path, depth, key):
        kind = self.random.choice(["Unique", "Shared", "Optional"])
        inner = self.pair(f"{path}.Some.__0" if kind == "Optional" else f"{path}[]", depth, key)

        def value():
            if kind == "Optional" and self.random.random() < 0.3:
                return ("Optional::None",) * 2
            make = "Optional::Some" if kind == "Optional" else f"{kind}::new"
            return tuple(f"{make}({side})" for side in inner.value())

        return Pair(f"{kind}<{inner.old}>", f"{kind}<{inner.new}>", value)

    def table(self, path, depth, _):
        is_map = self.random.random() < 0.6
        keys = self.pair(f"{path}[key]" if is_map else f"{path}[]", depth, key=True)
        values = self.pair(f"{path}[value]", depth) if is_map else None

        def value():
            chosen = dict(keys.value() for _ in range(self.random.choice([0, 1, 3, 6])))
            if len(set(chosen.values())) < len(chosen):
                self.value_errors.add("has become equal")
            entries = list(chosen.items())
            if values:
                entries = [
                    [f"({k}, {v})" for k, v in zip(e, values.value(), strict=True)] for e in entries
                ]
            name = "Map" if values else "Set"
            return tuple(
                f"{name}::from([{', '.join(e[side] for e in entries)}])" for side in (0, 1)
            )

        if values:
            return Pair(f"Map<{keys.old}, {values.old}>", f"Map<{keys.new}, {values.new}>", value)
        return Pair(f"Set<{keys.old}>", f"Set<{keys.new}>", value)

    def fields(self, path, depth, key):
        """A pair of field lists, in braces."""
        old, new, parts = [], [], []
        for number in range(self.random.randrange(5)):
            change = self.random.choice(["keep", "keep", "keep", "rename", "remove", "add", "skip"])
            old_name, new_name = f"f{number}", f"{'g' if change == 'rename' else 'f'}{number}"
            attribute = f'#[reflect(alias = "{old_name}")]' if change == "rename" else ""
            if change in ("keep", "rename"):
                field = self.pair(f"{path}.{new_name}", depth, key)
            else:
                field = self.unmatched(min(depth, 1), key)
            default = None
            if change in ("add", "skip"):
                default = field.value()[1]
                skip = "skip, " if change == "skip" else ""
                if skip or not self.breaks(f"{path}.{new_name}"):
                    attribute = f"#[reflect({skip}default = || {default})]"
            if change != "add":
                old.append(f"{old_name}: {field.old}")
            if change != "remove":
                new.append(f"{attribute} {new_name}: {field.new}")
            parts.append((change, old_name, new_name, field, default))
        if self.random.random() < 0.6:
            self.random.shuffle(new)

        def value():
            before, after = "", ""
            for change, old_name, new_name, field, default in parts:
                old_value, new_value = field.value()
                before += f"{old_name}: {old_value}, " if change != "add" else ""
                after += f"{new_name}: {default or new_value}, " if change != "remove" else ""
            return f"{{ {before} }}", f"{{ {after} }}"

        return Pair(f"{{ {', '.join(old)} }}", f"{{ {', '.join(new)} }}", value)

    def define(self, keyword, reprs, bodies, key):
        number = len(self.definitions)
        derives = "Reflect, Debug, PartialEq" + (", Eq, StableHash" if key else "")
        names = f"Old{number}", f"New{number}"
        for name, body in zip(names, bodies, strict=True):
            layout = self.random.choice(reprs)
            self.definitions.append(
                f"#[derive({derives})] #[repr({layout})] {keyword} {name} {body}"
            )
        return names

    def struct(self, path, depth, key=False):
        fields = self.fields(path, depth, key)
        names = self.define("struct", ["C", "C", "C, align(32)"], (fields.old, fields.new), key)
        return Pair(*names, lambda: tuple(map(" ".join, zip(names, fields.value(), strict=True))))

    def enum(self, path, depth, key):
        old, new, variants = [], ["Added(u8)"], []
        for number in range(self.random.randint(1, 3)):
            change = self.random.choice(["keep", "keep", "keep", "rename", "remove"])
            old_name, new_name = f"V{number}", f"{'W' if change == 'rename' else 'V'}{number}"
            if change == "remove":
                fields = Pair("", "", lambda: ("", ""))
            else:
                fields = self.fields(f"{path}.{new_name}", depth, key)
                alias = f'#[reflect(alias = "{old_name}")]' if change == "rename" else ""
                new.append(f"{alias} {new_name} {fields.new}")
            old.append(f"{old_name} {fields.old}")
            variants.append((change, old_name, new_name, fields))
        old.append("NeverUsed(u16)")
        self.random.shuffle(new)
        bodies = [f"{{ {', '.join(side)} }}" for side in (old, new)]
        names = self.define("enum", ["u8", "i16", "u64", "C", "C, u8"], bodies, key)

        def value():
            change, old_name, new_name, fields = self.random.choice(variants)
            before, after = fields.value()
            if change == "remove":
                self.value_errors.add(f"variant `{old_name}`")
                return f"{names[0]}::{old_name}", f"{names[1]}::Added(0)"
            return f"{names[0]}::{old_name} {before}", f"{names[1]}::{new_name} {after}"

        return Pair(*names, value)

"""Writes a random Rust program: a binary and two versions of one crate, one of them shared.

Two types have the same whole name if both versions declare it, or two blocks of one function do.
"""

import random

MODULES = ["", "", "app::", "app::v2::", "detail::"]
TYPES = ["Item", "Item", "Node", "Link", "Pool"]
SCALARS = ["i16", "u16", "i32", "u32", "i64", "u64", "isize", "usize", "bool", "f64", "String"]
OWN = ["support::Pool<{}>", "support::Holder<{}>"]
STANDARD = [
    *("Vec<{}>", "Box<[{}]>", "[{}; 2]", "Box<{}>", "(u16, {})", "Result<{}, u32>"),
    *("std::rc::Rc<{}>", "std::sync::Arc<{}>", "std::cell::RefCell<{}>"),
    *("std::collections::VecDeque<{}>", "std::collections::LinkedList<{}>"),
    *("std::collections::BTreeMap<u32, {}>", "std::collections::HashMap<u32, {}>"),
]


class RustProgram:
    """`files` has the text of each file, and `variables` the type of each global."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.templates = OWN + self.random.sample(STANDARD, 3)
        self.variables = {}
        self.files = {f"{crate}.rs": self._crate(crate) for crate in ("main", "old", "new")}
        # Every crate is on the stack at the crash, which is where GDB's probe looks for statics.
        self.files["main.rs"] += (
            "#[unsafe(no_mangle)]\n"
            "static EVERYTHING: support::Everything = support::Everything(1);\n"
            f"fn main() {{ support::begin({seed}); std::hint::black_box(&EVERYTHING); "
            "run(|| old::run(|| new::run(support::crash))) }\n"
        )

    def _crate(self, crate):
        modules, types = {module: [] for module in MODULES}, []
        for _ in range(3):
            module, name = self.random.choice(MODULES), self.random.choice(TYPES)
            if f"crate::{module}{name}" not in types:
                modules[module].append(self._declaration(name, types))
                types.append(f"crate::{module}{name}")
        blocks = []
        for number in range(4 if crate == "main" else 2):
            local, visible = "", types
            if number % 2:
                local, visible = self._declaration("Item", types), ["Item"]
            variable = f"{crate.upper()}{number}"
            self.variables[variable] = chosen = self._type(visible, nested=0.95)
            blocks.append(
                f"{{\n{local}\n#[unsafe(no_mangle)] static mut {variable}: *const {chosen} = "
                f"std::ptr::null();\nlet value: &{chosen} = Box::leak(Box::new(Sample::make()));\n"
                f'unsafe {{ {variable} = value }};\nholds("{variable}", value.json());\n}}'
            )
        prelude = "use support::{below, holds, native, object, Sample};"
        body = {module: "\n".join([prelude, *lines]) for module, lines in modules.items()}
        return (
            f"{body['']}\npub mod app {{ {body['app::']}\npub mod v2 {{ {body['app::v2::']} }} }}\n"
            f"pub mod detail {{ {body['detail::']} }}\n"
            "pub fn run(then: fn()) {\n" + "\n".join(blocks) + "\nthen()\n}\n"
        )

    def _type(self, declared, nested):
        if self.random.random() < nested:
            return self.random.choice(self.templates).format(self._type(declared, nested / 4))
        return self.random.choice(declared if declared and self.random.random() < 0.7 else SCALARS)

    def _declaration(self, name, declared):
        members = {
            member: self._type(declared[:1], nested=0.25)
            for member in "abc"[: self.random.randint(1, 3)]
        }
        fields = ", ".join(f"{member}: {chosen}" for member, chosen in members.items())
        made = ", ".join(f"{member}: Sample::make()" for member in members)
        bound = ", ".join(members)
        written = ", ".join(f'("{member}", {member}.json())' for member in members)
        kind = self.random.choice(["struct"] * 3 + ["C struct", "enum", "union"])
        if kind == "enum":
            definition = f"pub enum {name} {{ Idle, Busy {{ {fields} }} }}"
            make = f"if below(4) == 0 {{ Self::Idle }} else {{ Self::Busy {{ {made} }} }}"
            json = (
                'native(match self { Self::Idle => "\\"Idle\\"".into(), '
                f'Self::Busy {{ {bound} }} => object(&[("Busy", object(&[{written}]))]) }})'
            )
        elif kind == "union":
            part = self.random.choice(["u16", "i32", "i64"])
            definition = f"pub union {name} {{ a: u64, b: {part} }}"
            make = "Self { a: Sample::make() }"
            json = 'unsafe { object(&[("a", self.a.json()), ("b", self.b.json())]) }'
        else:
            definition = "#[repr(C)] " * (kind == "C struct") + f"pub struct {name} {{ {fields} }}"
            make = f"Self {{ {made} }}"
            json = f"let Self {{ {bound} }} = self; object(&[{written}])"
        return (
            f"{definition}\nimpl Sample for {name} {{\n  fn make() -> Self {{ {make} }}\n"
            f"  fn json(&self) -> String {{ {json} }}\n}}"
        )

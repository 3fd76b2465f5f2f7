"""Runs inside GDB: applies a Natvis file by the rules of MIEngine, VS Code's engine for GDB.

MIEngine rewrites each expression as text and has GDB evaluate it, so this does too. It keeps that
engine's limits: it ignores views, priorities, `Optional`, item names, a specifier's length, and the
elements that it does not know. It follows the "[More...]" nodes that MIEngine adds after 50 items.
"""

import json
import re
from xml.etree import ElementTree

import gdb

PAGE = 50
MAX_DEPTH = 10
CHARACTERS = {"s": "char", "s8": "char", "su": "char16_t", "s32": "char32_t"}
IGNORED_SPECIFIER = re.compile(r"[xXhHb]b?|[odeg!]|en|\[.*\]\w*|")


def show_through_natvis(file, expressions):
    root = ElementTree.parse(file).getroot()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    entries = [
        (head.get("Name"), entry)
        for entry in root.findall("Type")
        for head in (entry, *entry.findall("AlternativeType"))
    ]
    print("@@json@@" + json.dumps({e: Variable(entries, e).tree(0) for e in expressions}))


def split_type(name):
    """The name without its last template arguments, and those."""
    arguments, depth, start = [], 0, len(name) - 1
    for at in reversed(range(len(name)) if name.endswith(">") else ()):
        depth += (name[at] == ">") - (name[at] == "<")
        if depth == 0 or (depth == 1 and name[at] == ","):
            arguments.insert(0, name[at + 1 : start].strip())
            start = at
        if depth == 0:
            return name[:at], arguments
    return name, arguments


def matches(pattern, name):
    (wanted_stem, wanted), (stem, found) = split_type(pattern), split_type(name)
    if wanted[-1:] == ["*"]:
        found = found[: len(wanted)]
    fits = wanted_stem == stem and len(wanted) == len(found)
    return pattern == "*" or fits and all(map(matches, wanted, found))


def without_specifier(text):
    expression, comma, specifier = text.rpartition(",")
    specifier = re.sub("nvo|na|nr|nd", "", specifier)
    if comma and (character := CHARACTERS.get(specifier.removesuffix("b"))):
        return f"(const {character}*)({expression})"
    return expression if comma and IGNORED_SPECIFIER.fullmatch(specifier) else text


class Variable:
    """An expression and its value, or the error that GDB gave for it."""

    def __init__(self, entries, text):
        self.entries, self.text, self.type = entries, without_specifier(text), None
        try:
            self.value = gdb.parse_and_eval(self.text)
            self.type = self.value.type.strip_typedefs()
            self.printed = self.value.format_string(symbols=False, max_depth=0)
        except gdb.error as error:
            self.type, self.printed = None, f"<error: {error}>"
        self.entry, self.arguments = self._entry() if self.type else (None, [])

    def _entry(self):
        # A typedef is not looked through.
        kind = self.value.type.unqualified()
        while kind:
            found = [(p, entry) for p, entry in self.entries if matches(p, str(kind))]
            if found:
                ranks = [split_type(pattern)[1] for pattern, _ in found]
                ranks = [(len(rank), len(rank) - rank.count("*")) for rank in ranks]
                return found[ranks.index(max(ranks))][1], split_type(str(kind))[1]
            fields = kind.fields() if kind.code == gdb.TYPE_CODE_STRUCT else []
            kind = next((field.type for field in fields if field.is_base_class), None)
        return None, []

    def _is(self, code):
        return self.type is not None and self.type.code == code

    def members(self):
        """The expression of each data member, through a pointer too."""

        def names(kind):
            is_class = kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION)
            for field in kind.fields() if is_class else ():
                if field.is_base_class or not field.name:
                    yield from names(field.type.strip_typedefs())
                elif not field.artificial:
                    yield field.name

        if self._is(gdb.TYPE_CODE_PTR):
            owner = f"(({self.type}){int(self.value)})->"
            return {name: owner + name for name in names(self.type.target().strip_typedefs())}
        return {name: f"({self.text}).{name}" for name in names(self.type)} if self.type else {}

    def evaluate(self, text):
        known = {name: f"({member})" for name, member in self.members().items()}
        known["this"] = f"({'' if self._is(gdb.TYPE_CODE_PTR) else '&'}{self.text})"
        known |= {f"$T{n + 1}": argument for n, argument in enumerate(self.arguments)}
        names = r"(?<![.\w$])(?<!->)(?<!::)[A-Za-z$_][\w$]*"
        return Variable(self.entries, re.sub(names, lambda n: known.get(n[0], n[0]), text))

    def holds(self, element):
        """A condition that fails, or gives a pointer, is false."""
        printed = self.evaluate(element.get("Condition", "true")).printed
        return printed == "true" or printed.isdigit() and int(printed) > 0

    def count(self, element):
        printed = self.evaluate(element.findtext("Size", str(PAGE))).printed
        return int(printed) if printed.isdigit() else 0

    def summary(self, depth):
        def piece(found):
            return found[0][0] if found[1] is None else self.evaluate(found[1]).summary(depth + 1)

        lines = (
            self.entry.findall("DisplayString")
            if self.entry is not None and depth < MAX_DEPTH
            else []
        )
        for line in filter(self.holds, lines):
            return re.sub(r"\{\{|\}\}|\{([^}]*)\}", piece, line.text or "")
        return self.printed

    def children(self):
        expand = None if self.entry is None else self.entry.find("Expand")
        if expand is not None:
            for element in filter(self.holds, expand):
                yield from getattr(self, f"_{element.tag}", lambda _: ())(element)
        elif self._is(gdb.TYPE_CODE_ARRAY):
            elements = (f"({self.text})[{i}]" for i in range(self.type.range()[1] + 1))
            yield from numbered(Variable(self.entries, text) for text in elements)
        elif not self._is(gdb.TYPE_CODE_PTR):
            yield from ((n, Variable(self.entries, text)) for n, text in self.members().items())

    def tree(self, depth):
        children = self.children() if depth < MAX_DEPTH else ()
        return [self.summary(0), [[name, child.tree(depth + 1)] for name, child in children]]

    def _Item(self, element):
        return [(element.get("Name"), self.evaluate(element.text))]

    def _ExpandedItem(self, element):
        return self.evaluate(element.text).children()

    def _ArrayItems(self, element):
        pointer, size = element.findtext("ValuePointer"), self.count(element)
        kind = self.evaluate(f"*({pointer})").type
        pages = [f"(*({kind}(*)[{PAGE}])({pointer}+{i - i % PAGE}))" for i in range(size)]
        items = (self.evaluate(f"{page}[{i % PAGE}]") for i, page in enumerate(pages))
        return numbered(item for item in items if item.type)

    def _IndexListItems(self, element):
        node = element.findtext("ValueNode")
        items = (node.replace("$i", str(i)) for i in range(self.count(element)))
        return numbered(map(self.evaluate, items))

    def _nodes(self, element, traverse):
        def follow(node, tag):
            link = node.members().get(element.findtext(tag))
            return Variable(self.entries, f"({node.type}){link}") if link else None

        def item(node):
            node.arguments = self.arguments
            value = element.findtext("ValueNode")
            # `this` gives the pointer, which a user opens.
            return node.evaluate("*this" if value == "this" else value)

        nodes = traverse(self.evaluate(element.findtext("HeadPointer")), follow)
        return numbered(item(node) for _, node in zip(range(self.count(element)), nodes))  # noqa: B905

    def _LinkedListItems(self, element):
        def traverse(node, follow):
            while is_node(node):
                yield node
                node = follow(node, "NextPointer")

        return self._nodes(element, traverse)

    def _TreeItems(self, element):
        def traverse(node, follow):
            if is_node(node):
                yield from traverse(follow(node, "LeftPointer"), follow)
                yield node
                yield from traverse(follow(node, "RightPointer"), follow)

        return self._nodes(element, traverse)


def is_node(variable):
    return variable is not None and variable.type is not None and int(variable.value) != 0


def numbered(variables):
    return ((f"[{index}]", variable) for index, variable in enumerate(variables))

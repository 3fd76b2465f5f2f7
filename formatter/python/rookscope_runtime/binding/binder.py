"""Chooses a type's layout and compiles its statements, once."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Callable, NamedTuple

from ..escaping import printable
from ..faults import Ambiguous, BindError, Omitted, failed, most_telling
from ..typeinfo.doubts import needs_exact_type, set_doubt
from ..typeinfo.model import Step, Type
from ..typeinfo.patterns import Match, matching_layouts
from .code_builder import CodeBuilder, Term
from .expressions import Expressions, applies_to_view
from .operators import Operators
from .walks import BoundWalk, WalkCompiler, template_code

CHILD_STATEMENTS = ("field", "group", "expand", "walk")


class Rule(NamedTuple):
    """A bound statement. Its functions take the object's address."""

    kind: str
    applies: Callable[[int], Any] | None
    # A function, or for a group its `BoundBody`, or for a walk its `LimitedWalk`.
    action: Any
    # A child's name, or a check's message.
    text: str = ""


class LimitedWalk(NamedTuple):
    """A compiled walk, with the statements that limit its number of items."""

    walk: BoundWalk
    limits: list[Rule]


class BoundBody:
    """The bound statements of a layout or a group, sorted by kind."""

    def __init__(self, rules: list[Rule], keeps_members: bool) -> None:
        by_kind: defaultdict[str, list[Rule]] = defaultdict(list)
        for rule in rules:
            by_kind[rule.kind].append(rule)
        self.checks = by_kind["check"]
        self.summaries = by_kind["summary"]
        self.texts = by_kind["text"]
        self.sizes = by_kind["size"]
        self.capacities = by_kind["capacity"]
        self.pointers = by_kind["pointer"]
        self.children = [rule for rule in rules if rule.kind in CHILD_STATEMENTS]
        self.walks = by_kind["walk"]
        # Whether a user wrote it as a list of cases, as for a tagged union.
        cases = len(self.summaries) + len(self.texts) + len(by_kind["expand"])
        self.has_cases = not keeps_members and cases > 1
        self.keeps_members = keeps_members
        self.has_children = keeps_members or bool(self.children)


class BoundLayout(NamedTuple):
    body: BoundBody
    # The class that the layout describes, and the path to it from the class that inherits it.
    owner: Type
    path: tuple[Step, ...]


def layout_of(type: Type, view: str | None = None) -> BoundLayout | None:
    """The layout that a type is shown with. It is chosen and bound at the first call."""
    layouts: dict[tuple[Type, str | None], BoundLayout | None] = type.program.caches["layouts"]
    try:
        return layouts[type, view]
    except KeyError:
        pass
    try:
        if needs_exact_type(type):
            # It has a layout in name only: `with_exact_type` replaces it before a value is shown.
            raise Ambiguous(type.name, "the debugger may have taken another type for it")
        layouts[type, view] = choose_layout(type, view)
    except Ambiguous as fault:
        layouts[type, view] = failing_layout(type, fault)
        if not needs_exact_type(type) and not type.is_exact and type.possible_modules():
            # The debug info itself may decide what the debugger's types cannot.
            type.program.caches["ambiguous layouts"][type] = True
            set_doubt(type, True)
    return layouts[type, view]


def failing_layout(type: Type, fault: Ambiguous) -> BoundLayout:
    """A layout that shows nothing but the fault."""

    def fail(this: int) -> None:
        raise fault.with_traceback(None)

    return BoundLayout(BoundBody([Rule("check", None, fail)], False), type, ())


def choose_layout(type: Type, view: str | None) -> BoundLayout | None:
    if type.kind not in ("class", "enum", "other"):
        return None
    candidates = [
        (owner, path, match)
        for owner, path in type.ancestry()
        for match in matching_layouts(owner, bool(path))
        if applies_to_view(match.layout.parsed, view)
    ]
    if not candidates:
        return None
    # The user's layout for a base comes before a built-in one for the class itself.
    candidates.sort(key=lambda each: "built_in" in each[2].layout.parsed)
    errors = []
    # A layout with some of its children missing is accepted only if none binds as a whole.
    for is_partial in (False, True):
        for owner, path, match in candidates:
            try:
                return BoundLayout(bind_layout(owner, match, view, is_partial), owner, path)
            except BindError as error:
                errors.append(error)
            except RecursionError:
                errors.append(BindError("an expression nests too deeply"))
                errors[-1].where = match.layout.parsed["file"]
        if not any(isinstance(error, Omitted) for error in errors):
            break
    if errors and "built_in" in candidates[0][2].layout.parsed:
        warn_of_built_in(type, most_telling(errors))
    elif errors:
        warn_once(type, most_telling(errors), f"{type.name} is shown raw")
    return None


def warn_of_built_in(type: Type, error: BindError) -> None:
    """The user cannot mend a built-in layout, and needs one line for all instantiations."""
    is_misfit = not isinstance(error, Omitted) and "is only declared" not in str(error)
    cause = "its built-in layout does not fit this version" if is_misfit else str(error)
    warning = f"{without_arguments(type.name)} is shown raw: {without_arguments(cause)}"
    if warning not in type.program.catalog.warned:
        type.program.catalog.warned.add(warning)
        type.program.warn(printable(f"rookscope: {warning}"))


def without_arguments(text: str) -> str:
    """The text with `...` in place of each list of template arguments."""
    short, depth = "", 0
    for letter in text:
        if depth == 0:
            short += "<...>" if letter == "<" else letter
        depth = max(0, depth + (letter == "<") - (letter == ">"))
    return short


def warn_once(type: Type, error: BindError, consequence: str) -> None:
    program, problem = type.program, f"{error.where}: {error}"
    if problem not in program.catalog.warned:
        program.catalog.warned.add(problem)
        program.warn(printable(f"rookscope: {problem} ({consequence})"))


def bind_layout(type: Type, match: Match, view: str | None, is_partial: bool) -> BoundBody:
    """If `is_partial`, a field, group or expansion that needs a type which the debug info lacks is
    shown as an error."""
    source = match.layout.parsed
    operators = Operators(CodeBuilder(type.program))
    expressions = Expressions(operators, Term(type, "this", True), match.captures, source["file"])
    rules = bind_statements(expressions, source["body"], view, is_partial)
    for consequence, error in operators.builder.caveats:
        # A built-in layout has optional parts for the versions and types that a program may lack.
        if "built_in" in source and not is_partial:
            break
        error.where = error.where or source["file"]
        warn_once(type, error, f"in {type.name}, {consequence}")
    shaping = ("text", *CHILD_STATEMENTS)
    body = BoundBody(rules, not any(statement["is"] in shaping for statement in source["body"]))
    body.has_cases &= "built_in" not in source
    return body


def bind_statements(
    expressions: Expressions,
    statements: list[dict[str, Any]],
    view: str | None,
    is_partial: bool = False,
) -> list[Rule]:
    rules = []
    for statement in statements:
        if not applies_to_view(statement, view):
            continue
        try:
            rules.append(bind_rule(expressions, statement, view, is_partial))
        except BindError as error:
            expressions.locate(error, statement["at"])
            if "optional" not in statement:
                raise
            if isinstance(error, Omitted):
                expressions.builder.caveats.append(("an optional part is not shown", error))
    return rules


def bind_rule(
    expressions: Expressions, statement: dict[str, Any], view: str | None, is_partial: bool
) -> Rule:
    kind = statement["is"]
    test = expressions.test(statement["if"]) if "if" in statement else "1"
    applies = None if test == "1" else expressions.builder.evaluator(test)
    text = printable(statement.get("name", statement.get("message", "")))
    try:
        return Rule(kind, applies, bind_action(expressions, statement, view, is_partial), text)
    except Omitted as error:
        if not is_partial or "optional" in statement or kind not in ("field", "group", "expand"):
            raise
        expressions.locate(error, statement["at"])
        expressions.builder.caveats.append(("a child is not shown", error))
        fault = failed(printable(str(error)))
        return Rule("field", applies, lambda this: fault, text or "[error]")


def bind_action(
    expressions: Expressions, statement: dict[str, Any], view: str | None, is_partial: bool
) -> Any:
    kind, builder = statement["is"], expressions.builder
    if kind == "group":
        return BoundBody(bind_statements(expressions, statement["body"], view, is_partial), False)
    if kind == "walk":
        limits = bind_statements(expressions, statement.get("limits", []), view)
        return LimitedWalk(WalkCompiler(expressions).compile(statement["steps"]), limits)
    if kind == "summary":
        return builder.function(
            [*template_code(expressions, statement["value"]), "return pieces"], []
        )
    if kind == "check":
        return builder.evaluator(expressions.test(statement["value"]))
    if kind == "pointer":
        pointer = expressions.value(statement["value"])
        return builder.evaluator(
            f"TypedValue({builder.constant(pointer.type)}, None, {pointer.code})"
        )
    if kind == "capacity":
        # Rust gives the highest number as the capacity for items of no size.
        capacity = expressions.operators.integer(expressions.bind(statement["value"]))
        return builder.evaluator(capacity.code)
    if kind in ("size", "limit"):
        return builder.evaluator(expressions.count(statement["value"]))
    return builder.evaluator(expressions.item(statement["value"]))


def first_result(rules: list[Rule], this: int) -> Any:
    """The value of the first statement that applies, or None."""
    for rule in rules:
        if rule.applies is None or rule.applies(this):
            return rule.action(this)
    return None

"""A Natvis file and a program's classes as C++, less whatever the compiler has rejected."""

from dataclasses import dataclass, field
from xml.etree import ElementTree

from .dialect import Dialect, literal
from .elements import in_view, parts, statement
from .miengine import VIEW as MIENGINE_VIEW
from .names import match, specificity

PRIORITIES = ["Low", "MediumLow", "Medium", "MediumHigh", "High"]
PARAMETERS = "natvis::Shown& natvis_out, natvis::Format natvis_format"


@dataclass(eq=False)
class Candidate:
    """An entry applied to one class."""

    name: str
    entry: ElementTree.Element
    dialect: Dialect
    inheritable: bool
    rank: tuple
    parses: bool = True
    dropped: set = field(default_factory=set)

    def intrinsics(self):
        """Of several with one name, the last."""
        kept = [e for e in self.entry.findall("Intrinsic") if e not in self.dropped]
        return list({e.get("Name"): e for e in kept}.values())


class Translation:
    def __init__(self, natvis, classes, expressions):
        root = ElementTree.parse(natvis).getroot()
        for element in root.iter():
            element.tag = element.tag.rpartition("}")[2]
        self.root, self.classes, self.expressions = root, classes, expressions
        self.aliases = {name: f"natvis_class{number}" for number, name in enumerate(classes)}
        self.candidates = {name: self._candidates(name) for name in classes}
        self.owners = []

    def _candidates(self, name):
        intrinsics = {e.get("Name") for e in self.root.iter("Intrinsic")}
        found = []
        entries = [e for e in self.root.findall("Type") if e.get("IncludeView") != MIENGINE_VIEW]
        for position, entry in enumerate(entries):
            for head in (entry, *entry.findall("AlternativeType")):
                if (arguments := match(head.get("Name"), name)) is None:
                    continue
                priority = PRIORITIES.index(head.get("Priority", entry.get("Priority", "Medium")))
                # No order is promised within a priority, so take the least convenient: the last.
                rank = (
                    specificity(head.get("Name")),
                    "IncludeView" in entry.attrib,
                    priority,
                    position,
                )
                dialect = Dialect(self.aliases[name], arguments, intrinsics)
                inheritable = head.get("Inheritable") != "false"
                view = f"{self.aliases[name]}_view{len(found)}"
                found.append(Candidate(view, entry, dialect, inheritable, rank))
        return sorted(found, key=lambda candidate: candidate.rank, reverse=True)

    def _lines(self, program):
        """Each line, with the candidate and the element that an error in it counts against."""
        yield f'#include "{program}"', None, None
        yield '#include "runtime.hpp"', None, None
        live = {name: [c for c in found if c.parses] for name, found in self.candidates.items()}
        for name, alias in self.aliases.items():
            yield f"using {alias} = {name.replace('(anonymous namespace)::', '')};", None, None
            yield f"NATVIS_CLASS({alias})", None, None
        for name, alias in self.aliases.items():
            for candidate in live[name]:
                yield f"struct {candidate.name} : {alias} {{", candidate, None
                for e in candidate.intrinsics():
                    body = candidate.dialect.read(e.get("Expression"))
                    yield f"decltype(auto) {e.get('Name')}() {{ return {body}; }}", candidate, e
                yield f"void natvis_show({PARAMETERS}); }};", candidate, None
            methods = {e.get("Name"): c for c in reversed(live[name]) for e in c.intrinsics()}
            for method, owner in methods.items():
                head = f"decltype(auto) natvis_call_{method}({alias} const& object)"
                yield f"{head} {{ return (({owner.name}&)object).{method}(); }}", owner, None
        for name in self.classes:
            for candidate in live[name]:
                yield f"void {candidate.name}::natvis_show({PARAMETERS}) {{", candidate, None
                for element in parts(candidate.entry):
                    if element not in candidate.dropped:
                        yield statement(element, candidate.dialect), candidate, element
                yield "}", candidate, None
            yield self._class(name, live[name]), None, None
        roots = (f"NATVIS_TRY(natvis::show({expression}, {{}}))" for expression in self.expressions)
        yield (
            f"std::vector<natvis::Shown> natvis::roots() {{ return {{{', '.join(roots)}}}; }}",
            None,
            None,
        )

    def _class(self, name, candidates):
        """Two functions: one tries the entries of the class and its bases, one lists members."""
        alias, described = self.aliases[name], self.classes[name]
        bases = [self.aliases[base] for base in described["bases"] if base in self.aliases]
        head, passed = f"natvis::Class<{alias}>", "natvis_out, natvis_format"
        code = f"bool {head}::visualize({alias}& object, {PARAMETERS}, bool inherited) {{ "
        for candidate in candidates:
            wanted = in_view(candidate.entry) + ("" if candidate.inheritable else " && !inherited")
            code += f"if ({wanted}) {{ (({candidate.name}&)object).natvis_show({passed}); "
            if candidate.entry.find("Expand") is None:
                code += f"members(object, {passed}); "
            code += "return true; } "
        for base in bases:
            code += f"if (Class<{base}>::visualize(object, {passed}, true)) return true; "
        code += f"return false; }} void {head}::members({alias}& object, {PARAMETERS}) {{ "
        code += "if (!natvis_out.deep) return; "
        code += "".join(f"Class<{base}>::members(object, {passed}); " for base in bases)
        for member in described["members"]:
            shown = f"NATVIS_TRY(natvis::show(object.{member}, {{natvis_format.style}}))"
            code += f"natvis_out.add({literal(member)}, {shown}); "
        return code + "}"

    def source(self, program):
        lines = list(self._lines(program))
        self.owners = [owner for _, *owner in lines]
        return "".join(line + "\n" for line, *_ in lines)

    def reject(self, line_numbers):
        """Drops what these lines were made from, and tells whether there was anything to drop."""
        failed = [self.owners[number - 1] for number in line_numbers]
        failed = [(candidate, element) for candidate, element in failed if candidate]
        # What calls a failed intrinsic gets another try, with the one before it.
        intrinsics = [(c, e) for c, e in failed if e is not None and e.tag == "Intrinsic"]
        for candidate, element in intrinsics or failed:
            if element is not None and element.get("Optional") == "true":
                candidate.dropped.add(element)
            else:
                candidate.parses = False
        return bool(failed)

"""Each element of an entry as one line of C++, with the meaning that Microsoft documents."""

from .dialect import literal


def in_view(element):
    lists = (literal(element.get(name, "")) for name in ("IncludeView", "ExcludeView"))
    return f"natvis_format.admits({', '.join(lists)})"


def _condition(element, dialect):
    return f"bool{dialect.read(element.get('Condition', 'true'))}"


def _first(elements, dialect):
    """The value of the first element whose condition holds, or -1."""
    cases = (f"{_condition(e, dialect)} ? (long long){dialect.read(e.text)} : " for e in elements)
    return f"({''.join(cases)}-1)"


def _item(element, dialect):
    name = element.get("Name")
    label = dialect.template(name) if name else "natvis_items.label()"
    ready = "!natvis_items.full()" if name in ("[error]", "[corrupt]") else "natvis_items.next()"
    return f"if ({ready}) natvis_items.add({label}, {dialect.shown(element.text)});"


def _items(element, dialect):
    return f"natvis::Items natvis_items{{natvis_out, {_first(element.findall('Size'), dialect)}}};"


def _indexed(element, dialect):
    if element.tag == "ArrayItems":
        # The specifiers stay at the end, where they apply to each element.
        value, specifiers = dialect.without_specifiers(element.find("ValuePointer").text)
        shown = dialect.shown(f"({value})[$i]{specifiers}")
    else:
        shown = dialect.shown(element.find("ValueNode").text)
    # The index is unsigned, and so is the size: nothing promises otherwise.
    size = f"(unsigned long long){_first(element.findall('Size'), dialect)}"
    return (
        f"natvis::Items natvis_items{{natvis_out, -1}}; "
        f"for (unsigned long long natvis_i = 0; "
        f"natvis_i < {size} && natvis_items.next(); ++natvis_i) "
        f"natvis_items.add(natvis_items.label(), {shown});"
    )


def _linked(element, dialect):
    assert element.find("Size") is not None, "nothing ends this walk"
    on_node = dialect.on_node()
    value = element.find("ValueNode")
    tags = ["NextPointer"] if element.tag == "LinkedListItems" else ["LeftPointer", "RightPointer"]
    links = "".join(
        f"Node* natvis_{tag}() {{ return (Node*){on_node.read(element.find(tag).text)}; }} "
        for tag in tags
    )
    parameters = (
        "natvis::Items& natvis_items, natvis::Format natvis_format, natvis::Shown& natvis_out"
    )
    return (
        f"auto natvis_head = {dialect.read(element.find('HeadPointer').text)}; "
        "using Node = std::remove_cv_t<std::remove_pointer_t<decltype(natvis_head)>>; "
        f"struct OnNode : Node {{ {links}"
        f"bool natvis_is_node() {{ return {_condition(value, on_node)}; }} "
        f"void natvis_visit({parameters}) {{ {_item(value, on_node)} }} }}; "
        f"{_items(element, dialect)} "
        f"natvis::{element.tag}((OnNode*)natvis_head, natvis_items, natvis_format);"
    )


def _code(parent, dialect, in_loop):
    statements = []
    for step in parent:
        condition = _condition(step, dialect)
        if step.tag == "Variable":
            name, initial = step.get("Name"), dialect.read(step.get("InitialValue"))
            code = f"auto {name} = {initial}; static_assert(std::is_scalar_v<decltype({name})>);"
        elif step.tag == "Size":
            code = f"natvis_items.size = {_first([step], dialect)};"
        elif step.tag == "Exec":
            code = f"if ({condition}) {dialect.value(step.text)};"
        elif step.tag == "Item":
            code = f"if ({condition}) {{ {_item(step, dialect)} }}"
        elif step.tag == "Break":
            code = f"if ({condition}) {'break' if in_loop else 'return'};"
        else:
            keyword = {"Loop": "while", "If": "if", "Else": "else if"}[step.tag]
            body = _code(step, dialect, in_loop or step.tag == "Loop")
            code = f"{keyword} ({condition}) {{ {body} }}"
        statements.append(code)
    return " ".join(statements)


def parts(entry):
    """The elements that show something, in order."""
    shown = [e for e in entry if e.tag in ("DisplayString", "StringView", "SmartPointer")]
    return shown + entry.findall("Expand/*")


def statement(element, dialect):
    """Code that adds what the element shows to `natvis_out`."""
    tag, ready = element.tag, "natvis_out.deep"
    if tag == "DisplayString":
        ready = "!natvis_out.has_summary"
        code = f"natvis_out.summarise({dialect.template(element.text or '')});"
    elif tag in ("StringView", "SmartPointer"):
        ready, code = "false", dialect.shown(element.text) + ";"  # It only has to parse.
    elif tag == "Item":
        code = f"natvis_out.add({literal(element.get('Name'))}, {dialect.shown(element.text)});"
    elif tag == "ExpandedItem":
        code = f"natvis_out.absorb({dialect.shown(element.text, expand=True)});"
    elif tag == "Synthetic":
        inner = " ".join(statement(part, dialect) for part in parts(element))
        code = (
            f"natvis_out.add({literal(element.get('Name'))}, "
            f"[&] {{ natvis::Shown natvis_out; {inner} return natvis_out; }}());"
        )
    elif tag == "CustomListItems":
        code = f"natvis::Items natvis_items{{natvis_out, -1}}; {_code(element, dialect, False)}"
    elif tag in ("ArrayItems", "IndexListItems"):
        code = _indexed(element, dialect)
    else:
        assert tag in ("LinkedListItems", "TreeItems"), tag
        code = _linked(element, dialect)
    is_summary = str(tag == "DisplayString").lower()
    return (
        f"if ({ready} && {in_view(element)}) natvis_out.attempt({is_summary}, "
        f"[&] {{ if ({_condition(element, dialect)}) {{ {code} }} }});"
    )

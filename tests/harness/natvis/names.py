"""Matches type names and pastes in their arguments, as text, the way Visual Studio does."""

import re


def split(name):
    """The text between a name's template argument lists, and those lists, alternating."""
    parts, depth = [""], 0
    for character in name:
        depth -= character in ">)"
        if character == "<" and depth == 0:
            parts.append([""])
        elif character == ">" and depth == 0:
            parts.append("")
        elif isinstance(parts[-1], str):
            parts[-1] += character
        elif character == "," and depth == 1:
            parts[-1].append("")
        else:
            parts[-1][-1] += character
        depth += character in "<("
    return [
        part if isinstance(part, str) else [text.strip() for text in part if text.strip()]
        for part in parts
    ]


def in_pdb(text):
    """A piece of a name from DWARF, as a PDB has it."""
    text = re.sub(r"'(.)'", lambda character: str(ord(character[1])), text)
    text = re.sub(r"^\([\w: ]+\)(?=-?\d)|(?<=\d)[uUlL]+$", "", text.strip())
    text = re.sub(r"^const ([\w: ]+)", r"\1 const", text).replace("long long", "__int64")
    return {"true": "1", "false": "0"}.get(text, text).replace(" ", "")


def match(pattern, name):
    """The arguments that the pattern's `*`s stand for; None if it does not match."""
    wanted, found = split(pattern), split(name)
    if len(wanted) != len(found):
        return None
    captured = []
    for expected, actual in zip(wanted, found, strict=True):
        if isinstance(expected, str):
            if expected.replace(" ", "") != in_pdb(actual):
                return None
            continue
        if expected[-1:] == ["*"]:
            expected = expected + ["*"] * (len(actual) - len(expected))
        if len(expected) != len(actual):
            return None
        for inner_pattern, argument in zip(expected, actual, strict=True):
            inner = [argument] if inner_pattern == "*" else match(inner_pattern, argument)
            if inner is None:
                return None
            captured += inner
    return captured


def specificity(pattern):
    return len(re.findall(r"[\w$]+", pattern))


def paste(expression, arguments):
    """Replaces `$T1`, `$T2`... Where Visual Studio would refuse the result, so will a compiler."""

    def argument(found):
        number, space = int(found[1]), found[2]
        if number > len(arguments):
            return "no_such_template_argument"
        text = arguments[number - 1]
        if space is not None and bool(space) != text.endswith(">"):
            return "wrong_space_before_closing_bracket"
        return text + (space or "")

    assert not re.search(r"[^ ]>>|[<,]::|\(::[\w:]+[*&)]", expression), (
        f"not a PDB's spelling: {expression}"
    )
    return re.sub(r"\$T(\d+)(?:( ?)(?=>(?! [^>])))?", argument, expression)

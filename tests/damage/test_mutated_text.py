"""Whole commands on expressions, layouts and Natvis with seeded, random mistakes."""

import random
import re

import pytest
from subjects import SEEDS, language, survives

from harness import ENGINE_LAYOUT, PROGRAMS, engine

TOKEN = re.compile(r"\w+|->|\.\.|[^\w\s]|\s+")
EXTREMES = ["0", "-1", "64", "0x7fffffff", "0x8000000000000000", "1e308", "\u2028", "é"]


def mutated(text, dice, most=2):
    """With a few tokens dropped, or replaced by others of their sort."""
    tokens = TOKEN.findall(text)
    for _ in range(dice.randint(1, most)):
        at = dice.randrange(len(tokens))
        alike = [it for it in tokens if it[:1].isalnum() == tokens[at][:1].isalnum()]
        tokens[at] = dice.choice(dice.choice([alike, alike, EXTREMES, [""]]))
    return "".join(tokens)


@pytest.mark.parametrize("seed", SEEDS)
def test_expressions(seed):
    sound = [
        'g_world.scores[7] + (int)g_world.ids[1] % 3 - g_world.groups["allies"][0] / 2',
        "((unsigned char*)&g_world)[sizeof(g_world.ids) << 1] as hex",
        "&g_world.ids[0] + 2 as [4]",
        "g_level ? *g_level : *(decltype(g_level))8",
        "*(eng::Array<int>(*)[2])&g_world.ids as raw",
    ]
    dice, core = random.Random(seed), engine().crash().core
    expressions = [mutated(dice.choice(sound), dice) for _ in range(400)]
    done = survives("print", "-l", ENGINE_LAYOUT, "--limit", 5, core, "--", *expressions)
    assert done.stdout.count(" = ") > 10 and done.stderr.count("error") > 10


@pytest.mark.parametrize("seed", SEEDS)
def test_layouts(seed, tmp_path):
    subject, dice = language("statements"), random.Random(seed)
    core, file = subject.files["target"], tmp_path / "mutated.layout"
    parts = re.split(r"(?=^layout )", subject.files["layout"].read_text(), flags=re.M)
    for at in dice.sample(range(1, len(parts)), 12):
        parts[at], old = mutated(parts[at], dice), parts[at]
        file.write_text("".join(parts), encoding="utf-8")
        if survives("lint", file).returncode != 0:
            parts[at] = old
    file.write_text("".join(parts), encoding="utf-8")
    assert "wrote" in survives("gen", file, "-o", tmp_path).stdout
    assert " = " in survives("print", "-l", file, core, "--", *subject.expressions).stdout


@pytest.mark.parametrize("seed", SEEDS)
def test_natvis(seed, tmp_path):
    text, dice = (PROGRAMS / "natvis/imported/imported.natvis").read_text(), random.Random(seed)
    start, entries = text[: text.index("<Type ")], re.findall(r"<Type .*?</Type>", text, re.S)
    for number in range(300):
        entry = mutated(dice.choice(entries), dice)
        (tmp_path / f"{number}.natvis").write_text(f"{start}{entry}</AutoVisualizer>", "utf-8")
    assert re.search(r"\d\d+ layouts: \d+ errors", survives("lint", tmp_path).stdout)

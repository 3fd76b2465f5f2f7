"""Layout files and Natvis files that are read, at each limit and one past it."""

import pytest

from harness import rookscope

NATVIS = '<AutoVisualizer xmlns="http://schemas.microsoft.com/vstudio/debugger/natvis/2010">'


@pytest.fixture
def lint(tmp_path):
    def lint(text, status, name="a.layout", encoding="utf-8"):
        (tmp_path / name).write_text(text, encoding=encoding)
        done = rookscope("lint", tmp_path / name, status=status)
        return done.stdout + done.stderr

    return lint


@pytest.fixture
def pin(lint):
    """Holds that `make(most)` is accepted, and `make(most + 1)` refused by name and cause."""

    def pin(make, most, cause, name="a.layout", **options):
        lint(make(most), 0, name, **options)
        refusal = lint(make(most + 1), 1, name, **options)
        assert cause in refusal and name in refusal, refusal[:500]

    return pin


def natvis(entries):
    return f"{NATVIS}{entries}</AutoVisualizer>"


def test_size_of_a_layout_file(pin):
    most = 16 << 20
    pin(lambda size: "//".ljust(size), most, f"larger than {most >> 20} MiB")


def test_size_counts_text_and_not_its_encoding(lint):
    most = 16 << 20
    lint("//".ljust(most), 0, encoding="utf-16")
    assert f"{most >> 20} MiB" in lint("//".ljust(most + 1), 2, encoding="utf-16")


@pytest.mark.parametrize(
    ("around", "opening", "middle", "closing", "others"),
    [
        ("{}", "{", "", "}", 1),
        ("size {};", "(", "1", ")", 2),
        ("size {};", "!", "a", "", 1),
        ("size {};", "", "1", " + 1", 1),
        ("size {};", "", "a", ".b", 1),
        ("size sizeof({});", "A<", "int", ">", 3),
        ("{{{{ size {}; }}}}", "(", "1", ")", 4),
    ],
)
def test_nesting(pin, around, opening, middle, closing, others):
    """`others` counts the levels that the layout's braces and the innermost term take."""

    def nested(depth):
        count = depth - others
        return f"layout A {{ {around.format(opening * count + middle + closing * count)} }}"

    pin(nested, 128, "nests too deeply")


@pytest.mark.parametrize("form", ["let a{} = 0;", "var a{} = 0;"])
def test_names_in_scope(pin, form):
    def names(count):
        return f"layout A {{ {''.join(map(form.format, range(count)))} yield 0; }}"

    pin(names, 1000, "names are in scope")


def test_parameters_in_scope(pin):
    def parameters(count):
        return f"fn f({', '.join(f'a{n}' for n in range(count))}) = 0;"

    pin(parameters, 1000, "names are in scope")


def of_terms(count):
    """A short layout that is this many terms when written out."""
    if count < 1000:
        return f"layout A {{ {'field a = 1;' * count} }}"
    # The name, `either` and its arguments are a thousand. A `let` counts once more, by itself.
    thousands, rest = divmod(count - 999, 1000)
    fields = "field a = many;" * thousands + "field a = 1;" * rest
    return f"layout A {{ let many = either({'1,' * 998}); {fields} }}"


def test_terms_of_one_layout(pin):
    terms = 200_000
    pin(of_terms, terms, "grows too large")


def test_terms_of_all_layouts(tmp_path):
    each = 200_000

    def loaded(terms, status):
        whole, rest = divmod(terms, each)
        (tmp_path / "a.layout").write_text("".join(map(of_terms, [each] * whole + [rest])))
        # Unlike `lint`, it does not add the built-in layouts to the count.
        return rookscope("schema", tmp_path / "a.layout", status=status).stderr

    most = 5_000_000
    assert loaded(most, 0) == ""
    assert "grows too large" in loaded(most + 1, 2)


def test_depth_of_one_layout(pin):
    def deep(depth):
        # Each `let` that is used is a level.
        lets = "".join(f"let a{n + 1} = a{n};" for n in range(depth - 2))
        return f"layout A {{ let a0 = 1; {lets} size a{depth - 2}; }}"

    depth = 160
    pin(deep, depth, "grows too large")


def test_size_of_a_natvis_file(pin):
    size = 16 << 20
    pin(lambda size: natvis("").ljust(size), size, f"larger than {size >> 20} MiB", "a.natvis")


def test_depth_of_a_natvis_file(pin):
    def nested(depth):
        return natvis("<Other>" * (depth - 1) + "</Other>" * (depth - 1))

    depth = 100
    pin(nested, depth, f"more than {depth} deep", "a.natvis")


def test_entries_that_are_not_xml(pin):
    entry = '<Type Name="A"><DisplayString>{a < b}</DisplayString></Type>\n'
    entries = 50
    pin(lambda count: natvis(entry * count), entries, "this is not valid XML", "a.natvis")


@pytest.mark.parametrize(("statement", "kind"), [("size 1 +;", 0), ("size absent();", 1)])
def test_mistakes_that_are_reported(lint, statement, kind):
    most = (200, 500)[kind]
    for count in most, most + 1:
        statements = "\n".join([statement] * count)
        assert lint(f"layout A {{ {statements} }}", 1).count("error: ") == most


def test_segments_of_a_qualified_name(pin):
    def qualified(count):
        return f"layout A {{ size {'::'.join('a' * count)}; }}"

    pin(qualified, 32, "nests too deeply")


def test_dimensions_of_a_natvis_array(tmp_path):
    def imported(rank):
        items = f"<Rank>{rank}</Rank><Size>sizes[$i]</Size><ValuePointer>data</ValuePointer>"
        entry = f'<Type Name="A"><Expand><ArrayItems>{items}</ArrayItems></Expand></Type>'
        (tmp_path / "a.natvis").write_text(natvis(entry))
        return rookscope("import", tmp_path / "a.natvis").stdout

    constant, computed = 32, 4
    assert f"sizes[{constant - 1}]" in imported(constant)
    assert "unsupported" not in imported(constant)
    assert "[unsupported rank]" in imported(constant + 1)
    cases = imported("rank")
    assert f"rank == {computed}" in cases and f"rank == {computed + 1}" not in cases
    assert "[unsupported rank]" in cases


def test_terms_of_a_natvis_expression(tmp_path):
    def total(count):
        """A shallow expression of this many terms."""
        if count % 2 == 0:
            return f"!{total(count - 1)}"
        left = (count // 2 - 1) | 1
        return f"({total(left)} + {total(count - 1 - left)})" if count > 1 else "a"

    def warnings(terms):
        items = f'<Variable Name="n" InitialValue="{total(terms)}"/><Size>n</Size><Item>n</Item>'
        entry = f'<Type Name="A"><Expand><CustomListItems>{items}</CustomListItems></Expand></Type>'
        (tmp_path / "a.natvis").write_text(natvis(entry))
        return rookscope("import", tmp_path / "a.natvis", status=None).stderr

    most = 2000
    assert warnings(most) == ""
    assert "too large" in warnings(most + 1)

import ast
import sys

import pytest
from support.projects import GATEWAY, Scratch

from paylint.program.older_syntax import in_older_syntax
from paylint.program.parsing import Unparsable, parse

NEWER = [
    "type Pair[\n    T,\n] = tuple[\n    T, T\n]",
    "type Id = \\\n    int",
    "def first[T: (int, str), *Ts, **P](*items: *Ts) -> tuple[*Ts]: ...",
    "def first[\n    T,\n    U = int,\n](items): ...",
    "class Box[\n    T,\n](Base): ...",
    "class Box[\n    T,  # Why.\n]: ...",
    "if a:\n    class Box[\n    T,\n    ]: ...\n    def get[\n    T,\n    ](): ...\n    type A[\n    T] = T; b = 1",
    "try:\n    pass\n# Why.\nexcept* (\n    A\n) as error:\n    pass",
    "try:\n    pass\nexcept A, B:\n    pass",
    "try:\n    pass\nexcept* A, B:\n    pass",
    'a = f"{b["c"]:{d["e"]}} {{}}"',
    'a = f"{\n    b  # Why.\n}" "c"',
    'a = rf"\\d{"\\n".join(\n    b)}"',
    'a = f"""{\n    b["""c"""]\n}\n"""',
    "a = f'{f'{f'{b}'}'}'",
    'a = f"{b!r }{c != d!r }"',
    'a = f"{(lambda: b)()}{b["c"]}"',
    'a = t"{b!r:>{c}}" t"d"',
    'a = rt"\\d{b}"',
    "a = b[*c]",
    "a = b[*c, d]",
]


@pytest.mark.parametrize("code", NEWER)
def test_newer_syntax_is_read_and_keeps_its_lines(code):
    tree, _ = parse(f"before = 1\n{code}\nafter = 2\n".encode())
    assert [statement.lineno for statement in tree.body] == [1, 2, code.count("\n") + 3]


def test_a_string_keeps_the_names_in_its_holes():
    tree, _ = parse(b'key = t"pay-{order.id}"')
    assert ast.unparse(tree.body[0].value.values[1].value) == "order.id"


def test_a_hole_keeps_a_key_in_the_quotes_of_its_string():
    tree, _ = parse(b'key = f"pay-{order["id"]!s:>{width}}"')
    assert ast.unparse(tree.body[0].value.values[1].value) == "order['id']"


@pytest.mark.parametrize(
    "code",
    [
        "a = [b, *c]; d = {e: f(*g, **h)}; i = j[k * 2, ...]",
        "for type in [a]: b = type if[c] else type",
        "def a(b, *c, **d): return[*c]",
        r"""a = "type B[T] = {"; b = r"\\" # except A, B: [ it's""",
        r"""a = f"{{b}} {c[1:2]} \N{EM DASH} {d != e}" rf'\{f}' """,
        'a = """ "" \\""" {\nclass B[T]: """',
    ],
)
def test_older_syntax_beside_newer_keeps_its_meaning(code):
    assert ast.dump(ast.parse(in_older_syntax(code))) == ast.dump(ast.parse(code))


@pytest.mark.parametrize("code", ['a = f"{' * 5_000, "class A[" * 50_000, "a = '", 'a = t"{b:'])
def test_newer_syntax_that_never_ends_is_refused(code):
    with pytest.raises(Unparsable):
        parse(code.replace("[", "[\n").encode())


def test_python_2_is_refused_with_its_line():
    with pytest.raises(Unparsable, match="line 2"):
        parse(b"a = 1\nprint 'a'\n")


@pytest.mark.parametrize("on_path", ["", "."])
def test_the_checked_project_is_never_imported(tmp_path, on_path):
    trap = "open('imported', 'w')\n"
    files = {"gateway.py": GATEWAY + 'note = t"{charge}"\n', "libcst.py": trap, "libcst/__init__.py": trap}
    scratch = Scratch.within(tmp_path, files)
    done = scratch.run(sys.executable, "-m", "paylint", "check", PYTHONPATH=on_path)
    assert not (scratch.root / "imported").exists()
    assert "syntax error" not in done.stdout + done.stderr

import ast
import random

import pytest
from support.projects import REPOSITORY

from paylint.program import outlines
from paylint.program.outlines import parse_lazily
from paylint.program.parsing import Unparsable

AWKWARD = {
    "plain": "def f(a):\n    b = a\n    return b\n",
    "coroutine": "async def f(a):\n    b = await a\n    return b\n",
    "decorated method": "class A:\n    @property\n    def f(self):\n        b = 1\n        return b\n",
    "long header": "def f(\n    a,\n\n    b={1:\n 2},\n) -> int:  # why: so\n    a += 1\n    return a\n",
    "header comment with a colon": "def f(a,  # note:\n      b,\n      c):\n    a += 1\n    return a\n",
    "one line": "def f(): return 1\nif f():\n    a = 1\n    b = 2\n",
    "string at the margin": 'def f():\n    a = """\ndef g():\n    b = 1\n    c = 2\n"""\n',
    "function in a string": "A = '''\ndef g():\n    b = 1\n    c = 2\n'''\n",
    "quotes in a string": 'A = \'"""\'\ndef g():\n    b = 1\n    c = 2\nB = \'"""\'\n',
    "quotes in a comment": '# """\ndef g():\n    b = 1\n    c = 2\n# """\n',
    "escaped quotes": 'def f():\n    a = r"""\\"""\nb"""\n    return a\n',
    "bracket at the margin": "def f():\n    a = 1\n    b = [\n1,\n]\n    return b\n",
    "continued line": "def f():\n    a = 1\n    b = a + \\\n2\n",
    "continued string": "def f():\n    a = 1\n    b = 'x\\\n# y'\n",
    "function in a continued string": "A = '\\\ndef g():\\\n    b = 1\\\n    c = 2'\n",
    "comments": "def f():\n# one\n    a = 1\n# two\n    b = 2\n    # three\n\n",
    "comment on the last line": "def f():\n    a = 1\n    b = '#'  # two\n",
    "semicolon": "def f():\n    a = 1\n    b = 2;\n",
    "space at the end": "def f():\n    a = 1\n    b = 2  \t\n",
    "accents": "def é():\n    a = 1\n    b = 'é€'\n",
    "tabs": "class T:\n\tdef f(self):\n\t\ta = 1\n\t\treturn a\n",
    "form feed": "def f():\n    a = 1\n    b = 2\n\f    c = 3\n",
    "conditional": "try:\n    def f():\n        a = 1\n        b = 2\nfinally:\n    pass\n",
    "nested": "def f():\n    class A:\n        def g(self):\n            a = 1\n            b = 2\n    return A\n",
}


@pytest.fixture(autouse=True)
def outline_short_files_too(monkeypatch):
    monkeypatch.setattr(outlines, "MIN_OUTLINED_LENGTH", 0)


def assert_same_tree(text):
    lazy, whole = parse_lazily(text, pytest.fail), ast.parse(text)
    assert ast.dump(lazy, include_attributes=True) == ast.dump(whole, include_attributes=True)


@pytest.mark.parametrize("name", AWKWARD)
def test_the_tree_is_that_of_the_whole_file(name):
    assert_same_tree(f"\n{AWKWARD[name]}")
    assert_same_tree(f"\n{AWKWARD[name]}".rstrip("\n"))


def test_awkward_pieces_in_any_order():
    chance = random.Random(1)
    for _ in range(300):
        assert_same_tree("".join(chance.choices(list(AWKWARD.values()), k=4)))


def test_real_files():
    for file in sorted((REPOSITORY / "paylint/sources").glob("*.py")):
        assert_same_tree(file.read_text(encoding="utf-8"))


def test_more_bodies_than_are_parsed_singly():
    assert_same_tree("\n" + AWKWARD["plain"] * 250)


def test_an_error_in_a_body_is_told_when_that_body_is_read():
    reasons = []
    sound, broken = parse_lazily(f"\n{AWKWARD['plain']}def g():\n    a = = 1\n    b = 2\n", reasons.append).body
    assert (len(sound.body), reasons) == (2, [])
    assert isinstance(broken.body[0], ast.Pass)
    assert reasons == ["syntax error on line 6: invalid syntax"]


def test_an_error_outside_the_bodies_is_raised_at_once():
    with pytest.raises(Unparsable, match="line 5"):
        parse_lazily(f"\n{AWKWARD['plain']}<<<<<<< HEAD\n", pytest.fail)


def test_newer_syntax_in_a_body():
    [function] = parse_lazily("\ndef f():\n    type Id = int\n    return t'{Id}'\n", pytest.fail).body
    assert [statement.lineno for statement in function.body] == [3, 4]

import pytest
from support.projects import CHECKOUT, GATEWAY, SHOP, Scratch

from paylint.analysis.sieve import Sieve
from paylint.knowledge.library import Knowledge
from paylint.loading import load_project
from paylint.program.outlines import MIN_OUTLINED_LENGTH
from paylint.settings import Settings

FILLER = "\n\ndef shout(label):\n    label = label.strip()\n    return label.upper()\n" * (MIN_OUTLINED_LENGTH // 50)
BROKEN = "\n\ndef broken():\n    a = = 1\n    return a\n"


def program_of(tmp_path, files):
    return load_project(Scratch.within(tmp_path, files).root).code.program


def names(scopes):
    return [scope.qualname for scope in scopes]


def test_long_files_give_the_same_findings(tmp_path):
    long = {"shop/gateway.py": GATEWAY + FILLER, "shop/checkout.py": CHECKOUT + FILLER}
    assert Scratch.within(tmp_path, {**SHOP, **long}).places() == ["shop/checkout.py:10"]


def test_an_error_in_a_caller_in_a_long_file_is_reported(tmp_path):
    caller = "\n" + CHECKOUT.replace("payment.save()", "payment.save(]") + FILLER
    done = Scratch.within(tmp_path, {**SHOP, "shop/checkout.py": caller}).paylint("check")
    assert done.returncode == 1
    assert "syntax error on line 12" in done.stdout + done.stderr


@pytest.mark.parametrize("is_outlined", [False, True])
def test_any_error_in_a_file_that_may_send_is_noted(tmp_path, is_outlined):
    program = program_of(tmp_path, {"gateway.py": GATEWAY + FILLER + BROKEN})
    assert not is_outlined or program.module("gateway.py")
    assert program.scopes_sifted("gateway.py", Sieve(Knowledge(Settings())).lines_in) == []
    assert "syntax error" in program.sources.skipped["gateway.py"]


def test_a_named_file_is_parsed_whole_although_it_has_no_payment_code(tmp_path):
    scratch = Scratch.within(tmp_path, {"labels.py": FILLER + BROKEN})
    assert scratch.paylint("check").returncode == 0
    for _ in ("cold", "warm"):
        done = scratch.paylint("check", "labels.py")
        assert done.returncode == 1
        assert "syntax error" in done.stdout + done.stderr


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_clues_narrow_a_search_to_their_lines(tmp_path, end):
    text = "\ufeffFAILED = 1\ndef f():\n    LOST = 2\ndef g():\n    Failed = 3\n".replace("\n", end)
    program = program_of(tmp_path, {"states.py": text.encode(), "other.py": "PAID = 1\n"})
    pattern, paths = r"^ *\w+ = \d$", ["other.py", "states.py"]
    assert names(program.scopes_matching(pattern, paths, ["fail"])) == ["", "g"]
    assert program.parsed_paths == {"states.py"}
    assert names(program.scopes_matching(pattern, paths)) == ["", "", "f", "g"]


def test_names_beyond_ascii(tmp_path):
    text = "def payé():\n    pass\ndef a():\n    payé()\ndef b():\n    prépayé()\n"
    program = program_of(tmp_path, {"shop.py": text})
    assert names(program.functions_named("payé")) == ["payé"]
    assert names(program.scopes_naming("payé")) == ["a"]


@pytest.mark.parametrize(
    ("statement", "sets"),
    [
        ("self.client = 1", True),
        ("self.client: int = 1", True),
        ("self.client += 1", True),
        ("(other, self.client) = 1, 2", True),
        ("self.client, other = 1, 2", True),
        ("other.client = 1", False),
        ("print(self.client == 1, self.client)", False),
    ],
)
def test_setters(tmp_path, statement, sets):
    program = program_of(tmp_path, {"shop.py": f"class Shop:\n    def start(self):\n        {statement}\n"})
    assert names(program.class_named("Shop").setters.get("client")) == ["Shop.start"] * sets

"""Bad Python costs at most its own file, within a cap on time and memory, and never passes for clean."""

import codecs
import json
import resource
import subprocess
import sys
import textwrap

import pytest
from support.projects import SHOP, Scratch

CPU_SECONDS = 20
MEMORY_BYTES = 1024**3
GOOD_FINDING = ("shop/checkout.py", 10)
PATH = "shop/odd.py"
CHARGE = 'stripe.Charge.create(amount=payment.amount, currency="eur", idempotency_key=payment.key)'
FAILS = 'payment.status = "failed"'
NEWER = "type Cents = int\n"


def faulty(top="", before="", call=CHARGE, after=""):
    """A file with one PAY101, so that the engine has to read all that is added to it."""
    parts = [before, f"try:\n    {call}\nexcept stripe.APIConnectionError:\n    {FAILS}\n    payment.save()", after]
    return f"import stripe\n{top}\ndef take(payment):\n" + textwrap.indent("\n".join(parts), "    ") + "\n"


def nested_tries(depth):
    text = CHARGE
    for _ in range(depth):
        text = f"try:\n{textwrap.indent(text, ' ')}\nexcept ValueError:\n payment.note()\nfinally:\n payment.log()"
    return faulty(call=text.replace("\n", "\n    "))


def _cap():
    resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def check(tmp_path, files):
    """The report on these files beside the shop, whose own finding must be in it."""
    encoded = {path: text if isinstance(text, bytes) else text.encode() for path, text in files.items()}
    scratch = Scratch.within(tmp_path, {**SHOP, **encoded})
    command = [sys.executable, "-m", "paylint", "check", "--format", "json", "--select", "PAY1,PAY2,PAY3,PAY4,PAY5"]
    done = subprocess.run(
        command, cwd=scratch.root, env=scratch.environment, capture_output=True, text=True, preexec_fn=_cap, timeout=120
    )
    assert done.stdout and "Traceback" not in done.stderr, f"exit {done.returncode}: {done.stderr[-1500:]}"
    report = json.loads(done.stdout)
    assert GOOD_FINDING in places(report)
    return report


def places(report):
    return [(finding["path"], finding["line"]) for finding in report["findings"] if finding["rule"] == "PAY101"]


def assert_analysed(report, text):
    line = next(number for number, each in enumerate(text.splitlines(), start=1) if FAILS in each)
    assert (report["skipped"], report["notices"]) == ([], [])
    assert (PATH, line) in places(report)


EXPRESSIONS = {
    "a sum of 20,000 terms": " + ".join(["payment.fee"] * 10_000 + ["1"] * 10_000),
    "a sum of 900 terms": " + ".join(["payment.fee"] * 900),
    "a sum of 20,000 lines": "(" + "\n+ ".join(["1"] * 20_000) + ")",
    "brackets": "(" * 5000 + "1" + ")" * 5000,
    "lists": "[" * 150 + "]" * 150,
    "negations": "-" * 20_000 + "1",
    "attributes": "payment" + ".parent" * 20_000,
    "calls": "payment" + ".next()" * 1200,
    "conditionals": "1 if payment.fee else " * 2000 + "0",
    "lambdas": "lambda: " * 2000 + "0",
    "alternatives": " or ".join(f"payment.fee == {number}" for number in range(5000)),
    "adjacent strings": "'a' " * 20_000,
    "a huge power": "9 ** 9 ** 9 ** 9",
    "a huge string": "'a' * 10 ** 10",
    "a huge number": "9" * 20_000,
    "a huge padding": "f'{1:>9999999999}' + '%9999999999d' % 1 + '{:>9999999999}'.format(1)",
}
EXTREME = {
    **{name: faulty(before=f"payment.total = {text}") for name, text in EXPRESSIONS.items()},
    # Newer syntax sends the file to a second parser.
    **{
        f"{name} in newer syntax": faulty(NEWER, f"payment.total = {EXPRESSIONS[name]}")
        for name in ("a sum of 20,000 terms", "brackets", "negations", "adjacent strings")
    },
    "100 nested try": nested_tries(100),
    "90 nested try": nested_tries(90),
    "1,000 elif": faulty(after="if payment.a:\n    pass\n" + "elif payment.b:\n    payment.log()\n" * 1000),
    "a doubling string": faulty(before="text = 'ab'\n" + "text = text + text\n" * 60),
    "a doubling list": faulty(before="a = [1]\n" + "a = [a, a]\n" * 60, call=CHARGE.replace("payment.amount", "a")),
    "doubling calls": faulty(
        "".join(f"def pay{n}(payment):\n    pay{n + 1}(payment)\n    pay{n + 1}(payment)\n" for n in range(40))
        + f"def pay40(payment):\n    {CHARGE}\n",
        call="pay0(payment)",
    ),
}


@pytest.mark.parametrize("name", EXTREME)
def test_extreme_code_is_analysed_or_named(name, tmp_path):
    report = check(tmp_path, {PATH: EXTREME[name]})
    named = [path for path, _ in places(report)] + [each["path"] for each in report["skipped"]]
    assert PATH in named or any(PATH in notice for notice in report["notices"])


UNREADABLE = {
    "a NUL byte": (faulty().encode() + b"\0", "NUL"),
    "UTF-16": (faulty().encode("utf-16"), "UTF-16"),
    "Python 2 print": (faulty(after='print "done"').encode(), "syntax error"),
    "Python 2 backticks": (faulty(after="text = `payment`").encode(), "syntax error"),
    "undeclared Latin-1": (faulty(after='name = "café"').encode("latin-1"), "decoded"),
    "an unknown coding": (b"# coding: nonesuch\n" + faulty().encode(), "decoded"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_is_named_with_its_cause(name, tmp_path):
    content, cause = UNREADABLE[name]
    [skipped] = check(tmp_path, {PATH: content})["skipped"]
    assert skipped["path"] == PATH
    assert cause in skipped["reason"]


ORDINARY = {
    "60 branches": faulty(
        after="".join(f"if payment.flag{n}:\n    v{n} = {n}\n    payment.log(v{n})\n" for n in range(60))
    ),
    "60 branches in the handler": faulty().replace(
        FAILS, "".join(f"if payment.flag{n}:\n            payment.v{n} = {n}\n        " for n in range(60)) + FAILS
    ),
    "15 nested try": nested_tries(15),
    "a call cycle": faulty(
        f"def ping(payment):\n    if payment.ready:\n        return {CHARGE}\n    return pong(payment)\n"
        "def pong(payment):\n    return ping(payment)\n",
        call="pong(payment)",
    ),
    "a cycle of bases": faulty("class A(B): pass\nclass B(A): pass", "A().prepare(payment)"),
    "a cycle of constants": faulty("A = B\nB = A", "payment.note(A)"),
    "a dict that holds itself": faulty(before="a = {}\na['a'] = a", call=CHARGE.replace("payment.amount", "a")),
    "3.12 type statement": faulty(NEWER),
    "3.12 generics": faulty("class Box[T]:\n    def get[U: int, *V, **W](self) -> T: ..."),
    "3.12 generics on several lines": faulty("def first[\n    T,\n    U,\n](items): ..."),
    "3.12 nested quotes": faulty(before='note = f"{payment.data["id"]}"'),
    "3.12 f-string on several lines": faulty(before='note = f"{\n    payment.id  # which\n}"'),
    "3.12 backslash in an f-string": faulty(before="note = f\"{'\\n'.join(payment.lines)}\""),
    "3.13 type defaults": faulty("class Box[T = int]: ..."),
    "3.14 template string": faulty(before='note = t"paying {payment.id}"'),
    "3.14 except without brackets": faulty().replace("except ", "except ValueError, "),
    "a form feed": faulty("\f").replace("\f\n", "\f"),
}


@pytest.mark.parametrize("name", ORDINARY)
def test_unusual_but_ordinary_code_is_analysed(name, tmp_path):
    assert_analysed(check(tmp_path, {PATH: ORDINARY[name]}), ORDINARY[name].replace("\f", ""))


SAVED_AS = {
    "BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "BOM and CRLF": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "coding line": lambda text: text.replace("# shop", "# -*- coding: latin-1 -*-").encode("latin-1"),
}


@pytest.mark.parametrize("top", ["", NEWER], ids=["older syntax", "newer syntax"])
@pytest.mark.parametrize("name", SAVED_AS)
def test_how_a_file_is_saved_changes_nothing(name, top, tmp_path):
    text = "# shop\n" + faulty(top, 'payment.note("café")')
    assert_analysed(check(tmp_path, {PATH: SAVED_AS[name](text)}), text)


def test_import_cycles(tmp_path):
    text = faulty("from shop.left import send, ghost\nfrom shop.right import *", "ghost(phantom)", "send(payment)")
    files = {
        PATH: text,
        "shop/left.py": "from shop.right import *\nfrom shop.right import ghost, send\nfrom shop.odd import take\n",
        "shop/right.py": "import stripe\nfrom shop.left import *\nfrom shop.left import ghost\n"
        f"def send(payment):\n    {CHARGE}\n",
    }
    assert_analysed(check(tmp_path, files), text)

"""Plant bugs in scratch copies of projects, one at a time, and count how many paylint finds.

python benchmarks/planted.py FOLDER          each folder inside FOLDER is a project

The sites are chosen from syntax alone, without the engine, and the projects' code is never run. A site can be
wrongly chosen, so read the misses before trusting the figure.
"""

import argparse
import ast
import random
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from paylint.checking.running import run_rules
from paylint.loading import load_project

MONEY_CALL = re.compile(
    r"stripe\.(Charge|Refund|Payout|Transfer)\.create$|stripe\.PaymentIntent\.(confirm|capture)$"
    r"|\.transaction\.(sale|refund|submit_for_settlement)$"
)
HTTP_POST = re.compile(r"(requests|httpx|session)\.post$")
MONEY_URL = re.compile(r"/(refunds?|captures?|charges?|payouts?|transfers?)/?['\"]")
RETRIEVE = re.compile(r"(.*stripe\.(PaymentIntent|Charge))\.retrieve$")
SETTLES = re.compile(r"\.(status|state) = |\.(confirm|fail|done|succeed)\(")
NOT_PRODUCT = re.compile(r"(^|/)(tests?|migrations|docs?|examples?)(/|_|\.py)|conftest")
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


class Plant(NamedTuple):
    rule: str
    path: Path
    # The statement that is replaced, and what replaces it.
    statement: ast.stmt
    code: str


class MoneyCall(NamedTuple):
    statement: ast.stmt
    call: ast.Call
    # The import that names its library's errors, the class of a lost reply, and a base of that class.
    library: str
    timeout: str
    base: str


def own_calls(function):
    for statement in ast.walk(function):
        if isinstance(statement, ast.Assign | ast.Expr | ast.Return) and isinstance(statement.value, ast.Call):
            yield statement, statement.value


def money_calls(function):
    for statement, call in own_calls(function):
        name = ast.unparse(call.func)
        confirmed = name.endswith("stripe.PaymentIntent.create") and "confirm=True" in ast.unparse(call)
        posted = HTTP_POST.search(name) and MONEY_URL.search(ast.unparse(call))
        if "stripe." in name and (confirmed or MONEY_CALL.search(name)):
            yield MoneyCall(statement, call, "stripe", "stripe.APIConnectionError", "stripe.StripeError")
        elif posted and "httpx" in name:
            yield MoneyCall(statement, call, "httpx", "httpx.ReadTimeout", "httpx.HTTPError")
        elif posted or MONEY_CALL.search(name):
            yield MoneyCall(statement, call, "requests", "requests.ReadTimeout", "requests.RequestException")


def record_of(function):
    """The name of the payment's record. Where the function has none, the planted code fetches one."""
    names = [each.arg for each in function.args.args if re.search("payment|refund|transaction|charge", each.arg)]
    return (names[0], "") if names else ("payment", "payment = Payment.objects.get(pk=payment_id)\n")


def guarded(function, site, handlers):
    record, fetch = record_of(function)
    clauses = [
        f"except {error}:\n    {record}.status = {state!r}\n    {record}.save()\n    return None"
        for error, state in handlers
    ]
    return f"import {site.library}\n{fetch}try:\n    {ast.unparse(site.statement)}\n" + "\n".join(clauses)


def retried_with_fresh_key(site):
    statement = ast.parse(ast.unparse(site.statement)).body[0]
    name, value = "idempotency_key", "str(uuid.uuid4())"
    if site.library != "stripe":
        if not HTTP_POST.search(ast.unparse(site.call.func)):
            return None
        given = [f"**{ast.unparse(each.value)}, " for each in site.call.keywords if each.arg == "headers"]
        name, value = "headers", f"{{{''.join(given)}'Idempotency-Key': {value}}}"
    others = [each for each in statement.value.keywords if each.arg != name]
    statement.value.keywords = [ast.keyword(name, ast.parse(value).body[0].value), *others]
    return (
        f"import uuid, {site.library}\nfor attempt in range(3):\n    try:\n        {ast.unparse(statement)}\n"
        f"        break\n    except {site.timeout}:\n        if attempt == 2:\n            raise"
    )


def may_keep_stable_key(function, site):
    """A key that the plant cannot replace: beside it a fresh one is no bug."""
    has_other_header = site.library != "stripe" and re.search(r"(?i)reference-id|request-id", ast.unparse(function))
    return has_other_header or any(each.arg is None for each in site.call.keywords)


def searched(statement, call, resource):
    """The retrieve becomes a search, whose empty result ends the function."""
    ident = ast.unparse(call.args[0]) if call.args else "reference"
    search = f"found = {resource}.search(query=\"metadata['id']:'%s'\" % ({ident},))"
    return f"{search}\nif not found.data:\n    return None\n{ast.unparse(statement.targets[0])} = found.data[0]"


def plants_in(path, function):
    for site in money_calls(function):
        yield Plant("PAY101", path, site.statement, guarded(function, site, [(site.timeout, "failed")]))
        swapped = [(site.base, "failed"), (site.timeout, "unknown")]
        yield Plant("PAY103", path, site.statement, guarded(function, site, swapped))
        if not may_keep_stable_key(function, site) and (code := retried_with_fresh_key(site)):
            yield Plant("PAY301", path, site.statement, code)
    for statement, call in own_calls(function):
        retrieve = RETRIEVE.match(ast.unparse(call.func))
        if retrieve and isinstance(statement, ast.Assign) and SETTLES.search(ast.unparse(function)):
            yield Plant("PAY401", path, statement, searched(statement, call, retrieve[1]))


def plants(root):
    found = {}
    for path in sorted(root.rglob("*.py")):
        if NOT_PRODUCT.search(path.relative_to(root).as_posix()):
            continue
        content = path.read_bytes()
        if not re.search(rb"stripe\.|\.post\(|\.transaction\.", content):
            continue
        try:
            tree = ast.parse(content)
        except (SyntaxError, ValueError):
            continue
        for function in ast.walk(tree):
            if isinstance(function, FUNCTIONS):
                found.update({(plant.rule, plant.statement): plant for plant in plants_in(path, function)})
    return list(found.values())


def is_found(root, plant):
    """Whether the rule reports on the planted lines. The file is put back afterwards."""
    original = plant.path.read_bytes()
    lines = original.splitlines(keepends=True)
    first, last = plant.statement.lineno, plant.statement.end_lineno
    indent = re.match(rb"\s*", lines[first - 1])[0]
    planted = [indent + line + b"\n" for line in plant.code.encode().splitlines()]
    plant.path.write_bytes(b"".join([*lines[: first - 1], *planted, *lines[last:]]))
    try:
        ast.parse(plant.path.read_bytes())
        project = load_project(root)
        findings = run_rules(project, [plant.rule])
    finally:
        plant.path.write_bytes(original)
    name = plant.path.relative_to(project.sources.root).as_posix()
    return any(each.place.path == name and first <= each.place.line < first + len(planted) for each in findings)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--each", type=int, default=5, help="the most bugs of one rule to plant in one project")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    planted, found = Counter(), Counter()
    for project in sorted(path for path in options.folder.iterdir() if path.is_dir()):
        with tempfile.TemporaryDirectory() as scratch:
            root = Path(scratch, project.name).resolve()
            shutil.copytree(project, root, ignore=_all_but_python)
            candidates = plants(root)
            for rule in sorted({plant.rule for plant in candidates}):
                sites = [plant for plant in candidates if plant.rule == rule]
                for plant in random.Random(options.seed).sample(sites, min(len(sites), options.each)):
                    hit = is_found(root, plant)
                    planted[rule] += 1
                    found[rule] += hit
                    place = f"{plant.path.relative_to(root.parent)}:{plant.statement.lineno}"
                    print(f"{'found ' if hit else 'MISSED'} {rule} {place}", flush=True)
    for rule in sorted(planted):
        print(f"{rule}: {found[rule]} of {planted[rule]}")
    print(f"All: {found.total()} of {planted.total()}")


def _all_but_python(folder, names):
    paths = (Path(folder, name) for name in names)
    return [path.name for path in paths if path.is_symlink() or not (path.is_dir() or path.suffix == ".py")]


if __name__ == "__main__":
    main()

"""Evidence that lies off the way to any money call: constraints, alert rules, settlement jobs and tests."""

import ast
import re
from collections.abc import Iterable, Iterator

from paylint.audit.model import Evidence, Spot
from paylint.audit.subject import Subject
from paylint.findings import Place
from paylint.program.parsing import Unparsable, parse
from paylint.program.scopes import dotted
from paylint.sources.text import lines_of

_UNIQUE_INDEX = re.compile(
    r"""(?i)create\s+unique\s+index\s[^;()]{0,200}?\bon\s+(?P<table>[\w."`]+)[^;()]{0,40}\((?P<columns>[^()]{1,200})\)"""
    r"""(?:[\s"']*where\s(?P<condition>[^;]{0,200}))?"""
)
_COMMENT = re.compile(r"(?m)^[ \t]*(?:#|--).*")
_ALERT = re.compile(r"(?m)^[ \t]*-[ \t]+alert:(?:.*\n(?![ \t]*-[ \t]+(?:alert|record|name):)){0,30}.*")
_EXPRESSION = re.compile(r"\bexpr:([\s\S]*?)(?:\n[ \t]*\w+:\s|\Z)")
_METRIC = re.compile(r"""(?:\bGauge|gauge)\(\s*(?:name ?= ?)?["']([\w.:]+)["']""")
_AGE = re.compile(r"(?i)oldest|(?<![a-z])age(?![a-z])")
_SETTLEMENT = re.compile(
    r"(?i)settlement_?(?:file|report|csv|batch|detail|row|line)|balance_?transactions?\.list|camt_?053|mt940"
)
_LOST_REPLY = re.compile(
    r"^(?:Read)?Timeout(?:Error|Exception)?$|^(?:ConnectionResetError|RemoteDisconnected|APIConnectionError)$"
)
_LOSING_STEPS = ("stall", "reset", "truncate", "in_flight")
_OPEN_STATES = ("unknown_states", "processing_states", "pending_states")
_LIVE = re.compile(r"(?i)(?<![a-z])(?:live|open|active)(?![a-z])")
_NEGATION = re.compile(r"(?i)~|!=|<>|(?<![a-z])not(?:in)?(?![a-z])")
_PAYMENTS = ("payment_records", "maybe_payment_records")


def searched_evidence(subject: Subject) -> Iterator[tuple[str, Evidence]]:
    searches = {
        "one-live-attempt": _constraints,
        "age-alert": _alerts,
        "settlement": _settlements,
        "lost-reply-test": _tests,
    }
    return ((item, evidence) for item, search in searches.items() for evidence in search(subject))


def _holding(subject: Subject, paths: Iterable[str], *fragments: bytes) -> Iterator[str]:
    """The service's own files that hold one of these, which spares the rest any closer look."""
    for path in filter(subject.service.governs, paths):
        if any(map((subject.service.sources.peek(path) or b"").__contains__, fragments)):
            yield path


def _text(subject: Subject, path: str) -> str:
    return _COMMENT.sub("", "\n".join(lines_of(subject.service.sources, path)))


def _at(subject: Subject, path: str, match: re.Match[str]) -> Spot:
    return subject.at(Place(path, match.string.count("\n", 0, match.start()) + 1))


def _nodes(subject: Subject, path: str) -> Iterator[ast.AST]:
    try:
        return ast.walk(parse(subject.service.sources.peek(path) or b"")[0])
    except Unparsable:
        # It proves nothing, so the item stays "not visible".
        return iter(())


def _functions(subject: Subject, path: str) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    return (node for node in _nodes(subject, path) if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))


def _constraints(subject: Subject) -> Iterator[Evidence]:
    sources, vocabulary = subject.service.sources, subject.project.code.vocabulary

    def covers_open_states(condition: str) -> bool:
        names_open = bool(vocabulary.first_of(_OPEN_STATES, condition) or _LIVE.search(condition))
        if _NEGATION.search(condition):
            return not names_open and bool(vocabulary.first_of(("failure_states", "cancelled_states"), condition))
        return names_open

    def limits_attempts(table: str, columns: list[str], condition: str) -> bool:
        intents = [each for each in columns if vocabulary.has("payable_records", each)]
        # Any other column, such as an attempt's number, lets a second live row in.
        is_about_intent = bool(intents) and intents == columns and vocabulary.first_of(_PAYMENTS, table) is not None
        return is_about_intent and (not condition or covers_open_states(condition))

    text = "a unique constraint allows one live payment for an order"
    schemas = [*sources.python_files, *(path for path in sources.other_files if path.endswith(".sql"))]
    for path in _holding(subject, schemas, b"UNIQUE INDEX", b"unique index"):
        for match in _UNIQUE_INDEX.finditer(_text(subject, path)):
            if limits_attempts(match["table"], match["columns"].split(","), match["condition"] or ""):
                yield Evidence(True, text, _at(subject, path, match))
    for path in _holding(subject, subject.project.code.money_files, b"UniqueConstraint(", b"_where="):
        for model in (node for node in _nodes(subject, path) if isinstance(node, ast.ClassDef)):
            for call in (node for node in ast.walk(model) if isinstance(node, ast.Call)):
                if (unique := _unique_columns(call)) and limits_attempts(model.name, *unique):
                    yield Evidence(True, text, subject.at(Place(path, call.lineno)))


def _unique_columns(call: ast.Call) -> tuple[list[str], str] | None:
    """The columns and the condition of Django's or SQLAlchemy's unique constraint or index."""
    name, keywords = dotted(call).rpartition(".")[2], {each.arg or "": each.value for each in call.keywords}
    if name == "UniqueConstraint":
        columns = getattr(keywords.get("fields"), "elts", call.args)
    elif name == "Index" and getattr(keywords.get("unique"), "value", None) is True:
        columns = call.args[1:]
    else:
        return None
    conditions = [value for keyword, value in keywords.items() if keyword == "condition" or keyword.endswith("_where")]
    return [ast.unparse(each) for each in columns], " ".join(map(ast.unparse, conditions))


def _alerts(subject: Subject) -> Iterator[Evidence]:
    sources, vocabulary = subject.service.sources, subject.project.code.vocabulary

    def measures_age(text: str) -> bool:
        is_open = vocabulary.first_of(_OPEN_STATES, text)
        return bool(_AGE.search(text) and is_open and vocabulary.first_of(_PAYMENTS, text))

    rule_files = [path for path in sources.other_files if path.endswith((".yml", ".yaml", ".rules"))]
    alerts = [
        Evidence(True, "a Prometheus rule alerts on the age of unsettled payments", _at(subject, path, match))
        for path in _holding(subject, rule_files, b"alert:")
        for match in _ALERT.finditer(_text(subject, path))
        if (expression := _EXPRESSION.search(match[0])) and measures_age(expression[1])
    ]
    yield from alerts
    for path in _holding(subject, sources.python_files, b"auge("):
        for match in _METRIC.finditer(_text(subject, path)):
            if measures_age(match[1]):
                text = f"the metric `{match[1]}` is kept" + (
                    "" if alerts else ", but no alert on it is in the repository"
                )
                yield Evidence(bool(alerts) or None, text, _at(subject, path, match))


def _settlements(subject: Subject) -> Iterator[Evidence]:
    for path in _holding(subject, subject.project.code.money_files, b"econcil"):
        for function in _functions(subject, path) if _SETTLEMENT.search(_text(subject, path)) else ():
            used = [dotted(node) for node in ast.walk(function) if isinstance(node, ast.Name | ast.Attribute)]
            if "reconcil" in function.name.lower() and any(map(_SETTLEMENT.search, used)):
                text = f"{function.name}() reconciles with the provider's settlement data"
                yield Evidence(True, text, subject.at(Place(path, function.lineno)))


def _tests(subject: Subject) -> Iterator[Evidence]:
    vocabulary = subject.project.code.vocabulary
    on_the_way = {function.name for flow in subject.money_flows for function in flow.functions}
    entrances = {name for name in on_the_way if not vocabulary.is_one("common_methods", name)}
    entrances |= {each.route.path for each in subject.chains if each.route.path}
    tests = [path for path in subject.service.sources.test_files if path.endswith(".py")]
    for path in _holding(subject, tests, b"drill", b"Timeout", b"ConnectionReset", b"Disconnected", b"APIConnection"):
        for function in _functions(subject, path):
            calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
            used = {dotted(call).rpartition(".")[2] for call in calls}
            used |= {str(each.value) for call in calls for each in call.args if isinstance(each, ast.Constant)}
            if function.name.startswith("test") and used & entrances and any(map(_loses_reply, ast.walk(function))):
                text = f"{function.name}() loses the reply on the way to a money call"
                yield Evidence(True, text, subject.at(Place(path, function.lineno)))


def _loses_reply(node: ast.AST) -> bool:
    """A drill's step, or an error that is raised, handed to a mock or assigned to one."""
    if isinstance(node, ast.Call) and dotted(node).endswith("drill.script"):
        return any(getattr(each, "value", None) in _LOSING_STEPS for each in node.args)
    error = (
        node.exc if isinstance(node, ast.Raise) else node.value if isinstance(node, ast.keyword | ast.Assign) else None
    )
    errors = getattr(error, "elts", [error])
    # A bare `Timeout(...)` that is assigned or passed as `timeout=` is a client's setting.
    is_setting = "timeout" in (getattr(node, "arg", None) or dotted(getattr(node, "targets", [None])[0])).lower()
    return not is_setting and any(_LOST_REPLY.search(dotted(each).rpartition(".")[2]) for each in errors)

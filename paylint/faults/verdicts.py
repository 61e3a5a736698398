"""What a returned value or an HTTP response says about the payment."""

from functools import partial
from typing import NamedTuple

from paylint.faults.classes import bases, class_variable, defining_class, lineage
from paylint.faults.conditions import outcome_of
from paylint.faults.machine import Machine
from paylint.faults.messages import says_failure, words_in
from paylint.faults.values import Const, Either, Seq, Table, Thing, Value, constant, is_none, number, options, text_of
from paylint.knowledge.vocabulary import Outcome, words
from paylint.program.scopes import Class

_STATUS_CLASSES = {
    "ValidationError": 400,
    "BadRequest": 400,
    "Forbidden": 403,
    "NotFound": 404,
    "NotAllowed": 405,
    "ServerError": 500,
}
_REFUSALS = (400, 402, 422)
_HANDLER_HOOKS = ("exception_handler", "add_exception_handler", "errorhandler", "register_error_handler")


class Verdict(NamedTuple):
    outcome: Outcome
    spelling: str
    state: Const | None = None


def field_verdict(m: Machine, name: str, value: Value) -> Verdict | None:
    """What one field says: `status="failed"`, `success=False`, `needs_review=True`."""
    vocabulary = m.vocabulary
    if not isinstance(value, Const):
        return None
    if not isinstance(value.value, bool):
        outcome = outcome_of(m.vocabulary, value) if vocabulary.ends_with("state_fields", name) else None
        return Verdict(outcome, value.spelling, value) if outcome else None
    spelling = f"{name}={value.value}"
    if vocabulary.is_one("success_flags", name):
        return Verdict(Outcome.SUCCESS if value.value else Outcome.FAILURE, spelling)
    if vocabulary.is_one("failure_flags", name) or name.endswith("_failed"):
        return Verdict(Outcome.FAILURE, spelling) if value.value else None
    if value.value:
        return Verdict(Outcome.UNKNOWN, spelling) if (named := vocabulary.outcome(name)) and named.is_open else None
    return Verdict(Outcome.UNKNOWN, spelling) if vocabulary.has("certainty_flags", name) else None


def verdicts(m: Machine, value: Value, depth: int = 2) -> list[Verdict | None]:
    """One for each thing that the value may be."""
    return [_verdict(m, option, depth) for option in options(value)]


def _verdict(m: Machine, value: Value, depth: int) -> Verdict | None:
    if isinstance(value, Either):
        return _strongest([_verdict(m, option, depth) for option in value.options])
    if isinstance(value, Const):
        if value.value is False:
            return Verdict(Outcome.FAILURE, "False")
        outcome = outcome_of(m.vocabulary, value) if value.label or len(words(str(value.value))) <= 2 else None
        return Verdict(outcome, value.spelling, value) if outcome else None
    if not depth:
        return None
    if isinstance(value, Seq) and value.exact and value.items:
        # After the first item, only a state counts: not a flag about something else, nor a message.
        later = [part for part in value.items[1:] if constant(part) is not False and " " not in str(constant(part))]
        parts = [_verdict(m, part, depth) for part in (value.items[0], *later)]
        return _with_status(m, value, _strongest(parts), number(value.items[-1]))
    if isinstance(value, Table):
        return _of_fields(m, m.entries(value), depth)
    return _of_object(m, value, depth) if isinstance(value, Thing) else None


def error_as_result(m: Machine, value: Value) -> Verdict | None:
    """`{"error": text}` and nothing else, where success gives another dictionary: a decline looks just the same."""
    fields = m.entries(value) if isinstance(value, Table) else {}
    if set(fields) != {"error"} or is_none(fields["error"]):
        return None
    named = m.vocabulary.outcome(text) if isinstance(text := constant(fields["error"]), str) else None
    return None if named and named.is_open else Verdict(Outcome.FAILURE, '{"error": ...}')


def _strongest(found: list[Verdict | None]) -> Verdict | None:
    """An open state explains a `success=False` beside it."""
    known = [verdict for verdict in found if verdict]
    return min(
        known,
        key=lambda verdict: (not verdict.outcome.is_open, not verdict.outcome.is_failure, verdict.state is None),
        default=None,
    )


def _of_fields(m: Machine, fields: dict[str, Value], depth: int) -> Verdict | None:
    found = [field_verdict(m, name, option) for name, value in fields.items() for option in options(value)]
    found += [
        _verdict(m, value, depth - 1)
        for name, value in fields.items()
        if name in ("data", "content", "detail", "body") and isinstance(value, Table)
    ]
    return _strongest(found)


def _of_object(m: Machine, thing: Thing, depth: int) -> Verdict | None:
    arguments = thing.arguments
    if thing.exact:
        own = _of_fields(m, m.entries(thing), depth) or _by_name(m, thing.name)
        return _with_status(m, thing, own, _own_status(m, thing))
    if arguments is None:
        return None
    if thing.library and m.vocabulary.is_one("refusal_errors", thing.name):
        return Verdict(Outcome.FAILURE, thing.name)
    if not is_response(m, thing):
        return _of_fields(m, arguments.keywords, depth) or (None if m.entries(thing) else _by_name(m, thing.name))
    payloads = [_verdict(m, part, depth) for part in arguments.positional if not isinstance(part, Const)]
    pages = [
        text_of(part) for part in arguments.positional if isinstance(constant(part), str) and " " not in text_of(part)
    ]
    payloads += [
        Verdict(Outcome.FAILURE, f'the page "{page}"') for page in pages if m.vocabulary.has("failure_pages", page)
    ]
    return _with_status(m, thing, _strongest([*payloads, _of_fields(m, arguments.keywords, depth)]), http_status(thing))


def http_status(response: Value) -> float | None:
    """The status that a view's return value sets: 200 where it sets none, and None where it cannot be known."""
    if isinstance(response, Seq) and len(response.items) > 1:
        return number(response.items[1])
    if not isinstance(response, Thing):
        return 200
    if response.arguments is None:
        return None
    if given := response.arguments.get("status") or response.arguments.get("status_code"):
        return number(given) if not isinstance(constant(given), str) else 200
    named = next((status for name, status in _STATUS_CLASSES.items() if name in response.name), 200)
    return next(filter(None, map(number, response.arguments.positional)), named)


def _by_name(m: Machine, name: str) -> Verdict | None:
    """`PaymentFailed(...)`, `Result.unknown(...)`."""
    outcome = m.vocabulary.outcome(name)
    named = outcome and (outcome.is_open or m.vocabulary.has("failure_pages", name))
    return Verdict(outcome, f"{name}()") if outcome and named else None


def _with_status(m: Machine, response: Value, verdict: Verdict | None, status: float | None) -> Verdict | None:
    """A refusal's status says that the payment failed. A 5xx says so only if its words do."""
    if status == 202:
        return Verdict(Outcome.PROCESSING, "HTTP 202")
    if verdict or status is None or status < 400:
        return verdict
    says_so = status in _REFUSALS or any(says_failure(m, said.subject) for said in words_in(m, [response]))
    return Verdict(Outcome.FAILURE, f"HTTP {status:.0f}") if says_so else None


def _own_status(m: Machine, error: Thing) -> float | None:
    """The status that one of the project's exceptions is answered with. One read from a provider's reply is not."""
    if not (error.cls and "BaseException" in lineage(m, error.cls)):
        return None
    owner = defining_class(m, error.cls, "status_code")
    status = m.entries(error).get("status_code") or (class_variable(m, owner, "status_code") if owner else None)
    code = number(status)
    is_served = code is not None and m.world.remembered((error.cls, "<served>"), partial(_is_served, m, error.cls))
    return code if is_served else None


def _is_served(m: Machine, cls: Class) -> bool:
    """A framework turns it into a response: by its base class, or by a handler that is registered for one."""
    own, outside = bases(m, cls)
    if any(base.endswith(("HTTPException", "APIException")) for base in outside):
        return True
    program, names = m.world.program, "|".join(each.name for each in own)
    files = [path for name in _HANDLER_HOOKS for path in program.files_naming(name)]
    return bool(program.searcher.matching(rf"(?:{'|'.join(_HANDLER_HOOKS)})\(\s*(?:{names})\b", (), files))


def is_response(m: Machine, value: Value) -> bool:
    """An HTTP response of the project's own, or an exception that becomes one."""
    if not isinstance(value, Thing) or value.arguments is None:
        return False
    if value.exact:
        return _own_status(m, value) is not None
    return (
        m.vocabulary.ends_with("reply_calls", value.name)
        or value.name.startswith("HttpResponse")
        or (value.library and m.vocabulary.is_one("refusal_errors", value.name))
        or (value.path.startswith("rest_framework.") and value.name == "ValidationError")
    )

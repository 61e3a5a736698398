"""Calls whose body is not in the project: libraries, and methods of objects of unknown type."""

import ast

from paylint.faults import effects, named_calls
from paylint.faults.attributes import item
from paylint.faults.conditions import narrow
from paylint.faults.dispatch import implementations, only_definition
from paylint.faults.events import Answer, Kind
from paylint.faults.injection import may_fail_later, perform
from paylint.faults.machine import Machine
from paylint.faults.messages import tell
from paylint.faults.outgoing import as_written
from paylint.faults.queries import filters_of, reads_records
from paylint.faults.replies import new_error
from paylint.faults.retries import Retried, asks_for_retry, retry_policy
from paylint.faults.sends import guess, recognise
from paylint.faults.sql import read_sql
from paylint.faults.standard import PURE, call_standard
from paylint.faults.values import (
    FAULT,
    NONE,
    REQUEST,
    SIGNATURE,
    STORED,
    VERIFIED,
    Arguments,
    Callable,
    Filter,
    Fresh,
    Origins,
    Seq,
    Thing,
    Value,
    constant,
    number,
)
from paylint.faults.verdicts import is_response
from paylint.program.scopes import Located


def call_unseen(m: Machine, callee: Thing, arguments: Arguments, node: Located) -> Value:
    if (value := call_standard(m, callee, arguments, node)) is not None:
        return value
    root = callee.path.partition(".")[0]
    if callee.library and root in PURE:
        if (
            callee.name == "update"
            and callee.owner
            and isinstance(node, ast.Call)
            and isinstance(node.func, ast.Attribute)
        ):
            # A hash takes in what it is given.
            narrow(m, node.func.value, callee.owner.tagged(m.deep_origins(arguments.values())))
        return result_of(m, callee, arguments, node)
    if send := recognise(m, callee, arguments, node):
        return perform(m, send, node)
    if (value := _library_object(m, callee, arguments, node)) is not None:
        return value
    is_target = m.plan is not None and m.plan.path[-1].site.node is node
    if not is_target and (found := implementations(m, callee, arguments, node)):
        return call_any(m, found, arguments, node)
    written = as_written(callee, node)
    if named_calls.is_quiet(m, written):
        return NONE
    if send := guess(m, callee, arguments, node):
        return perform(m, send, node)
    if m.effects and m.frame.side < 3 and (method := only_definition(m, callee, arguments)):
        return m.call(method, arguments, node)
    asks_for_retry(m, callee, arguments, node)
    may_fail_later(m, node, name=written)
    return _described(m, callee, arguments, node)


def call_any(m: Machine, candidates: list[Callable], arguments: Arguments, node: Located) -> Value:
    """Call each of the functions that a call may mean; on the way to the fault, only the planned one."""
    planned = [each for each in candidates if m.plan and any(link.callee is each.function for link in m.plan.path)]
    if m.effects and not planned:
        # What follows is much the same for each, and one shows that a provider is called.
        candidates = candidates[:1]
    return m.alternatives(
        (m.state.copy(), lambda each=each: m.call(each, arguments, node)) for each in [*(planned or candidates)]
    )


def _library_object(m: Machine, callee: Thing, arguments: Arguments, node: Located) -> Value | None:
    """Calls that configure a client, verify a webhook, or apply a retry policy."""
    owner, name, given = callee.owner, callee.name, arguments.positional
    if owner and name == "update" and owner.name == "headers":
        m.store(owner.ident, {**m.entries(given[0] if given else None), **arguments.keywords})
        return NONE
    if not callee.library:
        return None
    if (
        given
        and isinstance(given[0], Callable)
        and callee.arguments
        and (policy := retry_policy(m, callee, m.site(node)))
    ):
        wrapped = Retried(given[0], policy, given[0].function)
        return wrapped if name[:1].islower() else m.call(wrapped, Arguments(given[1:], arguments.keywords), node)
    profile = m.world.knowledge.profile_of(callee.path)
    if profile is None:
        return None
    if (match := profile.match(callee.path)) and match[0] in ("verify", "check"):
        if match[0] == "verify":
            m.record(Kind.VERIFY, node, subject=name)
        origins = m.deep_origins(arguments.values()) - {REQUEST} | {VERIFIED, SIGNATURE}
        return Thing("event", m.new_ident(node), origins)
    if owner is None:
        return None
    if name in ("add_header", "add_unredirected_header") and len(given) == 2:
        m.store((owner.ident, "headers"), {constant(given[0]): given[1]})
    elif given and name in (
        "mount",
        "request_body",
        *profile.timeout.client,
        *profile.key.names,
        profile.resends.keyless_switch,
    ):
        m.store(owner.ident, {name: Seq(tuple(given)) if name == "mount" else given[0]})
    else:
        return None
    return NONE


def _described(m: Machine, callee: Thing, arguments: Arguments, node: Located) -> Value:
    """Judge a call by its name and arguments."""
    name, owner = callee.name, callee.owner
    key = arguments.positional[0] if arguments.positional else None
    if owner and name == "get" and isinstance(constant(key), str) and key and not owner.cls:
        found = item(m, owner, key, node)
        default = arguments.get("default", 1)
        return (
            call_standard(m, Thing("os.getenv", "", library=True), arguments, node) or found
            if number(default)
            else found
        )
    if callee.path == "frappe.throw":
        tell(m, arguments.values(), node)
        raise m.leave("raise", new_error(m, node, "frappe.ValidationError", m.chosen(NONE).origins, {}))
    result = result_of(m, callee, arguments, node)
    if not m.effects:
        return result
    if statement := read_sql(m, arguments, node):
        conditions: Origins = frozenset(Filter(m.next_serial(), each) for each in statement.conditions)
        result = result.changed(origins=conditions | {STORED})
        effects.ran_sql(m, node, statement, result)
    elif callee.path == "dataclasses.replace" and key:
        named_calls.called(m, node, "update", key, Arguments(keywords=arguments.keywords))
    elif is_response(m, result):
        if name == "abort":
            raise m.leave("raise", result)
    elif name[:1].islower() or name[:1] == "_":
        named_calls.called(
            m, node, name, result if m.vocabulary.is_one("create_calls", name) else owner or NONE, arguments
        )
    return result


def _reads_own_records(m: Machine, callee: Thing) -> bool:
    if not (reads_records(m, callee.name) or callee.name in ("get_or_create", "update_or_create", "update")):
        return False
    if STORED in callee.origins:
        return True
    from_outside = any(origin in (REQUEST, VERIFIED, FAULT) or isinstance(origin, Answer) for origin in callee.origins)
    return not from_outside and not m.world.knowledge.profile_of(callee.path) and callee.name != "join"


def result_of(m: Machine, callee: Thing, arguments: Arguments, node: Located) -> Thing:
    name, vocabulary = callee.name, m.vocabulary
    origins = callee.origins | m.deep_origins(arguments.values(), 2)
    cls = None
    if vocabulary.is_one("query_calls", name):
        cls = callee.cls or getattr(arguments.get("", 0), "cls", None)
    # The same query gives the same row each time that it runs; anything else is made anew.
    ident = (node, "result") if not callee.library or cls else m.new_ident(node)
    if not callee.library or callee.path.partition(".")[0] not in PURE:
        if cls or _reads_own_records(m, callee):
            ident = (node, "result")
            # A record is not tainted by what it was looked up with.
            origins = frozenset(origin for origin in origins if isinstance(origin, Filter)) | {STORED}
        if name in ("create", "acreate"):
            ident = m.new_ident(node)
            m.store(ident, dict(arguments.keywords))
            origins = origins - {FAULT} | {
                Fresh(m.next_serial(), "row", m.site(node), f"a new {cls.name if cls else 'record'}")
            }
        elif m.effects and reads_records(m, name):
            origins |= filters_of(m, callee, arguments, node)
    truthy = True if name[:1].isupper() or name in ("create", "acreate") else None
    return Thing(
        f"{callee.path}()", ident, origins, callee, arguments, m.site(node), callee.library, cls, truthy=truthy
    )

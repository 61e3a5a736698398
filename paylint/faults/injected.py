"""Calls on a provider of unknown type: one that was injected, or an SDK with no profile."""

from paylint.faults.events import Answer, Send
from paylint.faults.keys import may_hide_key
from paylint.faults.machine import Machine
from paylint.faults.outgoing import Outgoing
from paylint.faults.purposes import OTHER, may_be_provider_method, of_method
from paylint.faults.values import Thing, among, constant
from paylint.knowledge.vocabulary import words
from paylint.program.scopes import Function

_CLIENTS = ("provider_objects", "maybe_provider_objects")
_WHOLE_RECORDS = ("payment_records", "maybe_payment_records", "payable_records", "request_objects")


def injected_send(call: Outgoing) -> Send | None:
    m, callee = call.m, call.callee
    vocabulary, name = m.vocabulary, callee.name
    if name[:1].isupper() or name.startswith("_") or among(callee.origins, Answer) or _is_query(call):
        return None
    if (callee.library and m.world.knowledge.profile_of(callee.path)) or not may_be_provider_method(vocabulary, name):
        return None
    if name == "get" and isinstance(constant(call.arguments.get("", 0)), str):
        return None
    is_sure = _is_on_provider(call)
    if not (is_sure or is_on_client(call)) or (not callee.library and _is_implemented_here(m, name)):
        return None
    *owners, _ = call.written.removeprefix("self.").split(".")
    # In `client.refunds.create`, `refunds` says what is created.
    resource = owners[-1] if owners and not any(vocabulary.ends_with(kind, owners[-1]) for kind in _CLIENTS) else ""
    fields = call.fields_without_signature()
    purpose = of_method(call.evidence(fields, " ".join(_owners(call))), name, resource, is_sure)
    if purpose == OTHER:
        return None
    send = call.send(purpose, f"{'.'.join([*owners[-2:], name])}()", m.world.knowledge.unknown_provider, None, fields)
    objects = [field.name for field in fields if isinstance(field.value, Thing)]
    takes_record = any(vocabulary.is_one(kind, each) for each in objects for kind in _WHOLE_RECORDS)
    send.key_may_be_hidden = takes_record or may_hide_key(fields)
    return send


def _owners(call: Outgoing) -> list[str]:
    """The names that lead to the method: as it is written, then as its receiver was reached."""
    return [*call.written.split(".")[:-1], *call.callee.path.replace("()", "").split(".")[:-1]]


def _is_query(call: Outgoing) -> bool:
    owners = _owners(call)
    is_on_odoo_model = "env" in (*owners[-4:], *call.written.split(".")) and call.callee.name in ("search", "create")
    return is_on_odoo_model or not {"objects", "query", "models"}.isdisjoint([*owners[-1:], *call.written.split(".")])


def is_on_client(call: Outgoing) -> bool:
    return any(call.m.vocabulary.ends_with(kind, owner) for owner in _owners(call) for kind in _CLIENTS)


def _is_on_provider(call: Outgoing) -> bool:
    vocabulary, root = call.m.vocabulary, call.callee.path.partition(".")[0].lower()
    if call.callee.library and (vocabulary.has("provider_names", root) or root.endswith("pay")):
        return True
    written = call.written.split(".")[:-1]
    if any(vocabulary.is_one("provider_names", owner) for owner in written):
        return True
    near = [owner for owner in (*_owners(call)[-2:], *written[-2:]) if not owner.endswith(("providers", "gateways"))]
    return any(vocabulary.ends_with("provider_objects", owner) for owner in near)


def _is_implemented_here(m: Machine, name: str) -> bool:
    """The project's own method of this name is known, and makes no call. A plain `charge` may be a stand-in's."""
    if len(words(name)) == 1:
        return False
    callers = {frame.scope.parent for frame in m.frame.stack()}
    found = [each for each in m.world.program.functions_named(name) if each.owner and each.owner not in callers]
    return any(_is_real_implementation(m, each) for each in found)


def _is_real_implementation(m: Machine, method: Function) -> bool:
    assert method.owner
    if method.is_stub or "Timeout" in method.source or "NotImplemented" in method.source:
        return False
    if m.vocabulary.has("stand_ins", method.qualname) or m.vocabulary.ends_with("calling_layers", method.owner.name):
        return False
    # A base class whose implementations are all elsewhere answers "not supported".
    return "abstractmethod" not in method.decorator_names and not m.vocabulary.quotes(
        "unsupported_phrases", method.source
    )

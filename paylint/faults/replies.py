"""Replies and errors from a provider, as the code that receives them sees them."""

from paylint.faults.events import Body, ErrorClass, Reply, Send
from paylint.faults.machine import DeadEnd, Machine
from paylint.faults.state import Slots
from paylint.faults.values import FAULT, NONE, Const, Origins, Text, Thing, Value, number, options
from paylint.knowledge.profile import Profile
from paylint.knowledge.vocabulary import words
from paylint.program.scopes import Located

# The fields that an error body has. It has no id, amount or data.
_ERROR_FIELDS = {
    "error",
    "errors",
    "message",
    "msg",
    "detail",
    "details",
    "description",
    "code",
    "status",
    "type",
    "reason",
    "name",
}
# Marks an error whose attributes are all on the heap, so that `getattr` with a default can be decided.
COMPLETE = "<complete>"
# The status of a reply that went well: whichever 2xx the code expects.
ANY_SUCCESS = "2xx"


def qualified(profile: Profile, name: str, root: str = "") -> str:
    """The full name of an exception class that a profile lists."""
    return (
        name.removeprefix("builtins.") if "." in name or not profile.imports else f"{root or profile.imports[0]}.{name}"
    )


def library_root(send: Send) -> str:
    root = send.callee.path.partition(".")[0]
    return root if send.profile.http and root in send.profile.imports else ""


def new_error(m: Machine, node: Located, kind: ErrorClass, origins: Origins, attributes: Slots) -> Thing:
    ident = m.new_object(node, {name: value.tagged(origins) for name, value in attributes.items()})
    if isinstance(kind, str):
        return Thing(f"{kind}()", ident, origins, library=True, truthy=True)
    return Thing(f"{kind.name}()", ident, origins, cls=kind, truthy=True)


def error_with_reply(m: Machine, node: Located, kind: ErrorClass, reply: Reply) -> Thing:
    attributes: Slots = {name: Body(name) for name in ("code", "error", "errors")}
    attributes |= {"response": reply, "json_body": Body(), "body": Body()}
    attributes |= dict.fromkeys(("message", "user_message", "http_body"), reply_attribute(reply, "text"))
    attributes |= dict.fromkeys(reply.send.profile.reply.status, reply.status)
    return new_error(m, node, kind, reply.origins, attributes)


def transport_error(m: Machine, node: Located, kind: ErrorClass, send: Send) -> Thing:
    blank: Slots = dict.fromkeys(send.profile.reply.blank, NONE)
    return new_error(
        m, node, kind, frozenset({FAULT}), {**blank, **({COMPLETE: NONE} if isinstance(kind, str) else {})}
    )


def _status(reply: Reply) -> float:
    return number(options(reply.status)[0]) or 200


def reply_is_truthy(reply: Reply) -> bool:
    return _status(reply) < 400 or not reply.send.profile.reply.falsy_on_error


def reply_attribute(reply: Reply, name: str) -> Value:
    status = _status(reply)
    flags = {
        "ok": status < 400,
        "is_success": status < 300,
        "is_error": status >= 400,
        "is_client_error": 400 <= status < 500,
        "is_server_error": status >= 500,
    }
    if name in ("status_code", "status", "code"):
        return reply.status.tagged(reply.origins)
    if name in flags:
        return Const(flags[name], reply.origins)
    if reply.body == "ok" or name in ("headers", "request", "url", "elapsed"):
        return Thing(f"response.{name}", (reply.send, name), reply.origins - {FAULT})
    if name in ("text", "content", "reason", "reason_phrase", "data"):
        return Text("{the body of an error reply}" if reply.body == "error" else "<html>{}", reply.origins)
    return Body(name if name in _ERROR_FIELDS else "", origins=reply.origins)


def reply_method(m: Machine, reply: Reply, name: str, node: Located) -> Value:
    profile, root = reply.send.profile, library_root(reply.send)
    if name == "raise_for_status":
        if _status(reply) >= 400:
            kind = qualified(profile, profile.reply.status_error or "builtins.Exception", root)
            m.note(node, f"raise_for_status() raises {kind}")
            raise m.leave("raise", error_with_reply(m, node, kind, reply))
        return reply
    if name == "json":
        return parse_json(m, reply, node, qualified(profile, profile.reply.json_error, root))
    if name == "getresponse":
        return reply
    return reply_attribute(reply, {"read": "content", "getcode": "status", "get": "response"}.get(name, name))


def parse_json(m: Machine, source: Reply | Text, node: Located, error: str = "json.JSONDecodeError") -> Value:
    body = source.body if isinstance(source, Reply) else "html" if source.pattern.startswith("<html>") else "error"
    if body == "empty":
        return Body(empty=True, origins=source.origins)
    if body == "html":
        m.note(node, f"the error page is not JSON, which raises {error}")
        raise m.leave("raise", new_error(m, node, error, source.origins, {"response": NONE, COMPLETE: NONE}))
    return Body(origins=source.origins) if body == "error" else parsed_answer(source.origins)


def parsed_answer(origins: Origins) -> Thing:
    """The parsed body of a reply that went well."""
    return Thing("reply", object(), origins - {FAULT}, truthy=True)


def body_field(body: Body, key: object) -> Value | None:
    """A field of an error body, or None for one that it does not have."""
    if body.empty:
        return body
    if not isinstance(key, str):
        return body
    parts = words(key)
    present = (
        key in _ERROR_FIELDS
        or (parts[:1] == ("error",))
        or (len(parts) == 2 and parts[1] in ("message", "description"))
    )
    return Body(key, origins=body.origins) if present else None


def body_is_truthy(body: Body) -> bool:
    # Where `status` is a flag, it is false in an error.
    return not body.empty and body.key != "status"


def missing_key(m: Machine, node: Located, origins: Origins, error: str = "KeyError") -> DeadEnd:
    m.note(node, f"the expected value is not there, which raises {error}")
    return m.leave("raise", new_error(m, node, error, origins, {COMPLETE: NONE}))


def any_success() -> Value:
    return Const(200, label=ANY_SUCCESS)

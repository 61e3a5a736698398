"""The provider that a test scripts: it executes, remembers keys, and loses replies on request."""

import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from urllib.parse import unquote

from .ledger import Attempt, Charge, describe_double_charges
from .messages import Delivery, Reply, Request, json_reply
from .server import Server
from .shapes import PRESETS, Body, error_body

STEPS = ("succeed", "decline", "refuse", "stall", "reset", "truncate", "500", "502", "in_flight")
_DELIVERIES = {
    "stall": Delivery.STALL,
    "in_flight": Delivery.STALL,
    "reset": Delivery.RESET,
    "truncate": Delivery.TRUNCATE,
}
_KEY_HEADER = re.compile("idempoten|paypal-request-id")
_SEARCH_TERM = re.compile(r"""([\w.]+)(?:\[['"](.+?)['"]\])?:['"](.*?)['"]""")

_SERVER_ERROR = json_reply(500, error_body("api_error", "internal_error", "Something went wrong on our side."))
_BAD_GATEWAY = Reply(502, "<html><body><h1>502 Bad Gateway</h1></body></html>", "text/html")
_KEY_MISMATCH = json_reply(400, error_body("idempotency_error", "key_reused", "This key was sent with other fields."))
_KEY_IN_USE = json_reply(409, error_body("idempotency_error", "idempotency_key_in_use", "This key is in progress."))
_NOT_FOUND = json_reply(404, error_body("invalid_request_error", "resource_missing", "No such charge."))


@dataclass(frozen=True)
class _Saved:
    charge: Charge
    reply: Reply


class Provider:
    """A real HTTP server on loopback. A GET is a lookup; any other request moves money."""

    def __init__(self) -> None:
        # The header or body field that holds the idempotency key, when the usual names do not.
        self.key_name: str | None = None
        self._lock = threading.Lock()
        self._steps = ["succeed"]
        self._has_refused = False
        self._shape = PRESETS["generic"]
        self._stubs: dict[str, Reply] = {}
        self._executed: list[Charge] = []
        self._attempts: list[Attempt] = []
        self._saved: dict[str, _Saved] = {}
        self._server = Server(self._answer)
        self._server.listen()
        self.url = "http://{}:{}".format(*self._server.address)

    def __enter__(self) -> "Provider":
        return self

    def __exit__(self, *exception: object) -> None:
        self._server.close()

    def script(self, *steps: str) -> None:
        """Say what happens to each money call from now on. The last step repeats."""
        if not steps:
            raise ValueError(f"a script needs at least one step: {_choices(STEPS)}")
        for step in steps:
            if step not in STEPS:
                raise ValueError(f"unknown step {step!r}; the steps are {_choices(STEPS)}")
        if "refuse" in steps[:-1]:
            raise ValueError(
                "'refuse' must be the last step, because a closed port cannot count attempts; "
                "call script() again to end the refusal"
            )
        self._server.drain()
        with self._lock:
            self._steps = list(steps)
            self._set_port()

    def shape(
        self,
        preset: str = "generic",
        *,
        success: Body | None = None,
        decline: Body | None = None,
        decline_status: int = 402,
    ) -> None:
        """Choose the replies' JSON. `success` and `decline` are given the `Charge` and return a body."""
        if preset not in PRESETS:
            raise ValueError(f"unknown preset {preset!r}; the presets are {_choices(PRESETS)}")
        base = PRESETS[preset]
        self._shape = replace(
            base, success=success or base.success, decline=decline or base.decline, decline_status=decline_status
        )

    def stub(self, path: str, body: object, status: int = 200) -> None:
        """Give a fixed reply at a path that moves no money, such as a token endpoint. It takes no step."""
        self._stubs[path] = json_reply(status, body)

    def finish_in_flight(self) -> None:
        """Complete the charges that an `in_flight` step left running."""
        for charge in self._drained_ledger():
            charge.in_flight = False

    def update_search(self) -> None:
        """Let search catch up: until this is called it finds no new charge."""
        for charge in self._drained_ledger():
            charge.searchable = not charge.in_flight

    def expire_keys(self) -> None:
        """Pass the provider's key retention: a replay is then a new charge."""
        self._server.drain()
        self._saved.clear()

    @property
    def charges(self) -> list[Charge]:
        """The mutations that moved money, with those in flight, which will."""
        return [charge for charge in self._drained_ledger() if not charge.declined]

    @property
    def attempts(self) -> list[Attempt]:
        """Every money call that arrived, in order."""
        self._server.drain()
        return list(self._attempts)

    def assert_charged_at_most_once(self, per: str | None = None) -> None:
        """Fail if one intent was charged twice. An intent is an endpoint and, if given, a value of the field `per`."""
        __tracebackhide__ = True
        attempts = self.attempts
        if not attempts and not self._has_refused:
            raise AssertionError(f"no money call reached the drill; is the client pointed at {self.url}?")
        if report := describe_double_charges(self.charges, attempts, per):
            raise AssertionError(report)

    def _drained_ledger(self) -> list[Charge]:
        self._server.drain()
        return list(self._executed)

    def _set_port(self) -> None:
        if self._steps[0] == "refuse":
            self._has_refused = True
            self._server.refuse()
        else:
            self._server.listen()

    def _answer(self, request: Request) -> Reply:
        with self._lock:
            if request.path in self._stubs:
                return self._stubs[request.path]
            return self._look_up(request) if request.method == "GET" else self._mutate(request)

    def _mutate(self, request: Request) -> Reply:
        step = self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]
        # Before the reply goes out, or a quick retry would find the port still open.
        self._set_port()
        if step == "refuse":
            # It connected just before the port closed.
            return replace(_SERVER_ERROR, delivery=Delivery.RESET)
        key = self._key_of(request)
        if key in self._saved:
            reply, result = _replay(self._saved[key], request)
        else:
            reply, result = self._execute(request, key, step)
        self._attempts.append(Attempt(request, key, step, result))
        # A step spoils the reply to a replay too, but leaves what is saved under the key as it is.
        reply = {"500": _SERVER_ERROR, "502": _BAD_GATEWAY}.get(step, reply)
        return replace(reply, delivery=_DELIVERIES.get(step, Delivery.WHOLE))

    def _execute(self, request: Request, key: str | None, step: str) -> tuple[Reply, str]:
        number = len(self._executed) + 1
        charge = Charge(f"ch_{number}", request, key, declined=step == "decline", in_flight=step == "in_flight")
        self._executed.append(charge)
        if step == "500":
            # The provider's own error is saved like any result, as Stripe does. A proxy's 502 is not.
            reply = _SERVER_ERROR
        else:
            reply = json_reply(self._shape.decline_status if charge.declined else 200, self._body(charge))
        if key:
            self._saved[key] = _Saved(charge, reply)
        return reply, "declined" if charge.declined else f"charged as {charge.id}"

    def _key_of(self, request: Request) -> str | None:
        if self.key_name:
            key = request.headers.get(self.key_name.lower()) or request.field(self.key_name)
        else:
            in_headers = (value for name, value in request.headers.items() if _KEY_HEADER.search(name))
            key = next(in_headers, None) or request.field("idempotency_key")
        return str(key) if key else None

    def _look_up(self, request: Request) -> Reply:
        name = unquote(request.path.rstrip("/").rpartition("/")[2])
        if name == "search":
            found = [charge for charge in self._executed if charge.searchable and _matches(charge, request)]
            return json_reply(200, {**dict(self._shape.search_fields), "data": [self._body(each) for each in found]})
        for charge in reversed(self._executed):
            if name in (charge.id, charge.key) and not charge.in_flight:
                return json_reply(200, self._body(charge))
        return _NOT_FOUND

    def _body(self, charge: Charge) -> object:
        return self._shape.decline(charge) if charge.declined else self._shape.success(charge)


def _replay(saved: _Saved, request: Request) -> tuple[Reply, str]:
    first = saved.charge.request
    if (first.method, first.path, first.params) != (request.method, request.path, request.params):
        return _KEY_MISMATCH, "rejected, the key was first sent with another request"
    if saved.charge.in_flight:
        return _KEY_IN_USE, f"rejected, {saved.charge.id} is in flight"
    return saved.reply, f"replayed {saved.charge.id}"


def _matches(charge: Charge, search: Request) -> bool:
    """Search terms are query parameters, or `field:'value'` clauses in `query`, as Stripe writes them."""
    terms = {name: value for name, value in search.params.items() if name not in ("query", "limit")}
    for field, member, value in _SEARCH_TERM.findall(str(search.params.get("query", ""))):
        terms[f"{field}.{member}" if member else field] = value
    if terms.pop("status", None) == "succeeded" and charge.declined:
        return False
    return all(str(charge.request.field(name)) == value for name, value in terms.items())


def _choices(names: Iterable[str]) -> str:
    return ", ".join(repr(name) for name in names)

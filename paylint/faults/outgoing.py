"""A call that may leave the process: what it carries, how its client is set up, and the `Send` that records it."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from paylint.faults.classes import error_classes, evaluate_in
from paylint.faults.events import Link, Send
from paylint.faults.keys import Field, fields_of, find_key, is_blank
from paylint.faults.machine import Machine
from paylint.faults.purposes import Evidence, Purpose
from paylint.faults.retries import transport_retry
from paylint.faults.values import PARAMETER, Arguments, Seq, Table, Thing, Value, constant, options
from paylint.knowledge.profile import Profile
from paylint.knowledge.vocabulary import words
from paylint.program.scopes import Function, Located, Site, dotted

# What is sent in these says nothing of what the request does.
_INCIDENTAL = {"headers", "auth", "meta", "metadata", "notes"}


def as_written(callee: Thing, node: Located) -> str:
    """A call as the source spells it."""
    return dotted(node) if isinstance(node, ast.Call) else callee.path


@dataclass
class Outgoing:
    m: Machine
    callee: Thing
    arguments: Arguments
    node: Located

    @property
    def written(self) -> str:
        return as_written(self.callee, self.node)

    @cached_property
    def configuration(self) -> dict[str, Value]:
        return dict(self._settings_of_client())

    def _settings_of_client(self) -> Iterator[tuple[str, Value]]:
        """The one nearest to the call comes last, and so wins."""
        for link in list(self.callee.chain())[:0:-1]:
            is_constructor = not link.cls and link.name[:1].isupper()
            made = link.arguments if link.arguments and is_constructor else Arguments()
            given = [*(("", value) for value in made.positional), *made.keywords.items()]
            yield from self._settings([*given, *self.m.entries(link).items()], depth=3)

    def _settings(self, pairs: list[tuple[str, Value]], depth: int) -> Iterator[tuple[str, Value]]:
        for name, value in pairs:
            inner = value.items[-1] if name == "mount" and isinstance(value, Seq) and value.items else value
            for part in options(inner) if depth and name != "timeout" else ():
                if isinstance(part, Thing) and part.arguments:
                    yield from self._settings(
                        [*part.arguments.keywords.items(), *self.m.entries(part).items()], depth - 1
                    )
            if name:
                yield name, value

    def fields(self, arguments: Arguments, first_table: str = "") -> list[Field]:
        """All that some arguments hold, outermost first. `first_table` names the first dictionary among them."""
        named = list(arguments.keywords.items())
        for value in arguments.positional:
            is_table = any(isinstance(option, Table) for option in options(value))
            if is_table or (isinstance(value, Thing) and self.m.vocabulary.ends_with("request_objects", value.name)):
                named.append((first_table, value))
                first_table = ""
            else:
                named.append(("[]", value))
        named += [("", arguments.rest)] if arguments.rest else []
        found = (field for name, value in named for field in fields_of(self.m, name, value))
        return sorted(found, key=lambda field: len(field.within))

    def fields_without_signature(self) -> list[Field]:
        """A positional argument is called what its variable is, and any `key` is the idempotency key."""
        node, given = self.node, self.arguments.positional
        written = node.args if isinstance(node, ast.Call) and len(node.args) == len(given) else []
        named = [Field(dotted(each).rpartition(".")[2], value, ()) for each, value in zip(written, given, strict=False)]
        return [_as_key(field) for field in (*self.fields(self.arguments), *named)]

    def evidence(self, fields: list[Field], address: str, provider: Profile | None = None) -> Evidence:
        vocabulary = self.m.vocabulary
        stack = [frame.scope for frame in self.m.frame.stack()[:0:-1] if isinstance(frame.scope, Function)]
        names = {"payment"} if provider else set()
        for field in fields:
            # `"source": "card"` names a kind of instrument, and holds none.
            is_label = isinstance(constant(field.value), str) and field.name in ("source", "card", "token")
            if vocabulary.is_one("pay_later_methods", str(constant(field.value))):
                names.add("redirect")
                continue
            if not is_blank(field.value) and not is_label and _INCIDENTAL.isdisjoint(field.within):
                names.add(field.value.path if field.name == "[]" and isinstance(field.value, Thing) else field.name)
                if isinstance(text := constant(field.value), str) and vocabulary.ends_with(
                    "operation_fields", field.name
                ):
                    names.add(f"={text}")
        return Evidence(vocabulary, stack, names, address)

    def send(
        self,
        purpose: Purpose,
        description: str,
        profile: Profile,
        provider: Profile | None,
        fields: list[Field],
        method: str = "POST",
    ) -> Send:
        m = self.m
        frames = m.frame.stack()[1:]
        path = (*(frame.link for frame in frames if frame.link), Link(m.site(self.node), None))
        send = Send(path, *purpose, description, profile, provider, self.callee, self.arguments, method)
        if purpose.role in ("other", "undecided"):
            send.request = frozenset(() if profile.http else {PARAMETER})
            return send
        send.tries = tuple(Site(frame.scope, each) for frame in frames[::-1] for each in frame.tries[::-1])
        send.deadlines = tuple(deadline for frame in frames for deadline in frame.deadlines)
        send.configuration = tuple(self._settings_of_client())
        note_handlers(m, send)
        if purpose.role == "money":
            send.key = find_key(m, fields, provider, provider is profile, send.operation, send.site)
            body = (each for each in fields if not each.within and each.name not in ("headers", "auth", "timeout"))
            send.request = m.deep_origins(field.value for field in body)
            send.resent_by = transport_retry(m, profile, method, self.configuration, self.node)
        return send


def _as_key(field: Field) -> Field:
    parts = words(field.name)
    is_key = parts[-1:] == ("key",) and {"api", "secret", "public"}.isdisjoint(parts)
    return field._replace(name="idempotency_key") if is_key and not field.within else field


def note_handlers(m: Machine, send: Send) -> None:
    """What an unknown provider raises is judged by the classes that the handlers round it name."""
    if send.profile in (m.world.knowledge.unknown_provider, m.world.knowledge.unknown_client):
        for site in send.tries:
            named = [evaluate_in(m, site.scope, each.type) for each in getattr(site.node, "handlers", ()) if each.type]
            m.world.handled[site] = [error for value in named for error in error_classes(m, value)]

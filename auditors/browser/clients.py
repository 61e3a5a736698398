"""Which client a name stands for (axios, ky or an instance of either), and with what options."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

from ..values import Value
from .expressions import Code, Package, Program
from .script import Script

LIBRARIES = ("axios", "ky")
_MAX_DERIVATIONS = 10


@dataclass(frozen=True)
class Client:
    library: str
    options: Value
    # The call that made the instance; None for the library itself.
    made: Code | None = None


def overlaid(options: Value, more: Value) -> Value:
    """`more` on top. Options that are passed on from a caller are taken not to change those that are written."""
    members = {**dict(options.items()), **dict(more.items())}
    return Value(members, options.place, partial=options.partial or more.partial or more.unknown)


class Clients:
    def __init__(self, program: Program, setup: Iterable[Script]) -> None:
        """`setup` holds the scripts that name a library, and so may change its defaults or add retries."""
        self._program = program
        self._defaults: dict[Code | str, list[tuple[str, Code]]] = {}
        self._retries: dict[Code | str, Value] = {}
        for script in setup:
            self._note_defaults(script)
            self._note_retries(script)

    def named(self, script: Script, index: int) -> Client | None:
        """The client that the name at a token stands for, with the defaults that were assigned to it."""
        client = self._resolve(script, index, 0)
        return client and replace(client, options=self._with_defaults(client, None))

    def retries(self, client: Client) -> Value | None:
        """The options of the axios-retry that is attached to a client."""
        return self._retries.get(client.made or client.library)

    def _resolve(self, script: Script, index: int, depth: int) -> Client | None:
        name = script.token(index)
        meaning = self._program.meaning(script, name, index)
        if isinstance(meaning, Code) and (meaning.words[:1] != ["require"] or len(meaning.words) < 3):
            return self._made_by(meaning, depth + 1) if depth < _MAX_DERIVATIONS else None
        if isinstance(meaning, Code):
            name = meaning.words[2][1:-1]
        elif isinstance(meaning, Package):
            name = meaning.name
        return Client(name, Value({}, script.place(index))) if name in LIBRARIES else None

    def _made_by(self, code: Code, depth: int) -> Client | None:
        script, (start, end) = code
        if end - start == 1:
            return self._resolve(script, start, depth)
        if code.words[1:3] not in ([".", "create"], [".", "extend"]):
            return None
        parent = self._resolve(script, start, depth)
        if parent is None:
            return None
        starts_afresh = parent.library == "ky" and code.words[2] == "create"
        options = replace(
            Value({}, parent.options.place) if starts_afresh else self._with_defaults(parent, code),
            place=script.place(start),
        )
        for argument in script.arguments(start + 2) or ():
            options = overlaid(options, self._program.value(Code(script, argument)))
        return Client(parent.library, options, code)

    def _with_defaults(self, client: Client, before: Code | None) -> Value:
        """An instance copies its parent's defaults as they stand, so later lines of that file do not reach it."""
        assigned = {
            key: self._program.value(code)
            for key, code in self._defaults.get(client.made or client.library, ())
            if before is None or (code.script is before.script and code.span < before.span)
        }
        return overlaid(client.options, Value(assigned, client.options.place))

    def _note_defaults(self, script: Script) -> None:
        for index in script.occurrences("defaults"):
            is_assignment = [script.token(index + offset) for offset in (-1, 1, 3)] == [".", ".", "="]
            if is_assignment and (client := self._resolve(script, index - 2, 0)):
                assignment = (script.tokens[index + 2], Code(script, script.expression(index + 4)))
                self._defaults.setdefault(client.made or client.library, []).append(assignment)

    def _note_retries(self, script: Script) -> None:
        for index in script.occurrences("axiosRetry"):
            arguments = script.arguments(index) or []
            if arguments and (client := self._resolve(script, arguments[0].end - 1, 0)):
                place = script.place(index)
                options = self._program.value(Code(script, arguments[1])) if arguments[1:] else Value({}, place)
                self._retries[client.made or client.library] = replace(options, place=place)

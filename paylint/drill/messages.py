"""What passes between the HTTP server and the provider behind it."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    # Names are in lower case.
    headers: Mapping[str, str]
    # The query string and the JSON or form body together.
    params: Mapping[str, Any]

    def field(self, name: str) -> Any:
        """A parameter by its dotted name: `metadata.order` is nested in JSON and `metadata[order]` in a form."""
        first, *rest = name.split(".")
        form_name = first + "".join(f"[{part}]" for part in rest)
        if form_name in self.params:
            return self.params[form_name]
        value: Any = self.params
        for part in (first, *rest):
            value = value.get(part) if isinstance(value, Mapping) else None
        return value


class Delivery(Enum):
    """How much of a reply reaches the client."""

    WHOLE = auto()
    STALL = auto()
    RESET = auto()
    TRUNCATE = auto()


@dataclass(frozen=True)
class Reply:
    status: int
    body: str
    content_type: str = "application/json"
    delivery: Delivery = Delivery.WHOLE


def json_reply(status: int, body: object) -> Reply:
    return Reply(status, json.dumps(body))

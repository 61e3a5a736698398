"""PAY304: one key serves different mutations, or is a constant."""

import re
from collections.abc import Iterator

from paylint.analysis.advice import finding, key_source, way_to
from paylint.analysis.tables import Flow
from paylint.faults.events import Note
from paylint.faults.values import CONFIG, Const, Fresh, among, text_of
from paylint.findings import Finding
from paylint.project import Project


def check(project: Project) -> Iterator[Finding]:
    first_uses: dict[tuple[object, ...], Flow] = {}
    for call, flow in project.code.money_flows():
        send, key = flow.send, flow.send.key
        if (
            key is None
            or not key.certain
            or not project.code.vocabulary.has("key_fields", key.name)
            or "by_idempotency_key" in send.description
        ):
            continue
        if isinstance(key.value, Const) and isinstance(key.value.value, str) and CONFIG not in key.origins:
            message = f"`{key.name}` is a constant, so every {send.noun} after the first gets the first one's answer"
            yield finding("PAY304", call.site, message, f"derive it from {key_source(flow)}", way_to(flow), call)
        elif (source := _source(flow)) and (
            first := first_uses.setdefault(source, flow)
        ).send.operation != send.operation:
            message = (
                f"this {send.noun} is sent with the same key as the {first.send.noun}, "
                "so the provider refuses it or answers with the other's result"
            )
            trail = (Note(first.send.site, f"{first.send.description} is sent with this key"), *way_to(flow))
            yield finding(
                "PAY304", call.site, message, f"add the operation to the key, as in `...:{send.operation}`", trail, call
            )


def _source(flow: Flow) -> tuple[object, ...] | None:
    """What the key is made of, where the same words mean the same value: a named record's field."""
    send = flow.send
    assert send.key
    text = text_of(send.key.value)
    holes = re.findall(r"\{([^{}]*)\}", text)
    if made := [each for each in among(send.key.origins, Fresh) if each.kind == "random"]:
        return flow.entry, text, made[0].site
    is_field = bool(holes) and all(
        "." in hole
        and not hole.startswith(("kwargs", "request", "data", "payload"))
        and "()" not in hole.rpartition(".")[2]
        for hole in holes
    )
    return (send.provider or send.profile, text) if is_field else None

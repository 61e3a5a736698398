"""The two formats of `paylint chain`. `show` turns a project's path into the one to print."""

import json
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from typing import Any

from paylint.chain.hops import HOLE, Hop
from paylint.chain.listing import Entry, Listing, chain_of
from paylint.chain.payments import PaymentChain
from paylint.reports.ladder import draw_ladder
from paylint.reports.text import counted


def render_chains_text(listing: Listing, show: Callable[[str], str], width: int) -> str:
    """With colour codes. Routes that differ only in their path share one ladder."""
    groups: dict[object, list[tuple[str, Entry]]] = defaultdict(list)
    for entry in listing.shown:
        chain, call = chain_of(entry), entry.route.call if isinstance(entry, PaymentChain) else None
        groups[chain.hops, chain.stage, call].append((chain.request.path, entry))
    ladders = [
        draw_ladder(entry, show, width, [each for each in dict(others) if each != path])
        for (path, entry), *others in groups.values()
    ]
    return "\n\n".join([*ladders, *_notices(listing)]) + "\n"


def render_chains_json(listing: Listing, skipped: Mapping[str, str], show: Callable[[str], str]) -> str:
    report = {
        "chains": [_chain_json(entry, show) for entry in listing.shown],
        "skipped": [{"path": path, "reason": reason} for path, reason in skipped.items()],
        "notices": _notices(listing),
    }
    return json.dumps(report, indent=2).replace(json.dumps(HOLE)[1:-1], "?") + "\n"


def _notices(listing: Listing) -> list[str]:
    stages = Counter(chain_of(entry).stage for entry in listing.left_out)
    counts = ", ".join(counted(count, f"{stage} chain") for stage, count in sorted(stages.items()))
    return [f"Left out: {counts}. `--all-stages` shows every chain."] if stages else []


def _chain_json(entry: Entry, show: Callable[[str], str]) -> dict[str, Any]:
    chain = chain_of(entry)
    route = entry.route if isinstance(entry, PaymentChain) else None

    def hop_json(hop: Hop) -> dict[str, Any]:
        timeout = hop.timeout
        return {
            "kind": hop.kind,
            "seconds": timeout.seconds,
            "limit": timeout.limit,
            "resends_post": hop.resend is not None,
            "path": show(timeout.place.path),
            "line": timeout.place.line,
            "name": hop.name,
            "setting": timeout.setting,
            "note": timeout.note,
            "assumed": hop in chain.assumed,
            "may_be_shorter": timeout.may_be_shorter,
        }

    return {
        "route": None if route and route.path is None else chain.request.path,
        "host": chain.request.host,
        "stage": chain.stage or None,
        "budget_seconds": route.budget.seconds if route else None,
        "call": route and {"description": route.description, "path": show(route.call.path), "line": route.call.line},
        "complete": chain.complete,
        "hops": [hop_json(hop) for hop in chain.hops],
        "shortest": chain.shortest and hop_json(chain.shortest),
    }

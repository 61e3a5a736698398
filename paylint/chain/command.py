"""`paylint chain`: shows the hops in front of a route, and which gives up first."""

import json
import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import urlsplit

import click

from paylint.chain.hops import HOLE, Hop, Request
from paylint.chain.ladder import draw_ladder
from paylint.chain.linker import Chain
from paylint.chain.loader import load_linker
from paylint.chain.payments import Joiner, PaymentChain, patience
from paylint.chain.stages import takes_real_payments
from paylint.errors import PaylintError
from paylint.loading import load_project
from paylint.project import Project
from paylint.reports.escaping import printable
from paylint.sources.tree import MAX_FILE_BYTES

STDIN_NAME = "stdin.yaml"


@click.command()
@click.argument("path", type=click.Path(path_type=Path), default=".")
@click.option("--route", metavar="/A/B", help="The path of a POST, as the customer sends it.")
@click.option("--host", metavar="NAME", help="The request's host. Without it, every host is tried.")
@click.option(
    "--rendered",
    type=click.File("rb"),
    multiple=True,
    help="A rendered template to read in the template's place; - for YAML on standard input. May be repeated.",
)
@click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--no-cache", is_flag=True, expose_value=False, help="As for `check`; this command stores no results.")
def chain(path: Path, route: str | None, host: str | None, rendered: Sequence[BinaryIO], output_format: str) -> None:
    """Show the timeouts between a customer and each money call, and which gives up first."""
    if route is not None and not route.startswith("/"):
        raise PaylintError(f"--route takes a path that starts with /, such as /api/pay, not {route!r}")
    project = load_project(path)
    root = project.sources.root
    host = host.lower().partition(":")[0] if host else None
    entries = _entries(project, route and urlsplit(f"//host{route}").path, host, _read_rendered(rendered, root))

    def show(inner: str) -> str:
        return Path(os.path.relpath(root / inner)).as_posix()

    skipped = [{"path": show(each), "reason": reason} for each, reason in sorted(project.sources.skipped.items())]
    if output_format == "json":
        report = {"chains": [_chain_json(entry, show) for entry in entries], "skipped": skipped}
        click.echo(json.dumps(report, indent=2).replace(json.dumps(HOLE)[1:-1], "?"))
    else:
        width = min(shutil.get_terminal_size((100, 24)).columns, 120)
        nothing = f"No config here serves POST {host or ''}{route}." if route else "No proxy, gateway or server found."
        click.echo("\n\n".join(_ladders(entries, show, width)) or printable(nothing))
    for each in skipped:
        click.echo(printable(f"not read: {each['path']}: {each['reason']}"), err=True)
    if skipped:
        raise click.exceptions.Exit(1)


def _entries(
    project: Project, route: str | None, host: str | None, rendered: dict[str, bytes]
) -> Sequence[Chain | PaymentChain]:
    linker = load_linker(project, rendered)
    if route:
        return Joiner(project, linker).of_request(Request(route, host))
    if not project.payment_routes:
        return linker.every_chain(host)
    # A route with several money calls is drawn once, against the slowest.
    slowest: dict[Chain, PaymentChain] = {}
    for payment in Joiner(project, linker).of_every_route(host):
        slowest[payment.chain] = max(slowest.get(payment.chain, payment), payment, key=patience)
    return list(slowest.values())


def _ladders(entries: Sequence[Chain | PaymentChain], show: Callable[[str], str], width: int) -> Iterator[str]:
    """Production first, and one ladder for routes that differ only in their path."""
    groups: dict[tuple[bool, object], list[tuple[str, Chain | PaymentChain]]] = defaultdict(list)
    for entry in entries:
        chain, call = (entry.chain, entry.route.call) if isinstance(entry, PaymentChain) else (entry, None)
        groups[takes_real_payments(chain.stage), (chain.hops, chain.stage, call)].append((chain.request.path, entry))
    for _, [(path, entry), *others] in sorted(groups.items(), key=lambda group: not group[0][0]):
        yield draw_ladder(entry, show, width, [each for each in dict(others) if each != path])


def _read_rendered(files: Sequence[BinaryIO], root: Path) -> dict[str, bytes]:
    rendered = {}
    for file in files:
        is_file = isinstance(name := getattr(file, "name", None), str) and name != "<stdin>"
        path = Path(os.path.relpath(file.name, root)).as_posix() if is_file else STDIN_NAME
        rendered[path] = file.read(MAX_FILE_BYTES + 1)
        if len(rendered[path]) > MAX_FILE_BYTES:
            raise PaylintError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB")
    return rendered


def _chain_json(entry: Chain | PaymentChain, show: Callable[[str], str]) -> dict[str, Any]:
    chain = entry.chain if isinstance(entry, PaymentChain) else entry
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

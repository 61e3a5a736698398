"""`paylint chain`: shows the hops in front of a route, and which gives up first."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urlsplit

import click

from paylint.chain.listing import list_chains
from paylint.cli.terminal import remark, screen, show
from paylint.errors import PaylintError
from paylint.loading import load_project
from paylint.reports.chains import render_chains_json, render_chains_text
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
@click.option("--all-stages", is_flag=True, help="Show development, test and sample chains beside production ones.")
@click.option("--format", "output_format", type=click.Choice(["text", "json"]), default="text", show_default=True)
@click.option("--no-cache", is_flag=True, expose_value=False, help="As for `check`; this command stores no results.")
def chain(
    path: Path, route: str | None, host: str | None, rendered: Sequence[BinaryIO], all_stages: bool, output_format: str
) -> None:
    """Show the timeouts between a customer and each money call, and which gives up first."""
    if route is not None and not route.startswith("/"):
        raise PaylintError(f"--route takes a path that starts with /, such as /api/pay, not {route!r}")
    project = load_project(path)
    root = project.sources.root
    host = host.lower().partition(":")[0] if host else None
    linker = project.read_configs(_read_rendered(rendered, root))
    asked = route and urlsplit(f"//host{route}").path
    listing = list_chains(project.sources, project.payment_routes, linker, asked, host, all_stages=all_stages)

    def shown(inner: str) -> str:
        return Path(os.path.relpath(root / inner)).as_posix()

    skipped = {shown(each): reason for each, reason in sorted(project.sources.skipped.items())}
    if output_format == "json":
        show(render_chains_json(listing, skipped, shown))
    elif listing.shown:
        text = render_chains_text(listing, shown, min(shutil.get_terminal_size((100, 24)).columns, 120))
        show(text if screen().colour else click.unstyle(text))
    else:
        nothing = f"No config here serves POST {host or ''}{route}." if route else "No proxy, gateway or server found."
        show(printable(nothing) + "\n")
    for each, reason in skipped.items():
        remark(f"not read: {each}: {reason}")
    if skipped:
        raise click.exceptions.Exit(1)


def _read_rendered(files: Sequence[BinaryIO], root: Path) -> dict[str, bytes]:
    rendered = {}
    for file in files:
        is_file = isinstance(name := getattr(file, "name", None), str) and name != "<stdin>"
        path = Path(os.path.relpath(file.name, root)).as_posix() if is_file else STDIN_NAME
        rendered[path] = file.read(MAX_FILE_BYTES + 1)
        if len(rendered[path]) > MAX_FILE_BYTES:
            raise PaylintError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB")
    return rendered

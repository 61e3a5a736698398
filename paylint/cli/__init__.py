"""The `paylint` command. A sub-command's module is imported only when it is used."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from paylint import __version__
from paylint.errors import PaylintError
from paylint.reports.escaping import printable

# Each command's module and summary, so that `--help` imports none of them.
_COMMANDS = {
    "check": ("paylint.cli.check", "Check payment code and the configs in front of it."),
    "chain": ("paylint.cli.chain", "Show which hop in front of a route gives up first."),
    "audit": ("paylint.cli.audit", "Write a report on a whole project."),
    "explain": ("paylint.cli.manual", "Print a rule's manual page."),
    "rules": ("paylint.cli.manual", "List the rules."),
    "completion": ("paylint.cli.manual", "Print a shell completion script."),
}
_OBJECTS_BETWEEN_COLLECTIONS = 2_000_000
# CPython maps and unmaps memory each time that calls cross the end of a 16 kB block of frames, which costs the engine's
# deep recursion an eighth of its time. A first frame of just over 512 kB gets a 1 MB block, with room for all the rest.
_FRAME_SLOTS = 70_000
_EXAMPLES = """\b
Examples:
  paylint check                    check the project in this folder
  paylint check --since main       only what this branch adds
  paylint chain --route /api/pay   which hop gives up first
  paylint explain PAY101           a rule's manual page
"""


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = getattr(import_module(_COMMANDS[cmd_name][0]), cmd_name)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            from paylint.suggestions import did_you_mean

            hint = f"; did you mean `paylint check {args[0]}`?" if os.path.exists(args[0]) else ""
            ctx.fail(printable(f"no command `{args[0]}`{did_you_mean(args[0], _COMMANDS) or hint}"))
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """Every sub-command ends here, so that status 1 always means findings."""
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except PaylintError as error:
            click.echo(f"paylint: {printable(str(error))}", err=True)
            ctx.exit(2)
        except (KeyboardInterrupt, click.Abort):
            click.echo("paylint: interrupted", err=True)
            ctx.exit(130)
        except BrokenPipeError:
            # click ends the run quietly.
            raise
        except Exception:
            import traceback

            for line in traceback.format_exc().splitlines():
                click.echo(printable(line), err=True)
            click.echo("paylint: this is a fault in paylint, not in your code; nothing was checked", err=True)
            ctx.exit(2)


@click.group(cls=_Commands, epilog=_EXAMPLES, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, "--version", "-V", prog_name="paylint", message="%(prog)s %(version)s")
def cli() -> None:
    """Find payment code and configs that treat a timeout as a failure and charge customers twice."""


def main() -> None:
    # Nearly all that an analysis makes lives until its end, so frequent collections, and one at exit, free nothing.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 0, 0)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        # Source lines may hold characters that the console's encoding lacks.
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    _run_cli.__code__ = _run_cli.__code__.replace(co_stacksize=_FRAME_SLOTS)
    _run_cli()


def _run_cli() -> None:
    cli(prog_name="paylint")

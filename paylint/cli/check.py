"""`paylint check`."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from paylint.checking.baseline import read_baseline
from paylint.checking.checker import Checker, prune_baseline, record_baseline
from paylint.checking.running import Selection
from paylint.checking.sorting import Sorting
from paylint.cli.options import complete_rule, rule_codes
from paylint.cli.terminal import progress_bar, remark, screen, show
from paylint.errors import PaylintError
from paylint.findings import Severity
from paylint.loading import load_services
from paylint.reports.machine import render_github, render_gitlab, render_json
from paylint.reports.report import Report
from paylint.reports.sarif import render_sarif
from paylint.reports.screen import Screen
from paylint.reports.text import counted, remarks, render_concise, render_statistics, render_text, summary
from paylint.writing import write_atomically

_FORMATS: dict[str, Callable[[Report], str]] = {
    "text": lambda report: render_text(report, Screen()),
    "concise": render_concise,
    "json": render_json,
    "sarif": render_sarif,
    "github": render_github,
    "gitlab": render_gitlab,
}
_EXAMPLES = """\b
Examples:
  paylint check
  paylint check shop/views.py --select PAY1,key-per-attempt
  paylint check --write-baseline paylint-baseline.json
  paylint check --baseline paylint-baseline.json
  paylint check --since origin/main
  paylint check --format sarif --output paylint.sarif
  paylint check --diff

Exit status: 0 for no findings, 1 for findings or Python that could not be read, 2 for a wrong call or bad settings.
"""
_FILE = click.Path(dir_okay=False, readable=False, path_type=Path)
_RULES: dict[str, Any] = {"metavar": "RULES", "multiple": True, "callback": rule_codes, "shell_complete": complete_rule}


@dataclass(frozen=True)
class _Options:
    paths: tuple[Path, ...]
    select: frozenset[str] | None
    extend_select: frozenset[str] | None
    ignore: frozenset[str] | None
    form: str
    output: Path | None
    also: tuple[tuple[str, Path], ...]
    statistics: bool
    color: str
    baseline: Path | None
    no_baseline: bool
    write_baseline: Path | None
    prune_baseline: bool
    since: str | None
    fix: bool
    diff: bool
    fail_on: Severity | None
    exit_zero: bool
    no_cache: bool


# Each option, and those that make no sense beside it.
_CONFLICTS = {
    "write_baseline": ("baseline", "prune_baseline", "since", "diff"),
    "no_baseline": ("baseline", "prune_baseline"),
    "diff": ("prune_baseline", "output", "also", "statistics"),
}


@click.command(epilog=_EXAMPLES)
@click.argument("paths", nargs=-1, type=click.Path(readable=False, path_type=Path))
@click.option("--select", **_RULES, help="Run only these: a comma list of codes, prefixes (PAY1), names or ALL.")
@click.option("--extend-select", **_RULES, help="Run these too.")
@click.option("--ignore", **_RULES, help="Do not run these.")
@click.option("--format", "form", type=click.Choice(list(_FORMATS)), default="text", help="Default: text.")
@click.option("--output", "-o", type=_FILE, help="Write that format to a file, and print text.")
@click.option(
    "--also",
    type=(click.Choice(list(_FORMATS)), _FILE),
    multiple=True,
    metavar="FORMAT FILE",
    help="Write another format to a file as well.",
)
@click.option("--statistics", is_flag=True, help="Print counts by rule in place of the text report.")
@click.option("--color", type=click.Choice(["auto", "always", "never"]), default="auto", help="Default: auto.")
@click.option("--baseline", type=_FILE, help="Show only findings that are not in this baseline.")
@click.option("--no-baseline", is_flag=True, help="Do not use the baseline named in the settings.")
@click.option("--write-baseline", type=_FILE, help="Record today's findings as known.")
@click.option("--prune-baseline", is_flag=True, help="Take fixed findings out of the baseline.")
@click.option("--since", metavar="REVISION", help="Show only findings added since branching from a git revision.")
@click.option("--fix", is_flag=True, help="Apply the fixes that are certainly right.")
@click.option("--diff", is_flag=True, help="Print those fixes as a patch and change nothing.")
@click.option("--fail-on", type=click.Choice(["warning", "error"]), help="The least severity that fails the run.")
@click.option("--exit-zero", is_flag=True, help="Exit with 0 even if there are findings.")
@click.option("--no-cache", is_flag=True, help="Neither read nor write stored results.")
@click.pass_context
def check(context: click.Context, /, **given: Any) -> None:
    """Check payment code and the configs in front of it.

    PATHS default to this folder. Each is analysed with its whole project, and a finding is shown if its place or a
    step of its trace is in one of them.
    """
    options = _Options(**given)
    _reject_conflicts(given)
    # A damaged baseline is worth knowing about before a long analysis, and before any fix is written.
    for baseline in (options.baseline, options.write_baseline):
        if baseline and (baseline is options.baseline or baseline.exists()):
            read_baseline(baseline)

    sorting = _sort(options)
    patch = b""
    if options.fix or options.diff:
        from paylint.fixes.fixing import find_fixes

        fixes = find_fixes(sorting)
        if options.diff:
            patch = fixes.as_patch()
        elif fixes.mended:
            fixes.write()
            sorting = _sort(options)
        verb = "Would fix" if options.diff else "Fixed"
        remark(f"{verb} {counted(fixes.mended, 'finding')} in {counted(len(fixes.edits), 'file')}.")
    _update_baselines(sorting, options)

    report = Report.of(sorting, options.fail_on)
    for line in remarks(report):
        remark(line)
    if options.diff:
        show(patch)
    else:
        _deliver(report, options)
    context.exit(int(report.fails and not options.exit_zero))


def _reject_conflicts(given: dict[str, Any]) -> None:
    for option, rivals in _CONFLICTS.items():
        for rival in rivals:
            if given[option] and given[rival]:
                raise PaylintError(f"--{option} cannot be used with --{rival}".replace("_", "-"))
    if given["diff"] and given["form"] != "text":
        raise PaylintError("--diff prints a patch, so it cannot be used with --format")


def _sort(options: _Options) -> Sorting:
    selection = Selection(options.select, options.extend_select or frozenset(), options.ignore or frozenset())
    with progress_bar() as progress:
        checker = Checker(selection, use_cache=not options.no_cache, progress=progress)
        sorting = checker.sort(load_services(options.paths or [Path()]))
        if options.baseline:
            sorting.apply_baseline(options.baseline)
        elif not options.no_baseline and not options.write_baseline:
            sorting.apply_baselines_in_settings()
        if options.since is not None:
            checker.set_aside_older(sorting, options.since)
    return sorting


def _update_baselines(sorting: Sorting, options: _Options) -> None:
    if options.write_baseline:
        size = record_baseline(sorting, options.write_baseline)
        remark(f"Wrote {counted(size, 'finding')} to {options.write_baseline}.")
    if options.prune_baseline:
        if not sorting.fixed:
            raise PaylintError("--prune-baseline needs a baseline, from --baseline or the settings")
        for baseline in list(sorting.fixed):
            remark(f"Took {counted(prune_baseline(sorting, baseline), 'fixed finding')} out of {baseline}.")


def _deliver(report: Report, options: _Options) -> None:
    files = [*options.also, *([(options.form, options.output)] if options.output else [])]
    for form, file in files:
        write_atomically(file, _FORMATS[form](report).encode())
    if options.form != "text" and not options.output:
        show(_FORMATS[options.form](report))
        for line in [*(render_statistics(report).splitlines() if options.statistics else []), summary(report)]:
            remark(line)
    elif options.statistics:
        show(f"{render_statistics(report)}{summary(report)}\n")
    else:
        show(render_text(report, screen(options.color)))

"""`paylint audit`."""

from pathlib import Path

import click

from paylint.cli.terminal import progress_bar, remark, screen, show
from paylint.reports.screen import Screen
from paylint.reports.text import remarks
from paylint.writing import write_atomically

_BY_SUFFIX = {".html": "html", ".htm": "html", ".md": "markdown", ".json": "json"}
_EXAMPLES = """\b
Examples:
  paylint audit
  paylint audit --output audit.html
  paylint audit services/billing --format markdown --no-source

Exit status: 0 for no findings, 1 for findings or Python that could not be read, 2 for a wrong call or bad settings.
"""


@click.command(epilog=_EXAMPLES)
@click.argument("path", type=click.Path(readable=False, path_type=Path), default=".")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "markdown", "html"]),
    help="Default: what the name of the output file ends in, or else text.",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    help="Write the report to a file, and print the summary.",
)
@click.option("--no-source", is_flag=True, help="Leave source excerpts out.")
@click.option("--no-baseline", is_flag=True, help="Report the findings in the baseline too.")
@click.option("--exit-zero", is_flag=True, help="Exit with 0 even if there are findings.")
@click.option("--no-cache", is_flag=True, expose_value=False, help="Changes nothing: an audit stores no results.")
def audit(
    path: Path, form: str | None, output: Path | None, no_source: bool, no_baseline: bool, exit_zero: bool
) -> None:
    """Report whether the integration can charge someone twice, and where to start."""
    # The engine is slow to import, and `--help` does without it.
    from paylint.audit.building import build_audit
    from paylint.audit.rendering import render
    from paylint.audit.summary import render_summary

    form = form or _BY_SUFFIX.get(output.suffix.lower() if output else "", "text")
    with progress_bar() as progress:
        found, report = build_audit(path, progress, with_source=not no_source, with_baseline=not no_baseline)
    for line in remarks(report):
        remark(line)
    if output:
        write_atomically(output, (render_summary(found, Screen()) if form == "text" else render(found, form)).encode())
    # Documents go out as bytes: they are UTF-8 whatever the console is.
    show(render_summary(found, screen()) if output or form == "text" else render(found, form).encode())
    if output:
        remark(f"Wrote {output}.")
    elif form == "text":
        remark("`paylint audit --output audit.html` writes the whole report.")
    raise click.exceptions.Exit(int(report.fails and not exit_zero))

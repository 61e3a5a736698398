"""`paylint explain`, `paylint rules` and `paylint completion`."""

import click
from click.shell_completion import get_completion_class

from paylint.catalogue import all_rules, find_rule
from paylint.cli.options import complete_rule
from paylint.cli.terminal import screen, show


@click.command(epilog="\b\nExamples:\n  paylint explain PAY101\n  paylint explain key-per-attempt")
@click.argument("rule", shell_complete=complete_rule)
def explain(rule: str) -> None:
    """Print a rule's manual page, by code or name."""
    page = find_rule(rule).page
    output = screen()
    if output.colour and output.width:
        from rich.console import Console
        from rich.markdown import Markdown

        Console(width=min(output.width, 110)).print(Markdown(page, code_theme="ansi_dark"))
    else:
        show(page)


@click.command()
@click.option("--format", "form", type=click.Choice(["text", "json"]), default="text", show_default=True)
def rules(form: str) -> None:
    """List the rules."""
    if form == "json":
        from paylint.reports.machine import to_json

        fields = ("code", "name", "severity", "on_by_default", "summary")
        show(to_json([{field: getattr(rule, field) for field in fields} for rule in all_rules().values()]))
        return
    output = screen()
    name_width = max((len(rule.name) for rule in all_rules().values()), default=0)
    for rule in all_rules().values():
        label = f"{rule.code}  {rule.name:{name_width}}  {rule.severity if rule.on_by_default else 'off':8}"
        hanging = len(label) + 1 if (output.width or 0) > 2 * len(label) else 8
        show("".join(f"{line}\n" for line in output.labelled(label, rule.summary, hanging, bold=True)))


@click.command(epilog='\b\nExample, for ~/.bashrc:\n  eval "$(paylint completion bash)"')
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and rules."""
    completer = get_completion_class(shell)
    assert completer, "click knows every shell on offer"
    show(completer(context.find_root().command, {}, "paylint", "_PAYLINT_COMPLETE").source() + "\n")

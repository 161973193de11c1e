"""`lmspn COMMAND`, which imports only the command that it runs."""

from importlib import import_module

import click

_COMMANDS = {
    "rescore": ("rescoring", "Choose better transcripts from a recogniser's output."),
    "wer": ("rescoring", "Count word errors, and compare systems."),
    "tune": ("rescoring", "Fit the weights of rescoring to references."),
    "decode": ("rescoring", "Turn audio into n-best lists."),
    "text": ("lmspn", "Turn documents into one sentence a line."),
    "ngram": ("lmspn", "Estimate an n-gram model."),
    "train": ("lmspn", "Train a sum-product network."),
    "ppl": ("lmspn", "Measure models' perplexity on a text."),
    "generate": ("lmspn", "Sample sentences from models."),
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        return import_module(f"{_COMMANDS[cmd_name][0]}.cli.{cmd_name}").main

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(name, summary) for name, (_, summary) in _COMMANDS.items()])


@click.group("lmspn", cls=_Commands, invoke_without_command=True, subcommand_metavar="COMMAND ...")
@click.version_option(package_name="lmspn", message="lmspn %(version)s")
@click.pass_context
def main(ctx: click.Context) -> None:
    """\b
    Example:
      lmspn rescore nbest.txt --kn5 lm.bin -o better.txt

    Correct a speech recogniser's output with language models. `lmspn COMMAND --help` explains a
    command, and lmspn-COMMAND runs it too.
    """
    if not ctx.invoked_subcommand:
        click.echo(ctx.get_help())

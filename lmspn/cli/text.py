import logging

import click

from lmspn.cli.common import INPUT, Command
from lmspn.errors import LmspnError
from lmspn.files import write_atomically

log = logging.getLogger(__name__)


@click.command(cls=Command, example="lmspn-text documents/ -o train.txt")
@click.argument("paths", metavar="RAW...", type=INPUT, nargs=-1, required=True)
@click.option("-o", "--output", default="-", metavar="FILE", help="[default: stdout]")
@click.option("--language", default="en", show_default=True, help="A code such as de or pt_BR.")
@click.option("--keep-case", is_flag=True, help="For a recogniser that writes capitals.")
@click.option("--keep-digits", is_flag=True, help="For a recogniser that writes 1984 and $3.50.")
@click.option("--keep-lines", is_flag=True, help="Never join a line to the next.")
def main(paths: tuple[str, ...], output: str, language: str, **keep: bool) -> None:
    """Turn RAW documents, files or folders, into one spoken-style sentence a line.

    A document is text, HTML, Markdown, RTF, Word, PDF, subtitles, or JSON or CSV with a `text`.
    """
    from lmspn.text.preparation.preparer import Preparer

    prepared = Preparer(language, **keep).read(paths)
    sentences = words = 0
    with write_atomically(output) as file:
        for sentence in prepared:
            file.write(" ".join(sentence).encode() + b"\n")
            sentences, words = sentences + 1, words + len(sentence)
        if not sentences:
            raise LmspnError(f"{', '.join(paths)}: there are no words to write.")
    log.info("%s sentences, %s words", f"{sentences:,}", f"{words:,}")

"""What all commands share: their help, messages on stderr, and how they end."""

import atexit
import errno
import gc
import logging
import os
import re
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from lmspn import overwriting
from lmspn.cli.parameters import INPUT, MODEL, MODELS, Number, Section, device_option, options
from lmspn.errors import LmspnError

__all__ = ["INPUT", "MODEL", "MODELS", "Command", "Number", "Section", "device_option", "options"]

_OUTPUTS = ("output", "report", "changes")  # the parameters that name files to write
_OPTIONS = Section("Options")
# As in [0<=x<=1]. A refusal gives the range, so help need not.
_RANGE = re.compile(r"(; )?([-+\de.]+<=?)?x[<>]=?[-+\de.]+(?=]$)")

log = logging.getLogger(__name__)


class Command(click.Command):
    """Adds -q and -v, turns bad input and system faults into one line, and guards the inputs.

    With `writes_folders`, the output may be a folder.
    """

    def __init__(
        self, *arguments: Any, example: str = "", writes_folders: bool = False, **settings: Any
    ) -> None:
        super().__init__(*arguments, **settings)
        self.example, self.writes_folders = example, writes_folders
        self.params += [
            click.Option(["-q", "--quiet"], is_flag=True, help="Print only warnings on stderr."),
            click.Option(["-v", "--verbose"], is_flag=True, help="Print routine detail too."),
        ]

    def format_help_text(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if self.example:
            with formatter.section("Example"):
                formatter.write("".join(f"  {line}\n" for line in self.example.splitlines()))
        super().format_help_text(ctx, formatter)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[Section, list[tuple[str, str]]] = {_OPTIONS: []}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (row := parameter.get_help_record(ctx)):
                row = row[0].removesuffix(" RANGE"), _RANGE.sub("", row[1]).removesuffix("[]")
                sections.setdefault(getattr(parameter, "section", _OPTIONS), []).append(row)
        for section in sorted(sections, key=lambda section: section.last):
            with formatter.section(section.title):
                formatter.write_dl(sections[section])

    def invoke(self, ctx: click.Context) -> Any:
        # Idle torch threads otherwise spin, which is twenty times slower once a core is shared.
        os.environ.setdefault("OMP_WAIT_POLICY", "passive")
        gc.set_threshold(200_000)  # by default, a tenth of a run looks for cycles in vain
        atexit.register(gc.freeze)  # and so does the exit, among torch's objects
        quiet, verbose = ctx.params.pop("quiet"), ctx.params.pop("verbose")
        level = logging.WARNING if quiet else logging.DEBUG if verbose else logging.INFO
        outputs = [ctx.params[name] for name in _OUTPUTS if ctx.params.get(name) is not None]
        with (
            _one_line_errors(),
            _unwinding_on_signals(),
            _messages(level) as stderr,
            overwriting.guarding(outputs, folders=self.writes_folders),
        ):
            for path in ctx.meta.get("inputs", ()):  # others are refused as they are found
                overwriting.check_input(path)
            for name in filter(os.path.isfile, () if ctx.params.get("resume") else outputs):
                if name != "-" and os.path.getsize(name) and not overwriting.descriptor_of(name):
                    log.info("%s will be replaced when this run ends", name)
            super().invoke(ctx)
        if stderr.skipped:
            raise click.ClickException(
                f"some input was skipped, as {stderr.skipped:,} of the warnings above "
                f"{'says' if stderr.skipped == 1 else 'say'}. The rest is done."
            )


class _Stderr(logging.Handler):
    skipped = 0

    def emit(self, record: logging.LogRecord) -> None:
        self.skipped += hasattr(record, "skipped")
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + record.getMessage(), err=True)


@contextmanager
def _messages(level: int) -> Iterator[_Stderr]:
    handler = _Stderr()
    before = {logger: logger.level for logger in map(logging.getLogger, ("lmspn", "rescoring"))}
    for logger in before:
        logger.setLevel(level)
        logger.addHandler(handler)
    try:
        yield handler
    finally:
        for logger, earlier in before.items():
            logger.setLevel(earlier)
            logger.removeHandler(handler)


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """Ends on a kill or a closed terminal as on Ctrl-C, so that partial files are removed."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    before = {
        number: signal.signal(number, lambda number, _: sys.exit(128 + number))
        for number in numbers
        if signal.getsignal(number) != signal.SIG_IGN  # as under nohup
    }
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


@contextmanager
def _one_line_errors() -> Iterator[None]:
    try:
        yield
    except LmspnError as error:
        raise click.ClickException(str(error)) from None
    except BrokenPipeError:
        raise  # click ends quietly
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        if error.errno in (errno.ENOSPC, errno.EDQUOT) and not place:
            place = f"writing the output or to TMPDIR ({tempfile.gettempdir()}): "
        raise click.ClickException(f"{place}{error.strerror or error}.") from None
    except MemoryError:
        raise click.ClickException("out of memory.") from None

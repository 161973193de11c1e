"""What all commands share: error handling, messages on stderr, and the model options."""

import atexit
import gc
import logging
import math
import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from lmspn.errors import LmspnError
from lmspn.loading import load
from lmspn.mixture import Mixture

F = TypeVar("F", bound=Callable[..., Any])

_RECIPE_OUTPUT = Path("exp/ptb")

log = logging.getLogger(__name__)


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(prefix + record.getMessage(), err=True)


_STDERR = _Stderr()


class Command(click.Command):
    """Turns bad input and system faults into one line on stderr."""

    def invoke(self, ctx: click.Context) -> Any:
        for package in ("lmspn", "rescoring"):
            logging.getLogger(package).setLevel(logging.INFO)
            logging.getLogger(package).addHandler(_STDERR)
        gc.set_threshold(200_000)  # by default, a tenth of a run looks for cycles in vain
        atexit.register(gc.freeze)  # and so does the exit, among torch's objects
        # Unwind on a scheduler's kill as on Ctrl-C, so that partial files are removed.
        previous = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
        try:
            return super().invoke(ctx)
        except LmspnError as error:
            raise click.ClickException(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}.") from None
        except MemoryError:
            raise click.ClickException("out of memory.") from None
        finally:
            signal.signal(signal.SIGTERM, previous)


class Number(click.FloatRange):
    """A FloatRange that refuses NaN and infinity."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number

    def _describe_range(self) -> str:
        return "" if self.min is None and self.max is None else super()._describe_range()


def options(*decorators: Callable[[F], F]) -> Callable[[F], F]:
    def apply(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return apply


device_option = click.option(
    "--device", default="auto", show_default=True, help="auto, cpu or cuda[:N]."
)
model_options = options(
    click.option("--spn", metavar="FILE", help="An SPN from lmspn-train."),
    click.option("--kn5", metavar="FILE", help="An ARPA, gzipped ARPA or KenLM binary model."),
    click.option(
        "--spn-weight", type=Number(0, 1), help="The SPN's share of the mixture.  [default: 0.5]"
    ),
    device_option,
)


def load_or_default(
    spn: str | None, kn5: str | None, spn_weight: float | None, device: str
) -> Mixture:
    if spn is None and kn5 is None:
        spn, kn5 = _default_models()
    return load(spn, kn5, spn_weight=0.5 if spn_weight is None else spn_weight, device=device)


def _default_models() -> tuple[str | None, str | None]:
    """(SPN, KN5) from the environment, else from the PTB recipe's output. Says which."""
    spn, kn5 = os.environ.get("LMSPN_SPN") or None, os.environ.get("LMSPN_KN5") or None
    source = "LMSPN_SPN and LMSPN_KN5"
    if not (spn or kn5):
        source = "the PTB recipe's output"
        here = Path.cwd().parts[-2:] == _RECIPE_OUTPUT.parts
        paths = (Path("." if here else _RECIPE_OUTPUT, name) for name in ("model.pt", "ptb.arpa"))
        spn, kn5 = (str(path) if path.exists() else None for path in paths)
    if not (spn or kn5):
        raise LmspnError(
            "no model. Give --spn or --kn5, set LMSPN_SPN or LMSPN_KN5, or run recipes/ptb/run.sh."
        )
    log.info("using %s, from %s", " and ".join(filter(None, (spn, kn5))), source)
    return spn, kn5


def refuse_overwriting(output: str | Path, *inputs: str | Path | None) -> None:
    target = Path(output)
    if target.is_dir():
        raise LmspnError(f"{output} is a folder. Give -o a file name.")
    for path in filter(None, inputs):
        if target.is_file() and Path(path).exists() and target.samefile(path):
            raise LmspnError(f"{output} is also an input. Give -o another name.")

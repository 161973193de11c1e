"""Times whole processes, and prints a comparison as a table row."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import click

FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
PARTS = ("dev", "test")

exp_option = click.option("--exp", type=FOLDER, default="exp/ptb", help="The PTB recipe's output.")
speech_option = click.option(
    "--speech",
    type=FOLDER,
    required=True,
    help="Holds words.txt, first_pass.arpa.gz, dev/ and test/.",
)
repeats_option = click.option(
    "--repeats", type=click.IntRange(1), default=3, help="The median counts."
)


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # peak resident memory
    output: str


def measure(*command: object, repeats: int = 1) -> Cost:
    """Runs a command, taking lmspn's own from beside this interpreter."""
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    times = []
    for _ in range(repeats):
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as messages:
            started = time.perf_counter()
            process = subprocess.Popen(
                list(map(str, command)),
                stdout=output,
                stderr=messages,
                env=os.environ | {"PATH": path},
            )
            _, status, usage = os.wait4(process.pid, 0)
            times.append(time.perf_counter() - started)
            output.seek(0)
            messages.seek(0)
            if status:
                raise click.ClickException(f"{command[0]} failed:\n{messages.read()[-2000:]}")
            text = output.read()
    return Cost(statistics.median(times), usage.ru_maxrss / 1024, text)


def row(*cells: str) -> None:
    click.echo(f"| {' | '.join(cells)} |")


def heading(*cells: str) -> None:
    row(*cells)
    click.echo("|---" * len(cells) + "|")

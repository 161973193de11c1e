"""How the commands start and end."""

import logging
import os
import signal
import subprocess
import time
from importlib.metadata import version
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from lmspn.cli.common import INPUT, Command
from lmspn.cli.main import main as umbrella
from lmspn.errors import skip
from lmspn.files import write_atomically
from tests.helpers import command_line, write

COMMANDS = ["ngram", "train", "ppl", "generate", "rescore", "tune", "wer"]


def wait_for_output(process):
    """Until the command holds the output `out`."""
    while process.poll() is None and not os.path.exists(".out.lock"):
        time.sleep(0.02)
    time.sleep(0.3)


def without(module, *arguments):
    before = f"import sys; sys.modules[{module!r}] = None"
    return subprocess.run(command_line(*arguments, before=before), capture_output=True, text=True)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_needs_no_torch(command):
    assert "Usage:" in without("torch", command, "--help").stdout


def test_kn5_alone_needs_no_torch(toy):
    assert (
        "a b" in without("torch", "rescore", write("n.txt", "u -1 -1 a b\n"), "--kn5", toy).stdout
    )
    assert "1.58" in without("torch", "ppl", write("t.txt", "a b\n"), "--kn5", toy).stdout


def test_training_needs_no_kenlm(text, valid):
    done = without(
        "kenlm", "train", text, "--valid", valid, "-o", "m.pt", "--preset", "paper", "--epochs", 1
    )
    assert done.returncode == 0, done.stderr


def test_closed_pipe_is_quiet():
    nbest = write("n.txt", "".join(f"u{n} -1 -1 a b\n" for n in range(20_000)))
    with subprocess.Popen(
        command_line("rescore", nbest), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert b"Error" not in process.stderr.read()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("options", [[], ["-o", "/dev/full"]])
def test_full_disk_is_one_message(options):
    line = command_line("rescore", write("n.txt", "u -1 -1 a\n"), *options)
    with open("/dev/full", "w") as full:
        done = subprocess.run(line, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith("No space left on device.\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_interruption_leaves_no_file(number):
    default = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)"
    line = command_line("rescore", "-", "-o", "out", before=default)
    with subprocess.Popen(line, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        wait_for_output(process)
        process.send_signal(number)
        assert b"Traceback" not in process.stderr.read()
    assert process.returncode != 0
    assert os.listdir() == []


def test_skipped_input_ends_with_status_1_and_keeps_the_output():
    @click.command(cls=Command)
    @click.option("--output")
    def main(output):
        with write_atomically(output) as file:
            logging.getLogger("lmspn").info("result")
            logging.getLogger("rescoring").debug("detail")
            skip("b.txt: cut short")
            file.write(b"a\n")

    for flags, said in {(): ["result"], ("-q",): [], ("-v",): ["result", "detail"]}.items():
        result = CliRunner().invoke(main, ["--output", "out", *flags])
        assert result.stderr.splitlines()[:-1] == [*said, "Warning: b.txt: cut short"]
        assert (result.exit_code, Path("out").read_text()) == (1, "a\n")
        os.remove("out")


def test_a_folder_of_outputs_spares_the_inputs():
    @click.command(cls=Command, writes_folders=True)
    @click.argument("source", type=INPUT)
    @click.option("--output")
    def main(source, output):
        with write_atomically(Path(output, "a.srt")) as file:
            file.write(b"new")

    write("old/a.srt", "old")
    assert CliRunner().invoke(main, ["old/a.srt", "--output", "new/"]).exit_code == 0
    assert "also an input" in CliRunner().invoke(main, ["old/a.srt", "--output", "old"]).stderr
    assert [Path(folder, "a.srt").read_text() for folder in ("old", "new")] == ["old", "new"]


def test_one_command_lists_and_runs_the_others(toy):
    def lmspn(*arguments):
        result = CliRunner().invoke(umbrella, list(map(str, arguments)))
        assert result.exit_code == 0
        return result.stdout

    assert all(f"\n  {command} " in lmspn() for command in COMMANDS)
    assert lmspn("--version") == f"lmspn {version('lmspn')}\n"
    assert "1.58" in lmspn("ppl", write("t.txt", "a b\n"), "--kn5", toy)

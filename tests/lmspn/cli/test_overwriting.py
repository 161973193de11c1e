"""No output lands on a file that the run reads."""

import os
import subprocess
from pathlib import Path

import pytest

from tests.helpers import command_line, refusal, run, write
from tests.lmspn.cli.test_commands import wait_for_output

LATTICE = "u\n0 1 a 1,2,\n1\n\n"
LIST = "u -1 -1 a\n"


@pytest.mark.parametrize(
    ("victim", "arguments"),
    [
        ("dec/lat.1", ["dec", "-o", "dec/lat.1"]),
        ("dec/lat.1", ["dec", "--report", "dec/../dec/lat.1"]),
        ("dec/lat.1", ["ark:dec/lat.1", "-o", "dec/lat.1"]),
        ("dec/lat.1", ["lat.scp", "-o", "dec/lat.1"]),
        ("dec/lat.1", ["dec", "-o", "soft"]),
        ("dec/lat.1", ["soft", "-o", "hard"]),
        ("esp/1best_recog/score", ["esp", "-o", "esp/1best_recog/score"]),
        ("list", ["dec", "--kn5", "list", "-o", "list"]),
        ("list", ["dec", "--ref", "list", "--report", "list"]),
    ],
)
def test_an_input_is_refused_as_output_by_any_name(victim, arguments):
    files = {"dec/lat.1": LATTICE, "lat.scp": "u dec/lat.1:2\n", "list": LIST}
    files |= {"esp/1best_recog/text": "u a\n", "esp/1best_recog/score": "u -1\n"}
    for name, content in files.items():
        write(name, content)
    os.symlink("dec/lat.1", "soft")
    os.link("dec/lat.1", "hard")
    assert "also an input" in refusal("rescore", *arguments)
    assert Path(victim).read_text() == files[victim]


def test_a_runs_state_is_an_output_too():
    write("texts/m.pt.resume", "a b\n")
    assert "also an input" in refusal("train", "texts", "-o", "texts/m.pt")


def test_an_earlier_result_beside_the_inputs_is_replaced():
    write("dec/lat.1", LATTICE)
    for _ in range(2):
        run("rescore", "dec", "--output-format", "text", "-o", "dec/text")
        run("rescore", "dec", "--output-format", "text", "-o", "text")
    assert Path("dec/text").read_text() == "u a\n"


def test_outputs_are_checked_before_anything_is_read():
    write("file", "")
    assert "cannot write there" in refusal("rescore", "absent", "-o", "file/out")
    assert "is a folder" in refusal("ngram", "absent", "-o", "new/")
    assert "two outputs" in refusal("rescore", "absent", "-o", "out", "--report", "./out")


def test_redirections():
    def rescore(*arguments, **streams):
        line = command_line("rescore", *arguments, "--output-format", "text")
        return subprocess.run(line, stderr=subprocess.PIPE, text=True, **streams)

    lists, results = write("d/list", LIST), write("all.txt", "t b\n")
    with lists.open() as source:
        assert "also an input" in rescore("-", "-o", lists, stdin=source).stderr
    with results.open("a") as appended:
        rescore(lists, "-o", "/dev/stdout", stdout=appended)
    with open("d/out", "w") as beside:
        rescore("d", stdout=beside)
    texts = [Path(name).read_text() for name in (lists, results, "d/out")]
    assert texts == [LIST, "t b\nu a\n", "u a\n"]


def test_a_write_protected_output_is_refused():
    write("out", "old").chmod(0o444)
    assert "out is write-protected" in refusal("rescore", write("list", LIST), "-o", "out")
    assert Path("out").read_text() == "old"


def test_an_output_that_will_be_replaced_is_named():
    said = [run("rescore", write("list", LIST), "-o", "out").stderr for _ in range(2)]
    assert ["out will be replaced" in stderr for stderr in said] == [False, True]


def test_a_second_run_on_an_output_is_refused_until_the_first_ends():
    lists = write("list", LIST)
    with subprocess.Popen(
        command_line("rescore", "-", "-o", "out"), stdin=subprocess.PIPE
    ) as first:
        wait_for_output(first)
        assert "another run is writing" in refusal("rescore", lists, "-o", "./out")
        first.kill()
    run("rescore", lists, "-o", "out")
    assert not Path(".out.lock").exists()

import gzip
import json
import shlex
import subprocess
from pathlib import Path

import pytest

from tests.helpers import ROOT, TOY_ARPA, hypotheses, needs_kaldi, random_lattice, run, shell, write

STEP, REMOVE = (ROOT / "recipes" / "kaldi" / name for name in ("lmrescore_spn.sh", "remove_lm.sh"))
SYMBOLS = ["<eps>", "a", "b", "<unk>", "#0", "<s>", "</s>", "cat"]
WORDS = ["--words", "lang/words.txt"]
# Stands in for run.pl, with one job.
QUEUE = """#!/bin/bash
echo "$@" >>queued
while [[ $1 == --* ]]; do shift 2; done
shift 2
[[ -e dry ]] || "${@//JOB/1}"
"""


@pytest.fixture(autouse=True)
def recipe():
    write("lang/words.txt", "".join(f"{word} {id}\n" for id, word in enumerate(SYMBOLS)))
    lattices = [random_lattice(seed, ["1", "2", "3", "0"])[0] for seed in range(8)]
    write("in put/lat.1.gz", gzip.compress("".join(lattices).encode()))
    write("in put/num_jobs", "1\n")
    write("data/text", "")
    write("local/score.sh", '#!/bin/sh\necho "$@"\n').chmod(0o755)
    write("queue", QUEUE).chmod(0o755)


def make_graph(name):
    # As a decoder's, the lattices have one path for each sentence.
    shell("gunzip <'in put/lat.1.gz' | lattice-determinize --beam=1000 ark:- ark:- >x")
    shell("gzip <x >'in put/lat.1.gz'")
    # No backoff here costs less than its bigram, so the best path through G.fst is the LM's score.
    write("old.arpa", TOY_ARPA)
    if name == "G.fst":
        shell(
            "arpa2fst --disambig-symbol=#0 --read-symbol-table=lang/words.txt old.arpa lang/G.fst"
        )
        return
    ids = {word: str(id) for id, word in enumerate(SYMBOLS)}
    rows = (" ".join(ids.get(f, f) for f in line.split()) for line in TOY_ARPA.splitlines())
    write("ids.arpa", "\n".join(rows) + "\n")
    shell("arpa-to-const-arpa --bos-symbol=5 --eos-symbol=6 --unk-symbol=3 ids.arpa lang/G.carpa")


def step(*options):
    command = [STEP, "--cmd", "./queue", *options, "lang", "data", "in put", "out"]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


def totals(*arguments):
    rows = hypotheses(*arguments, *WORDS, "--nbest", 1000)
    return {(row["id"], row["text"]): row["total"] for row in rows}


@needs_kaldi
@pytest.mark.parametrize("graph", ["G.fst", "G.carpa"])
def test_the_lang_folder_gives_the_scores_of_the_arpa_file(graph, kn5):
    make_graph(graph)
    assert step("--kn5", kn5, "--beam", "none").returncode == 0
    expected = totals("in put", "--kn5", kn5, "--old-lm", "old.arpa", "--lm-scale", 10)
    assert totals("out", "--lm-scale", 10) == pytest.approx(expected, abs=0.02)


@needs_kaldi
@pytest.mark.parametrize("tuning", ["arpa", "removed", "interpolated"])
def test_tuned_weights_give_the_tuned_scores(tuning, kn5):
    make_graph("G.fst")
    shell(f"{REMOVE} lang/G.fst 'in put/lat.1.gz' >removed.ark")
    source = {
        "arpa": ["in put", "--old-lm", "old.arpa", "--old-lm-weight", 0.25],
        "removed": ["removed.ark", "--old-lm-removed"],
        "interpolated": ["in put", "--old-lm-weight", 0.5],
    }[tuning]
    # References that the new model prefers, so that tuning has something to gain.
    chosen = ["--kn5", kn5, "--lm-scale", 50, "--output-format", "text", "-o", "ref.txt"]
    run("rescore", *source, *WORDS, *chosen)
    run("tune", *source, *WORDS, "--kn5", kn5, "--lm-scale", 50, "--ref", "ref.txt", "-o", "w.json")
    weights = json.loads(Path("w.json").read_text())
    assert not weights["keep_first_pass"]
    done = step("--kn5", kn5, "--weights", "w.json", "--beam", "none")
    assert done.returncode == 0, done.stderr
    scored = totals("out", "--lm-scale", 50, "--word-penalty", weights["word_penalty"])
    expected = totals(*source, "--kn5", kn5, "--weights", "w.json")
    assert scored == pytest.approx(expected, abs=0.1)


@needs_kaldi
def test_a_lattice_that_kaldi_drops_fails_the_job(kn5):
    make_graph("G.fst")
    write("in put/lat.1.gz", gzip.compress(b"u \n0 1 1 1,1,\n1\n\nv \n0 1 7 1,1,\n1\n\n"))
    done = step("--kn5", kn5)
    assert done.returncode != 0
    assert "utterance v" in done.stderr
    assert not list(Path("out").glob("lat.*")) and not Path("out/num_jobs").exists()


def test_no_old_lm_is_refused(kn5):
    assert "no G.fst or G.carpa" in step("--kn5", kn5).stderr
    assert not Path("out").exists()


def test_weights_that_keep_the_first_pass_leave_the_lattices_alone(kn5):
    assert step("--kn5", kn5, "--weights", write("w", '{"keep_first_pass": true}')).returncode == 0
    assert Path("out/lat.1.gz").read_bytes() == Path("in put/lat.1.gz").read_bytes()


@pytest.mark.parametrize(
    ("options", "asked", "device"),
    [
        ([], 0, "cpu"),
        (["--device", "auto"], 0, "cpu"),
        (["--use-gpu", "true"], 1, "cuda"),
        (["--device", "cuda"], 1, "cuda"),
        (["--cmd", "./queue --gpu 1"], 1, "auto"),
    ],
)
def test_a_job_uses_only_a_gpu_that_the_queue_gave(options, asked, device, kn5, toy):
    write("dry", "")
    assert step("--kn5", kn5, "--kn5", toy, "--old-lm-weight", 0.5, *options).returncode == 0
    assert Path("queued").read_text().count("--gpu 1 JOB=1:1") == asked
    job = shlex.split(Path("out/rescore.sh").read_text())
    assert job[job.index("--device") + 1] == device
    assert job.count("--kn5") == 2

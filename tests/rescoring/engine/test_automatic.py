"""Weights with no references, and tuned weights that stay safe."""

import json
import random
import select
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import lmspn
import rescoring
from tests.helpers import (
    WORDS,
    best,
    command_line,
    hypotheses,
    refusal,
    run,
    sentences,
    write,
)
from tests.rescoring.api.test_api import Uniform
from tests.rescoring.search.test_lattice_search import lattices, totals

RIGHT, WRONG = "the cat sat on the mat", "the cat sat on the dog"


def lists(count=30, seed=0):
    """The first hypothesis has one wrong word, and the second is right."""
    draw, rows, references = random.Random(seed), [], []
    for number, line in enumerate(sentences(count, seed).replace("<unk>", "dog").splitlines()):
        words = line.split()
        words[2] = draw.choice(["a", "b"])
        rows += [f"u{number} -1 {' '.join(words)}\n", f"u{number} {-1.2 - draw.random()} {line}\n"]
        references.append(f"u{number} {line}\n")
    write("ref", "".join(references))
    return write("n.txt", "".join(rows))


@pytest.fixture
def misfit():
    """A model of the same words, in which "a" and "b" are far the commonest."""
    draw = random.Random(0)
    lines = (" ".join(draw.choices(WORDS, [40, 40] + [1] * 8, k=8)) for _ in range(300))
    lmspn.train_ngram(list(lines), order=2, output="misfit.arpa")
    return "misfit.arpa"


def test_the_total_follows_the_rule(kn5):
    rows = hypotheses(write("n.txt", f"u -1 {WRONG}\nu -1.5 {RIGHT}\n"), "--kn5", kn5)
    assert [row["text"] for row in rows] == [RIGHT, WRONG]
    scores, gains = np.array([[r["acoustic"], r["new_lm"] - r["frequency"]] for r in rows]).T
    fit = min((np.exp(scores) @ gains / np.exp(scores).sum() + 15) / (6 + 15), 1.5)
    expected = scores + [0, 0.3] + 0.375 * fit**2 * gains
    assert [row["total"] for row in rows] == pytest.approx(expected, abs=1e-2)
    assert all(r["total"] == pytest.approx(r["acoustic"] + r["lm_scale"] * r["lm"]) for r in rows)


@pytest.mark.parametrize("option", ["--kn5", "--extra-lm"])
def test_a_model_counts_as_far_as_it_fits(option, kn5, misfit):
    name = "" if option == "--kn5" else "x="
    said = run("rescore", lists(), option, f"{name}{kn5}", "--ref", "ref").stderr
    assert "30 of 30 transcripts changed" in said
    assert "rescored    %WER 0.00" in said
    right = write("right.txt", f"u -1 {RIGHT}\nu -1.1 the cat a on the b\n")
    assert best(right, option, f"{name}{misfit}") == {"u": RIGHT}
    assert best(right, option, f"{name}{misfit}", "--lm-scale", 0.3) != {"u": RIGHT}


def test_a_model_that_knows_no_context_keeps_the_order():
    pairs = [("a b a b", -1.0), ("a", -1.1)]
    assert rescoring.Rescorer(Uniform()).rank(pairs)[0].text == "a b a b"
    assert rescoring.Rescorer(Uniform(), rescoring.Weights(0.3)).rank(pairs)[0].text == "a"


def test_a_better_old_lm_is_kept_on_lists_and_lattices(kn5, misfit):
    model = lmspn.load(kn5=kn5)
    rows = [f"u -50 {sum(model.score(text))} {text}\n" for text in (RIGHT, "the cat a on the b")]
    run("rescore", write("n.txt", "".join(rows)), "-o", "u.slf")
    for name in ("n.txt", "u.slf"):
        assert best(name, "--kn5", misfit) == {"u": RIGHT}
    assert best("n.txt", "--kn5", misfit, "--lm-scale", 10) != {"u": RIGHT}


@pytest.mark.parametrize("kind", ["lists", "lattices"])
def test_shards_change_no_result(kind, kn5, toy):
    job = [lists()] if kind == "lists" else [lattices()[0], "--old-lm", toy, "--allow-oov"]
    whole = hypotheses(*job, "--kn5", kn5)
    parts = [row for n in (1, 2, 3) for row in hypotheses(*job, "--kn5", kn5, "--shard", f"{n}/3")]
    found, expected = ({(r["id"], r["text"]): r["total"] for r in x} for x in (parts, whole))
    assert found == pytest.approx(expected)


def test_lattices_for_kaldi_and_those_without_an_lm_get_the_whole_model(kn5, toy):
    job = [lattices()[0], "--kn5", kn5, "--allow-oov"]
    written = [*job, "--old-lm", toy, "--output-format", "kaldi-text"]
    assert run("rescore", *written).stdout == run("rescore", *written, "--lm-scale", 10).stdout
    assert totals(*job, "--old-lm-removed") == totals(*job, "--old-lm-removed", "--lm-scale", 10)


def test_a_list_with_no_scores_keeps_its_order_and_the_run_says_why(kn5):
    nbest = write("n.json", json.dumps([{"id": "u", "hypotheses": [WRONG, RIGHT]}]))
    result = run("rescore", nbest, "--kn5", kn5, "--output-format", "text")
    assert result.stdout == f"u {WRONG}\n"
    assert "0 of 1 transcripts changed" in result.stderr
    assert "lmspn-tune" in result.stderr


def test_the_same_words_add_up_and_the_recognisers_choice_starts_ahead():
    rescorer = rescoring.Rescorer(Uniform())
    assert rescorer.rank([("a", -1), ("b", -1.1), ("B.", -1.2), ("c", -9)])[0].text == "a"
    scores = dict(rescorer.rank([("a", -1), ("b", -2), ("B.", -2), ("c", -2)]))
    assert scores["b"] - scores["c"] == pytest.approx(np.log(2), abs=1e-3)
    assert rescorer.rank([("a", -9), ("b", -1)])[0].text == "b"


def test_tuned_weights_serve_a_retrained_model_and_give_way_for_another(kn5, misfit):
    run("tune", lists(), "--ref", "ref", "--kn5", kn5, "-o", "w.json")
    lmspn.train_ngram(sentences(125, 1).splitlines(), output="again.arpa")
    retrained = run("rescore", "n.txt", "--weights", "w.json", "--kn5", "again.arpa").stderr
    assert "weights stand" in retrained
    job = ["n.txt", "--kn5", misfit]
    assert hypotheses(*job, "--weights", "w.json") == hypotheses(*job)


@pytest.mark.parametrize("flag", ["--word-penalty=0", "--weight=frequency=0", "--lm-scale=5"])
def test_no_flag_cancels_keep_first_pass(flag, kn5):
    weights = write("w.json", '{"keep_first_pass": true}')
    nbest = write("n.txt", f"u -1 {WRONG}\nu -1 {RIGHT}\n")
    assert best(nbest, "--kn5", kn5, "--weights", weights, flag) == {"u": WRONG}


def test_a_folder_of_weights_and_models_works_wherever_it_is_moved(kn5, spns, monkeypatch):
    write("system/names.txt", "Zbigniew\n")
    models = [shutil.copy(kn5, "system/kn5.arpa"), shutil.copy(spns["subword"], "system/m.pt")]
    flags = ["--kn5", models[0], "--spn", models[1], "--boost", "system/names.txt"]
    run("tune", nbest := lists().absolute(), "--ref", "ref", *flags, "-o", "system/w.json")
    expected = hypotheses(nbest, *flags, "--weights", "system/w.json")
    weights = Path(shutil.move("system", "moved")).absolute() / "w.json"
    monkeypatch.chdir(write("elsewhere/x", "").parent)
    assert hypotheses(nbest, "--weights", weights) == expected
    first = next(rescoring.Rescorer(None, weights).rescore(nbest))
    assert first.nbest(1)[0].score == pytest.approx(expected[0]["total"])


@pytest.mark.parametrize(
    "files",
    [{"extra_lm": {"x": "hf:gpt2"}}, {"kn5": ["-"]}, {"kn5": ["//host/m"]}, {"spn": "m.pt"}],
)
def test_weights_name_only_files_beside_them(files):
    weights = write("w.json", json.dumps({"version": 3, "files": files}))
    message = refusal("rescore", write("n.txt", "u -1 a\n"), "--weights", weights)
    assert "relative" in message or str(Path.cwd()) in message


def test_a_pipe_is_answered_record_by_record(kn5):
    command = command_line("rescore", "-", "--kn5", kn5, "--output-format", "text")
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, **pipes, bufsize=0) as process:
        for id in "uvw":
            rows = [{"text": WRONG, "score": -1}, {"text": RIGHT, "score": -1.5}]
            process.stdin.write(json.dumps({"id": id, "hypotheses": rows}).encode() + b"\n")
            assert select.select([process.stdout], [], [], 120)[0]
            assert process.stdout.readline() == f"{id} {RIGHT}\n".encode()
            process.stdin.write(b"{broken\n" * (id == "v"))
        process.stdin.close()
        assert b"skipped" in process.stderr.read()
    assert process.returncode == 1

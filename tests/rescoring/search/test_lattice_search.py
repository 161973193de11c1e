"""Lattice rescoring against scoring every path on its own."""

import math
from collections import defaultdict

import pytest
from rapidfuzz.distance import Levenshtein

import lmspn
from lmspn.lm import score_sentences
from rescoring.search import expansion
from tests.helpers import WORDS, best, hypotheses, random_lattice, refusal, run, write

SEEDS = range(25)


def lattices(seeds=SEEDS, **options):
    made = [random_lattice(seed, **options) for seed in seeds]
    return write("lat", "".join(text for text, _ in made)), [paths for _, paths in made]


def totals(*arguments):
    found = defaultdict(dict)
    for row in hypotheses(*arguments, "--nbest", 10_000):
        assert row["text"] not in found[row["id"]]
        found[row["id"]][row["text"]] = row["total"]
    return list(found.values())


@pytest.mark.parametrize("name", ["paper", "deep", "subword"])
def test_every_path_gets_its_own_exact_score(name, spns, kn5, toy):
    archive, all_paths = lattices(words=("a", "b", "<eps>"))
    new, old = lmspn.load(spns[name], kn5), lmspn.load(kn5=toy)
    weights = ["--lm-scale", 7, "--word-penalty", 0.5]
    found = totals(archive, "--spn", spns[name], "--kn5", kn5, "--old-lm", toy, *weights)
    for paths, scores in zip(all_paths, found, strict=True):
        change = {
            text: (
                score_sentences(new, [text.split()]) - score_sentences(old, [text.split()])
            ).sum()
            for text in {path[0] for path in paths}
        }
        expected = defaultdict(lambda: -math.inf)
        for text, acoustic, graph in paths:
            total = acoustic + 7 * (graph + change[text] - 0.5 * len(text.split()))
            expected[text] = max(expected[text], total)
        assert scores == pytest.approx(expected, abs=1e-3)
        assert list(scores.values()) == sorted(scores.values(), reverse=True)


@pytest.mark.parametrize("old", [["--old-lm-weight", 0.3], ["--old-lm", "old.arpa"]])
def test_lattices_and_lists_match_text_alike(old, spns, kn5, toy):
    write("old.arpa", toy.read_text())
    archive, all_paths = lattices(
        words=("A", "cat-sat", "zz", "<unk>", "<eps>", "<sil>", ",", "dog.")
    )
    rows = [
        f"u{seed} {acoustic!r} {graph!r} {text}\n"
        for seed, paths in enumerate(all_paths)
        for text, acoustic, graph in paths
    ]
    job = ["--spn", spns["deep"], "--kn5", kn5, *old, "--oov-penalty", 2, "--allow-oov"]
    job += ["--lm-scale", 10]
    as_lists = [
        r["total"] for r in hypotheses(write("n.txt", "".join(rows)), *job) if r["rank"] == 1
    ]
    assert [max(scores.values()) for scores in totals(archive, *job)] == pytest.approx(
        as_lists, abs=1e-3
    )


def test_replacing_a_model_by_itself_changes_nothing(kn5):
    archive, _ = lattices()
    for before, after in zip(
        totals(archive), totals(archive, "--kn5", kn5, "--old-lm", kn5), strict=True
    ):
        assert after == pytest.approx(before, abs=1e-4)


def test_graph_cost_is_never_overwritten(toy):
    archive = write("lat", "u\n0 1 a 3.763,0,\n1\n\n")
    assert hypotheses(archive, "--kn5", toy, "--old-lm", toy)[0]["lm"] == pytest.approx(-3.763)
    message = refusal("rescore", archive, "--kn5", toy)
    assert "--old-lm ARPA" in message
    assert "--old-lm-weight" in message


@pytest.mark.parametrize("beam", [0.01, 2, 1000])
def test_a_beam_drops_paths_but_never_misscores_one(beam, spns, kn5):
    archive, _ = lattices()
    job = [archive, "--spn", spns["deep"], "--kn5", kn5, "--old-lm-weight", 0.2]
    for exact, pruned in zip(totals(*job), totals(*job, "--beam", beam), strict=True):
        assert all(score <= exact[text] + 1e-3 for text, score in pruned.items())
        if beam == 1000:
            assert pruned == pytest.approx(exact, abs=1e-3)


def test_recurrent_search_is_exact_while_histories_stay_apart(spns):
    rows = "".join(
        f"{n} {n + 1} {word} 0,{n + len(word)},\n" for n in range(4) for word in ("a", "cat", "mat")
    )
    job = ["--spn", spns["recurrent"], "--old-lm-weight", 0]
    archive = write("lat", f"u\n{rows}4\n\n")
    assert "approximate" in run("rescore", archive, *job).stderr
    model, found = lmspn.load(spns["recurrent"]), hypotheses(archive, *job, "--beam", 1000)
    expected = [score_sentences(model, [row["text"].split()]).sum() for row in found]
    assert len(found) == 81
    assert [row["new_lm"] for row in found] == pytest.approx(expected, abs=1e-4)


def test_past_the_budget_only_that_lattice_is_pruned(spns, monkeypatch):
    monkeypatch.setattr(expansion, "ARC_BUDGET", 20_000)
    rows = [
        f"{n} {n + 1} {word} 0,{0 if word == 'cat' else 200},\n"
        for n in range(30)
        for word in WORDS
    ]
    archive = write("lat", f"big\n{''.join(rows)}30\n\nsmall\n0 1 a\n1\n\n")
    result = run("rescore", archive, "--spn", spns["deep"], "--old-lm-weight", 0)
    assert result.stdout == "big" + " cat" * 30 + "\nsmall a\n"
    assert "big: pruned" in result.stderr
    assert "small: pruned" not in result.stderr


def test_oracle_equals_the_closest_path():
    archive, all_paths = lattices()
    reference = ["a", "cat", "sat", "b"]
    ref = write("r.txt", "".join(f"u{seed} {' '.join(reference)}\n" for seed in SEEDS))
    errors = sum(
        min(Levenshtein.distance(p[0].split(), reference) for p in paths) for paths in all_paths
    )
    oracle = run("rescore", archive, "--ref", ref).stderr.split("oracle")[1]
    assert f"[ {errors} / 100," in oracle


def test_mbr_can_choose_words_that_no_path_has():
    paths = {"x b c": 0.4, "a y c": 0.3, "a b z": 0.3}
    nbest = write("n.txt", "".join(f"u {math.log(p)} {text}\n" for text, p in paths.items()))
    assert best(nbest, "--mbr") == {"u": "a b c"}


@pytest.mark.parametrize(("scale", "word"), [(10, "a"), (1, "b")])
def test_the_scale_decides_and_is_printed(scale, word):
    result = run(
        "rescore", write("lat", "u\n0 1 a 1.5,20.25,\n0 1 b 2,19,\n1\n\n"), "--lm-scale", scale
    )
    assert result.stdout == f"u {word}\n"
    assert f"lm_scale={scale} " in result.stderr


@pytest.mark.parametrize("options", [[], ["--fast"], ["--mbr"]])
def test_every_utterance_in_is_an_utterance_out(options, toy):
    archive = write("lat", "one\n0\n\nnone\n\ndead\n0 1 a\n0 2 b\n1\n\nodd\n0 1 zz\n1\n\n")
    result = run("rescore", archive, "--kn5", toy, "--old-lm", toy, *options)
    assert result.stdout == "one\nnone\ndead a\nodd zz\n"
    assert "none: the lattice has no complete path" in result.stderr

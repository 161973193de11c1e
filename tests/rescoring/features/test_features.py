"""Each term against its definition, on lists and lattices."""

import json
import math
import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lmspn
import rescoring
from lmspn.lm import score_sentences
from rescoring.features.feature import Feature, Scope
from tests.helpers import (
    LN10,
    TOY_ARPA,
    WORDS,
    best,
    hypotheses,
    perplexities,
    refusal,
    run,
    write,
)
from tests.rescoring.search.test_lattice_search import lattices, totals


def by_text(*arguments):
    return {row["text"]: row for row in hypotheses(*arguments)}


def test_built_in_terms_are_shown_and_count_only_when_weighed(toy):
    job = [write("n.txt", "u -1 a b\nu -1 A xyz, [noise]\n"), "--kn5", toy, "--lm-scale", 2]
    plain, weighed = by_text(*job), by_text(*job, "--weight", "oov_letters=-0.5")
    first, second = plain.values()
    assert first["frequency"] == pytest.approx(-1.1 * LN10)
    assert second["frequency"] == pytest.approx(-2.5 * LN10 - math.log(100_000))
    assert [(row["oov_letters"], row["list_rank"]) for row in (first, second)] == [(0, 0), (3, 1)]
    assert second["total"] == pytest.approx(-1 + 2 * second["new_lm"])
    assert weighed[second["text"]]["total"] == pytest.approx(second["total"] - 3)


@pytest.mark.parametrize("beam", [[], ["--beam", 1000]])
def test_lattice_paths_get_the_scores_that_they_get_in_a_list(beam, spns, kn5, toy):
    archive, _ = lattices(range(12))
    job = ["--kn5", kn5, "--extra-lm", f"net={spns['deep']}", "--extra-lm", f"toy={toy}"]
    job += [
        "--boost",
        write("names", "A B\nzz\ncat dog sat\n"),
    ]
    job += ["--allow-oov", "--old-lm-weight", 1, "--lm-scale", 10]
    job += [f"--weight={w}" for w in ("toy=-0.3", "net=0.7", "frequency=-0.5", "oov_letters=1")]
    run("rescore", archive, "--output-format", "nbest", "--nbest", 10_000, "-o", "lists")
    for found, expected in zip(totals(archive, *job, *beam), totals("lists", *job), strict=True):
        assert found == pytest.approx(expected, abs=1e-3)


def test_a_sentence_term_scores_a_lattices_best_paths(kn5, toy, caplog):
    archive, _ = lattices(range(6))
    rescorer = rescoring.Rescorer(
        None,
        rescoring.Weights(terms={"letters": 50}),
        terms={"letters": lambda texts: [len(text) for text in texts]},
    )
    plain = rescoring.Rescorer(None).rescore(rescoring.read(archive))
    with caplog.at_level("INFO", "rescoring"):
        for result, before in zip(rescorer.rescore(rescoring.read(archive)), plain, strict=True):
            expected = {text: score + 500 * len(text) for text, score in before.nbest(100)}
            assert dict(result.nbest(100)) == pytest.approx(expected)
    assert "100 best distinct paths" in caplog.text
    job = [archive, "--kn5", kn5, "--old-lm", toy, "--carry-context", "--weight", "recording=1"]
    assert "recording scores whole" in refusal("rescore", *job, "--output-format", "slf")
    assert "list_rank scores lists" in run("rescore", archive, "--weight", "list_rank=1").stderr
    assert "x scores lists" in refusal("rescore", archive, "--column", "x", "--weight", "x=1")


def test_recording_mixes_in_the_other_utterances_counts(kn5):
    draw = random.Random(0)
    said = {f"{r}-{n}": draw.choices(WORDS[:4], k=4) for r in "xy" for n in range(5)}
    nbest = write("n.txt", "".join(f"{id} -1 {' '.join(words)}\n" for id, words in said.items()))
    model = lmspn.load(kn5=kn5)
    for row in hypotheses(nbest, "--kn5", kn5, "--carry-context"):
        others = [words for id, words in said.items() if id[0] == row["id"][0] and id != row["id"]]
        pairs = Counter(p for w in others for p in zip(["</s>", *w], [*w, "</s>"], strict=True))
        words, gain = said[row["id"]], 0
        own = np.exp(score_sentences(model, [words]))
        for before, word, p in zip(["</s>", *words], [*words, "</s>"], own, strict=True):
            unigram = sum(n for pair, n in pairs.items() if pair[1] == word)
            history = sum(n for pair, n in pairs.items() if pair[0] == before)
            a, b = 0.1 / (pairs.total() + 200), 0.1 / (history + 20)
            rest = 1 - a * pairs.total() - b * history
            gain += math.log(rest + (a * unigram + b * pairs[before, word]) / p)
        assert row["recording"] == pytest.approx(gain, abs=1e-3)
    assert "--carry-context" in refusal("rescore", nbest, "--kn5", kn5, "--weight", "recording=1")


def test_recordings_side_by_side_score_as_each_does_alone(spns, kn5):
    draw = random.Random(1)
    lines = {
        name: "".join(
            f"{name}-{n} -{rank} {' '.join(draw.choices(WORDS, k=draw.randint(0, 5)))}\n"
            for n in range(length)
            for rank in range(3)
        )
        for name, length in {"x": 4, "y": 1, "z": 3}.items()
    }
    job = ["--spn", spns["recurrent"], "--kn5", kn5, "--carry-context"]
    together = hypotheses(write("all", "".join(lines.values())), *job)
    alone = [row for name, text in lines.items() for row in hypotheses(write(name, text), *job)]
    assert [r["spn"] for r in together] == pytest.approx([r["spn"] for r in alone], abs=1e-3)


def test_every_model_given_is_mixed(toy, spns):
    other = write("other.arpa", TOY_ARPA.replace("-0.3\ta b", "-1.3\ta b"))
    [row] = hypotheses(write("n.txt", "u -1 a b\n"), "--kn5", toy, "--kn5", other)
    assert (row["kn5"], row["kn5_2"]) == pytest.approx((-0.6 * LN10, -1.6 * LN10))
    assert row["new_lm"] == pytest.approx(-0.6 * LN10 + math.log(0.55))
    shares = perplexities(write("text", "a b\n"), "--kn5", other, "--kn5", toy)["best_shares"]
    assert shares["kn5_2"] > 0.99
    model = lmspn.load(spns["deep"], [toy, other], spn_weight=0.2)
    assert model.shares == pytest.approx({"spn": 0.2, "kn5": 0.4, "kn5_2": 0.4})


def test_extra_models_share_a_weight_of_one_until_given_their_own(toy, kn5):
    job = [write("n.txt", "u -1 -7 a b zz\n"), "--kn5", kn5, "--lm-scale", 10]
    [alone], [row] = hypotheses(*job), hypotheses(*job, "--extra-lm", f"toy={toy}")
    assert row["new_lm"] == alone["new_lm"]
    assert row["lm"] == pytest.approx((row["new_lm"] + row["toy"]) / 2)
    [idle] = hypotheses(*job, "--extra-lm", f"toy={toy}", "--weight", "toy=0")
    assert idle["total"] == alone["total"]
    [only] = hypotheses("n.txt", "--extra-lm", f"toy={toy}", "--lm-scale", 10)
    assert only["lm"] == pytest.approx(row["toy"])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--extra-lm", "total=x"], "taken"),
        (["--extra-lm", "x"], "NAME=MODEL"),
        (["--extra-lm", "a=x", "--extra-lm", "a=y"], "twice"),
        (["--weight", "frequncy=1"], "frequncy"),
        (["--weight", "list_rank=nan"], "finite"),
        (["--column", "Speed", "--weight", "Speed=1"], "'Speed'"),
    ],
)
def test_bad_terms_are_named(options, cause):
    assert cause in refusal("rescore", write("n.txt", "u -1 a\n"), *options)


def test_a_column_is_a_term():
    rows = [{"text": "a", "score": -1, "Ctc": -9}, {"text": "b", "score": -2, "Ctc": -1}]
    nbest = write("n.jsonl", json.dumps({"id": "u", "hypotheses": rows}))
    assert "counts for nothing" in run("rescore", nbest, "--column", "Ctc").stderr
    assert best(nbest, "--column", "Ctc", "--weight", "Ctc=1") == {"u": "b"}


def test_an_impossible_hypothesis_ranks_last(toy):
    nbest = write("n.txt", "u -inf -1 a b\nu -1 -inf b\nu -90 -1 b a\n")
    assert best(nbest, "--kn5", toy) == best(nbest, "--kn5", toy, "--mbr") == {"u": "b a"}


def test_replacing_a_model_by_itself_changes_no_score(toy):
    archive, _ = lattices(range(8), words=("a", "b", "<UNK>", "zz"))
    same = totals(archive, "--kn5", toy, "--old-lm", toy, "--allow-oov")
    for found, expected in zip(same, totals(archive), strict=True):
        assert found == pytest.approx(expected)


@pytest.mark.parametrize("content", ["u\n0 1 cat 1,1,\n1\n\n", "u -1 -1 cat\n"])
def test_a_word_that_a_closed_old_lm_lacks_keeps_its_price(content, kn5):
    closed = TOY_ARPA.replace("-2.0\t<unk>\t0\n", "").replace("1=5", "1=4")
    job = [write("in", content), "--kn5", kn5, "--old-lm", write("old.arpa", closed)]
    [row] = hypotheses(*job)
    end = score_sentences(lmspn.load(kn5=kn5), [["cat"]])[1]
    assert row["new_lm"] - row["old_lm"] == pytest.approx(end + 0.7 * LN10)
    assert "does not match" in run("rescore", *job).stderr


@pytest.mark.parametrize("name", ["deep", "recurrent"])
def test_threads_share_a_rescorer_and_each_call_is_judged_alone(name, spns, kn5):
    rescorer = rescoring.Rescorer(lmspn.load(spns[name], kn5), boost=["the cat"])
    draw = random.Random(0)
    lists = [[(" ".join(draw.choices(WORDS, k=6)), -n) for n in range(5)] for _ in range(40)]
    lists[3] = [("zz " * 300, -1)]

    def rank(pairs):
        try:
            return [round(score, 3) for _, score in rescorer.rank(pairs)]
        except lmspn.LmspnError as error:
            return str(error)

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(rank, lists))
    assert together == [rank(pairs) for pairs in lists]
    assert [n for n, answer in enumerate(together) if isinstance(answer, str)] == [3]


def test_mistakes_in_python_are_lmspn_errors(toy):
    model = lmspn.load(kn5=toy)
    broken = rescoring.Weights(terms={"mine": 1}), {"mine": lambda texts: [1.0]}
    for pairs in ([("a", None)], [(None, 1)], ["a"], [("a", 1), ("b", 1)]):
        with pytest.raises(lmspn.LmspnError):
            rescoring.Rescorer(model, broken[0], terms=broken[1]).rank(pairs)
    [ranked] = rescoring.Rescorer(model, rescoring.Weights(np.int64(3))).rank([("a b", 0)])
    assert ranked.score == pytest.approx(-1.8 * LN10)
    assert model.sample(["a"], np.random.default_rng(0)) in ("a", "b", "</s>", "<unk>")


def test_a_model_of_finite_context_may_carry_history():
    from tests.rescoring.api.test_api import Uniform

    class Warming(Uniform):
        def __init__(self, read=0):
            self.read = read

        def after(self, sentence):
            return Warming(self.read + len(sentence))

        def logprob(self, states, words):
            return np.full(len(words), -10.0 + self.read)

    nbest = write("n.txt", "x-1 0 a b\nx-2 0 a\ny-1 0 a\n")
    rescorer = rescoring.Rescorer(Warming(), rescoring.Weights(1))
    results = rescorer.rescore_in_context(rescoring.read(nbest), lambda id: id[0])
    assert [result.nbest(1)[0].score for result in results] == [-30, -16, -20]


def test_per_word_cells_are_no_formulas(toy):
    rows = run("ppl", write("text", "=1+1 - a\n"), "--kn5", toy, "--per-word").stdout.splitlines()
    assert [row.split("\t")[0] for row in rows[1:4]] == ["'=1+1", "-", "a"]


def test_every_feature_of_recording_scope_is_called():
    class Neighbours(Feature):
        scope = Scope.RECORDING

        def of_recordings(self, results, recordings):
            counts = [len(result.input.hypotheses) for result in results]
            return np.repeat(np.bincount(recordings)[recordings] - 1.0, counts)

    weights = rescoring.Weights(1, terms={"recording": 1e-9, "neighbours": 2})
    rescorer = rescoring.Rescorer(None, weights, terms={"neighbours": Neighbours()})
    lists = {"x-1": "a", "x-2": "b", "x-3": "a", "y-1": "a"}
    totals = [result.nbest(1)[0].score for result in rescorer.rescore_in_context(lists)]
    assert totals == pytest.approx([4, 4, 4, 0], abs=1e-6)
    with pytest.raises(lmspn.LmspnError, match="whole recordings"):
        rescorer.rescore(lists)

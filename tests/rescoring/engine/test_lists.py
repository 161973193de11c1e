"""Scores of n-best lists, against the toy model's known values."""

import gzip
import math
from pathlib import Path

import pytest

from lmspn.lm import UNSEEN_LOG_SHARE
from tests.helpers import LN10, TOY_ARPA, best, hypotheses, refusal, run, write


def new_lm(text, *models):
    [row] = hypotheses(write("n.txt", f"u -1 -1 {text}\n"), *models)
    return row["new_lm"]


def test_log10_is_converted(toy):
    nbest = write("n.txt", "u -10 -1 b a\nu -13.5 -1 a b\n")
    assert best(nbest, "--kn5", toy, "--lm-scale", 1) == {"u": "a b"}


@pytest.mark.parametrize(
    ("text", "printed"),
    [
        ("a b", "a b"),
        ("A B", "A B"),
        ("<s> a b </s>", "a b"),
        ("!SENT_START a b !SENT_END", "a b"),
        ("a\u00a0b", "a b"),
        ('"A, b."', '"A, b."'),
        ("a [noise] b", "a [noise] b"),
        ("a-b", "a-b"),
    ],
)
def test_text_is_matched_to_the_model_and_printed_as_it_came(text, printed, toy):
    [row] = hypotheses(write("n.txt", f"u-1 -5 -2 {text}\n"), "--kn5", toy)
    assert (row["id"], row["text"]) == ("u-1", printed)
    assert row["new_lm"] == pytest.approx(-0.6 * LN10)


def test_ptb_conventions_are_learnt_from_the_vocabulary_and_stated():
    run("ngram", write("t.txt", "mr. lee does n't own N of it 's n\n"), "-o", "m.arpa")
    expected = new_lm("mr. lee does n't own N of it 's", "--kn5", "m.arpa")
    assert new_lm("Mr. Lee doesn\u2019t own 1,500 of IT'S.", "--kn5", "m.arpa") == expected
    said = run("rescore", "n.txt", "--kn5", "m.arpa", "-v").stderr
    assert all(
        rule in said for rule in ("letter case", "split endings", "N for numbers", "OOV rate 0.00%")
    )


def test_each_model_gets_its_own_case(toy, spns):
    upper = write(
        "upper.arpa",
        TOY_ARPA.replace("\ta", "\tA")
        .replace(" a", " A")
        .replace("\tb", "\tB")
        .replace(" b", " B"),
    )
    assert new_lm("a b", "--kn5", upper, "--spn", spns["deep"]) == new_lm(
        "a b", "--kn5", toy, "--spn", spns["deep"]
    )


@pytest.mark.parametrize("unknown", ["zz", "<unk>", "<UNK>"])
def test_unknown_words_get_only_a_share_of_unk(unknown):
    arpa = write("m.arpa", TOY_ARPA.replace("-2.0\t<unk>", "-0.1\t<unk>"))
    nbest = write("n.txt", f"u -1 -1 b {unknown}\nu -1 -1 b a\n")
    rows = hypotheses(nbest, "--kn5", arpa, "--lm-scale", 10)
    assert rows[0]["text"] == "b a"
    assert rows[1]["new_lm"] == pytest.approx(-2.1 * LN10 + UNSEEN_LOG_SHARE)


@pytest.mark.parametrize("name", ["deep", "subword"])
def test_a_decoders_unk_does_not_inherit_the_trained_unk(name, spns, kn5):
    models = ["--spn", spns[name], "--kn5", kn5]
    assert (
        new_lm("a <UNK> ran home", *models)
        == new_lm("a <unk> ran home", *models)
        < UNSEEN_LOG_SHARE
    )


def test_every_term_adds_up(toy):
    weights = ["--lm-scale", 2, "--word-penalty", 0.5, "--oov-penalty", 3, "--old-lm-weight", 0.25]
    [row] = hypotheses(write("n.txt", "u -7 -4 a zz\n"), "--kn5", toy, *weights)
    lm = 0.25 * -4 + 0.75 * (-3.2 * LN10 + UNSEEN_LOG_SHARE) - 3
    assert (row["lm"], row["total"]) == pytest.approx((lm, -7 + 2 * (lm - 0.5 * 2)))


def test_a_total_is_kept_whole_and_said_so(toy):
    nbest = write("n.txt", "u -1 b a\nu -1.5 a b\n")
    assert hypotheses(nbest, "--kn5", toy, "--lm-scale", 0.3)[0]["total"] == pytest.approx(
        -1.5 - 0.3 * 0.6 * LN10
    )
    result = run("rescore", nbest, "--kn5", toy, "--lm-scale", 0, "--output-format", "text")
    assert result.stdout == "u b a\n"
    assert "one total score" in result.stderr


def test_empty_hypothesis_is_scored_printed_and_counted(toy):
    nbest, ref = write("n.txt", "u-1 -5 -2\nv -1 -1 a\n"), write("r.txt", "u-1 a b\nv\n")
    assert hypotheses(nbest, "--kn5", toy)[0]["new_lm"] == pytest.approx(-1.2 * LN10)
    result = run("rescore", nbest, "--kn5", toy, "--ref", ref, "--output-format", "text")
    assert result.stdout == "u-1\nv a\n"
    assert "[ 3 / 2, 1 ins, 2 del, 0 sub ]" in result.stderr


def test_duplicates_rank_by_their_best_and_add_up_in_posteriors():
    nbest = write("n.txt", "u -1 a\nu -1.2 a b\nu -1.3 a b\n")
    assert (best(nbest), best(nbest, "--mbr")) == ({"u": "a"}, {"u": "a b"})


def test_text_is_never_normalised(spns):
    text = "\ufb01ne \u00bd \ufe30 null nan"
    assert best(write("n.txt", f"u -1 -1 {text}\n"), "--spn", spns["subword"]) == {"u": text}
    assert new_lm("a \u200b", "--spn", spns["subword"]) == new_lm("a", "--spn", spns["subword"])


@pytest.mark.parametrize("name", ["deep", "subword"])
def test_a_word_never_seen_pays_the_oov_penalty_even_if_it_can_be_spelt(name, spns, kn5):
    nbest = write("n.txt", "u -1 -1 the cat\nv -1 -1 THE tac the tacs\n")
    for models in (["--spn", spns[name]], ["--spn", spns[name], "--kn5", kn5]):
        free, paid = (hypotheses(nbest, *models, "--oov-penalty", cost) for cost in (0, 3))
        assert [a["lm"] - b["lm"] for a, b in zip(free, paid, strict=True)] == pytest.approx([0, 6])


def test_subwords_are_summed_per_word_before_mixing(spns, kn5):
    text = write("t.txt", "the dog ran mat\n")
    lines = run(
        "ppl", text, "--spn", spns["subword"], "--kn5", kn5, "--per-word"
    ).stdout.splitlines()
    rows = [list(map(float, line.split("\t")[1:])) for line in lines[1:6]]
    expected = sum(math.log((math.exp(spn) + math.exp(ngram)) / 2) for spn, ngram, _ in rows)
    assert new_lm("the dog ran mat", "--spn", spns["subword"], "--kn5", kn5) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize("corpus", ["\u2581the \u2581c at\n", "d e \u0125\n"])
def test_an_arpa_of_subwords_is_refused(corpus):
    run("ngram", write("t.txt", corpus), "-o", "m.arpa")
    assert "subword" in refusal("rescore", write("n.txt", "u -1 -1 the cat\n"), "--kn5", "m.arpa")


def test_mostly_unknown_input_stops_unless_allowed(toy):
    nbest = write("n.txt", "".join(f"u{n} -1 -1 a 17 25\n" for n in range(100)))
    assert "word ids" in refusal("rescore", nbest, "--kn5", toy)
    assert len(best(nbest, "--kn5", toy, "--allow-oov")) == 100


@pytest.mark.parametrize("layout", ["u {} -3 {}\n", "u {} {}\n"])
def test_written_list_keeps_its_order_when_read_again(layout, toy):
    texts = ["b a", "a", "a b", "", "b b b"]
    nbest = write("n.txt", "".join(layout.format(-n, text) for n, text in enumerate(texts)))
    run("rescore", nbest, "--kn5", toy, "--word-penalty", -2, "--lm-scale", 3, "-o", "out.gz")
    assert (
        run("rescore", "out.gz").stdout.splitlines()
        == gzip.decompress(Path("out.gz").read_bytes()).decode().splitlines()
    )


def test_shards_together_equal_the_single_run(spns, kn5):
    nbest = write(
        "n.txt", "".join(f"r{n // 3}-{n} -1 -1 a cat\nr{n // 3}-{n} -2 -1 dog\n" for n in range(10))
    )
    for options in (["--spn", spns["deep"]], ["--spn", spns["recurrent"], "--carry-context"]):
        job = [nbest, "--kn5", kn5, *options]
        parts = [
            row for shard in ("1/3", "2/3", "3/3") for row in hypotheses(*job, "--shard", shard)
        ]
        assert len(parts) == 20
        totals = [
            {(r["id"], r["text"]): r["total"] for r in rows} for rows in (parts, hypotheses(*job))
        ]
        assert totals[0] == pytest.approx(totals[1], abs=1e-3)


def test_context_is_the_chosen_hypothesis_of_the_same_recording(spns):
    nbest = write("n.txt", "x-1 -900 -1 dog\nx-1 -1 -1 a cat\nx-2 -1 -1 a cat\ny-1 -1 -1 a cat\n")
    job = ["--spn", spns["recurrent"], "--carry-context"]
    rows = hypotheses(nbest, *job, "--ref", write("r.txt", "x-1 dog\nx-2 dog\ny-1 dog\n"))
    lines = run("ppl", write("t.txt", "a cat\na cat\n"), *job, "--per-word").stdout.splitlines()
    scores = [float(line.split("\t")[1]) for line in lines[1:7]]
    expected = [sum(scores[:3]), sum(scores[3:]), sum(scores[:3])]
    assert [row["new_lm"] for row in rows if row["rank"] == 1] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("u -1 -1 a\nu -1\n", "n.txt:2"),
        ("u -1 -1 a\nu nan -1 a\n", "NaN"),
        ("u -1 -1 a\nu -1 oops a\n", "n.txt:2"),
        ("u -1 -1 a\nv -1 -1 a\nu -1 -1 b\n", "not adjacent"),
        ("id acoustic lm words\nu -1 -1 a\n", "header"),
        ("u 1 2 3\n", "--format"),
        ("", "empty"),
        (b"u -1 -1 caf\0\n", "UTF-8"),
        (gzip.compress(b"u -1 -1 a\n" * 99, mtime=0)[:-9], "cut"),  # the bytes are the test's id
    ],
)
def test_bad_list_names_its_fault(content, cause, tmp_path):
    assert cause in refusal("rescore", write("n.txt", content), "-o", "out")
    assert [path.name for path in tmp_path.iterdir()] == ["n.txt"]


AS_SAVED = {
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "tabs": lambda text: text.replace(" ", "\t"),
    "blank rows and trailing spaces": lambda text: "\n" + text.replace("\n", "  \n\n"),
    "no last newline": str.rstrip,
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("save", AS_SAVED.values(), ids=AS_SAVED)
def test_files_as_people_save_them(save, toy):
    def results(save):
        nbest = write("n", save("u -1 -9 b a\nu -2 -9 a b\nv -1 -1\n"))
        ref, corpus = write("r", save("u a b\nv a\n")), write("c", save("a b\nb a a\n"))
        runs = [
            run("rescore", nbest, "--kn5", toy, "--ref", ref),
            run("ppl", corpus, "--kn5", toy),
            run("ngram", corpus, "-o", "-"),
        ]
        return [result.output for result in runs]

    assert results(save) == results(str)

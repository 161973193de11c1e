import gzip
import itertools
import os
import random
import re

import numpy as np
import pytest

import lmspn
from lmspn.lm import UNSEEN_LOG_SHARE, score_sentences
from lmspn.ngram.model import NgramModel
from lmspn.text.matching import WordMatcher
from lmspn.text.sentences import UNSEEN, read_sentences
from tests.helpers import (
    DATA,
    LN10,
    ROOT,
    SPEECH,
    TOY_ARPA,
    best,
    invoke,
    needs_data,
    perplexities,
    refusal,
    run,
    write,
)

ARPA = ROOT / "tests" / "data" / "arpa"


@needs_data
def test_ptb_model_equals_lmplzs(ptb_kn5):
    arpa, said = ptb_kn5
    rows = re.findall(r"\d-grams: (\d+), D1=(\S+) D2=(\S+) D3\+=(\S+)", said)
    expected = [
        [10001, 0.25656, 0.82888, 1.26492],
        [264990, 0.727802, 1.09876, 1.4713],
        [586558, 0.868879, 1.25462, 1.44822],
        [717733, 0.942828, 1.38314, 1.43173],
        [737952, 0.959671, 1.3879, 1.24171],
    ]
    assert np.array(rows, float) == pytest.approx(np.array(expected), abs=1e-4)
    result = perplexities(DATA / "ptb" / "ptb.test.txt.gz", "--kn5", arpa)
    assert result == {
        "tokens": 82430,
        "oov": 0,
        "perplexity": {"kn5": pytest.approx(141.19, abs=0.05)},
    }
    model, text = lmspn.load(kn5=arpa), list(read_sentences(DATA / "ptb" / "ptb.test.txt.gz"))[:100]
    ours = [score_sentences(model, [sentence]).sum() / LN10 for sentence in text]
    golden = np.loadtxt(SPEECH / "golden" / "kn5_ptb_test.log10")[:100]
    assert ours == pytest.approx(golden, abs=2e-3)


def test_tiny_corpus_takes_fallback_discounts_and_unk_is_a_word():
    result = run("ngram", write("t.txt", "a <unk> b\n"), "-v", "-o", "-", "--order", 2)
    assert "D1=0.5 D2=1 D3+=1.5" in result.stderr
    assert "\ta b" not in result.stdout
    # P(<unk> | a) = (1 - 0.5) / 1 + 0.5 * P(<unk>), and each of the four unigrams has 1/4.
    [logprob] = re.findall(r"(\S+)\ta <unk>", result.stdout)
    assert 10 ** float(logprob) == pytest.approx(0.625)


def test_perplexity_is_given_with_and_without_oov(toy):
    result = perplexities(write("t.txt", "a zz\n"), "--kn5", toy)
    assert (result["tokens"], result["oov"]) == (3, 1)
    assert result["perplexity"]["kn5"] == pytest.approx(11.66, abs=0.01)
    assert result["perplexity_without_oov"]["kn5"] == pytest.approx(2.82, abs=0.01)


@pytest.mark.parametrize(
    "content",
    [
        ("\ufeff" + TOY_ARPA.replace("\n", "\r\n")).encode(),
        TOY_ARPA.replace("\t", " ").encode(),
        ("made by some tool\n" + TOY_ARPA).encode(),
        gzip.compress(TOY_ARPA.encode()),
        TOY_ARPA.replace("a b", "a b\t-0.4").encode(),
    ],
    ids=["windows", "spaces", "preamble", "gzip", "needless back-off"],
)
def test_arpa_as_people_save_it(content):
    model = lmspn.load(kn5=write("m.arpa", content))
    assert score_sentences(model, [["a", "b"]]).sum() == pytest.approx(-0.6 * LN10)


def without(*rows):
    return "".join(
        line for line in TOY_ARPA.splitlines(True) if not any(row in line for row in rows)
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (without("</s>").replace("1=5", "1=4").replace("2=3", "2=2"), "no </s>"),
        (
            TOY_ARPA.replace("2=3\n", "2=3\n" + "".join(f"ngram {n}=1\n" for n in range(3, 8))),
            "MAX_ORDER=7",
        ),
        (TOY_ARPA[:90], "cut short"),
        (gzip.compress(TOY_ARPA.encode())[:-20], "cut or damaged"),
        ("hello\n", "not an ARPA"),
    ],
    ids=["no end", "order 7", "cut", "cut gzip", "foreign"],
)
def test_bad_arpa_is_explained(content, cause):
    message = refusal("ppl", write("t.txt", "a\n"), "--kn5", write("m.arpa", content))
    assert "m.arpa" in message
    assert cause in message


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\xd6\xfd\xb2\x7e\x06\0\0\0vector", "G.fst. Give the ARPA"),
        (gzip.compress(b"\0B<ConstArpaLm> <LmInfo> \x04"), "G.carpa. Give the ARPA"),
        (b"Trie Language Model\x03[\0", "sphinx_lm_convert"),
        (b"\x11\0\0\0Darpa Trigram LM\0", "sphinx_lm_convert"),
        (b"blmt 3 12 20 25\n\0", "compile-lm --text=yes"),
        ((ARPA / "model.ilm").read_bytes(), "compile-lm --text=yes"),
        (b"\xef\xbb\xbf" + (ARPA / "model.ilm").read_bytes(), "compile-lm --text=yes"),
        (b"qARPA 2 256 256\n" + TOY_ARPA.encode(), "quantised from"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not an ARPA"),
        (b"", "not an ARPA"),
        (b"mmap lm http://kheafield.com/code format version 5\n\0", "cut short"),
        (without("<unk>"), "4 1-grams, but its header says 5"),
        (TOY_ARPA.replace("-0.3\ta b", "-0,3\ta b"), ":14: "),
        (re.sub(r"(?m)^-", "", TOY_ARPA), "Give log10 probabilities"),
    ],
    ids=itertools.count(),
)
def test_other_kinds_of_file_are_named(content, cause):
    assert cause in refusal("ppl", write("t.txt", "a\n"), "--kn5", write("m", content))


@pytest.mark.parametrize(
    ("name", "text", "perplexity", "warning"),
    [
        ("compiled.arpa", (ARPA / "irstlm.txt").read_text(), 2.20, None),
        ("pruned.arpa", "the cat dog", 5.96, None),
        ("positive.arpa", "the ship sailed", 1.68, "positive.arpa:19: a positive log probability"),
        ("patched.arpa", "the ship sailed", 1.88, "lines 8 and 9: </s> is listed twice"),
    ],
    ids=["irstlm", "pruned", "positive", "patched"],
)
def test_other_toolkits_models(name, text, perplexity, warning):
    result = run("ppl", write("t.txt", text), "--kn5", ARPA / name)
    assert f"perplexity {perplexity:.2f}" in result.stdout
    assert warning in result.stderr if warning else "Warning" not in result.stderr


@pytest.mark.parametrize("seed", range(8))
def test_ngrams_may_lack_their_prefixes_and_suffixes(seed):
    draw, words = random.Random(seed), ["a", "b", "c", "</s>"]
    levels = [[("<s>",), ("<unk>",), *zip(words)]]
    for length, count in (2, 2), (3, 6), (4, 30):
        every = itertools.product(["<s>", *"abc"], *["abc"] * (length - 2), words)
        levels.append(draw.sample(list(every), count))
    table = {n: (-1 - draw.random(), 0.1 - draw.random()) for level in levels for n in level}
    arpa = "\\data\\\n" + "".join(f"ngram {len(level[0])}={len(level)}\n" for level in levels)
    for level in levels:
        arpa += f"\n\\{len(level[0])}-grams:\n"
        arpa += "".join(f"{table[n][0]}\t{' '.join(n)}\t{table[n][1]}\n" for n in level)

    def score(ngram):
        if ngram in table:
            return table[ngram][0]
        return table.get(ngram[:-1], (0, 0))[1] + score(ngram[1:])

    said = list(itertools.product("abc", repeat=4))
    expected = [score(("<s>", *s, "</s>")[:end][-4:]) for s in said for end in range(2, 7)]
    model = NgramModel(write("m.arpa", arpa + "\n\\end\\\n"))
    assert score_sentences(model, said) / LN10 == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("row", ["", "-99\t<unk>\n", "-inf\t<UNK>\n"])
def test_missing_unk_is_as_likely_as_the_rarest_word(row):
    content = (ARPA / "nounk.arpa").read_text().replace("-99\t<s>", row + "-99\t<s>")
    arpa = write("m.arpa", content.replace("1=7", f"1={7 + bool(row)}"))
    model = NgramModel(arpa)
    assert not model.has_unknown
    for scores in model._logprobs, lambda said: score_sentences(model, said):
        unknown, _, unseen, _ = scores([["<unk>"], ["zz"]])
        assert (unknown, unseen - UNSEEN_LOG_SHARE) == pytest.approx([(-0.5 - 1.5) * LN10] * 2)
    lists = write("n.txt", "u -1 the ship sailed zanzibar\nu -60 the ship sailed home\n")
    assert best(lists, "--kn5", arpa) == {"u": "the ship sailed zanzibar"}
    result = invoke("ppl", write("t.txt", "the ship sailed zanzibar\n"), "--kn5", arpa)
    assert "has no <unk>" in result.stderr
    assert "perplexity 2.51" in result.stdout


@pytest.mark.parametrize("name", ["m.arpa", "m.bin"])
def test_model_may_come_through_a_pipe(name):
    run("ngram", write("t.txt", "a b\n"), "-o", name)
    reader, writer = os.pipe()
    with open(name, "rb") as source, open(writer, "wb") as pipe:
        pipe.write(source.read())
    piped, plain = NgramModel(f"/dev/fd/{reader}"), NgramModel(name)
    os.close(reader)
    assert piped.words() == plain.words()
    assert np.array_equal(piped._logprobs([["b", "a"]]), plain._logprobs([["b", "a"]]))


def test_empty_word_is_unknown_to_a_binary_model():
    model = lmspn.train_ngram(["a b"], order=2)
    assert not model.knows("")
    assert len(set(model.logprobs_without_history(["", "\0a", "zz"]))) == 1
    assert WordMatcher(model).spell(".").tokens == ()


FORMS = {
    "plain": "don't caf\u00e9 fine l'\u00e9t\u00e9",
    "curly": "don\u2019t caf\u00e9 fine l\u2019\u00e9t\u00e9",
    "decomposed": "don\u02bct cafe\u0301 \ufb01ne l\u2019e\u0301te\u0301",
}


@pytest.mark.parametrize(("trained", "heard"), list(itertools.permutations(FORMS, 2)))
def test_unicode_forms_match_in_both_directions(trained, heard):
    matcher = WordMatcher(lmspn.train_ngram([FORMS[trained]], order=2))
    for words in FORMS[heard], FORMS[heard].upper().replace(" ", ", "):
        spelt = [token for word in words.split() for token in matcher.spell(word).tokens]
        assert spelt == FORMS[trained].split()


def test_default_models_come_from_the_environment_then_the_recipe(toy, monkeypatch):
    text = write("t.txt", "a b\n")
    assert "recipes/ptb/run.sh" in refusal("ppl", text)
    write("exp/ptb/ptb.arpa", TOY_ARPA)
    assert "exp/ptb/ptb.arpa" in run("ppl", text).stderr
    monkeypatch.chdir("exp/ptb")
    assert "using ptb.arpa" in run("ppl", "../../t.txt").stderr
    monkeypatch.setenv("LMSPN_KN5", str(toy))
    assert str(toy) in run("ppl", "../../t.txt").stderr


def test_whole_sentences_score_as_word_by_word(kn5, text):
    model = NgramModel(kn5)
    said = [*read_sentences(text), [], ["zz", "cat", UNSEEN, "<UNK>", "<unk>"], [], ["a"]]
    assert np.array_equal(model._logprobs(said), score_sentences(model, said))
    assert len(model._logprobs([])) == 0


def test_unigram_scores_share_the_unknown_word(toy):
    scores = NgramModel(toy).logprobs_without_history(["a", "</s>", "<unk>", "zz"])
    assert scores == pytest.approx(
        np.array([-0.5, -0.7, -2, -2]) * LN10 + [0, 0, 0, UNSEEN_LOG_SHARE]
    )


@pytest.mark.parametrize("order", [2, 3, 5])
@pytest.mark.parametrize(
    "said", [[["a"]], [["a", "a"]] * 9, [[], ["a", "<s>", "b"], ["<unk>", "</s>", "b"], []]]
)
def test_model_of_any_small_text_is_quiet_and_sums_to_one(said, order, caplog, capfd):
    model = lmspn.train_ngram(said, order=order)
    assert set(model.words()) == {"<unk>", "</s>"}.union(*said) - {"<s>"}
    for history in [], ["a"], ["a", "b"], ["zz"]:
        scores = [model._logprobs([[*history, word]])[-2] for word in model.words()]
        assert np.exp(scores).sum() == pytest.approx(1, abs=1e-5)
    assert not caplog.records
    assert capfd.readouterr() == ("", "")


def test_a_binary_with_a_doubled_end_scores_as_its_mended_arpa_file():
    """KenLM's build_binary made it."""
    binary, arpa = (lmspn.load(kn5=ARPA / f"doubled_end.{suffix}") for suffix in ("bin", "arpa"))
    texts = ["the", "", "the ship sailed home today", "a crew came home", "ship zz"]
    for text in texts:
        assert binary.score(text) == pytest.approx(arpa.score(text), abs=1e-5)
    sentences = [text.split() for text in texts]  # by the scorer, which lattices use
    assert score_sentences(binary, sentences) == pytest.approx(
        score_sentences(arpa, sentences), abs=1e-5
    )

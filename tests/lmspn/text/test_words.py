# ruff: noqa: RUF001
import json
import random
import unicodedata
from pathlib import Path

import pytest

import lmspn
import rescoring
from lmspn.errors import LmspnError
from lmspn.text.matching import CASE_COST, WordMatcher, has_both_cases
from lmspn.text.preparation.preparer import Preparer
from lmspn.text.sentences import read_sentences
from lmspn.text.words import as_labels, bare, fold, keys_of, pieces_of, plain, spoken_words, units
from tests.helpers import run, write


def model_of(text):
    run("ngram", write("train.txt", text), "-o", "model.arpa")
    return lmspn.load(kn5="model.arpa")


@pytest.mark.parametrize(
    "spellings",
    [
        "o'brien O'Brien O’Brien OʼBrien O`Brien O‘Brien Ｏ＇Ｂｒｉｅｎ",
        "café CAFÉ cafe\u0301 ca\xadfé \u200fcafé",
        "istanbul İstanbul",
        "office oﬃce",
    ],
)
def test_everybody_takes_the_same_spellings_for_one_word(spellings):
    word, *others = spellings.split()
    matcher = WordMatcher(model_of(f"{word} a\na {word}\n"))
    for other in others:
        assert fold(other) == bare(other) == word
        assert (*units(other),) == keys_of(other) == matcher.spell(other).tokens == (word,)
        assert plain([other]) == (word,)
        assert list(Preparer().sentences([other])) == [[word]]


def test_units_may_keep_their_case():
    assert units("„Straße“,", keep_case=True) == ["Straße"]
    assert units("Straße") == ["strasse"]


def test_pieces_say_where_they_lie():
    text = "<|en|>Anne-Marie's [MUSIC PLAYING] 在青禾，iPhone机 C++ Acme® ｶﾞ 3.5 ท\u0e4d\u0e32"
    assert [(piece.key, text[piece.start : piece.end]) for piece in pieces_of(text)] == [
        ("anne", "Anne"),
        ("marie's", "Marie's"),
        *zip("在青禾", "在青禾", strict=True),
        ("iphone", "iPhone"),
        ("机", "机"),
        ("c++", "C++"),
        ("acme", "Acme"),
        ("ガ", "ｶﾞ"),
        ("3.5", "3.5"),
        ("ท", "ท"),
        ("ำ", "\u0e4d\u0e32"),
    ]


def test_the_split_does_not_depend_on_unicode_forms():
    draw = random.Random(0)
    for _ in range(500):
        text = "".join(draw.choices("aÉßİ1 -.,'’ガ青นำ，—\u200b", k=draw.randint(1, 12)))
        assert fold(fold(text)) == fold(text)
        assert units(unicodedata.normalize("NFD", text)) == units(text)
        assert keys_of(unicodedata.normalize("NFD", text)) == keys_of(text)


@pytest.mark.parametrize(
    ("text", "labels", "said"),
    [
        ("<|en|><|0.00|> It is.<|endoftext|>", "It|is.", "It is."),
        ("<sos/eos>a<|1.00|><|1.00|>b </s>", "a|b", "a b"),
        ("[MUSIC PLAYING] Hi [ Silence ]", "[MUSIC PLAYING]|Hi|[ Silence ]", "Hi"),
        ("(upbeat music) a (or b)", "(upbeat music)|a|(or|b)", "a (or b)"),
        ("a [b <laugh>. <unk> [UNK]", "a|[b|<laugh>.|<unk>|[UNK]", "a [b <unk> [UNK]"),
        ("a < b > c", "a|<|b|>|c", "a < b > c"),
    ],
)
def test_control_tokens_and_sounds_are_no_words(text, labels, said):
    assert as_labels(text.split()) == labels.split("|")
    for words in (text.split(), labels.split("|")):
        assert len(spoken_words(words)) == len(words)
        assert " ".join(spoken_words(words)).split() == said.split()


def test_a_text_is_files_or_sentences():
    expected = [["a", "b"], ["c"]]
    files = [write("1.txt", "a b\n"), write("2.txt", "c\n")]
    for text in (["a b", "", "c"], iter(expected), files, list(map(str, files))):
        assert list(read_sentences(text)) == expected
    for text in ([], [3], [Path("missing.txt")]):
        with pytest.raises(LmspnError):
            list(read_sentences(text))


def test_only_a_cased_model_charges_for_another_case():
    cased, uncased = (WordMatcher(model_of(text)) for text in ("guten Tag\n", "guten tag N\n"))
    assert [cased.case_cost(word) > 0 for word in ("Tag", "tag,", "Guten", "nie")] == [0, 1, 1, 0]
    assert not any(map(uncased.case_cost, ("Tag", "GUTEN")))
    assert has_both_cases(["guten", "Tag"])
    assert not has_both_cases(["GUTEN", "<unk>", "[noise]", "STRAßE"])
    assert not has_both_cases(["guten", "<UNK>", "[MUSIC]"])


def test_a_cased_model_prefers_its_own_case():
    rescorer = rescoring.Rescorer(model_of("guten Tag\nein Tag\n"), {"lm_scale": 1})
    assert rescorer.rank([("guten tag", -1.0), ("guten Tag", -1.1)])[0].text == "guten Tag"
    [lower], [mixed] = (rescorer.rank([(text, 0.0)]) for text in ("guten tag", "guten Tag"))
    assert lower.score == mixed.score


def test_lists_and_lattices_charge_the_same_for_case():
    model, weights = model_of("guten Tag\nein Tag\n"), {"lm_scale": 1}
    lattice = rescoring.read(write("a.lat", "u\n0 1 Guten 0,0,\n1 2 tag, 0,0,\n2 0,0,\n\n"))
    [result] = rescoring.Rescorer(model, weights, old_lm="removed").rescore(lattice)
    own, other = rescoring.Rescorer(model, weights).rank([("Guten tag,", 0), ("guten Tag", 0)])
    assert own.score - other.score == pytest.approx(2 * CASE_COST)
    assert result.nbest(1)[0].score == pytest.approx(other.score)


@pytest.mark.parametrize(
    ("language", "document", "said", "heard"),
    [
        ("zh", "今天天气很好，我们去公园。他有3个孩子。", "今天天气很好。", "今天天汽很好。"),
        ("ja", "今日は晴れです。「公園へ行きます」。", "公園へ行きます", "講演へ行きます"),
        ("th", "วันนี้อากาศดี\nเราไปสวน 2 คน", "วันนี้อากาศดี", "วันนี้อาการดี"),
    ],
)
def test_unspaced_scripts_from_documents_to_error_rates(language, document, said, heard):
    run("text", write("a.txt", document), "--language", language, "-o", "train.txt")
    run("ngram", "train.txt", "-o", "model.arpa")
    lists = write("lists.txt", f"u -1.0 {heard}\nu -1.1 {said}\n")
    run("rescore", lists, "--kn5", "model.arpa", "--output-format", "text", "-o", "best.txt")
    assert Path("best.txt").read_text() == f"u {said}\n"
    scored = run("wer", write("ref.txt", f"u {said}"), write("hyp.txt", f"u {heard}"), "--json")
    assert json.loads(scored.stdout)["length"] == len(said.rstrip("。"))

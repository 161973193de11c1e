import json
import random
import re

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

import rescoring
from lmspn.errors import LmspnError
from lmspn.text.words import units
from rescoring.evaluation.alignment import count_errors
from rescoring.evaluation.references import References
from rescoring.search import band
from tests.helpers import WORDS, random_lattice, refusal, run, write


def wer(reference, *systems, options=()):
    paths = [write(f"hyp{index}", text) for index, text in enumerate(systems)]
    return run("wer", write("ref", reference), *paths, *options)


def summary(reference, *systems, options=()):
    return json.loads(wer(reference, *systems, options=["--json", *options]).stdout)


def counts(reference, hypothesis, *options):
    found = summary(reference, hypothesis, options=options)
    return found["errors"], found["length"]


def noisy(draw, words, odds=20):
    forms = (draw.choices([[w], [], ["x"], [w, "y"]], [odds, 1, 1, 1])[0] for w in words)
    return [word for form in forms for word in form]


def test_counts_each_kind_of_error():
    assert (
        "%WER 50.00 [ 3 / 6, 1 ins, 1 del, 1 sub ]"
        in wer("u a b c\nv d e f\n", "u A x C y\nv d f\n").stdout
    )


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("caf\u00e9 ti\u1ebfng", "cafe\u0301 tie\u0302\u0301ng"),
        ("यह ठीक है", "यह ठीक है।"),
        ("أنت بخير", "\u200fأنت، بخير؟"),
        ("你好世界", "你好\uff0c世界\uff01"),
        ("你好 世界", "「你好、 世界。」"),
        ("ինչու", "ինչո\u055eւ\u0589"),
        ("ask mr. jones", "Ask Mr. Jones."),
        ("que tal", "¿ « Que » (tal) ?"),
        ("wait what no", "Wait\u2014what...no -"),
        ("don't say the dogs' bone", "Don\u2019t say the dogs\u2019 bone"),
        ("he said go home now", "he said \u2018go home\u2019 'now'."),
        ("strasse istanbul abc 12", "Stra\u00dfe \u0130stanbul \uff21\uff22\uff23 \uff11\uff12"),
        ("the ship <unk>", "-pau- the(2) [noise] ship @reject@ [UNK] </s>"),
    ],
)
@pytest.mark.parametrize("options", [[], ["--cer"]])
def test_texts_that_count_as_the_same(one, other, options):
    assert counts(f"u {one}", f"u {other}", *options) == counts(f"u {other}", f"u {one}", *options)
    assert counts(f"u {one}", f"u {other}", *options)[0] == 0


@pytest.mark.parametrize(
    "pair",
    ["है ह", "cafe café", "it's its", "dogs' dogs", "th- th", "50% 50", "-5 5", "3.5 35", ".5 5"],
)
def test_words_that_differ(pair):
    one, other = pair.split()
    assert units(one, False) != units(other, False)
    assert counts(f"u a {one}", f"u a {other}") == (1, 2)


@pytest.mark.parametrize("options", [[], ["--cer"]])
def test_characters_are_counted_however_the_text_is_split(options):
    heard = "u1 今天天汽很好。\nu2 我们明天去学校\n"
    for said in (
        "u1 今天天气很好\nu2 我们明天去学校\n",
        "u1 今天 天气 很 好\nu2 我们 明天 去 学校\n",
    ):
        found = summary(said, heard, options=options)
        assert (found["measure"], found["errors"], found["length"]) == ("CER", 1, 13)
    assert counts("u1 สวัสดี ครับ", "u1 สวัสดีครับ", *options) == (0, 10)
    assert (
        counts("u1 これは 新しい iPhone 15 です", "u1 これは新しいiPhone15ですね", *options)[0] == 1
    )


def test_a_few_unspaced_characters_are_words():
    assert counts("u we met in 北京 today", "u we met in北 经 today") == (1, 6)


def test_letter_case_counts_when_asked():
    assert counts("u We met Ann.", "u we met Ann", "--case-sensitive") == (1, 3)
    assert rescoring.wer(["Ab"], ["ab"], case_sensitive=True, cer=True).rate == 50


def test_the_normaliser_counts_as_the_leaderboards_do():
    from whisper_normalizer.english import EnglishTextNormalizer

    jiwer, normalise = pytest.importorskip("jiwer"), EnglishTextNormalizer()
    said = ["Mr. Ray's colour was, uh, twenty-one percent.", "We won't pay $5 (he laughs)."]
    heard = ["mister ray is color was 21%", "we will not play five dollars"]
    expected = jiwer.wer([*map(normalise, said)], [*map(normalise, heard)])
    measured = rescoring.wer(said, heard, normaliser="whisper")
    assert (measured.errors, measured.rate) == (1, pytest.approx(100 * expected))
    assert ("pay", "play") in measured.alignments["2"]
    assert rescoring.wer(["a 9"], ["a " + "9" * 5000], normaliser="whisper").errors == 1
    both = ["--normaliser", "whisper", "--case-sensitive"]
    assert "letter case" in refusal("wer", write("r", "u a"), "r", *both)


def test_python_takes_dicts_lists_utterances_and_results():
    said, lists = {"u": "the ship sailed"}, {"u": [("the sheep", -2.0), ("the ship sailed", -1.0)]}
    path = write("lists", "u -2 0 the sheep\nu -1 0 the ship sailed\n")
    for heard in ({"u": "The sheep."}, lists, path, rescoring.read(path)):
        measured = rescoring.wer(said, heard)
        assert (round(measured.rate, 2), measured.errors, measured.length) == (66.67, 2, 3)
        assert measured.alignments["u"][0] == ("the", "the")
    results = rescoring.Rescorer(None, rescoring.Weights(lm_scale=1)).rescore(rescoring.read(path))
    change = rescoring.wer(write("ref", "u the ship sailed"), results).change_from(measured)
    assert change.change == -measured.rate
    with pytest.raises(LmspnError, match="differ in length"):
        rescoring.wer(["a", "b"], ["a"])


def test_any_number_of_systems_share_a_table():
    def system(wrong):
        return "".join(f"u{n} {'x' if n < wrong else 'a'}\n" for n in range(20))

    systems = [system(wrong) for wrong in (0, 10, 9, 0)]
    header, *rows = wer(*systems).stdout.splitlines()
    assert [row.split()[1] for row in rows] == ["50.00", "45.00", "0.00"]
    assert [row[header.index("system") :] for row in rows] == ["hyp0", "hyp1", "hyp2"]
    assert rows[1].split()[-3:-1] == ["-5.00", "1.0000"]
    assert summary(*systems)["systems"][2]["comparison"]["change"] == -50


def test_unspaced_text_is_tuned_by_its_characters():
    run("ngram", write("train", "今 天 天 气 很 好\n我 们 去 学 校\n"), "-o", "chars.arpa")
    lists = "u -1 今天天汽很好\nu -1.1 今天天气很好\nv -1 我们去学笑\nv -1.1 我们去学校\n"
    ref = write("ref", "u 今天 天气 很 好\nv 我们去学校\n")
    said = run("tune", write("lists", lists), "--kn5", "chars.arpa", "--ref", ref).stderr
    assert "first pass  %CER 18.18 [ 2 / 11" in said
    assert "rescored    %CER 0.00" in said


def test_lines_without_ids():
    said, heard = "i go home\n\nwe find keys\nwhat a day\n", "i go home\nuh\nhe find keys\n\n\n"
    assert counts(said, heard, "--no-ids") == (5, 9)
    assert counts(said, heard) == (5, 9)  # as prose
    assert "--no-ids" in refusal("wer", write("a", "cats go\n"), write("other", "dogs go\ncows\n"))
    assert "has 2 lines, but ref has 4" in refusal("wer", "ref", "other", "--no-ids")


def test_missing_and_extra_utterances_are_named():
    result = wer("u a\nlost a b\n", "u a\nextra a\n")
    assert "[ 2 / 3, 0 ins, 2 del" in result.stdout
    assert re.search("left out: extra.*deleted: lost", result.stderr, re.DOTALL)
    assert "no utterance id" in refusal("wer", "ref", write("other", "x a\n"))


def test_alignment_shows_each_error_and_the_commonest():
    said, heard = "u it has a ship\nv a ship\nw ok go", "u it a sheep\nv a sheep\nw ok go off"
    said, heard = said + "\nz ok", heard + "\nz ok"
    output = wer(said, heard, options=["--align"]).stdout
    assert output.startswith("u\nREF: it has a ship\nHYP: it *** a sheep\n        D     S\n")
    assert "commonest substitutions\n      2  ship -> sheep\n" in output
    assert "\nz\n" not in output
    found = summary(said, heard, options=["--align"])
    assert found["commonest"] == {
        "substitutions": [["ship", "sheep", 2]],
        "deletions": [["has", None, 1]],
        "insertions": [[None, "off", 1]],
    }


def test_interval_and_paired_test():
    def system(wrong, count=400):
        return "".join(f"u{n} {'x' if n < wrong else 'a'}\n" for n in range(count))

    output = wer(system(0), system(200), system(190)).stdout
    low, high = map(float, re.search(r"interval \[(\S+), (\S+)\]", output).groups())
    assert (low, high) == pytest.approx((45.1, 54.9), abs=0.4)  # 50 +- 1.96 * 2.5
    assert "second minus first: -2.50" in output
    assert float(re.search(r"p = (\S+)", output)[1]) < 0.01
    assert "p = 1.0000" in wer(system(0), system(200), system(200)).stdout
    # As the sign test: five of five one way.
    assert summary(system(0, 10), system(5, 10), system(0, 10))["comparison"]["p_value"] == 1 / 16
    output = wer(system(0, 9), system(9, 9), system(0, 9)).stdout
    assert "-100.00, from too few" in output
    assert not re.search("p =|interval", output)


def test_rates_agree_with_jiwer():
    jiwer, draw = pytest.importorskip("jiwer"), random.Random(2)
    texts = [draw.choices([*WORDS, "été", "ठीक"], k=draw.randint(1, 20)) for _ in range(9)]
    said, heard = (
        [" ".join(w) for w in side] for side in (texts, [noisy(draw, w, 5) for w in texts])
    )
    files = "\n".join(said) + "\n", "\n".join(heard) + "\n"
    assert np.divide(*counts(*files, "--no-ids")) == jiwer.wer(said, heard)
    unspaced = ([text.replace(" ", "") for text in side] for side in (said, heard))
    assert np.divide(*counts(*files, "--no-ids", "--cer")) == jiwer.cer(*unspaced)


@pytest.mark.parametrize("seed", range(10))
def test_a_band_counts_as_the_whole_table_does(seed, monkeypatch):
    draw = random.Random(seed)
    said = draw.choices(range(1, 200), k=900)
    heard = [{"x": 200, "y": 201}.get(word, word) for word in noisy(draw, said, 8)]
    place = draw.randrange(800)
    heard[place : place + draw.choice([0, 150])] = draw.choices(
        range(1, 200), k=draw.choice([0, 90])
    )
    whole = count_errors(said, heard)
    monkeypatch.setattr(band, "EXACT_CELLS", 0)
    assert count_errors(said, heard).total == whole.total
    assert whole.total == Levenshtein.distance(said, heard)


def test_a_text_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(band, "EXACT_CELLS", 0)
    monkeypatch.setattr(band, "MAX_WORDS", 3)
    assert "hyp: long: " in refusal("wer", write("ref", "long a b c d"), write("hyp", "long a"))


@pytest.mark.parametrize("seed", range(10))
def test_a_lattices_oracle_in_characters(seed):
    text, paths = random_lattice(seed)
    references, [lattice] = References(["cat dog a sat"], True), rescoring.read(write("lat", text))
    best = min(Levenshtein.distance("catdogasat", said.replace(" ", "")) for said, _, _ in paths)
    assert references.errors("1", references.oracle("1", lattice, [])).total == best


def test_an_abbreviations_stop_counts_where_the_references_always_write_it():
    assert counts("u acme corp. said no", "u Acme Corp said no.") == (1, 4)
    assert counts("u Well, I left. He said no", "u well i left he said no") == (0, 6)

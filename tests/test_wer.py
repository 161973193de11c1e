import json
import random
import re

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

import rescoring
from lmspn.errors import LmspnError
from lmspn.text.words import units
from rescoring.data import alignment
from rescoring.evaluation import wer as wer_module
from rescoring.evaluation.alignment import count_errors
from rescoring.evaluation.tally import Tally
from rescoring.evaluation.wer import References
from tests.helpers import WORDS, needs_sclite, random_lattice, refusal, run, shell, write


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
    assert counts(f"u {one}", f"u {other}") == (1, 1)


def test_characters_are_counted_however_the_text_is_split():
    heard = "u1 今天天汽很好。\nu2 我们明天去学校\n"
    for said in (
        "u1 今天天气很好\nu2 我们明天去学校\n",
        "u1 今天 天气 很 好\nu2 我们 明天 去 学校\n",
    ):
        found = summary(said, heard, options=["--cer"])
        assert (found["rate"], found["errors"], found["length"]) == (7.69, 1, 13)
        assert "--cer" in wer(said, heard).stderr
        assert not wer(said, heard, options=["--cer"]).stderr
    assert not wer("u we met in 北京 today", "u we met").stderr


def test_unspaced_text_is_tuned_by_its_characters():
    run("ngram", write("train", "今 天 天 气 很 好\n我 们 去 学 校\n"), "-o", "chars.arpa")
    lists = "u -1 今天天汽很好\nu -1.1 今天天气很好\nv -1 我们去学笑\nv -1.1 我们去学校\n"
    ref = write("ref", "u 今天 天气 很 好\nv 我们去学校\n")
    said = run("tune", write("lists", lists), "--kn5", "chars.arpa", "--ref", ref, "--cer").stderr
    assert "first pass  %CER 18.18 [ 2 / 11" in said
    assert "rescored    %CER 0.00" in said


@pytest.mark.parametrize(
    ("reference", "hypothesis", "expected"),
    [
        ("a { b / c d / @ } (uh) (s-1)", "a c d (s-1)", (0, 4)),
        ("i (uh) go (a)\nwe (um) go (b)\nan @ ox (c)", "i go (a)\nwe ah go (b)\nan ox (c)", (1, 8)),
        ("<s> a b </s> (u1)\n<s> c </s> (u2)", "a x (u1 -4120)\nc (u2 -3877)", (1, 3)),
        ("a (take 1)", "take_1 a", (0, 1)),
        ("r A spk 0.00 2.00 <o,f0,male> a b", "r A 0.40 0.3 b\nr A 0.10 0.2 a", (0, 2)),
        ("r A 7 2.0 4.0 c\nr A 7 0.0 2.0 a (uh) b", "r a b c", (0, 4)),
        ("r A s 0.0 2.0 a\nr B t 0.0 2.0 b c", "r B 0.1 0.2 b 0.9\nr B 0.4 0.2 c 0.9", (1, 3)),
        ("r a 5", "r 1 0.1 0.2 a 0.9\nr 1 0.3 0.2 5 0.9", (0, 2)),
        ("u dial one 2 3 4", "u dial one 2 3 5", (1, 5)),
        ("call a b c\nother d", "call-10 c\nother-1 d\ncall-1 a\ncall-2 b", (0, 4)),
        ("u a", "u a\nu-2 b", (0, 1)),
        ('\ufeffID\tText\r\n\r\nu\t"a, b"\r\n', "id\ttext\nu\ta c", (1, 2)),
        ("caf\u00e9 a\nx/1.wav b\ny/2.wav c", "CAFE\u0301 a\n1 b\ny/2.wav c", (0, 3)),
    ],
)
def test_kinds_of_file(reference, hypothesis, expected):
    assert counts(reference, hypothesis) == expected


def test_a_bad_line_is_named():
    ctm = write("h", "r A 0.1 0.2 a\nr A 0.3 0.2 b\nr A 0.5\n")
    assert "h:3" in refusal("wer", write("r", "r a b"), ctm)
    assert "CSV is not read" in refusal("wer", write("r.csv", "u,a b"), write("h", "u,a c"))
    assert "not JSON" in refusal("wer", write("r", '// note\n{"text": "a"}'), "h")
    assert "both U and u" in refusal("wer", write("r", "u a"), write("h", "U a\nu b"))


def test_a_nemo_result_is_its_prediction():
    said = {"u1": ("the ship sailed", "the sheep sailed"), "u2": ("the ship sailed home", "a b c")}
    rows = [{"audio_filepath": f"a/{id}.wav", "text": text} for id, (text, _) in said.items()]
    results = [
        row | {"pred_text": heard} for row, (_, heard) in zip(rows, said.values(), strict=True)
    ]
    manifest, output = ("\n".join(map(json.dumps, side)) for side in (rows, results))
    assert summary(manifest, output)["rate"] == summary(output, output)["rate"] == 71.43


def test_lines_without_ids():
    said, heard = "i go home\n\nwe find keys\nwhat a day\n", "i go home\nuh\nhe find keys\n\n\n"
    assert counts(said, heard, "--no-ids") == (5, 9)
    assert "--no-ids" in wer(said, heard).stderr
    assert "--no-ids" in refusal("wer", "ref", write("other", "the cat\nthe dog\n"))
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


def sclite(reference, hypothesis):
    """Its counts, as we print them."""
    table = shell(f"sctk sclite -r {reference} -h {hypothesis} -D -o rsum stdout")
    _, words, _, sub, deleted, inserted, total, *_ = re.findall(
        r"\d+", re.search("Sum .*", table)[0]
    )
    return f"[ {total} / {words}, {inserted} ins, {deleted} del, {sub} sub ]"


@needs_sclite
def test_trn_agrees_with_sclite():
    draw = random.Random(0)
    texts = [draw.choices(WORDS, k=12) for _ in range(50)]
    heard = [noisy(draw, words) for words in texts]
    for words in texts:
        words.insert(draw.randrange(12), draw.choice(["(uh)", "(x)", "@", "{ y / z }"]))
    ours = wer(
        *(
            "".join(f"{' '.join(w)} (s-{n})\n" for n, w in enumerate(side))
            for side in (texts, heard)
        )
    )
    assert sclite("ref trn", "hyp0 trn -i rm") in ours.stdout


@needs_sclite
def test_stm_and_ctm_agree_with_sclite():
    draw, stm, ctm = random.Random(1), "", ""
    for channel in ("one A", "one B", "two A"):
        for start in range(0, 100, 10):
            words = draw.choices(WORDS, k=6)
            text = "IGNORE_TIME_SEGMENT_IN_SCORING" if start == 50 else " ".join(words)
            stm += f"{channel} speaker {start + 1:.2f} {start + 8:.2f} <o,f0> {text}\n"
            heard = noisy(draw, words)
            times = sorted(draw.uniform(start, start + 9) for _ in heard)  # some in the gaps
            ctm += "".join(
                f"{channel} {t:.3f} 0.1 {w}\n" for t, w in zip(times, heard, strict=True)
            )
    ours = wer(stm, ctm)
    assert sclite("ref stm", "hyp0 ctm") in ours.stdout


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
    monkeypatch.setattr(alignment, "EXACT_CELLS", 0)
    assert count_errors(said, heard).total == whole.total
    assert whole.total == Levenshtein.distance(said, heard)


def test_a_text_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(alignment, "EXACT_CELLS", 0)
    monkeypatch.setattr(alignment, "MAX_WORDS", 3)
    assert "hyp: long: " in refusal("wer", write("ref", "long a b c d"), write("hyp", "long a"))


def tally_of(references, path, **weights):
    tally = Tally(references)
    utterances = references.matched(rescoring.read(path))
    for result in rescoring.Rescorer(None, rescoring.Weights(**weights)).rescore(utterances):
        tally.add(result, result.best())
    tally.report_unmatched()
    return tally


@pytest.mark.parametrize("cer", [False, True])
def test_segments_add_up_to_their_recording(cer):
    draw, said, rows, chosen = random.Random(3), {}, "", ""
    for recording in "abcdef":
        segments = {n: draw.choices(WORDS[:4], k=draw.randint(0, 4)) for n in range(12)}
        said[recording] = [word for words in segments.values() for word in words]
        for n in sorted(segments, key=str):
            first, second = (" ".join(noisy(draw, segments[n], 3)) for _ in range(2))
            rows += f"{recording}-{n} -2 0 {first}\n{recording}-{n} -1 0 {second}\n"
            chosen += f"{recording}-{n} {second}\n"
    tally = tally_of(References.of(said, cer), write("lists", rows))
    ref = "".join(f"{id} {' '.join(words)}\n" for id, words in said.items())
    assert str(tally.rescored) in wer(ref, chosen, options=["--cer"] * cer).stdout


def test_each_segment_gets_its_piece_of_the_reference():
    references = References.of({"call1": "The ship sailed home", "call2": "a b"})
    path = write("lists", "call1-1 0 the sheep\ncall1-2 0 sailed\ncall2-1 0 a b\n")
    assert [u.id for u in references.matched(rescoring.read(path))] == [
        "call1-1",
        "call1-2",
        "call2-1",
    ]
    assert references.words(references.find("call1-1"), []) == ["The", "ship"]
    assert references.edit_distances("call1-2", [["sailed"], ["sailed", "home"]]).tolist() == [1, 0]
    write("lists", path.read_text() + "call1-3 0 home\n")
    with pytest.raises(LmspnError, match="not adjacent"):
        list(references.matched(rescoring.read(path)))


def test_wrong_ids_are_refused_before_any_utterance_passes(monkeypatch):
    path = write("lists", "".join(f"u{n} 0 a b\n" for n in range(99)))
    assert len(list(References.of({"u98": "a"}).matched(rescoring.read(path)))) == 99
    with pytest.raises(LmspnError, match="shares no utterance id with the input: it has 'x'"):
        next(References.of({"x": "a"}).matched(rescoring.read(path)))
    monkeypatch.setattr(wer_module, "_MAX_UNMATCHED_SIZE", 29)
    with pytest.raises(LmspnError, match="first 10 utterances"):
        next(References.of({"x": "a"}).matched(rescoring.read(path)))
    with pytest.raises(LmspnError, match="as a string"):
        References.of({"x": None})


@pytest.mark.parametrize("seed", range(10))
def test_a_lattices_oracle_in_characters(seed):
    text, paths = random_lattice(seed)
    tally = tally_of(References.of({f"u{seed}": "cat dog a sat"}, cer=True), write("lat", text))
    best = min(Levenshtein.distance("catdogasat", said.replace(" ", "")) for said, _, _ in paths)
    assert tally.oracle.sum.total == best


def test_an_abbreviations_stop_counts_where_the_references_always_write_it():
    assert counts("u acme corp. said no", "u Acme Corp said no.") == (1, 4)

"""Combining several recognisers. The sentences are model-written."""

import csv
import itertools
import json
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from rapidfuzz.distance import LCSseq, Levenshtein

import rescoring
from lmspn.errors import LmspnError
from rescoring.data.utterance import Place
from rescoring.formats.inputs import list_of
from rescoring.rover.alignment import KeyIndex, KeySequence, align
from rescoring.rover.combination import Combination, vote
from tests.helpers import ROOT, best, hypotheses, invoke, needs_sclite, refusal, run, shell, write

VOCABULARY = [
    "".join(letters) for letters in itertools.product("bdgklmpst", "aeiou", "fnrvz", "xy")
]
EXAMPLE = [
    ROOT / "examples" / "data" / name for name in ("whisper.json", "parakeet.txt", "kaldi.ctm")
]


def combined(*texts):
    [lattice] = rescoring.combine(*({"u": text} for text in texts))
    return " ".join(lattice.first_pass())


def speech(length, seed=0):
    return random.Random(seed).choices(VOCABULARY, k=length)


def heard(words, rate, seed, kinds=(2, 1, 1)):
    """With substitutions, deletions and insertions in the proportions of `kinds`."""
    draw, said = random.Random(seed), []
    for word in words:
        other = draw.choice(VOCABULARY) + "q"
        errors = draw.choices([[other], [], [word, other]], kinds)[0]
        said += errors if draw.random() < rate else [word]
    return " ".join(said)


def errors(text, words):
    return Levenshtein.distance(text.split(), words)


def ctm(recording, words, channel="1"):
    """From `word@start` or `word@start@confidence`."""
    rows = (word.split("@") for word in words.split())
    return "".join(f"{recording} {channel} {t} 0.3 {' '.join([w, *c])}\n" for w, t, *c in rows)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["a cat sat", "a hat sat", "a cat sits"], "a cat sat"),
        (["the the cat", "the cat", "the cat"], "the cat"),
        (["a sat", "a cat sat", "a cat sat down"], "a cat sat"),
        (["in 2021", "in 2020", "in twenty twenty"], "in 2020"),
        (["in twenty ten", "in 2020", "in 2020."], "in twenty twenty"),
        (["in twenty twenty", "in 2020", "in 2020"], "in twenty twenty"),
        (["Paid $3 billion.", "paid five million dollars", "Paid $5 million."], "Paid $5 million."),
        (["up 115", "up a hundred and five", "up 105"], "up 105"),
        (["A tea wreck.", "A T-Rex.", "a T. Rex"], "A T-Rex."),
        (["A T. Rex ran.", "A T-Rex ran.", "A T-Rex ran."], "A T. Rex ran."),
        (["our wealth", "our health care", "our healthcare", "our healthcare"], "our health care"),
        (["they were late", "they're late", "they are late", "they're late"], "they're late"),
        (["Es sind 12 Tage.", "es sind 20 Tage", "es sind zwanzig tage"], "Es sind 20 Tage."),
        (
            ["Es sind 26 Tage.", "es sind 25 Tage", "es sind fünfundzwanzig tage"],
            "Es sind 25 Tage.",
        ),
        (["Hello, word. Buy!", "HELLO WORLD BYE", "hello world bye"], "Hello, world. Bye!"),
        (
            ["Um, we left now. Then rain.", "we left then rain", "we left then rain"],
            "Um, we left. Then rain.",
        ),
        (["We left. Rain came.", *["We left, and rain came."] * 2], "We left, and rain came."),
        (["Ask Jon now.", "ask john now", "ask john now"], "Ask John now."),
        (["HELLO WORD", "Hello, world!", "Hello, world."], "HELLO WORLD"),
        (["C'est vrai ? Non !", "c'est vrai oui", "c'est vrai oui"], "C'est vrai ? Oui !"),
        (["a <unk> [noise] sat", "a cat sat"], "a cat [noise] sat"),
        (["a cat sat", "a hat sat down"], "a cat sat"),
        (["Take 25 mg.", "Take .25 mg.", "take .25 mg"], "Take .25 mg."),
        (["It is -5 now.", "It is 5 now.", "it is 5 now"], "It is 5 now."),
        (["It is 5 now.", "It is -5 now.", "it is minus five now"], "It is -5 now."),
        (["We need, like, three.", "We need three.", "we need three"], "We need three."),
        (["the colour", "the collar", "the collar", "the color"], "the colour"),
        (["请把门关上", "請把門關上", "请把们关上", "请把们关上"], "请把门关上"),
        (["", "", "Thank you for watching."], ""),
        (["Thank you.", "", ""], ""),
        (["Thank you.", ""], "Thank you."),
        (["今天天汽很好。", "今天天气很号", "金天 天气 很好"], "今天天气很好。"),
        (["今天 天汽 很好", "今天天气很好", "今天天气很好"], "今天 天气 很好"),
        (["桥高50米。", "桥高十五米", "桥高15米。"], "桥高15米。"),
    ],
)
def test_the_vote_and_the_first_style(texts, expected):
    assert combined(*texts) == expected


@pytest.mark.parametrize("seed", range(8))
def test_every_row_is_in_its_alignment_whole(seed):
    draw, vocabulary = random.Random(seed), KeyIndex()
    words = speech(draw.choice([1, 30, 5000]), seed)
    texts = [heard(words[draw.randrange(len(words)) // 2 :], draw.random(), n) for n in range(4)]
    keys = [vocabulary.numbers(text.split() or ["x"]) for text in texts]
    table = align([KeySequence(own, np.full((len(own), 2), np.nan)) for own in keys], vocabulary)
    assert [row[row > 0].tolist() for row in table] == [own.tolist() for own in keys]
    assert table.any(0).all()


@pytest.mark.parametrize("seed", range(20))
def test_any_labels_give_a_sound_lattice(seed, monkeypatch):
    monkeypatch.setattr("rescoring.rover.rover._UNRELATED", 1)
    draw = random.Random(seed)
    labels = "a A. the (The cat, -5 $5 million 2020 twenty and hundred 3:2 % & ? — U.S. 's we're"
    labels = [
        *labels.split(),
        "天气。",
        "好15",
        "ที่",
        "[noise]",
        "<unk>",
        "'em",
        "x-",
        "1/0",
        "9" * 40,
    ]

    def system():
        texts = [" ".join(draw.choices(labels, k=draw.randrange(7))) for _ in range(3)]
        own = list_of("u", [(text, -draw.random()) for text in texts[: draw.randint(1, 3)]])
        return [replace(own, place=Place("u", None, 0, draw.choice([None, 0, 5])))]

    [lattice] = rescoring.combine(*(system() for _ in range(draw.randint(2, 5))))
    assert (lattice.graph.src < lattice.graph.dst).all()
    assert np.isfinite(lattice.acoustic).all()
    assert ((lattice.votes.agreement >= 0) & (lattice.votes.agreement <= 1)).all()
    if lattice.times is not None:
        assert (lattice.times[lattice.graph.src] <= lattice.times[lattice.graph.dst] + 1e-9).all()
    [alone] = system()
    [same] = rescoring.combine(*[[list_of("u", " ".join(alone.first_pass()))]] * 2)
    assert same.first_pass() == alone.first_pass()


def test_substitutions_are_counted_as_by_hand():
    words = speech(400)
    texts = [heard(words, 0.1, seed, (1, 0, 0)) for seed in range(5)]
    majority = [
        Counter(slot).most_common(1)[0] for slot in zip(*map(str.split, texts), strict=True)
    ]
    sure = [word for word, count in majority if count >= 3]
    assert LCSseq.similarity(combined(*texts).split(), sure) == len(sure)


def test_the_first_of_two_stands():
    words = speech(3000)
    first, second = heard(words, 0.1, 0), heard(words, 0.3, 1)
    assert errors(combined(first, second), words) <= errors(first, words)


def test_bad_systems_are_discounted_and_copies_share_a_vote():
    words = speech(3000)
    good = [heard(words, 0.12, seed) for seed in range(3)]
    alone, bad = errors(combined(*good), words), heard(words, 0.6, 3)
    assert alone < 0.6 * errors(good[0], words)
    assert errors(combined(*good, bad, bad, bad), words) < 1.5 * alone
    assert errors(combined(good[0], bad, bad, bad), words) <= 1.05 * errors(good[0], words)
    [lattice] = rescoring.combine(*({"u": text} for text in (*good, bad, good[0])))
    first, second, *_, copy = lattice.votes.weights.values()
    assert first == copy == pytest.approx(second / 2, rel=0.15)


VTT = """WEBVTT

intro
00:01.000 --> 00:03.000 align:start line:10%
<v Ann>Are you <i>allergic</i> to {}?

00:03.100 --> 00:05.000
<v Bob>[inaudible] um, penicillin.

00:06.000 --> 00:08.000
[alarm sounds]
"""


def test_the_first_inputs_cues_and_tags_stay():
    right = VTT.format("anything")
    files = [write(f"{n}.vtt", right) for n in range(3)]
    assert run("rescore", *files, "--combine").stdout == right
    others = [write(f"{n}.txt", "Are you allergic to anything? Penicillin.\n") for n in "ab"]
    assert (
        run("rescore", write("0.vtt", VTT.format("nothing")), *others, "--combine").stdout == right
    )


@pytest.mark.parametrize("order", ["abc", "bac"])
def test_a_sentence_that_others_put_elsewhere_is_not_doubled(order):
    sentences = {key: " ".join(speech(7, ord(key))) for key in "abc"}
    first = ["a", "b c"]
    others = [" ".join(order[:2]), "c"]

    def system(parts):
        texts = [" ".join(map(sentences.get, keys.split())) for keys in parts]
        return [
            replace(list_of(f"r-{n}", x), place=Place("r", None, 9 * n, 9 * n + 9))
            for n, x in enumerate(texts)
        ]

    lattices = rescoring.combine(system(first), system(others), system(others))
    assert [x.first_pass() for x in lattices] == [x.first_pass() for x in system(first)]


def test_a_proof_reader_sees_the_doubtful_words_and_may_undo_a_change():
    texts = [
        "Um, the colour of it is read, OK?",
        "The color of it is red, okay?",
        "uh the color off it is red ok",
    ]
    files = [write(f"{n}.txt", f"u1 {text}\n") for n, text in enumerate(texts)]
    done = run("rescore", *files, "--combine", "--changes", "c.csv")
    rows = list(csv.DictReader(Path("c.csv").read_text().splitlines()))
    assert [(x["before"], x["after"], x["apply"]) for x in rows] == [
        ("of", "off", "no"),
        ("read", "red", "yes"),
    ]
    assert run("rescore", *files, "--combine", "--apply", "c.csv").stdout == done.stdout
    write("c.csv", Path("c.csv").read_text().replace(",yes,", ",no,"))
    assert run("rescore", *files, "--combine", "--apply", "c.csv").stdout == f"u1 {texts[0]}\n"


def test_a_system_abstains_and_is_named(caplog):
    words, long = " ".join(speech(20)), speech(200)
    texts = {"lost": words, "empty": words, "loop": words, "cut": " ".join(long), "silent": ""}
    broken = {"empty": "", "loop": "thank you " * 40, "cut": " ".join(long[:90]), "silent": ""}
    lattices = rescoring.combine(broken, texts, texts)
    assert {own.id: " ".join(own.first_pass()) for own in lattices} == texts
    assert all(own.votes.agreement.min() == 1 for own in lattices)
    assert sorted(caplog.messages[:4]) == [
        f"system 1 {what}, and abstains there"
        for what in (
            "is empty in empty",
            "lacks lost",
            "loops in loop",
            "skips a long stretch of cut",
        )
    ]


def test_a_system_that_skips_half_does_not_spoil_the_alignment():
    words = speech(9000)
    good = [heard(words, 0.3, seed) for seed in range(3)]
    sparse = " ".join(word for place, word in enumerate(words) if place % 300 < 130)
    assert errors(combined(sparse, *good), words) < errors(combined(*good), words)


def test_a_loop_is_cut_out_but_repeats_that_all_hear_stay():
    words = speech(300)
    looped = words[:100] + words[98:100] * 30 + words[100:]
    assert combined(" ".join(looped), " ".join(words)).split() == words
    assert combined(" ".join(looped), " ".join(looped)).split() == looped


def test_confidences_times_and_lists_count():
    sure, unsure = ctm("r", "a@0@.9 cat@1@.95"), ctm("r", "a@0@.9 hat@1@.2")
    for first, second in itertools.permutations([sure, unsure]):
        assert best(write("a.ctm", first), write("b.ctm", second), "--combine") == {"r": "a cat"}
    # By their words alone, two of three would have `no` in one place.
    texts = [f"one@0 two@1 three@2 {no} four@20 five@21 six@22" for no in ("no@4", "no@15", "")]
    paths = [write(f"{n}.ctm", ctm("r", f"{text} end{n}@23")) for n, text in enumerate(texts)]
    assert "no" not in best(*paths, "--combine")["r"].split()
    for word in ("cat", "hat"):
        hesitant = [("a mat", -1.0), (f"a {word}", -0.5)]
        assert combined(hesitant, "a cat", "a hat") == f"a {word}"


def test_the_example_in_every_output():
    text = "In 2020, the museum bought a T-Rex skull. "
    text += "It weighs about 300 kilos, and stands in the main hall."
    result = run("rescore", *EXAMPLE, "--combine")
    assert result.stdout == f"museum {text}\n"
    assert "weights: whisper 0.33, parakeet 0.3" in result.stderr
    assert best(*EXAMPLE, "--combine", "--mbr") == {"museum": text}
    [row] = hypotheses(*EXAMPLE, "--combine")
    words = {word["word"]: word for word in row["words"]}
    assert words["museum"]["confidence"] == 1
    assert words["skull."]["confidence"] == pytest.approx(2 / 3, abs=0.02)
    assert words["It"]["start"] == 4.1
    rows = run("rescore", *EXAMPLE, "--combine", "--output-format", "ctm").stdout.splitlines()
    assert float(rows[4].split()[5]) == pytest.approx(words["bought"]["confidence"], abs=0.01)
    run("rescore", *EXAMPLE, "--combine", "-o", "out.srt", "--report", "report.html")
    assert "It weighs about" in Path("out.srt").read_text()
    assert "SCHOOL" in Path("report.html").read_text()


def test_plain_prose_is_one_recording():
    prose = write("prose.txt", "In twenty twenty they bought a skull.\nIt weighs 300 kilos.\n")
    output = run("rescore", prose, *EXAMPLE[::2], "--combine").stdout
    assert output.startswith("In twenty twenty") and output.count("\n") == 2


def test_a_model_tips_a_close_case(toy):
    paths = [write(f"{n}.txt", text) for n, text in enumerate(["u1 a a\n", "u1 a b\n"])]
    assert best(*paths, "--combine", "--kn5", toy) == {"u1": "a a"}
    assert best(*paths, "--combine", "--kn5", toy, "--lm-scale", 3) == {"u1": "a b"}


def test_segments_and_channels_are_matched_by_recording():
    def segment(id, text, start, channel):
        return replace(list_of(id, text), place=Place("call", channel, start, start + 1))

    cut = [segment("c", "on mats", 5, "0"), segment("a", "a cat sat", 0, "0")]
    cut.append(segment("b", "go home", 1, "1"))
    timed = ctm("call", "a@0 hat@0.3 sat@0.6 on@5 mat@5.5", "A") + ctm("call", "go@1 hone@1.5", "B")
    whole = {"call-A": "a cat sit on mat", "call-B": "no home"}
    lattices = rescoring.combine(write("a.ctm", timed), cut, whole)
    assert [(own.id, own.place.channel, " ".join(own.first_pass())) for own in lattices] == [
        ("call-A", "A", "a cat sat on mat"),
        ("call-B", "B", "go home"),
    ]
    parts = {f"talk-{n}": word for n, word in sorted(enumerate(speech(11)), key=str)}
    [talk] = rescoring.combine(parts, {"audio/Talk.wav": " ".join(speech(11))})
    assert (talk.id, talk.first_pass()) == ("talk", speech(11))
    with pytest.raises(LmspnError, match="system 2 does not have the channels of call"):
        rescoring.combine(cut, {"call": "a cat sat go home on mats"})


def test_refusals():
    first, second = write("a.txt", "u1 a cat\n"), write("b.txt", "v1 a cat\nv2 a dog\n")
    assert "a has u1; b has v1, v2" in refusal("rescore", first, second, "--combine")
    shifted = [write(f"{n}.txt", f"u1 {' '.join(speech(9, n))}\n") for n in range(2)]
    assert "not the same speech" in refusal("rescore", *shifted, "--combine")
    assert "2 to 20 inputs" in refusal("rescore", first, "--combine")
    assert "2 to 20 inputs" in refusal("rescore", *[first] * 21, "--combine")
    other = write("other.txt", "Nobody asked for soup.\n")
    assert "shares no recording" in refusal("rescore", EXAMPLE[0], other, "--combine")


def test_tuning_learns_whom_to_trust_and_not_to_drop_words():
    def data(part, seeds):
        texts = {f"r{seed}": speech(60, seed) for seed in seeds}
        tidy = {id: heard(words, 0.15, id, (0, 1, 0)).split() for id, words in texts.items()}
        systems = {
            name: {id: heard(words, rate, id + name) for id, words in source.items()}
            for name, source, rate in [("a", tidy, 0.1), ("b", tidy, 0.1), ("c", texts, 0.03)]
        }
        systems["ref"] = {id: " ".join(words) for id, words in texts.items()}
        lines = {
            name: (f"{id} {text}\n" for id, text in own.items()) for name, own in systems.items()
        }
        return [write(f"{part}/{name}.txt", "".join(own)) for name, own in lines.items()]

    (*dev, dev_ref), (*test, ref) = data("dev", range(20)), data("test", range(20, 40))
    run("tune", *dev, "--combine", "--ref", dev_ref, "-o", "weights.json")
    with open("weights.json") as file:
        assert json.load(file)["combination"]["drop_price"] > 0.05
    tuned = best(*test[::-1], "--combine", "--weights", "weights.json")
    assert rescoring.wer(ref, tuned).rate < rescoring.wer(ref, best(*test, "--combine")).rate / 3
    lattices = rescoring.combine(*test, weights="weights.json")
    assert {own.id: " ".join(own.first_pass()) for own in lattices} == tuned
    two = ["--combine", "--weights", "weights.json"]
    assert len(best(*test[:2], *two)) == len(tuned)
    assert "tuned for a, b, c" in refusal("rescore", test[0], ref, *two)


@needs_sclite
def test_equal_weights_do_as_well_as_rover():
    words = speech(500)
    texts = [heard(words, 0.15, seed) for seed in range(3)]
    for number, text in enumerate(texts):
        write(
            f"{number}.ctm",
            ctm("r", " ".join(f"{w}@{n / 3:.2f}@1" for n, w in enumerate(text.split()))),
        )
    shell("sctk rover -h 0.ctm ctm -h 1.ctm ctm -h 2.ctm ctm -o rover.ctm -m meth1 -f 0")
    rover = rescoring.wer({"r": " ".join(words)}, "rover.ctm").errors
    [lattice] = vote([{"u": x} for x in texts], Combination(dict.fromkeys("abc", 1.0), 0.01))
    assert errors(" ".join(lattice.first_pass()), words) <= rover


def test_recipe():
    words = speech(40)
    names = ["ref", "microsoft", "speechmatics"]
    for folder, (seed, name) in itertools.product(("norm", "raw"), enumerate(names)):
        lines = (f"call{n} {heard(words, 0.1 * seed, 10 * n + seed)}\n" for n in range(2))
        write(f"data/earnings21/{folder}/{name}.txt", "".join(lines))
    table = shell(f"{ROOT}/recipes/combine/run.sh --data data --rows earnings-two")
    rate = rescoring.wer("data/earnings21/norm/ref.txt", "exp/combine/earnings-two/votes.txt").rate
    cells = table.splitlines()[2].split("|")
    assert cells[3].strip() == f"{rate:.2f}"
    assert sum(bool(cell.strip()) for cell in cells) == 6


def test_an_empty_file_abstains_and_the_run_says_so_by_its_status():
    texts = {"none": "", "a": "u1 a hat sat\n", "b": "u1 a cat sat\n", "c": "u1 a cat sits\n"}
    files = [write(f"{name}.txt", text) for name, text in texts.items()]
    done = invoke("rescore", *files, "--combine")
    assert (done.stdout, done.exit_code) == ("u1 a cat sat\n", 1)
    assert "none has no utterances" in done.stderr
    assert "the file is empty" in refusal("rescore", *files[:2], "--combine")

import json
import random
import re
from pathlib import Path

import pytest

from tests.helpers import WORDS, best, needs_sclite, random_lattice, refusal, run, shell, write


def wer(reference, *systems):
    paths = [write(f"hyp{index}", text) for index, text in enumerate(systems)]
    return run("wer", write("ref", reference), *paths)


def test_counts_each_kind_of_error():
    assert (
        "%WER 50.00 [ 3 / 6, 1 ins, 1 del, 1 sub ]"
        in wer("u a b c\nv d e f\n", "u A x C y\nv d f\n").stdout
    )


def test_trn_alternatives_and_optional_words():
    assert "[ 0 / 3," in wer("a { b / c d / @ } (uh) (s-1)\n", "a c d (s-1)\n").stdout


def test_missing_and_extra_utterances_are_named():
    result = wer("u a\nlost a b\n", "u a\nextra a\n")
    assert "[ 2 / 3, 0 ins, 2 del" in result.stdout
    assert re.search("left out: extra.*deleted: lost", result.stderr, re.DOTALL)
    assert "no utterance id" in refusal("wer", "ref", write("other", "x a\n"))


def test_interval_and_paired_test():
    def system(wrong):
        return "".join(f"u{n} {'x' if n < wrong else 'a'}\n" for n in range(400))

    output = wer(system(0), system(200), system(190)).stdout
    low, high = map(float, re.search(r"interval \[(\S+), (\S+)\]", output).groups())
    assert (low, high) == pytest.approx((45.1, 54.9), abs=0.4)  # 50 +- 1.96 * 2.5
    assert "second minus first: -2.50" in output
    assert float(re.search(r"p = (\S+)", output)[1]) < 0.01
    assert "p = 1.0000" in wer(system(0), system(200), system(200)).stdout


@needs_sclite
def test_errors_agree_with_sclite():
    draw = random.Random(0)
    texts = [draw.choices(WORDS, k=12) for _ in range(50)]
    noisy = [
        [x for w in words for x in draw.choices([[w], [], ["x"], [w, "y"]], [20, 1, 1, 1])[0]]
        for words in texts
    ]
    ours = wer(
        *(
            "".join(f"{' '.join(w)} (s-{n})\n" for n, w in enumerate(side))
            for side in (texts, noisy)
        )
    )
    summary = shell("sctk sclite -r ref trn -h hyp0 trn -i rm -o rsum stdout")
    _, words, _, sub, deleted, inserted, total, _ = re.findall(
        r"\d+", re.search(r"Sum .*", summary)[0]
    )
    assert f"[ {total} / {words}, {inserted} ins, {deleted} del, {sub} sub ]" in ours.stdout


def tuned(*arguments):
    said = run("tune", *arguments, "--ref", "ref", "-o", "w.json").stderr
    return json.loads(Path("w.json").read_text()), said


def test_tuning_finds_a_narrow_range_and_labels_its_wer(toy):
    nbest = write("n.txt", "u -1 b a\nu -6 a b\nv -1 b a\nv -8 a b\n")
    write("ref", "u a b\nv b a\n")
    weights, said = tuned(nbest, "--kn5", toy)
    assert 5 < weights["lm_scale"] * 2.2 * 2.302585 < 7
    again = run("rescore", nbest, "--kn5", toy, "--weights", "w.json", "--ref", "ref").stderr
    assert all(re.search(r"rescored .* 0.00 .*tuning data", text) for text in (said, again))
    other = write("other", "u a b\nv a\n")
    assert (
        "tuning data"
        not in run("rescore", nbest, "--kn5", toy, "--weights", "w.json", "--ref", other).stderr
    )


def test_a_perfect_first_pass_is_left_alone(toy):
    nbest = write("n.txt", "u -5 -9 b a\nu -1 -1 a b\n")
    write("ref", "u b a\n")
    assert "leave it alone" in tuned(nbest, "--kn5", toy)[1]
    assert best(nbest, "--kn5", toy, "--weights", "w.json") == {"u": "b a"}
    run("rescore", nbest, "--kn5", toy, "--weights", "w.json", "-o", "out")
    assert best("out") == {"u": "b a"}


def test_flags_are_held_and_the_spn_weight_is_tuned_only_when_asked(spns, kn5):
    pairs = [
        ("a cat sat on the mat", "mat the on sat cat a"),
        ("the dog ran home", "home ran dog the"),
    ]
    job = [
        write(
            "n.txt",
            "".join(f"u{n} -1 {bad}\nu{n} -2 {good}\n" for n, (good, bad) in enumerate(pairs)),
        )
    ]
    write("ref", "".join(f"u{n} {good}\n" for n, (good, _) in enumerate(pairs)))
    job += ["--spn", spns["deep"], "--kn5", kn5]
    weights, _ = tuned(*job, "--word-penalty", 0.25)
    assert (weights["word_penalty"], weights["spn_weight"]) == (0.25, None)
    assert tuned(*job, "--tune-spn-weight")[0]["spn_weight"] == 0.5


@pytest.mark.parametrize(
    "options", [[], ["--old-lm", "old.arpa"], ["--old-lm", "old.arpa", "--tune-spn-weight"]]
)
def test_tuned_lattice_wer_is_what_rescoring_then_gives(options, spns, kn5, valid):
    run("ngram", valid, "--order", 2, "-o", "old.arpa")
    job = [
        write("lat", "".join(random_lattice(seed)[0] for seed in range(20))),
        "--spn",
        spns["deep"],
        "--kn5",
        kn5,
    ]
    wanted = [
        "--old-lm-weight",
        0,
        "--lm-scale",
        14,
        "--word-penalty",
        -2,
        "--output-format",
        "text",
    ]
    run("rescore", *job, *options[:2], *wanted, "-o", "ref")
    said = tuned(*job, *options)[1]
    again = run("rescore", *job, *options[:2], "--weights", "w.json", "--ref", "ref").stderr
    [before, after], [_, later] = (re.findall(r"\[ (\d+) /", text)[:2] for text in (said, again))
    assert int(after) == int(later) < int(before)

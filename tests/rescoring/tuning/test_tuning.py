import gzip
import json
import random
import re
from pathlib import Path

import numpy as np
import pytest

import lmspn
import rescoring
from rescoring.tuning.validation import Folds
from tests.helpers import (
    ROOT,
    TOY_ARPA,
    WORDS,
    best,
    hypotheses,
    random_lattice,
    refusal,
    run,
    shell,
    write,
)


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
    # The SPN is untrained, so the references are likelier without it.
    assert tuned(*job, "--tune-spn-weight")[0]["spn_weight"] < 0.1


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


def dev_set(count=60, odds=(1, 1, 1)):
    """The right hypothesis has the highest `sign`; `noise` and the scores say nothing."""
    draw, records, references = random.Random(0), [], {}
    for number in range(count):
        texts = [" ".join(draw.sample(WORDS, 7)) for _ in range(3)]
        references[f"u{number}"] = right = draw.choices(texts, odds)[0]
        rows = [
            {
                "text": text,
                "score": -draw.random(),
                "sign": int(text == right),
                "noise": draw.random(),
            }
            for text in texts
        ]
        records.append({"id": f"u{number}", "hypotheses": rows})
    write("ref", "".join(f"{id} {text}\n" for id, text in references.items()))
    return write("dev.jsonl", "\n".join(map(json.dumps, records))), references


def test_only_a_term_that_helps_out_of_fold_gets_a_weight(kn5):
    nbest, references = dev_set()
    job = [nbest, "--kn5", kn5, "--column", "sign", "--column", "noise"]
    weights, said = tuned(*job, "--weight", "list_rank=0.125")
    assert weights["terms"]["sign"] > 0
    assert (weights["terms"]["noise"], weights["terms"]["list_rank"]) == (0, 0.125)
    assert re.search(r"term sign: -\d\d.*cross-validated +%WER 0.00", said, re.DOTALL)
    assert best(*job, "--weights", "w.json") == references


def test_a_gain_that_does_not_carry_over_leaves_the_first_pass_alone(kn5):
    weights, said = tuned(dev_set(30, (8, 1, 1))[0], "--kn5", kn5, "--column", "noise")
    assert weights["keep_first_pass"]
    assert "leave it alone" in said


def test_weights_refuse_what_they_were_not_tuned_for(kn5, toy, spns):
    nbest, _ = dev_set()
    column, models = ["--column", "sign"], ["--kn5", kn5, "--spn", spns["deep"]]
    tuned(nbest, *models, *column)
    job = ["rescore", "--weights", "w.json"]
    assert "Warning" not in run(*job, nbest, *models, *column).stderr
    other = write("other.txt", "u -1 -1 a\n")
    assert "tuned on one total score" in refusal(*job, other, *models, *column)
    retrained = run(*job, nbest, *models[:3], spns["two_blocks"], *column)
    assert "its weights stand" in retrained.stderr
    stored = json.loads(Path("w.json").read_text())
    write("w.json", json.dumps(stored | {"files": {}}))
    assert "term sign" in refusal(*job, nbest, *models)
    assert "model spn" in refusal(*job, nbest, *models[:2], *column)
    for key in (
        "files",
        "combination",
        "models",
        "shares",
        "terms",
        "first_pass",
        "probe",
        "corrections",
        "domain",
    ):
        write("w.json", json.dumps(stored | {key: [1]}))
        assert key in refusal(*job, nbest, *models, *column)


def test_shares_are_estimated_and_follow_their_models(toy):
    other = write("other.arpa", TOY_ARPA.replace("-0.3\ta b", "-1.3\ta b"))
    nbest = write("n.txt", "u -1 b a\nu -2 a b\n")
    write("ref", "u a b\n")
    assert tuned(nbest, "--kn5", other, "--kn5", toy)[0]["shares"]["kn5_2"] > 0.99
    first, second = (
        hypotheses(nbest, "--kn5", a, "--kn5", b, "--weights", "w.json")[0]["total"]
        for a, b in [(other, toy), (toy, other)]
    )
    assert first == pytest.approx(second)


def test_an_unheard_boost_list_keeps_its_default(toy):
    nbest, names = write("n.txt", "u -1 b a\nu -2 a b\n"), write("names", "zz\n")
    write("ref", "u a b\n")
    tuned(nbest, "--kn5", toy, "--boost", names)
    job = [write("test.txt", "v -1 zz\n"), "--kn5", toy, "--weights", "w.json"]
    [boosted], [plain] = hypotheses(*job), hypotheses(*job, "--weight", "boost=0")
    assert boosted["total"] - plain["total"] == pytest.approx(3, abs=0.01)


def test_python_tunes_a_users_own_term(kn5):
    _, references = dev_set()
    lists = {
        u.id: list(zip(map(" ".join, u.hypotheses), u.acoustic, strict=True))
        for u in rescoring.read("dev.jsonl")
    }
    terms = {"mine": lambda texts: [text in references.values() for text in texts]}
    model = lmspn.load(kn5=kn5)
    weights = rescoring.tune(model, lists, references, terms=terms)
    for stored in (weights, write("w.json", json.dumps(weights))):
        rescorer = rescoring.Rescorer(model, stored, terms=terms)
        assert {id: rescorer.rank(pairs)[0].text for id, pairs in lists.items()} == references


def test_tuning_with_carried_context_gives_what_rescoring_then_gives(spns, kn5):
    draw = random.Random(0)
    lines = (
        f"r{n // 5}-{n} -{draw.random()} {' '.join(draw.sample(WORDS, 4))}\n"
        for n in range(60)
        for _ in range(3)
    )
    job = [write("n.txt", "".join(lines)), "--spn", spns["recurrent"], "--carry-context"]
    run("rescore", *job, "--lm-scale", 2, "--output-format", "text", "-o", "ref")
    said = tuned(*job)[1]
    again = run("rescore", *job, "--weights", "w.json", "--ref", "ref").stderr
    [before, after], [_, later] = (re.findall(r"\[ (\d+) /", text)[:2] for text in (said, again))
    assert int(after) == int(later) < int(before) / 2


def test_a_lattices_baseline_does_not_move_with_the_weights():
    archive = write("lat", "".join(random_lattice(seed)[0] for seed in range(20)))
    run("rescore", archive, "-o", "ref")
    said = run("rescore", archive, "--lm-scale", 1, "--ref", "ref").stderr
    assert re.search(r"first pass +%WER 0.00 .*scale 10", said)
    assert not re.search(r"rescored +%WER 0.00", said)


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_recordings_and_repeated_sentences_together(seed):
    draw = random.Random(seed)
    recordings = [str(n // 3) for n in range(150)]
    sentences = [(draw.randrange(2000), 1, 2, 3) for _ in recordings]
    folds = Folds.of(recordings, sentences)
    for keys in (recordings, sentences):
        assert len(set(zip(keys, folds.fold, strict=True))) == len(set(keys))
    assert np.bincount(folds.fold).min() > 20
    assert len(set(Folds.of(["one"] * 150, sentences).fold)) == 5


def test_a_hugging_face_model_is_tuned_like_any_term(kn5):
    from tests.rescoring.features.test_causal import SIZES, save  # skips without transformers

    save("gpt2", **SIZES)
    job = [dev_set()[0], "--kn5", kn5, "--extra-lm", "gpt=hf:gpt2"]
    weights = ["--lm-scale", 0.3, "--weight", "gpt=9"]
    run("rescore", *job, *weights, "--output-format", "text", "-o", "ref")
    assert tuned(*job)[0]["terms"]["gpt"] > 0
    said = run("rescore", *job, "--weights", "w.json", "--ref", "ref").stderr
    before, after = map(int, re.findall(r"\[ (\d+) /", said)[:2])
    assert after < before / 10
    assert "term gpt" in refusal("rescore", *job[:3], "--weights", "w.json")


def test_the_librispeech_recipe_takes_a_text_in_parts(text, valid):
    for name in ("train.1.txt", "train.2.txt"):
        write(f"text/{name}.gz", gzip.compress(text.read_bytes()))
    write("text/valid.txt", valid.read_bytes())
    write("lists/dev_x/ref.txt", "u A CAT SAT\n")
    for rank, words in enumerate(["A SAT SAT", "A CAT SAT"], 1):
        write(f"lists/dev_x/logdir/output.1/{rank}best_recog/text", f"u {words}\n")
        write(f"lists/dev_x/logdir/output.1/{rank}best_recog/score", f"u -{rank}\n")
    options = "--text text --nbest lists --gpt2 none --train-opts '--epochs 1'"
    table = shell(f"{ROOT}/recipes/librispeech/run.sh {options}")
    # One utterance is too few to learn corrections from, so those are left out.
    assert re.findall(r"dev_x \| .*? \| (\S+)", table) == ["33.33", *["0.00"] * 5]

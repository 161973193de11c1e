import json
import random
import re
from pathlib import Path

import numpy as np
import pytest

import rescoring
from rescoring.corrections.corrector import Corrector
from rescoring.corrections.edits import Edits, examples_of
from rescoring.corrections.features import SOURCES
from rescoring.corrections.lexicon import Letters
from rescoring.corrections.phrases import Phrases
from rescoring.data.scores import Scores
from rescoring.data.truecasing import Case, Truecaser
from rescoring.data.weights import WeightVector
from rescoring.formats.inputs import list_of
from rescoring.search.list_lattice import ListLattice
from tests.helpers import WORDS, best, hypotheses, random_lattice, refusal, run, write

NAMES = ["ithaca", "crucifixion", "dormitories", "περιπέτεια", "mediterranean", "wilderness"]


def dev_set(mistake, count=80, words=WORDS):
    """Every hypothesis of every other list has the mistake."""
    draw, lists, references = random.Random(0), [], []
    for number in range(count):
        said = draw.choices(words, k=5)
        wrong, right = mistake(draw) if number % 2 else ("", "")
        lists.append(f"u{number} -1 {' '.join(said[:3])} {wrong} {' '.join(said[3:])}\n")
        lists.append(f"u{number} -4 {' '.join(said[1:3])} {wrong} {' '.join(said[3:])}\n")
        references.append(f"u{number} {' '.join(said[:3])} {right} {' '.join(said[3:])}\n")
    return write("dev.txt", "".join(lists)), "--ref", write("ref", "".join(references))


@pytest.mark.parametrize("spn", [None, "deep", "recurrent"])
def test_a_habitual_error_is_put_right_and_traced(spn, kn5, spns):
    models = ["--kn5", kn5, *(["--spn", spns[spn], "--carry-context"] if spn else [])]
    dev = dev_set(lambda _: ("sixpm", "six p m"))
    said = run("tune", *dev, *models, "--corrections", "-o", "w.json").stderr
    assert re.search(r"^cross-validated +%WER 0\.", said, re.MULTILINE)
    assert "hold phrases of the references" in said
    test = write(
        "test.txt", 'x -1 The cat sat, "Sixpm."\ny -1 A DOG RAN SIXPM\nz -1 The dog ran.\n'
    )
    job = [test, *models, "--weights", "w.json"]
    expected = {"x": 'The cat sat, "Six p m."', "y": "A DOG RAN SIX P M", "z": "The dog ran."}
    assert best(*job, "--report", "report.html") == expected
    [change] = hypotheses(*job)[0]["changes"]
    assert change == {"start": 3, "before": '"Sixpm."', "after": '"Six p m."', "source": "edit"}
    assert "edit" in Path("report.html").read_text()
    assert best(*job, "--weight", "correction_edits=0")["y"] == "A DOG RAN SIXPM"


def test_python_corrects_with_no_model_at_all():
    nbest, _, references = dev_set(lambda _: ("sixpm", "six p m"))
    weights = rescoring.tune(None, rescoring.read(nbest), references, corrections=True)
    ranked = rescoring.Rescorer(None, json.loads(json.dumps(weights))).rank([("a  cat sixpm", -1)])
    assert ranked[0].text == "a cat six p m"
    assert "a  cat sixpm" in [text for text, _ in ranked]


def test_misspellings_that_never_repeat_are_respelt_in_any_alphabet():
    def misspelt(draw):
        name, place = draw.choice(NAMES), draw.randrange(1, 5)
        return name[:place] + draw.choice("bfgjkqvxyz") + name[place + 1 :], name

    text = "".join(" ".join(random.Random(n).sample(WORDS + NAMES, 6)) + "\n" for n in range(300))
    run("ngram", write("text", text), "-o", "lm.arpa")
    run("tune", *dev_set(misspelt), "--kn5", "lm.arpa", "--corrections", "-o", "w.json")
    test = write("test.txt", "x -1 the cat περιπέτια sat\ny -1 the Dormitorees ran\nz -1 a qqqq\n")
    job = [test, "--kn5", "lm.arpa", "--weights", "w.json"]
    assert best(*job) == {"x": "the cat περιπέτεια sat", "y": "the Dormitories ran", "z": "a qqqq"}
    assert hypotheses(*job)[0]["changes"][0]["source"] == "spelling"


@pytest.mark.parametrize("count", [4, 80])
def test_errors_that_teach_nothing_leave_the_lists_alone(count, kn5):
    dev = dev_set(lambda draw: ("", f"w{draw.random()}"), count)
    run("tune", *dev, "--kn5", kn5, "--corrections", "-o", "w.json")
    assert json.loads(Path("w.json").read_text())["corrections"] is None
    assert best("dev.txt", "--kn5", kn5, "--weights", "w.json") == best("dev.txt")


def test_plainly_other_speech_is_not_corrected_whatever_its_neighbours(kn5):
    run("tune", *dev_set(lambda _: ("sixpm", "six p m")), "--kn5", kn5, "--corrections", "-o", "w")
    other = "well i think that you and i should talk about it before sixpm if you can"
    lines = [f"x -1 {other}\nx -19 the cat sat\n", "y -1 the cat sat sixpm\n"]
    expected = {"x": other, "y": "the cat sat six p m"}
    job = ["--kn5", kn5, "--weights", "w"]
    assert best(write("both", "".join(lines)), *job) == expected
    assert best(write("x", lines[0]), *job) | best(write("y", lines[1]), *job) == expected
    assert "1 of 2 utterances are unlike the dev set" in run("rescore", "both", *job).stderr
    unscored = write("ranks", "y 0 the cat sat sixpm\ny -1 the cat sixpm\n")
    assert best(unscored, *job) == {"y": "the cat sat sixpm"}


def test_a_real_name_is_changed_only_where_the_list_is_in_doubt():
    draw, lists, references = random.Random(0), {}, {}
    for number in range(80):
        text = " ".join(draw.choices(WORDS, k=4)) + " {} home"
        references[f"u{number}"] = text.format("oakland")
        heard = ["auckland", "orkland"] if number % 2 else ["oakland", "oakland at"]
        lists[f"u{number}"] = [(text.format(word), -1 - 2 * n) for n, word in enumerate(heard)]
    rescorer = rescoring.Rescorer(None, rescoring.tune(None, lists, references, corrections=True))
    pairs = [("the cat ran auckland home", -1), ("the cat ran orkland home", -3)]
    assert rescorer.rank(pairs)[0].text == "the cat ran oakland home"
    assert rescorer.rank(pairs[:1])[0].text == "the cat ran auckland home"


def test_lattices_are_refused_with_the_way_out(kn5):
    job = [write("lat", random_lattice(0)[0]), "--ref", write("ref", "u0 a\n"), "--kn5", kn5]
    assert "--output-format nbest" in refusal("tune", *job, "--corrections")


def widened(pairs, edits=None, recombine=True):
    nbest, weights = (
        list_of("u", pairs),
        {"correction_edits": 1, "correction_recombined": recombine},
    )
    ranking = WeightVector.of_flags({"lm_scale": 1.0} | weights)
    lattice = ListLattice(
        nbest, Scores(acoustic=nbest.acoustic, first_lm=nbest.lm), ranking, SOURCES
    )
    if edits:
        Corrector({}, edits, Letters({})).propose([lattice], None)
    result = lattice.lattice()
    return lattice.widened(result.paths(result.totals, 10_000))


def test_recombined_scores_add_up_slot_by_slot():
    pairs = [("a x b x", -1), ("c x b x", -2), ("a x d e x", -4)]
    found = widened(pairs)
    texts = list(map(" ".join, found.hypotheses))
    assert dict(zip(texts, found.acoustic, strict=True)) == pytest.approx(
        dict([*pairs, ("c x d e x", -5)])
    )
    assert found.changes_of(3)[0] == (0, "a", "c", "hypothesis")
    assert len(widened(pairs, recombine=False).hypotheses) == 3


@pytest.mark.parametrize("seed", range(30))
def test_every_new_word_traces_to_a_hypothesis_or_an_edit(seed):
    draw = random.Random(seed)

    def sentence(letters="abc"):
        return draw.choices(letters, k=draw.randint(0, 5))

    references = [tuple(sentence("abxy")) for _ in range(12)]
    examples = [e for words in references for e in examples_of([sentence()], words)]
    edits = Edits.count(examples, Phrases(references))
    pairs = [(" ".join(sentence()), -draw.random()) for _ in range(3)]
    found = widened(pairs, edits, recombine=bool(seed % 2))
    assert found.acoustic[:3].tolist() == [score for _, score in pairs]
    for row, words in enumerate(found.hypotheses):
        changes, written = found.changes_of(row), set(words)
        assert bool(changes) == (words != found.hypotheses[0])
        for start, before, after, source in changes:
            if source == "edit":
                assert after in edits.alone[before][1]
                assert words[start : start + len(after.split())] == after.split()
                written -= set(after.split())
        assert written <= set(" ".join(dict(pairs)).split())
        if not (found.scores["correction_recombined"] + found.scores["correction_edits"])[row]:
            assert " ".join(words) in dict(pairs)
    assert np.isfinite(list(found.scores.values())).all()


@pytest.mark.parametrize(
    ("labels", "target", "expected"),
    [
        ("New Yolk,", "new york", "New York,"),
        ("(DC)", "d c", "(D C)"),
        ("Um, yes", "yes", "yes"),
        ("Six", "six p", "Six p"),
        ("no. Where", "nowhere", None),
        ("um.", "", None),
    ],
)
def test_a_replacement_takes_the_case_and_punctuation(labels, target, expected):
    words = Truecaser(Case.MIXED).replacing(labels.split(), tuple(target.split()))
    assert (words and " ".join(words)) == expected


def test_the_hyporadise_recipe_writes_its_table(kn5):
    from tests.helpers import ROOT, shell

    nbest, _, references = dev_set(lambda _: ("sixpm", "six p m"))
    texts = [line.split(maxsplit=1)[1] for line in references.read_text().splitlines()]
    records = [
        {"input": list(map(" ".join, utterance.hypotheses)), "output": text}
        for utterance, text in zip(rescoring.read(nbest), texts, strict=True)
    ]
    write("data/toy.dev.json", json.dumps(records[:60]))
    write("data/toy.test.json", json.dumps(records[60:]))
    table = shell(f"{ROOT}/recipes/hyporadise/run.sh --data data --kn5 {kn5}")
    assert re.findall(r"\| (\d+\.\d\d)", table) == ["23.08"] * 3 + ["0.00"]
    assert "| toy | -23.08, 0.0% |" in table

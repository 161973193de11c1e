"""What corrections store: nothing private, and enough to be read back."""

import json
import random
from collections import Counter

import numpy as np
import pytest

import rescoring
from lmspn.errors import LmspnError
from rescoring.api.weights_file import WeightsFile
from rescoring.corrections.corrector import Corrector
from rescoring.corrections.edits import examples_of
from rescoring.corrections.lexicon import Lexicon
from tests.helpers import WORDS


def learnt(seed, secret="qjzvf"):
    """(references, the corrector). One sentence has the secret, and is said and misheard often."""
    draw, words = random.Random(seed), [*WORDS, "<unk>", "été", "x-ray"]
    sentences = [draw.choices(words, k=draw.randint(0, 8)) for _ in range(draw.randint(1, 60))]
    references = [*map(tuple, sentences), *[("the", secret, "sat", secret)] * 3]

    def misheard(reference):
        slips = ([[word], [word], [], [word[1:] or word], [word, "um"]] for word in reference)
        return [word for choices in slips for word in draw.choice(choices)]

    examples = [e for r in references for e in examples_of([misheard(r) for _ in range(3)], r)]
    return set(references), Corrector.learn(examples, references, Lexicon(None))


def runs(words):
    return {tuple(words[begin:end]) for end in range(len(words) + 1) for begin in range(end)}


def texts_in(content):
    if isinstance(content, dict):
        content = [*content, *content.values()]
    if isinstance(content, list | tuple):
        return [text for part in content for text in texts_in(part)]
    return [content] if isinstance(content, str) else []


@pytest.mark.parametrize("seed", range(40))
def test_no_reference_and_no_phrase_of_only_one_is_stored(seed):
    references, corrector = learnt(seed)
    counts = Counter(run for words in references for run in runs(["<s>", *words, "</s>"]))
    texts = texts_in(corrector.content())
    for key, (_, targets) in corrector.edits.after.items():
        texts += [f"{key.split()[0].replace('</s>', '<s>')} {target}" for target in targets]
    for key, (_, targets) in corrector.edits.before.items():
        texts += [f"{target} {key.split()[-1]}" for target in targets]
    stored = {run for text in texts for run in runs(text.split())}
    assert not {run for run in stored if counts[run] == 1}
    assert not {run for run in stored & references if len(run) > 2}
    # Another secret gives the same file, so no encoding holds it.
    assert learnt(seed, "ψφωξλ")[1].content() == corrector.content()


@pytest.mark.parametrize("seed", range(8))
def test_corrections_are_read_back_and_their_model_adds_up(seed):
    corrector = learnt(seed)[1]
    assert Corrector.of(json.loads(json.dumps(corrector.content()))) == corrector
    model = corrector.model
    for history in ([], ["the"], ["the", "cat"], ["qqq"]):
        words = [word for word in model.words() if word != "</s>"]
        logprobs = [model.score([*history, word])[-2] for word in words]
        assert np.exp([*logprobs, model.score(history)[-1]]).sum() == pytest.approx(1, abs=1e-4)


def test_version_2_keeps_every_word_and_edit_and_knows_other_speech():
    edits = {"alone": {"fair": [1.0, {"fare": 1.0}]}, "after": {}, "before": {}}
    references = [f"show me the fare to {city}" for city in ("boston", "denver", "tulsa")]
    edits["after"] = {"one-way fair": [1.0, {"fare": 1.0}], "way fair": [2.0, {"fare": 1.0}]}
    stored = {"share": 0.3, "references": references, "edits": edits, "letters": {}}
    opened = WeightsFile.of({"version": 2, "corrections": stored})
    corrector = opened.corrections
    assert corrector.edits.after == {"way fair": (3.0, {"fare": 2.0})}
    assert corrector.model.knows("tulsa")
    assert corrector.edits.offers("the", "fair", "to")[0][1] == ("fare",)
    texts = {"like": "show me the fair to tulsa", "unlike": "she said that he would not " * 9}
    for name, text in texts.items():
        [result] = rescoring.Rescorer(None, opened).rescore({"u": text})
        assert result.input.pooled.is_like_dev_set == (name == "like")


@pytest.mark.parametrize(
    "damage",
    [
        {"ngrams": {}},
        {"ngrams": {"": 9}},
        {"ngrams": {"": 9, "a b": 2}},
        {"edits": {}},
        {"disputed": 1},
    ],
)
def test_damage_is_refused(damage):
    with pytest.raises(LmspnError, match="damaged"):
        Corrector.of(learnt(0)[1].content() | damage)

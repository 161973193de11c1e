from collections import defaultdict
from dataclasses import replace
from itertools import groupby, product

import numpy as np
import pytest

import lmspn
import rescoring
from lmspn.lm import score_sentences
from rescoring.data.utterance import joined
from rescoring.decoders.ctc.frames import Frames
from rescoring.decoders.ctc.labels import Labels
from rescoring.decoders.ctc.lexicon import Lexicons, everyday_lexicons
from rescoring.decoders.ctc.search import Beams, Heard, Search
from tests.rescoring.decoders.ctc.posteriors import LABELS, logits_of

WIDE = Beams(80, 80, 100_000)
ALPHABETS = {
    "letters": ["", " ", "a", "t"],
    "pieces": ["", " a", " at", "t", " "],
    "marks": ["a", "ß", "-", " ", ""],
}


def brute_force(logprobs, texts):
    totals = defaultdict(float)
    for path in product(range(len(texts)), repeat=len(logprobs)):
        words = "".join(texts[column] for column, _ in groupby(path)).split()
        totals[" ".join(words)] += np.exp(logprobs[range(len(path)), path].sum())
    return totals


def paths(lattice):
    """(words, acoustic score) of each."""
    reaching = defaultdict(list, {0: [([], 0.0)]})
    for arc, (src, dst) in enumerate(zip(lattice.graph.src, lattice.graph.dst, strict=True)):
        word = [lattice.labels[lattice.label[arc]]] if lattice.label[arc] else []
        reaching[dst] += [(words + word, x + lattice.acoustic[arc]) for words, x in reaching[src]]
    return reaching[lattice.graph.nodes - 1]


def searched(logprobs, texts, language="en", lexicons=None, **options):
    heard = Heard("u", Frames.of(logprobs, len(texts), beam=80))
    search = Search([heard], Labels(texts), lexicons or everyday_lexicons(), language)
    return search.lattice(0, **options)


def random_logprobs(seed, width, frames=6):
    return np.log(np.random.default_rng(seed).dirichlet(np.full(width, 0.6), frames) + 1e-6)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ALPHABETS)
def test_the_paths_of_each_text_add_up_to_its_ctc_probability(kind, seed):
    texts = ALPHABETS[kind]
    logprobs, found = random_logprobs(seed, len(texts), 5), defaultdict(float)
    for words, score in paths(searched(logprobs, texts, beams=WIDE, merges=False)):
        found[" ".join(words)] += np.exp(score)
    assert found == pytest.approx(brute_force(logprobs, texts), rel=1e-3)


def test_an_unspaced_text_has_its_probability_however_it_is_cut_into_words():
    texts = ["", "中", "国", "人"]
    logprobs, found = random_logprobs(0, 4, 5), defaultdict(float)
    for words, score in paths(searched(logprobs, texts, "zh", beams=WIDE, merges=False)):
        found[tuple(words)] += np.exp(score)
    right = brute_force(logprobs, texts)
    assert ("中国", "\u2060人") in found and {"".join(joined([*x])) for x in found} == set(right)
    for words, probability in found.items():
        assert probability == pytest.approx(right["".join(joined([*words]))], rel=1e-3)


def test_a_boundary_that_is_a_frame_off_makes_one_path_with_the_sum():
    texts = ["", " ", "a", "t"]
    rows = [[0, 0, 1, 0], [0, 0, 0, 1], *[[0.5, 0.5, 0, 0]] * 3, [0, 0, 1, 0]]
    logprobs = np.log(np.array(rows) + 1e-9)
    found = [(" ".join(words), np.exp(x)) for words, x in paths(searched(logprobs, texts))]
    assert sorted(found) == [
        ("at a", pytest.approx(7 / 8, 1e-3)),
        ("ata", pytest.approx(1 / 8, 1e-3)),
    ]


@pytest.mark.parametrize("seed", range(5))
def test_a_model_scores_each_path_as_it_scores_the_sentence(seed, kn5, spns):
    draw, model = np.random.default_rng(seed), lmspn.load(spns["deep"] if seed > 2 else None, kn5)
    steps = [*"THE|", "CMS", *"AT|", "SCM", *"AT|ON|THE|", "MC", *"AT"]
    logits = logits_of(steps) + draw.normal(size=(2 * len(steps), len(LABELS)))
    texts = ["", "", "", "", " ", *LABELS[5:]]
    lattice = searched(logits, texts, lexicons=Lexicons(model))
    lattice = replace(lattice, source=replace(lattice.source, lexicon_share=0.0))
    [result] = rescoring.Rescorer(model).rescore([lattice])
    listed = result.as_list(4)
    assert len(listed.input.hypotheses) > 1
    for words, score in zip(listed.input.hypotheses, listed.scores["new_lm"], strict=True):
        if all(map(model.knows, words := [word.lower() for word in words])):
            assert score == pytest.approx(score_sentences(model, [words]).sum(), abs=1e-3)
    assert all(map(model.knows, " ".join(result.best()).lower().split()))


@pytest.mark.parametrize("seed", range(10))
def test_any_posteriors_give_a_sorted_lattice_with_finite_scores(seed):
    draw, texts = np.random.default_rng(seed), ["", " ", *"aet'-1中", " th"]
    logits = draw.normal(size=(draw.integers(12, 300), len(texts))) * draw.choice([0.1, 3, 30])
    lattice = searched(logits, texts)
    graph = lattice.graph
    assert (graph.src < graph.dst).all() and np.isfinite(lattice.acoustic + lattice.lm).all()
    assert len(graph.sorted(0, graph.nodes - 1)[2]) == lattice.size  # no dead ends

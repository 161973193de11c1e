import itertools
import math

import pytest

import lmspn
from lmspn.circuit import Circuit, Indicator, Product, Sum, export
from lmspn.lm import score_sentences
from tests.helpers import random_model

X1, X2 = ([Indicator(name, 1), Indicator(name, 0)] for name in ("x1", "x2"))


@pytest.fixture
def figure_1():
    shared = Sum(X2, [6, 4])
    branches = [Product([Sum(X1, [8, 2]), shared]), Product([Sum(X1, [9, 1]), shared])]
    return Circuit(Sum(branches, [0.3, 0.7]))


def test_figure_1_has_a_partition_function_of_100(figure_1):
    assert figure_1.partition() == pytest.approx(100)


def test_queries_equal_enumeration(figure_1):
    states = [{"x1": a, "x2": b} for a, b in itertools.product([0, 1], repeat=2)]
    joint = [figure_1.probability(state) for state in states]
    assert sum(joint) == pytest.approx(1)
    assert figure_1.probability({"x1": 1}) == pytest.approx(joint[2] + joint[3])
    assert figure_1.marginals({"x1": 1})["x2"][0] == pytest.approx(joint[2] / sum(joint[2:]))
    assert figure_1.most_probable() == states[joint.index(max(joint))]


def test_map_sums_over_hidden_variables():
    root = Sum([Sum(X1, [1, 0]), Sum(X1, [0, 1]), Sum(X1, [0, 1])], [0.4, 0.3, 0.3])
    assert Circuit(root).most_probable() == {"x1": 0}


@pytest.mark.parametrize(
    ("root", "fault"),
    [
        (Product(X1), "share"),
        (Sum([X1[0], X2[0]], [1, 1]), "differ"),
        (Sum(X1, [1, -1]), "negative"),
    ],
)
def test_invalid_circuits_are_refused(root, fault):
    with pytest.raises(lmspn.LmspnError, match=fault):
        Circuit(root)


def test_only_query_variables_need_to_be_valid():
    given = Sum(X2, [2, 3])
    root = Product([given, given, Sum(X1, [1, 3])])
    assert Circuit(root, query=["x1"]).probability({"x1": 1, "x2": 0}) == pytest.approx(0.25)


@pytest.mark.parametrize("degree", [2, 10])
def test_exported_paper_model_gives_torchs_probabilities(degree):
    path = random_model("m.pt", "paper", ["a", "b", "c"], context=2, degree=degree)
    circuit, words = export(path)
    for sentence in itertools.product("abc", repeat=3):
        evidence = dict(zip(["back2", "back1", "word"], map(words.index, sentence), strict=True))
        expected = math.exp(score_sentences(lmspn.load(path), [sentence])[2])
        assert circuit.probability(evidence) == pytest.approx(expected, rel=1e-4)

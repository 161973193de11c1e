"""The weight vector against the manual's formula."""

import numpy as np
import pytest

from rescoring.data.scores import CORE_FEATURES, Scores
from rescoring.data.weights import FLAG_WEIGHTS, WeightVector


@pytest.mark.parametrize("seed", range(10))
def test_the_dot_product_is_the_formula_and_gives_the_flags_back(seed):
    draw = np.random.default_rng(seed)
    flags = {name: draw.uniform(0, 1) for name in (*FLAG_WEIGHTS, "new_lm", "mine")}
    x = Scores({name: draw.normal(size=5) for name in (*CORE_FEATURES, "mine")})
    lm = x["first_lm"] - flags["oov_penalty"] * x["n_oov"] + flags["mine"] * x["mine"]
    lm += (1 - flags["old_lm_weight"]) * (flags["new_lm"] * x["new_lm"] - x["old_lm"])
    total = x["acoustic"] + flags["lm_scale"] * (lm - flags["word_penalty"] * x["n_words"])
    vector = WeightVector.of_flags(flags)
    assert vector.lm(x) == pytest.approx(lm)
    assert vector.total(x) == pytest.approx(total)
    assert vector.flags() == pytest.approx(flags)

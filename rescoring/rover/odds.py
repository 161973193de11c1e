"""The odds that another system's key is right where the first's is wrong."""

import numpy as np

from lmspn.arrays import Floats
from lmspn.text.sentences import UNKNOWN
from rescoring.rover.evidence import Disputes

# Nats for each unit of evidence, in a substitution, a deletion and an insertion. This logistic
# regression comes from `recipes/combine/fit.py`.
WEIGHTS: dict[str, tuple[float, float, float]] = {
    "prior": (-0.57, -1.19, -1.13),
    "pair": (0.05, 0.05, 0.29),
    "independent votes": (1.69, 1.79, 1.76),
    "known": (0.56, 0.0, 0.5),
    "pairs": (0.46, 0.0, 0.15),
    "stutter": (0.18, 0.0, 0.53),
    "rarity": (0.61, 0.0, 0.01),
    "unlisted": (-1.32, 0.0, -0.88),
    "first's independent votes": (-1.35, -1.26, -0.94),
    "first's known": (-0.36, -0.23, 0.0),
    "first's pairs": (-0.39, -0.05, 0.0),
    "first's stutter": (-0.1, -0.41, 0.0),
    "first's rarity": (-0.67, -0.05, 0.0),
    "first's unlisted": (1.44, 0.28, 0.0),
    "other votes": (-0.09, 0.19, 0.21),
    "likeness": (0.2, 0.0, 0.0),
    "false start": (-0.01, -1.86, 0.0),
    "omissions": (0.08, 0.11, -0.17),
    "remoteness": (-1.56, -1.26, -1.88),
    "wordiness": (0.68, 1.12, 0.09),
    "known words": (0.66, -0.32, 0.11),
    "straying": (-1.12, -0.35, -1.69),
    "straying from the first": (-0.1, 0.7, -1.19),
}

_HALF_EVIDENCE = 300  # slots. A shorter run's statistics say little, so it is more a plain vote
_NATS_A_VOTE = 1.5
_UNKNOWN, _TIE = 10.0, 0.5  # nats
_LEAD = np.array([0.5, 0.75, 0.5])  # votes by which the first starts ahead, in each kind of change


def odds_of(disputes: Disputes, trust: Floats) -> Floats:
    """[voter, disputed slot], in nats; 0 for the first's key. `trust` is a factor on each vote."""
    evidence, kind = disputes.evidence(), disputes.kind
    fitted = sum(np.array(weights)[kind] * evidence[name] for name, weights in WEIGHTS.items())
    # One other system is no match for the first.
    fitted = np.where(evidence["pair"], np.minimum(fitted, -_TIE), fitted)
    lead = disputes.votes - disputes.of_first(disputes.votes) - _LEAD[kind]
    slots = disputes.all_keys.shape[1]
    belief = slots / (slots + _HALF_EVIDENCE)
    odds = belief * fitted + (1 - belief) * _NATS_A_VOTE * lead
    # Where recognisers give confidences, a sure vote counts for more.
    sureness = np.log(np.maximum(disputes.behind(disputes.share * trust), 1e-3) / disputes.votes)
    odds += _NATS_A_VOTE * (sureness - disputes.of_first(sureness))
    # A recogniser's <unk> says only that there was a word.
    is_unknown = np.array([word == UNKNOWN for word in disputes.words])[disputes.key] * 1
    odds += _UNKNOWN * (disputes.of_first(is_unknown) * (kind == 0) - is_unknown)
    return np.where(disputes.key == disputes.of_first(disputes.key), 0.0, odds)

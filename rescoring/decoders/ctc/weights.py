"""The weights of a CTC search: automatic ones, and those that a user fixes."""

from typing import NamedTuple

from rescoring.data.utterance import FirstPass, Source

_LEAST_SCALE = 1e-6  # other weights are held as multiples of it


class Rule(NamedTuple):
    """The LM's scale grows with the CTC model's doubt, in nats a word."""

    least_scale: float
    slope: float
    most_scale: float
    bonus: float  # of a word, times the scale
    lexicon_share: float = 1.0  # of each word's probability, beside the models'
    in_search: float = 1.0  # a factor on the scale, so that unigrams leave the models a choice
    full_gain: float = 0.0  # nats a word. A model that gains less has nearer the lexicon's scale

    def scale(self, doubt: float, gain: float) -> float:
        scale = min(self.least_scale + self.slope * doubt, self.most_scale)
        if gain < self.full_gain:
            alone = RULES["lexicon"].scale(doubt, 0.0)
            scale = alone + (scale - alone) * gain / self.full_gain
        return round(20 * scale) / 20 or 0.05


# With no model, with n-gram models, and with an SPN. `recipes/defaults/ctc.py` chooses these.
RULES = {
    "lexicon": Rule(0.0, 0.7, 1.0, 0),
    "model": Rule(0.1, 0.9, 1.2, 0, 0.3, 0.5, 1.0),
    "spn": Rule(0.1, 0.9, 1.5, 0, 0.03, 0.5, 1.0),
}


class Fixed(NamedTuple):
    """Weights that a user gave, in place of the automatic ones."""

    scale: float | None = None
    bonus: float | None = None  # in nats, as is the last
    lexicon_share: float | None = None
    boost: float | None = None


AUTOMATIC = Fixed()


def source_of(rule: Rule, doubt: float, gain: float, fixed: Fixed) -> Source:
    scale = rule.scale(doubt, gain) if fixed.scale is None else max(fixed.scale, _LEAST_SCALE)
    terms = {"glossary_odds": 0.0}  # the audio decides about entries, so the text is not respelt
    if fixed.boost is not None:
        terms["boost"] = fixed.boost * max(scale, 1.0) / scale
    return Source(
        FirstPass.CTC,
        lm_scale=scale,
        word_penalty=-(rule.bonus if fixed.bonus is None else fixed.bonus / scale),
        format="ctc",
        is_transcript=True,
        term_weights=tuple(terms.items()),
        lexicon_share=rule.lexicon_share if fixed.lexicon_share is None else fixed.lexicon_share,
    )

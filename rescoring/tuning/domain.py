"""Whether speech is like a dev set, by how often it has the commonest words of its language.

The counts tell nothing of what was said: every other word counts only towards its band of
frequency.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np

from lmspn.arrays import Bools, Floats, batched
from lmspn.errors import LmspnError
from lmspn.text.language import language_of
from lmspn.text.rarity import listed_languages, rarity_in
from lmspn.text.words import Words, keys_of_all
from rescoring.data.utterance import NBest, Utterance

# A word's class is its rank among the commonest, or else one of those that follow.
COMMON_WORDS = 100
_BANDS = 7  # half decades of frequency, from 1 in 1,000 down
_UNLISTED, _NUMBER, _END = range(COMMON_WORDS + _BANDS, COMMON_WORDS + _BANDS + 3)
_CLASSES = _END + 1
_EVERYDAY_SHARES = {_UNLISTED: 0.025, _NUMBER: 0.02, _END: 0.07}
_PRIOR_WORDS = 100  # imagined ones of everyday language, beside the dev set's
_BLOCK = 700  # words, as of a short recording
_TELLING_WORDS = 100
_MOST_NATS = 5.0  # that one of those is worth, as other speech may have it too


class Limits(NamedTuple):
    """`recipes/defaults/gate.py` chooses these."""

    doubt: float = 2.0  # nats against the dev set, that are forgiven
    most_support: float = 10.0  # nats, for or against, from the utterances around one
    divergence: float = 0.06  # in nats a word, between parts of one uniform corpus
    spreads: float = 4.0  # times the divergence among the dev set's own parts, beyond that


class _Language(NamedTuple):
    classes: dict[str, int]  # of the listed words, commonest first
    shares: Floats | None  # of each class in everyday text; None with no list


@cache
def _language(code: str | None) -> _Language:
    if code not in listed_languages():
        return _Language({}, None)
    import wordfreq

    classes: dict[str, int] = {}
    shares = np.full(_CLASSES, 1e-6)
    for centibels, words in enumerate(wordfreq.get_frequency_list(code, "small")):
        band = COMMON_WORDS + min(max((centibels - 300) // 50, 0), _BANDS - 1)
        for word in words:
            classes[word] = len(classes) if len(classes) < COMMON_WORDS else band
            shares[classes[word]] += 10 ** (-centibels / 100)
    shares[list(_EVERYDAY_SHARES)] = list(_EVERYDAY_SHARES.values())
    return _Language(classes, shares / shares.sum())


def _class_of(word: str, language: _Language) -> int:
    if language.shares is None:  # lengths are all there is to count
        return min(len(word), COMMON_WORDS)
    if (number := language.classes.get(word)) is not None:
        return number
    return _NUMBER if any(map(str.isdigit, word)) else _UNLISTED


def _counted(words: Iterable[str], code: str | None, ends: float = 1.0) -> Floats:
    language = _language(code)
    classes = np.fromiter((_class_of(word, language) for word in words), int)
    counts = np.bincount(classes, minlength=_CLASSES)
    return np.append(counts[:_END], ends).astype(float)


def _is_scored(utterance: Utterance) -> bool | None:
    """None for a list whose scores are all alike, which could be of either kind."""
    if not isinstance(utterance, NBest):
        return True
    return utterance.has_scores if np.ptp(utterance.first_pass_scores) else None


@dataclass(frozen=True)
class Domain:
    language: str | None
    counts: Sequence[float]  # of each class in the dev set's first passes
    spread: float | None  # the divergence of the dev set's parts from it; None if not known
    has_scores: bool | None  # whether its lists had; None if that is not known
    words: Mapping[str, float] = field(default_factory=dict)  # counts of its most telling ones
    limits: Limits = field(default_factory=Limits)  # not stored

    @classmethod
    def of_dev_set(cls, utterances: Sequence[Utterance], shown: Collection[str] = ()) -> "Domain":
        """`shown` are the words that the file holds anyway, and that may be counted by name."""
        texts = [keys_of_all(utterance.first_pass()) for utterance in utterances]
        words = [word for text in texts for word in text]
        kinds = set(map(_is_scored, utterances)) - {None}
        has_scores = kinds.pop() if len(kinds) == 1 else None
        # A word that only one half has tells of a topic, not of the kind of speech.
        recurring = set(words[: len(words) // 2]).intersection(words[len(words) // 2 :], shown)
        domain = cls.of_counts(Counter(words), len(texts), has_scores, recurring)
        blocks = batched(texts, len, _BLOCK)
        counts = [_counted(sum(block, ()), domain.language, len(block)) for block in blocks]
        spread = float(np.median(domain._divergence(np.array(counts)))) if counts[2:] else 0.0
        return replace(domain, spread=round(max(spread, 0.0), 3))

    @classmethod
    def of_counts(
        cls, words: Counter[str], ends: float, has_scores: bool | None, shown: Collection[str]
    ) -> "Domain":
        language = language_of(list(words.elements()))
        counts = _counted(words.elements(), language, ends).tolist()
        domain = cls(language, counts, None, has_scores)
        common = set(domain.common_words())
        gains = {
            word: count * domain._nats_of_word(word, count)
            for word, count in words.items()
            if count and word in shown and word not in common and _language(language).classes
        }
        telling = sorted(gains, key=lambda word: (-gains[word], word))[:_TELLING_WORDS]
        return replace(domain, words={word: words[word] for word in sorted(telling)})

    def content(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key != "limits"}

    @classmethod
    def of(cls, content: Any) -> "Domain":
        try:
            domain = cls(**content, limits=Limits())
            numbers = np.array([*domain.counts, *domain.words.values(), domain.spread or 0], float)
            is_sound = len(domain.counts) == _CLASSES and ((numbers >= 0) & (numbers < 1e12)).all()
            if is_sound and domain.has_scores in (True, False, None):
                _language(domain.language)
                return domain
        except (AttributeError, TypeError, ValueError):
            pass
        raise LmspnError("`domain` is damaged. Run lmspn-tune again.")

    def common_words(self) -> Words:
        """Those of its language that the dev set has, by how often."""
        pairs = zip(self.counts[:COMMON_WORDS], _language(self.language).classes, strict=False)
        return tuple(word for count, word in sorted(pairs, reverse=True) if count)

    def evidence(self, utterance: Utterance) -> Floats:
        """The count of each class, and last the nats for the dev set. Both add up."""
        words = keys_of_all(utterance.first_pass())
        counts = _counted(words, self.language)
        nats = counts @ self._nats + sum(self._extra_nats.get(word, 0.0) for word in words)
        return np.append(counts, nats)

    def passes(self, utterances: Sequence[Utterance], evidence: Floats, pooled: Floats) -> Bools:
        """`evidence` has a row for each utterance, and `pooled` is of them and all around them."""
        # Weights for a recogniser's scores mean nothing for ranks, and the other way round.
        is_alike = [{self.has_scores, _is_scored(u)} != {True, False} for u in utterances]
        return self.admits(evidence, pooled) & np.array(is_alike)

    def admits(self, evidence: Floats, pooled: Floats) -> Bools:
        """By the words alone. Its neighbours decide only where an utterance is in doubt."""
        limits, nats = self.limits, evidence[:, -1]
        # A recording on another topic lacks the telling words, which is not held against it.
        by_classes = (pooled[:-1] - evidence[:, :-1]) @ np.log(self._shares / self._everyday)
        support = np.maximum(pooled[-1] - nats, by_classes)
        support = np.clip(support, -limits.most_support, limits.most_support)
        most = np.inf if self.spread is None else limits.divergence + limits.spreads * self.spread
        return (nats + support > -limits.doubt) & (self._divergence(pooled[:-1]) < most)

    @cached_property
    def _everyday(self) -> Floats:
        shares = _language(self.language).shares
        return (np.array(self.counts) + 0.01) / sum(self.counts) if shares is None else shares

    @cached_property
    def _shares(self) -> Floats:
        counts = np.array(self.counts) + _PRIOR_WORDS * self._everyday
        return counts / float(counts.sum())

    @cached_property
    def _nats(self) -> Floats:
        """For a word of each class, unless it is counted by name."""
        named = np.zeros(_CLASSES)
        for word, count in self.words.items():
            named[_class_of(word, _language(self.language))] += count
        counts = np.maximum(self.counts - named, 0) + _PRIOR_WORDS * self._everyday
        return np.log(counts / (sum(self.counts) + _PRIOR_WORDS) / self._everyday)

    @cached_property
    def _extra_nats(self) -> dict[str, float]:
        language = _language(self.language)
        return {
            word: self._nats_of_word(word, count) - self._nats[_class_of(word, language)]
            for word, count in self.words.items()
        }

    def _nats_of_word(self, word: str, count: float) -> float:
        rarity = rarity_in(self.language)[word]
        return min(float(np.log(count / (sum(self.counts) + _PRIOR_WORDS))) + rarity, _MOST_NATS)

    def _divergence(self, counts: Floats) -> Floats:
        """The KL divergence from the dev set, less what chance gives samples of their sizes."""
        size = counts.sum(-1)
        shares = np.maximum(counts / size[..., None], 1e-12)
        chance = (_CLASSES - 1) / 2 * (1 / size + 1 / sum(self.counts))
        divergence: Floats = (shares * np.log(shares / self._shares)).sum(-1) - chance
        return divergence

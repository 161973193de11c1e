"""Writes each region's choices in the first system's style."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from lmspn.arrays import Bools
from lmspn.text.words import NO_WORD, UNSPACED
from rescoring.data.truecasing import Case, Truecaser
from rescoring.rover.regions import Choice, Regions
from rescoring.rover.style import Phrase, Surroundings, between, marks, restyled, surroundings_of
from rescoring.rover.texts import JOINS

_NO_SURROUNDINGS = Surroundings()

Label = tuple[str, bool]  # and whether it follows the one before it with no space


def ways_of(regions: Regions, truecaser: Truecaser) -> Iterator[list[tuple[Choice, list[Label]]]]:
    """Each region's choices, as they are written."""
    leader = regions.preferred[0]
    is_changed = np.array([choices[0].voter != leader for choices in regions.choices])
    is_changed |= bool(regions.network.voters[leader].system)
    # The first system's labels stand as they are, unless a word beside them changes.
    has_word = np.flatnonzero(is_changed | (np.diff(regions.cuts[leader]) > 0))
    is_touched = is_changed.copy()
    is_touched[has_word] = np.convolve(is_changed[has_word], [1, 1, 1])[1:-1] > 0
    is_needed = is_touched | [len(choices) > 1 for choices in regions.choices]
    around = _surroundings(regions, is_needed)
    for number, choices in enumerate(regions.choices):
        surroundings = around.get(number, _NO_SURROUNDINGS)
        ways = []
        for choice in choices:
            own = surroundings if is_touched[number] or choice.voter != leader else None
            ways.append((choice, _written(regions, number, choice, own, truecaser)))
        yield ways


def _surroundings(regions: Regions, is_needed: Bools) -> dict[int, Surroundings]:
    """Marks go between the words that win the vote, which a model seldom changes."""
    voters, styles, spoken = regions.network.voters, regions.styles, regions.spoken
    guides = [v for v in regions.preferred if styles[voters[v].system].has_marks]
    guides = [v for v in guides if not voters[v].rank]
    if not (styles[0].has_marks and guides):
        return {}
    texts = [voters[guide].text.labels for guide in guides]

    @lru_cache(maxsize=4)
    def phrases(place: int) -> list[Phrase]:
        if place == len(spoken):
            return [Phrase(labels, len(labels), len(labels)) for labels in texts]
        return [regions.phrase(spoken[place], guide) for guide in guides]

    @lru_cache(maxsize=2)
    def before(place: int) -> tuple[str, bool]:
        if not place:
            return "", not marks(texts[0][0])[1][:1].islower()
        return between(phrases(place - 1), phrases(place))

    return {
        number: surroundings_of(
            phrases(place), starts_sentence=before(place)[1], after=before(place + 1)[0]
        )
        for place, number in enumerate(spoken)
        if is_needed[number]
    }


def _written(
    regions: Regions,
    number: int,
    choice: Choice,
    surroundings: Surroundings | None,
    truecaser: Truecaser,
) -> list[Label]:
    """With no `surroundings`, the labels stay as they are."""
    phrase, system = (
        regions.phrase(number, choice.voter),
        regions.network.voters[choice.voter].system,
    )
    style, labels = regions.styles[0], phrase.labels[phrase.start : phrase.end]
    if not labels:
        return [(NO_WORD, False)]
    if surroundings and choice.spelt:
        spelt = Phrase(choice.spelt, 0, len(choice.spelt))
        labels = restyled(spelt, style._replace(case=Case.LOWER), style, surroundings, truecaser)
    elif surroundings and (system or (style.has_marks and not surroundings.fits(phrase))):
        labels = restyled(phrase, regions.styles[system], style, surroundings, truecaser)
    if not style.is_unspaced:
        return [(part, False) for label in labels for part in label.split()]
    leader = regions.network.voters[row := regions.preferred[0]]
    others, start, end = regions.phrase(number, row)
    joins = [bool(UNSPACED.search(others[start - 1] + label)) for label in labels]
    if not leader.system:  # its spaces stay, as far as the labels go
        spacing = leader.text.numbers[start : min(end, start + len(labels)), JOINS]
        joins[: len(spacing)] = (spacing > 0).tolist()
    return [
        (part, is_joined and not place)
        for label, is_joined in zip(labels, joins, strict=True)
        for place, part in enumerate(label.split())
    ]

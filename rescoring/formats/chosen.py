"""The words that a result comes to, with their times and confidences."""

from collections.abc import Iterator
from itertools import groupby

from rescoring.data.results import Rescored, RescoredLattice, RescoredList
from rescoring.data.timing import carry
from rescoring.data.utterance import JOINER, NBest, Place, TimedWord, Utterance, joined
from rescoring.data.written import WrittenForms
from rescoring.search.mbr import chosen_path, timed_words

_RESPELT_AGREEMENT = 0.5  # no recogniser wrote the word


def chosen_words(result: Rescored, mbr: bool) -> list[str]:
    if not mbr or (
        isinstance(result, RescoredList) and result.input.markup and len(result.totals) == 1
    ):
        return result.best()
    if isinstance(result, RescoredLattice) and result.input.votes:
        return result.input.words_on(chosen_path(result, mbr))
    return joined([word.word for word in timed_words(result.as_lattice(), mbr)])


def is_voted(result: Rescored) -> bool:
    return (result.lattice if isinstance(result, RescoredList) else result.input.votes) is not None


def has_word_times(utterance: Utterance) -> bool:
    return bool(utterance.timed) if isinstance(utterance, NBest) else utterance.times is not None


def has_times(utterance: Utterance) -> bool:
    return has_word_times(utterance) or None not in (utterance.place.start, utterance.place.end)


def chosen_timed(result: Rescored, mbr: bool = False) -> list[TimedWord]:
    """Words that have no times of their own share the utterance's, or have 0.

    A confidence is the input's own where the word is unchanged, and otherwise its posterior.
    """
    utterance, place, words = result.input, result.input.place, _with_confidences(result, mbr)
    if not isinstance(utterance, NBest) and has_word_times(utterance):
        return words
    known = utterance.timed if isinstance(utterance, NBest) else ()
    whole = TimedWord("", place.start or 0.0, place.end or place.start or 0.0)
    carried = carry(known or [whole], [word.word for word in words])
    return [_or_else(timed, word.confidence) for word, timed in zip(words, carried, strict=True)]


def chosen_turns(result: Rescored, mbr: bool) -> Iterator[tuple[str, list[TimedWord]]]:
    """Each speaker's words, in the written form that the input may have beside the spoken one."""
    words, utterance = chosen_timed(result, mbr), result.input
    if words and isinstance(utterance.markup, WrittenForms):
        words = carry(words, utterance.markup.of([word.word for word in words]))
    turns = groupby(words, lambda word: speaker_of(word, utterance.place))
    return ((speaker, list(said)) for speaker, said in turns)


def speaker_of(word: TimedWord, place: Place) -> str:
    return place.speaker_at((word.begin + word.end) / 2)


def _with_confidences(result: Rescored, mbr: bool) -> list[TimedWord]:
    if isinstance(result, RescoredLattice):
        words = timed_words(result, mbr)
        # An unspaced script comes in characters or words, which are joined again.
        is_cut = result.input.votes or any(word.word.startswith(JOINER) for word in words)
        return carry(words, chosen_words(result, mbr)) if words and is_cut else words
    if result.lattice:
        words = carry(timed_words(result.lattice, False), chosen_words(result, mbr))
        return [_or_else(word, _RESPELT_AGREEMENT) for word in words]
    if len(result.totals) == 1:
        return [TimedWord(word, 0.0, 0.0, 1.0) for word in chosen_words(result, mbr)]
    words = timed_words(result.as_lattice(), mbr)
    return words if mbr else carry(words or [TimedWord("", 0.0, 0.0)], result.best())  # fillers too


def _or_else(word: TimedWord, confidence: float | None) -> TimedWord:
    return word if word.confidence is not None else word._replace(confidence=confidence)

"""The words that a result comes to, with their times and confidences."""

from rescoring.data.results import Rescored, RescoredList
from rescoring.data.timing import carry
from rescoring.data.utterance import NBest, TimedWord, Utterance
from rescoring.engine.consensus import timed_words


def chosen_words(result: Rescored, mbr: bool) -> list[str]:
    return [word.word for word in timed_words(result.as_lattice(), True)] if mbr else result.best()


def has_word_times(utterance: Utterance) -> bool:
    return bool(utterance.timed) if isinstance(utterance, NBest) else utterance.times is not None


def has_times(utterance: Utterance) -> bool:
    return has_word_times(utterance) or None not in (utterance.place.start, utterance.place.end)


def chosen_timed(result: Rescored, mbr: bool = False) -> list[TimedWord]:
    """Words that have no times of their own share the utterance's, or have 0.

    A confidence is the input's own where the word is unchanged, and otherwise its posterior.
    """
    utterance, place = result.input, result.input.place
    is_list = isinstance(result, RescoredList) and not mbr
    if is_list and len(result.totals) == 1:
        words = [TimedWord(word, 0.0, 0.0, 1.0) for word in result.best()]
    else:
        words = timed_words(result.as_lattice(), mbr)
        if is_list:  # which keeps its fillers
            words = carry(words or [TimedWord("", 0.0, 0.0)], result.best())
    if not isinstance(utterance, NBest) and has_word_times(utterance):
        return words
    known = utterance.timed if isinstance(utterance, NBest) else ()
    whole = TimedWord("", place.start or 0.0, place.end or place.start or 0.0)
    return [
        timed if timed.confidence is not None else timed._replace(confidence=word.confidence)
        for word, timed in zip(words, carry(known or [whole], [w.word for w in words]), strict=True)
    ]

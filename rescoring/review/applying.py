"""Makes the changes that a person accepted, and no others."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import pairwise

from lmspn.errors import LmspnError
from lmspn.text.words import UNSPACED, as_labels
from rescoring.data.edits import Edit, edited
from rescoring.data.results import RescoredLattice
from rescoring.data.utterance import FirstPass, NBest, Original, Source, TimedWord, Utterance
from rescoring.data.weights import WeightVector
from rescoring.review.sheet import Decision
from rescoring.search.mbr import timed_words

_AGAIN = "Give the input that --changes was made from."


def applied(utterances: Iterable[Utterance], decisions: Sequence[Decision]) -> list[NBest]:
    """Each first pass as one transcript. All are checked before any is given."""
    transcripts = list(map(_transcript, utterances))
    by_id: dict[str, list[Decision]] = {transcript.id: [] for transcript in transcripts}
    by_number = defaultdict(list)
    for id in by_id:
        by_number[_as_number(id)].append(id)
    for decision in decisions:
        ids = [decision.id] if decision.id in by_id else by_number[_as_number(decision.id)]
        if len(ids) != 1:
            raise LmspnError(f"{decision.place}: the input has no id {decision.id!r}. {_AGAIN}")
        by_id[ids[0]].append(decision)
    return [_with_decisions(transcript, by_id[transcript.id]) for transcript in transcripts]


def _as_number(id: str) -> str:
    """A spreadsheet saves 007 as 7."""
    return id.lstrip("0") if id.isdecimal() else id


def _transcript(utterance: Utterance) -> NBest:
    format = utterance.source.format if isinstance(utterance, NBest) else ""
    source = Source(FirstPass.TOTAL, format=format, is_transcript=True)
    votes = None if isinstance(utterance, NBest) else utterance.votes
    words = votes.first if votes else utterance.first_pass()
    text = NBest.of(utterance.id, source, [(words, 0.0, 0.0)])
    return replace(text, place=utterance.place, timed=_timed(utterance), markup=utterance.markup)


def _timed(utterance: Utterance) -> Sequence[TimedWord]:
    if isinstance(utterance, NBest):
        return utterance.timed
    result = RescoredLattice.of(utterance, WeightVector.of_flags(utterance.source.flags))
    return () if utterance.times is None else timed_words(result, False)


def _with_decisions(transcript: NBest, decisions: list[Decision]) -> NBest:
    text = " ".join(words := transcript.first_pass())
    located = [(_located(text, decision), decision) for decision in decisions]
    accepted = sorted((edit, row.place) for edit, row in located if row.is_accepted)
    for (edit, place), (following, other_place) in pairwise(accepted):
        if edit.overlaps(following) or edit.offset == following.offset:
            raise LmspnError(f"{place} and {other_place} change the same words. Accept only one.")
    if not accepted:
        return transcript
    new = as_labels(edited(text, (edit for edit, _ in accepted)).split())
    return replace(transcript, hypotheses=[new], original=Original(words, "review"))


def _located(text: str, decision: Decision) -> Edit:
    """With no offset, the words must stand just once in the text."""
    before = decision.before
    pattern = re.compile(re.escape(before) if before else "^$")
    matches = (
        pattern.finditer(text)
        if decision.offset is None
        else [pattern.match(text, decision.offset)]
    )
    found = [m.start() for m in matches if m and not any(_is_in_word(text, n) for n in m.span())]
    if not found:
        raise LmspnError(f"{decision.place}: {decision.id} has no {before!r} there. {_AGAIN}")
    if found[1:]:
        raise LmspnError(f"{decision.place}: {decision.id} has {before!r} twice. Keep its offset.")
    return Edit(found[0], before, decision.after)


def _is_in_word(text: str, place: int) -> bool:
    pair = text[max(place - 1, 0) : place + 1]
    return len(pair) == 2 and pair.isalnum() and not UNSPACED.search(pair)

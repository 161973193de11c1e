"""One recording's texts, aligned; and where a system has no say."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from lmspn.arrays import Bools, Floats, Ints
from lmspn.errors import LmspnError
from lmspn.text.words import Words
from rescoring.rover.alignment import KeyIndex, KeySequence, align, centrality, places
from rescoring.rover.keys import Keyed, KeyReader, compounds
from rescoring.rover.passages import Passage
from rescoring.rover.texts import BEGIN, CONFIDENCE, END, SHARE, SLACK, SystemText

MAX_KEYS = 1_000_000  # of one recording: over a hundred hours

_LOOP_TURNS, _LOOP_KEYS = 4, 16  # a loop says a phrase so many times, and is so long
_LONGEST_PHRASE = 100  # keys
_LOOPED_SHARE = 1 / 3  # a text with more in loops is given up
_LONG_GAP = 20  # slots in a row that a system skips
_LONGEST_FANCY = (
    15  # keys. A longer text is no hallucination, so an empty one beside it is a failure
)
_SHORTEST_MOVE, _FARTHEST_MOVE = 4, 200  # keys that one system has elsewhere; slots


class Voter(NamedTuple):
    system: int
    rank: int  # 0 for the system's own choice
    text: SystemText
    keyed: Keyed


@dataclass(frozen=True)
class ConfusionNetwork:
    """Arrays are [voter, slot]. Voters are in an order that the inputs' order does not decide."""

    passage: Passage
    voters: list[Voter]
    key: Ints  # an index into the run's vocabulary; 0 is no key
    share: Floats  # of its system's vote; 0 where it abstains
    confidence: Floats  # NaN if unknown
    absences: list[tuple[int, str]]  # a system, and what it does here
    compounds: dict[str, Words]

    @classmethod
    def of(
        cls,
        passage: Passage,
        texts: Sequence[list[SystemText]],
        read: KeyReader,
        vocabulary: KeyIndex,
    ) -> "ConfusionNetwork":
        """`texts` has each system's. The vocabulary grows."""
        voters, absences = _voters(passage, texts, read)
        if not voters:
            nothing = np.zeros((0, 0))
            return cls(passage, [], nothing.astype(np.int32), nothing, nothing, [], {})
        if max(len(voter.keyed.keys) for voter in voters) > MAX_KEYS:
            raise LmspnError(f"{passage.id} has over {MAX_KEYS:,} words. Split the recording.")
        parts = compounds([voter.keyed.keys for voter in voters])
        voters = [voter._replace(keyed=voter.keyed.split(parts)) for voter in voters]
        distinct = list({tuple(voter.keyed.keys) for voter in voters})
        central = dict(zip(distinct, centrality(distinct), strict=True))
        voters.sort(key=lambda v: (v.rank, -central[tuple(v.keyed.keys)], v.keyed.keys))

        numbers = [voter.text.numbers[voter.keyed.phrase] for voter in voters]
        rows = [
            KeySequence(
                vocabulary.numbers(voter.keyed.keys),
                of_voter[:, [BEGIN, END]] + of_voter[:, [SLACK]] * [-1, 1],
            )
            for voter, of_voter in zip(voters, numbers, strict=True)
        ]
        key = align(rows, vocabulary)
        share, confidence = np.zeros(key.shape, np.float32), np.full(key.shape, np.nan, np.float32)
        for row, of_voter in enumerate(numbers):
            if len(of_voter):  # a gap has the share of the key before it
                share[row] = of_voter[np.maximum(np.cumsum(key[row] > 0) - 1, 0), SHARE]
                confidence[row, key[row] > 0] = of_voter[:, CONFIDENCE]
        systems = np.array([voter.system for voter in voters])
        own_choices = [row for row, voter in enumerate(voters) if not voter.rank]
        first = min(own_choices, key=systems.__getitem__)
        for row in own_choices:
            rows = systems == systems[row]
            share[rows] /= share[rows].sum(0)
            share[rows] *= ~_moved(key[row], key[first])
            could_skip = key.shape[1] - len(numbers[row]) >= _LONG_GAP
            if could_skip and (skipped := _skipped(key[row], key[own_choices], row == first)).any():
                share[rows] *= ~skipped
                absences.append((voters[row].system, "skips a long stretch of"))
        return cls(passage, voters, key, share, confidence, absences, parts)

    def faced(self, reference: Keyed, votes: Floats, vocabulary: KeyIndex) -> Ints:
        """The key of a reference that belongs in each slot, or 0."""
        ref_keys = vocabulary.numbers(reference.split(self.compounds).keys)
        spans = np.full((max(len(ref_keys), self.key.shape[1]), 2), np.nan)
        slots = places(self.key, votes, spans, KeySequence(ref_keys, spans), vocabulary)
        faced = np.zeros_like(self.key[0])
        faced[slots[slots >= 0]] = ref_keys[slots >= 0]
        return faced


def _voters(
    passage: Passage, texts: Sequence[list[SystemText]], read: KeyReader
) -> tuple[list[Voter], list[tuple[int, str]]]:
    keyed = [[read(text.labels) for text in of_system] for of_system in texts]
    firsts = {
        system: of_system[0].keys
        for system, of_system in enumerate(keyed)
        if of_system and of_system[0].keys
    }
    if _is_silence(passage, firsts):
        return [], []
    voters: list[Voter] = []
    given_up: list[Voter] = []
    absences = []
    for system, of_system in enumerate(texts):
        if system not in firsts:
            absences.append((system, "is empty in" if passage.segments[system] else "lacks"))
            continue
        others = [keys for other, keys in firsts.items() if other != system]
        kept = [
            _without_loops(Voter(system, rank, *both), others, read)
            for rank, both in enumerate(zip(of_system, keyed[system], strict=True))
        ]
        looped = 1 - len(kept[0].keyed.keys) / len(firsts[system])
        if looped > 0:
            absences.append((system, "loops in"))
        (given_up if looped > _LOOPED_SHARE else voters).extend(kept)
    return voters or given_up, absences


def _is_silence(passage: Passage, keys: Mapping[int, list[str]]) -> bool:
    """`keys` are those of the systems that heard something. A tie goes to the first."""
    present = [system for system, segments in enumerate(passage.segments) if segments]
    lead = len(present) - 2 * len(keys) + (0.5 if present[0] not in keys else -0.5)
    return lead > 0 and all(len(heard) <= _LONGEST_FANCY for heard in keys.values())


def _without_loops(voter: Voter, others: Sequence[list[str]], read: KeyReader) -> Voter:
    """What most other systems repeat too was really said."""
    keys, phrase = voter.keyed
    if not others or len(keys) - len(set(keys)) < _LOOP_KEYS // 2:
        return voter
    if not (repeats := list(_repeats(keys))):
        return voter
    counts = [Counter(zip(other, other[1:], other[2:], strict=False)) for other in others]
    kept = np.ones(len(voter.text.labels), bool)
    for start, end, period in repeats:
        turns, opening = (end - start) / period, (keys[start], keys[start + 1], keys[start + 2])
        if 2 * sum(2 * count[opening] >= turns for count in counts) <= len(others):
            kept[phrase[start] : phrase[end] if end < len(keys) else None] = False
    labels = [label for label, is_kept in zip(voter.text.labels, kept, strict=True) if is_kept]
    before = np.append(0, np.cumsum(kept)).tolist()
    asides = [aside._replace(place=before[aside.place]) for aside in voter.text.asides]
    text = SystemText(labels, voter.text.numbers[kept], asides)
    return voter._replace(text=text, keyed=read(labels))


def _repeats(keys: list[str]) -> Iterator[tuple[int, int, int]]:
    """(start, end, length of the phrase) of all the turns of each loop but its first."""
    last: dict[tuple[str, ...], int] = {}
    periods = []
    for place, three in enumerate(zip(keys, keys[1:], keys[2:], strict=False)):
        periods.append(place - last.get(three, place))
        last[three] = place
    end = 0
    for place, period in enumerate(periods):
        if place >= end and 0 < period <= _LONGEST_PHRASE:
            stop = place
            while stop < len(keys) and keys[stop] == keys[stop - period]:
                stop += 1
            if stop - place + period >= max(_LOOP_TURNS * period, _LOOP_KEYS):
                yield place, (end := stop), period


def _skipped(row: Ints, everyone: Ints, is_first: bool) -> Bools:
    """The long gaps of one row in which half of the rows go on. The first needs two against it."""
    is_spoken = (everyone > 0).sum(0) >= max(len(everyone) / 2, 1 + is_first)
    gap = np.cumsum(row > 0)
    return (row == 0) & (np.bincount(gap, is_spoken & (row == 0))[gap] >= _LONG_GAP)


def _moved(row: Ints, first: Ints) -> Bools:
    """Where one of the two has a phrase that the other has nearby. A vote could double it."""
    moved = np.zeros(len(row), bool)
    if np.count_nonzero(row != first) < _SHORTEST_MOVE:
        return moved
    for has, lacks in ((row, first), (first, row)):
        slots = np.flatnonzero((has > 0) & (lacks == 0))
        gaps = np.cumsum(lacks > 0)[slots]
        for gap in np.flatnonzero(np.bincount(gaps) >= _SHORTEST_MOVE).tolist():
            run = slots[slice(*np.searchsorted(gaps, (gap, gap + 1)))]
            nearby = lacks[max(run[0] - _FARTHEST_MOVE, 0) : run[-1] + _FARTHEST_MOVE]
            moved[run] = has[run].tobytes() in nearby[nearby > 0].tobytes()
    return moved

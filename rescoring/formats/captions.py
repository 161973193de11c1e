"""Cuts timed words into subtitles that are easy to read."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise, zip_longest
from typing import NamedTuple

from lmspn.text.words import split_marks
from rescoring.data.timing import atoms, carry
from rescoring.data.utterance import TimedWord

LINE = 42  # characters; a caption has at most two lines
LONGEST = 7000  # milliseconds, as are all times here
_SHORTEST = 1000  # where nothing follows too soon
_FLASH = 100  # too short to be seen
_CHARACTERS_A_SECOND = 20
_PAUSE, _SILENCE = 300, 1000  # no caption spans a silence
_FULL_STOPS = frozenset(".!?\u2026\u3002\uff01\uff1f\u061f\u0964")
_TITLES = ("Mr.", "Mrs.", "Ms.", "Dr.", "St.")


class Caption(NamedTuple):
    start: int
    end: int
    text: str
    characters: int = 0  # to be read in that time; 0 if its times must stay
    voice: object = None  # those of one voice never overlap


def captions(words: Sequence[TimedWord], line: int = LINE) -> list[Caption]:
    """The cheapest cuts of all, each with the times of its speech."""
    texts = [
        part
        for word in words
        for atom in atoms(word.word + " ")
        for part in _within_a_line(atom, line)  # a word's last part ends in a space
    ]
    if not texts:
        return []
    timed = carry(words, texts)
    starts = list(accumulate((max(0, round(1000 * word.begin)) for word in timed), max))
    ends = [max(start, round(1000 * word.end)) for start, word in zip(starts, timed, strict=True)]
    pauses = [start - end for start, end in zip([*starts[1:], ends[-1]], ends, strict=True)]
    prices = list(map(_price, texts, pauses))
    edges = [0, *accumulate(map(len, texts))]

    def width(first: int, stop: int) -> int:
        return edges[stop] - edges[first] - texts[stop - 1].endswith(" ")

    best = [(0.0, 0)]  # for so many texts: the cost, and where the last caption starts
    for stop in range(1, len(texts) + 1):
        choices, second_line = [(best[-1][0], stop - 1)], stop - 1
        for first in reversed(range(stop - 1)):
            if width(first, stop) <= line:
                second_line = first
            elif width(first, second_line) > line:
                break
            if ends[stop - 1] - starts[first] > LONGEST or pauses[first] >= _SILENCE:
                break
            choices.append((best[first][0], first))
        cost, first = min(
            # Without the square, a scrap beside a full caption would be as good as two halves.
            (cost + (width(first, stop) / (2 * line)) ** 2 + (width(first, stop) < line / 3), first)
            for cost, first in choices
        )
        best.append((cost + prices[stop - 1], first))
    cuts = [len(texts)]
    while cuts[-1]:
        cuts.append(best[cuts[-1]][1])

    made = []
    for first, stop in pairwise(reversed(cuts)):
        _, middle = min(
            (prices[cut - 1] + abs(width(first, cut) - width(cut, stop)) / 10, cut)
            for cut in (range(first + 1, stop) if width(first, stop) > line else [stop])
            if max(width(first, cut), width(cut, stop)) <= line
        )
        lines = "".join(texts[first:middle]).strip(), "".join(texts[middle:stop]).strip()
        text, start = "\n".join(lines).strip(), starts[first]
        made.append(Caption(start, min(ends[stop - 1], start + LONGEST), text, len(text)))
    return made


def readable(made: Sequence[Caption]) -> Iterator[Caption]:
    """Each stays up long enough to be read, as far as the next allows. They come in time order."""
    free = 0  # when the last one makes way
    for caption, following in zip_longest(made, made[1:]):
        if not caption.characters:
            yield caption
            continue
        start = max(caption.start, free)
        reading = max(1000 * caption.characters // _CHARACTERS_A_SECOND, _SHORTEST)
        end, free = max(caption.end, start + min(reading, LONGEST)), 0
        if following and (following.voice == caption.voice or caption.end <= following.start):
            has_room = following.start - start >= _FLASH  # if not, the next one has to wait
            end = free = min(end, following.start) if has_room else start + _SHORTEST
        yield caption._replace(start=start, end=end)


def _within_a_line(atom: str, line: int) -> list[str]:
    cuts = [*range(0, len(atom.rstrip()), line), len(atom)]
    return [atom[start:end] for start, end in pairwise(cuts)]


def _price(text: str, pause: int) -> float:
    """Of a cut after this text. Below 0, it is made even where there is room to go on."""
    before, word, after = split_marks(text.strip())
    marks = "" if text.strip() in _TITLES or (word.isupper() and len(word) == 1) else after
    if _FULL_STOPS.intersection(marks if word else before):
        return -0.3
    if marks.strip("-'\u2019"):
        return 0.2 if pause >= _PAUSE else 0.6
    return 0.6 if pause >= _PAUSE else 2.5 if text.endswith(" ") else 4.0

"""Uses a decoding that was prompted with a glossary's entries, as far as it can be trusted.

Whisper may echo a prompt, copy its style or drop speech after it. So the first decoding stands,
and an entry's word replaces others only where the prompted one has it in their place.
"""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein

from lmspn.text.words import Words, pieces_of
from rescoring.data.timing import stretches
from rescoring.glossary.entries import Glossary
from rescoring.glossary.meaning import changes_meaning
from rescoring.glossary.sounds import sounds_of_phrase
from rescoring.glossary.spans import nearest

_FARTHEST = 0.45  # edits for each sound
_MOST_WORDS = 4  # that one may replace


def _keys(text: str) -> Words:
    return tuple(piece.key for piece in pieces_of(text))


class GlossaryPrompter:
    def __init__(self, glossary: Glossary) -> None:
        self._glossary = glossary

    def entries_for(self, text: str) -> list[str]:
        entries = nearest(self._glossary, text)
        are_all_in = {key for entry in entries for key in _keys(entry)} <= set(_keys(text))
        return [] if are_all_in else entries

    def merged(self, text: str, prompted: str, entries: Sequence[str]) -> str:
        return with_entries(text, prompted, entries)


def _distance(heard: Words, said: Words) -> tuple[float, float]:
    """(a fine measure to rank by, the share of broad sounds that differ)."""
    sounds = zip(sounds_of_phrase(heard), sounds_of_phrase(said), strict=True)
    _, spoken, broad = (Levenshtein.normalized_distance(*pair) for pair in sounds)
    return spoken + broad, broad


def with_entries(text: str, prompted: str, entries: Sequence[str]) -> str:
    """`text`, with the entries' words that `prompted` has for words that sound like them."""
    spelling = {key: entry[start:end] for entry in entries for key, start, end in pieces_of(entry)}
    pieces, heard, said = pieces_of(text), _keys(text), _keys(prompted)
    if not (heard and said) or _distance(heard, said)[1] > _FARTHEST:  # it is not this speech
        return text
    for is_same, was, now in reversed(list(stretches(heard, said))):
        limit = was.stop
        for key in reversed(() if is_same else said[now]):
            stem = key if key in spelling else key.removesuffix("'s")
            spans = [
                (_distance(heard[first:stop], (key,)), first, stop)
                for first in range(was.start, limit)
                for stop in range(first + 1, min(first + _MOST_WORDS, limit) + 1)
                if stem in spelling
                and not spelling.keys() & heard[first:stop]
                and not changes_meaning(heard[first:stop], (key,), "en")
            ]
            if spans and (best := min(spans))[0][1] <= _FARTHEST:
                _, limit, stop = best
                new = spelling[stem] + key[len(stem) :]
                text = text[: pieces[limit].start] + new + text[pieces[stop - 1].end :]
    return text

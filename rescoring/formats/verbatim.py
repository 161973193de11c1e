"""What a reader keeps of a file, so that it can be written back with only its words changed."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice, pairwise, repeat
from typing import NamedTuple

from lmspn.text.words import as_labels, split_marks
from rescoring.data.timing import atoms, stretches
from rescoring.formats.speakers import Label, label_of

Span = tuple[int, int]

_SHARED_TAG = re.compile(r"</?[biu](?=[.>])")


@dataclass(frozen=True, eq=False)
class Layout:
    """Of one file."""

    format: str
    suffixes: frozenset[str]  # under which it may be written
    header: str
    line_end: str
    has_mark: bool  # it was not bare UTF-8, so its programs may need a byte order mark


class Excerpt(NamedTuple):
    """A file is its header, and then its excerpts by their offsets."""

    offset: int
    head: str
    text: str
    tail: str

    def saying(self, text: str) -> tuple[int, str]:
        return self.offset, self.head + text + self.tail


def excerpts(whole: str, spans: Sequence[Span], start: int = 0) -> list[Excerpt]:
    """Cuts all from `start` on at the beginnings of lines, with one span as each excerpt's text."""
    cuts = [whole.rfind("\n", end, begin) + 1 or end for (_, end), (begin, _) in pairwise(spans)]
    return [
        Excerpt(first, whole[first:begin], whole[begin:end], whole[end:stop])
        for first, (begin, end), stop in zip([start, *cuts], spans, [*cuts, None], strict=False)
    ]


@dataclass(frozen=True)
class Verbatim:
    """An utterance as its file has it."""

    layout: Layout

    def rewritten(self, words: Sequence[str]) -> Iterable[tuple[int, str]]:
        """Its excerpts with these words, each with its offset."""
        raise NotImplementedError


@dataclass(frozen=True)
class Syntax:
    """How a format writes text."""

    markup: re.Pattern[str] = re.compile("(?!)")  # a tag, or an escaped character
    show: Callable[[str], str] = str  # what such a thing stands for; nothing, if it is a tag
    escape: Callable[[str], str] = str
    voice: Callable[[str], str] = label_of  # opens a speaker's turn
    enclose: Callable[[str, str], str] = lambda _, new: new  # fits a text into an old one's place


class _Token(NamedTuple):
    shown: str
    written: str
    speaker: str = ""


_Gap = list[_Token]  # the spaces, tags and labels between two letters


class _Bit(NamedTuple):
    """What is changed as a whole: a word, a part of one, or the marks beside one."""

    text: str
    starts_word: bool


def _bits(words: Iterable[str]) -> list[_Bit]:
    return [
        _Bit(text, not number)
        for word in words
        for number, text in enumerate(t for a in atoms(word) for t in split_marks(a) if t)
    ]


@dataclass(frozen=True)
class Text(Verbatim):
    """A cue, a paragraph, a segment or a cell."""

    excerpt: Excerpt
    syntax: Syntax = Syntax()
    labels: Sequence[Label] = ()  # within the text
    echoes: Sequence[tuple[int, "Text"]] = ()  # where a line, by its number, is shown again

    def _tokens(self) -> Iterator[_Token]:
        text, place = self.excerpt.text, 0
        for start, end, speaker in [*self.labels, Label(len(text), len(text), "")]:
            for match in self.syntax.markup.finditer(text, place, start):
                yield _Token(plain := text[place : match.start()], plain)
                yield _Token(self.syntax.show(match[0]), match[0])
                place = match.end()
            yield _Token(plain := text[place:start], plain)
            yield _Token("", text[start:end], speaker)
            place = end

    def shown(self) -> str:
        return "".join(token.shown for token in self._tokens())

    def turns(self) -> Iterator[tuple[str, float]]:
        """Each speaker that it names, with the share of the text that comes before."""
        length, before = max(len(self.shown()), 1), 0
        for shown, _, speaker in self._tokens():
            before += len(shown)
            if speaker:
                yield speaker, before / length

    def words(self) -> list[str]:
        return as_labels(self.shown().split())

    def rewritten(self, words: Sequence[str]) -> Iterator[tuple[int, str]]:
        if list(words) == self.words():
            owners = [self, *(echo for _, echo in self.echoes)]
            yield from (owner.excerpt.saying(owner.excerpt.text) for owner in owners)
            return
        text = self.saying(words, self.syntax)
        yield self.excerpt.saying(self.syntax.enclose(self.excerpt.text, text))
        lines = replace(self, excerpt=self.excerpt._replace(text=text), labels=()).shown()
        for number, echo in self.echoes:
            yield from echo.rewritten("".join(lines.split("\n")[number : number + 1]).split())

    def _letters(self) -> tuple[list[str], list[_Gap]]:
        """(each letter as it is written, the gaps before, between and after them)."""
        letters: list[str] = []
        gaps: list[_Gap] = [[]]
        for token in self._tokens():
            if not token.shown:
                gaps[-1].append(token)
            spelling = token.written if token.shown == token.written else [token.written]
            for shown, written in zip(token.shown, chain(spelling, repeat("")), strict=False):
                if shown.isspace():
                    gaps[-1].append(_Token(shown, written))
                else:
                    letters.append(written)
                    gaps.append([])
        return letters, gaps

    def saying(self, words: Sequence[str], syntax: Syntax) -> str:
        """The text with other words. Tags and spacing stay as near their places as they can."""
        old, new = _bits(self.shown().split()), _bits(" ".join(words).split())
        letters, (first, *gaps) = self._letters()
        last = gaps.pop() if gaps else []
        pairs = zip([[], *gaps], letters, strict=False)
        spelt = [list(islice(pairs, len(bit.text))) for bit in old]

        leads: list[list[_Gap]] = [[] for _ in range(len(new) + 1)]
        bodies = [syntax.escape(bit.text) for bit in new]
        for is_same, was, now in stretches([bit.text for bit in old], [bit.text for bit in new]):
            count, room = was.stop - was.start, now.stop - now.start
            for number, ((gap, letter), *rest) in enumerate(spelt[was]):
                place = now.start + -(-number * room // count)
                leads[place].append(gap)
                if is_same and syntax is self.syntax:
                    inner = (self._written(tags, syntax) + letter for tags, letter in rest)
                    bodies[place] = letter + "".join(inner)
                else:
                    leads[min(place + 1, now.stop)] += [tags for tags, _ in rest]
        spaced = [bit.starts_word and bool(place) for place, bit in enumerate(new)]
        middle = (
            self._written(_merged(lead, is_spaced), syntax) + body
            for lead, is_spaced, body in zip(leads, [*spaced, False], [*bodies, ""], strict=True)
        )
        return "".join([self._written(first, syntax), *middle, self._written(last, syntax)])

    def _written(self, gap: _Gap, syntax: Syntax) -> str:
        """Another format takes the spacing, the speakers, and bold, italics and underlining."""
        if syntax is self.syntax:
            return "".join(token.written for token in gap)
        return "".join(
            syntax.voice(speaker) if speaker else shown or (f"{tag[0]}>" if tag else "")
            for shown, written, speaker in gap
            for tag in [_SHARED_TAG.match(written)]
        )


def _merged(gaps: list[_Gap], is_spaced: bool) -> _Gap:
    """All their tags, and if a space belongs there, the spacing of one: a line break, if any."""
    spacings = ["".join(token.shown for token in gap) for gap in gaps]
    kept = max(range(len(gaps)), key=lambda n: ("\n" in spacings[n], bool(spacings[n])), default=0)
    merged = [
        token
        for number, gap in enumerate(gaps)
        for token in gap
        if not token.shown or (is_spaced and number == kept)
    ]
    return [_Token(" ", " "), *merged] if is_spaced and not any(spacings) else merged

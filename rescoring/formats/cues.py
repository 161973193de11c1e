"""A cue of SRT or WebVTT, which is written back as it came but for its changed words."""

import html
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from lmspn.text.words import split_marks
from rescoring.data.timing import atoms, stretches

_JOINER = "\u2060"  # invisible; SRT has no escapes, so this keeps text from being taken for markup
_LIKE_MARKUP = re.compile(r"<(?!\d)|\{(?=\\|\w:|$)|\\(?=[Nnh]|$)|--(?=>)|^(?=>)")
_TIMING = r"[ \t]*(?P<start>\d+:[\d:.,]+)[ \t]*-->[ \t]*(?P<end>\d+:[\d:.,]+).*\n"
_SHARED_TAG = re.compile(r"</?[biu]>")


@dataclass(frozen=True)
class Kind:
    name: str
    header: str
    head: re.Pattern[str]  # a cue's number or name, and its line of times
    tail: re.Pattern[str]  # from where what follows the head is no longer text
    token: re.Pattern[str]  # a tag, or one character
    escape: Callable[[str], str]
    unescape: Callable[[str], str]

    @property
    def times(self) -> Any:
        """Only times are left to pysubs2, as its cues lose their names, settings and styles."""
        from pysubs2.formats import get_format_class

        return get_format_class(self.name)


SUBRIP = Kind(
    "srt",
    "",
    re.compile(rf"^(?:[ \t]*\d+[ \t]*\n)?{_TIMING}", re.MULTILINE),
    re.compile(r"(?<!\s)\s*\Z"),
    re.compile(r"(?P<tag></?(?:[bius]|font|span)(?: [^<>\n]*)?>|\{\\[^{}\n]*\})|.", re.I | re.S),
    partial(_LIKE_MARKUP.sub, r"\g<0>" + _JOINER),
    lambda text: text.replace(_JOINER, ""),
)
WEBVTT = Kind(
    "vtt",
    "WEBVTT\n\n",
    re.compile(rf"^(?:(?<=\s\n)(?!.*-->)[ \t]*\S.*\n)?{_TIMING}", re.MULTILINE),
    re.compile(r"(?<!\s)\s*(\Z|^[ \t]*\n(?=NOTE|STYLE|REGION|WEBVTT))", re.MULTILINE),
    re.compile(r"(?P<tag><[/\w][^<>\n]*>)|&#?\w+;|.", re.DOTALL),
    partial(html.escape, quote=False),
    html.unescape,
)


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
class Cue:
    """A file is its header, and then each cue's head, text and tail."""

    kind: Kind
    header: str
    head: str
    text: str
    tail: str
    start: int  # milliseconds
    end: int

    def _characters(self) -> Iterator[tuple[str, str]]:
        """(what is shown, how it is written). A tag shows nothing."""
        for match in self.kind.token.finditer(self.text):
            shown = "" if match["tag"] else self.kind.unescape(match[0])
            yield shown[:1], match[0]
            yield from ((character, "") for character in shown[1:])

    def words(self) -> list[str]:
        return "".join(shown for shown, _ in self._characters()).split()

    def saying(self, words: Sequence[str], kind: Kind) -> str:
        """The text with other words. Tags and line breaks stay as near their places as they can."""
        old, new = _bits(self.words()), _bits(" ".join(words).split())
        if old == new and kind is self.kind:
            return self.text
        letters, between = [], [""]  # as written; spaces and tags lie between the letters
        for shown, written in self._characters():
            if shown.strip():
                letters.append(written)
                between.append("")
            else:
                between[-1] += written
        pairs = zip(between, letters, strict=False)
        spelt = [list(islice(pairs, len(bit.text))) for bit in old]

        leads, bodies = [""] * (len(new) + 1), [kind.escape(bit.text) for bit in new]
        for is_same, was, now in stretches([bit.text for bit in old], [bit.text for bit in new]):
            count, room = was.stop - was.start, now.stop - now.start
            for number, ((lead, letter), *rest) in enumerate(spelt[was]):
                place = now.start + -(-number * room // count)
                leads[place] += lead
                if is_same and kind is self.kind:
                    bodies[place] = letter + "".join(tags + letter for tags, letter in rest)
                else:
                    leads[min(place + 1, now.stop)] += "".join(tags for tags, _ in rest)
        leads[-1] += between[-1]
        spaced = [bit.starts_word and bool(place) for place, bit in enumerate(new)]
        return "".join(
            self._lead(lead, is_spaced, kind) + body
            for lead, is_spaced, body in zip(leads, [*spaced, False], [*bodies, ""], strict=True)
        )

    def _lead(self, lead: str, is_spaced: bool, kind: Kind) -> str:
        """The tags before a bit, with one space or line break among them where one belongs."""
        tokens = list(self.kind.token.finditer(lead))
        texts = [match["tag"] or "" for match in tokens]
        if kind is not self.kind:
            texts = [text if _SHARED_TAG.match(text) else "" for text in texts]
        if is_spaced:
            place = max((n for n, match in enumerate(tokens) if not match["tag"]), default=0)
            texts.insert(place, "\n" if "\n" in lead else " ")
        return "".join(texts)

"""Undoes line wrapping."""

import re
from collections.abc import Container, Iterable, Iterator

from lmspn.text.preparation.rawness import is_punctuated

# Text with no blank lines is judged a block at a time, so that memory stays bounded.
_USUAL_BLOCK_LINES = 200
_MAX_BLOCK_LINES = 2000
_WIDEST_WRAP = 160

_BULLET = re.compile(r"([-*+\u2022\u25e6]|#+|\(?(\d{1,2}|[a-z])\))\s+")
_NUMBERING = re.compile(r"\d{1,2}\.\s+")
_STOP = re.compile(r"[.?!:;\u0964\u3002]|,$")  # commas alone may be those of a sentence a line
_SURE_END = re.compile(r"\w{5}[.?!]$|\u3002$")
_HYPHENS = "-\xac\u2010\u2011"  # scanning makes the second of one
_HYPHENATED = re.compile(rf"\b([^\W\d]+)[{_HYPHENS}]\n([^\W\d]+)")


def _is_broken(line: str) -> bool:
    return line[-1] == "\xad" or (line[-1] in _HYPHENS and line[-2:-1].isalpha())


def _blocks(lines: Iterable[str]) -> Iterator[list[str]]:
    block: list[str] = []
    for line in map(str.strip, lines):
        if line == "\xad" and block:
            block[-1] += line
        elif line:
            block.append(line)
        is_long = len(block) >= _USUAL_BLOCK_LINES and _SURE_END.search(line[-6:])
        is_ended = block and not line and not _is_broken(block[-1])  # a page may end in a word
        if is_ended or is_long or len(block) == _MAX_BLOCK_LINES:
            yield block
            block = []
    if block:
        yield block


def _runs_on(line: str, following: str, width: int) -> bool:
    if line.startswith("#") or _BULLET.match(following):
        return False
    # A line that stops well short of the margin is a heading or an item.
    is_full = width <= _WIDEST_WRAP and len(line) + len(following.split()[0]) >= 0.6 * width
    if _NUMBERING.match(following):
        return is_full and line[-1].isalpha() and not _NUMBERING.match(line)
    # Whether a full stop ends a sentence is judged later.
    return is_full or following[0].islower() or line[-1] in ",."


def _joined(lines: list[str], known: Container[str]) -> str:
    def mend(match: re.Match[str]) -> str:
        first, second = match[1].lower(), match[2].lower()
        is_compound = first in known and second in known and first + second not in known
        return match.expand(r"\1-\2" if is_compound or match[2].istitle() else r"\1\2")

    text = "\n".join(lines).replace("\xad\n", "")
    if marker := _BULLET.match(text) or _NUMBERING.match(text):
        text = text[marker.end() :]
    if any(f"{hyphen}\n" in text for hyphen in _HYPHENS):
        text = _HYPHENATED.sub(mend, text)
    return text.replace("\n", " ")


def paragraphs(lines: Iterable[str], known: Container[str], keep_lines: bool) -> Iterator[str]:
    """Each paragraph, heading or list item on one line.

    Lines with no punctuation are taken to be sentences already. The `known` words, in lower case,
    tell a compound broken at its hyphen from a hyphenated word.
    """
    for block in _blocks(lines):
        text = "\n".join(block)
        is_wrapped = not keep_lines and _STOP.search(text) and is_punctuated(text)
        width, start = max(map(len, block)), 0
        for end in range(1, len(block) + 1):
            if end == len(block) or not (
                block[end - 1][-1] == "\xad"
                or (is_wrapped and _runs_on(block[end - 1], block[end], width))
            ):
                yield _joined(block[start:end], known)
                start = end

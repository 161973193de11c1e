"""The prose in HTML, Markdown and subtitles, and the marks in plain text that nobody says."""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from lmspn.text.words import CONTROL, DESCRIPTION

# A tag has one name, and a value for each attribute. Anything else between < and > is prose.
_TAG = r"""/? (?!(?i:unk)>) [a-zA-Z][\w:/-]{0,30}
    (?: \s+ [\w:-]{1,50} = (?: "[^"<]*" | '[^'<]*' | [^\s<>"']+ ) )* \s* /? >"""
_STAMP = r"\d{1,3}:\d\d(?::\d\d(?:[.,]\d+)?|[.,]\d\d+)"
# Each is looked for only in a paragraph that has one of its signs, which saves time.
_UNSPOKEN = [
    (signs, re.compile(pattern, re.VERBOSE | re.IGNORECASE))
    for signs, pattern in [
        (["<"], rf"<{_TAG} | <!--.{{0,2000}}?-->"),
        (["<", "["], CONTROL.pattern),
        (
            ["[", "(", "*"],
            rf"(?:{DESCRIPTION.pattern}) (?!\((?:http|www|[./\#]))",
        ),  # but not a link's text
        (["/", "www."], r"(?a:(?:https?://|www\.|\bdata:\w+/) [!-~]* [\w/=])"),
        (["@"], r"(?a:(?<![\w.+-]) [\w.+-]{1,64} @ [\w-]+ (?:\.[\w-]+)+)"),
        (["\x1b"], r"\x1b\[[\d;]*m"),  # a terminal's colour
    ]
]
_LONG_RUN = re.compile(r"(?<![\w+/])[\w+/]{40,}", re.ASCII)
_TIMES = re.compile(rf"[\[(]?{_STAMP}(?:\s*(?:-->|[-,\u2013])\s*{_STAMP})?[\])]?(?!\S)")
_ENTITY = re.compile(r"&#?\w{2,10};")

_HIDDEN = (
    "head, script, style, noscript, template, svg, math, nav, select, textarea, iframe, rt, rp, "
    "pre > code, [hidden], [style*='display:none'], [style*='display: none']"
)
_BLOCKS = (
    "p, div, h1, h2, h3, h4, h5, h6, li, dt, dd, td, th, caption, figcaption, blockquote, pre, hr, "
    "section, article, aside, header, footer, main, address, summary, button, label, br + br"
)
_FRONT_MATTER = re.compile(r"\A(---|\+\+\+)[ \t]*\n.*?\n\1[ \t]*\n", re.DOTALL)
_NO_TAG = re.compile(rf"<(?!{_TAG}|!--|https?:)", re.VERBOSE)

_VTT_CUE = re.compile(r"^.*-->.*\n(?:.+\n)*", re.MULTILINE)
_VTT_TAG = re.compile(r"<(?:\d+:[\d:.]+|/?(?:c|v|lang)\b[^<>\n]*)>|<rt>[^<>]*</rt>")
# In subtitles, round brackets and stars hold sounds, and capitals with a colon name the speaker.
_NOT_SAID = re.compile(
    r"\([^()]{0,100}\)|\*[^*\n]{0,60}\*|^[->\s]*[A-Z][A-Z\d .]{1,24}:(?!\d)", re.M
)


def without_unspoken(paragraph: str) -> str:
    for signs, pattern in _UNSPOKEN:
        if any(map(paragraph.__contains__, signs)):
            paragraph = pattern.sub(" ", paragraph)
    # A long run that is neither a word nor a number is base64 or a hash.
    paragraph = _LONG_RUN.sub(lambda m: m[0] if re.fullmatch(r"\d+|\D+", m[0]) else " ", paragraph)
    return _ENTITY.sub(lambda match: html.unescape(match[0]), paragraph)


def without_times(line: str) -> str:
    """Without the time that a transcript puts before a line."""
    return line[match.end() :] if (match := _TIMES.match(line)) else line


def html_lines(text: str) -> Iterator[str]:
    from selectolax.lexbor import LexborHTMLParser

    page = LexborHTMLParser(text)
    for node in reversed(page.css(_HIDDEN)):  # inner ones first
        node.decompose()
    for node in page.css(_BLOCKS):
        node.insert_before("\u2029")
        node.insert_after("\u2029")
    for node in page.css("br"):
        node.insert_after("\u2028")
    text = page.body.text() if page.body else ""
    for block in text.split("\u2029"):
        yield from (" ".join(line.split()) for line in block.split("\u2028"))
        yield ""


def markdown_lines(text: str) -> Iterator[str]:
    from markdown_it import MarkdownIt

    text = _NO_TAG.sub("&lt;", _FRONT_MATTER.sub("", text))
    return html_lines(MarkdownIt("commonmark", {"breaks": True}).enable("table").render(text))


def subtitle_lines(text: str, kind: str) -> Iterator[str]:
    from pysubs2 import SSAFile

    if kind == "vtt":  # pysubs2 would take notes, names of cues and the times of words for text
        text = _VTT_TAG.sub("", "\n".join(_VTT_CUE.findall(f"{text}\n")))
    cues = []
    for cue in SSAFile.from_string(text, kind, keep_html_tags=True).get_text_events():
        said = without_unspoken(_NOT_SAID.sub("", cue.plaintext))
        cues.append([" ".join(words) for words in map(str.split, said.split("\n")) if words])
    for lines, repeated in zip(cues, rolled_lines(cues), strict=True):
        yield from lines[repeated:]


def rolled_lines(cues: Sequence[Sequence[object]]) -> list[int]:
    """How many of each cue's first lines are only still on show from the cue before.

    Rolling captions do so throughout. Elsewhere, a line that comes twice was said twice.
    """
    counts = [
        next(
            n
            for n in range(min(len(lines), len(shown)), -1, -1)
            if not n or lines[:n] == shown[-n:]
        )
        for shown, lines in pairwise([[], *cues])
    ]
    rolls = any(0 < count < len(lines) for count, lines in zip(counts, cues, strict=True))
    return counts if rolls and 3 * sum(map(bool, counts)) >= len(cues) else [0] * len(cues)

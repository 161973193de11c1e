"""Reads lists of names and jargon as people keep them."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from lmspn.errors import LmspnError
from lmspn.files import PathLike, files_in, read_lines
from lmspn.text.words import Words, fold, keys_of_all
from rescoring.data.recordings import Names, wholes_of

MAX_LINES = 1_000_000
MAX_ENTRY_WORDS = 100

_MANY = 100  # entries

Phrases = PathLike | Iterable[str]

_PLAIN = re.compile("[A-Za-z]+(?: [A-Za-z]+)*")  # needs no cleaning
_NUMBER = r"[-+]?\d*\.?\d+"
# Comments, headings, numbering, bullets, notes in brackets and trade marks.
_ASIDES = re.compile(
    r"""^\s* (?: \# | // | ; | \[[^",]*\]\s*$ | [^:]*:\s*$ ) .*
    | \s (?: \#(?!\d+(?:\s|$)) | // ) .*
    | ^\s* (?: [-*+\u2022\u2013]\s | \u2022 | \(?\d+ (?:[.)](?!\d)|[\u3001\uff09]|\s[-\u2013]\s) )
    | (?<=\S) (?: \s\([^()]*\) | \([^()]{2,}\) | \s?\[[^\[\]"]*\] )
    | \uff08[^\uff08\uff09]*\uff09
    | [®™©℠*]""",
    re.VERBOSE,
)
_WEIGHT = re.compile(rf"[:\uff1a=\t|,;][ \t]?({_NUMBER})\s?(?:$|(?<=\s)@.*|(?=[,;}}]))")
_BARE_WEIGHT = re.compile(r" (-?(?:100|\d?\d)(?:\.\d+)?)$")  # FunASR's
_DEFINITION = re.compile(r"(?:: | [-=\u2013\u2014] |\uff1a).*")
_BETWEEN_ENTRIES = re.compile(r"[;\uff0c\uff1b\u3001]|,(?!\d{3})|(?<!\d),")
_HEADER = re.compile(
    r"""(?i)sep=.|"?(?:(?:hot|key)?word|name|term|phrase|entry|id|weight)s?"?[\t|,;](?! ).*"""
)


class Glossary:
    """`entries` has each entry's folded words, and its spelling."""

    def __init__(self, phrases: Phrases, place: str = "boost") -> None:
        if isinstance(phrases, str | os.PathLike):
            place, phrases = os.fspath(phrases), (line for _, line in read_lines(phrases))
        self.place, self._lines = place, list(islice(phrases, MAX_LINES + 1))
        if len(self._lines) > MAX_LINES:
            raise LmspnError(f"{place}: a glossary has at most {MAX_LINES:,} lines. Shorten it.")
        if not all(isinstance(line, str) for line in self._lines):
            raise LmspnError(f"{place}: a glossary is a list of strings.")
        self.entries: dict[Words, str] = {}
        # `Apollo 13` may be a name and its weight, or one name. Both readings are favoured.
        self.with_numbers: set[Words] = set()
        rows = list(self._rows())
        has_weights = all(_BARE_WEIGHT.search(text) for _, text in rows)
        for number, text in rows:
            if has_weights:
                self.with_numbers.add(_keys(text))
                text, weight = text.rsplit(" ", 1)
                text = text.rstrip() if float(weight) > 0 else ""
            if len(keys := _keys(text)) > MAX_ENTRY_WORDS:
                raise LmspnError(
                    f"{place}:{number}: give one entry a line, of at most {MAX_ENTRY_WORDS} words."
                )
            if keys:
                self.entries.setdefault(keys, text)
        del self._lines

    def _rows(self) -> Iterator[tuple[int, str]]:
        """(line number, entry). In a table, the entry is the first cell that is no number."""
        is_table = ".csv" in self.place.lower() and len(self._lines) > 1
        for number, line in enumerate(self._lines, 1):
            if _PLAIN.fullmatch(line):
                yield number, line
                continue
            line = _ASIDES.sub("", re.sub(r"[^\S\t]+", " ", line)).strip()
            if len(self._lines) > 1 and _HEADER.fullmatch(line):
                continue
            weights = _WEIGHT.findall(line)
            if len(weights) == 1 and float(weights[0]) <= 0:  # the user wants less of it
                continue
            cells = filter(_has_letters, re.split(r"[\t|]", _WEIGHT.sub("", line)))
            items = _BETWEEN_ENTRIES.split(_DEFINITION.sub("", next(cells, line)))
            items = list(filter(_has_letters, items)) or items[:1]
            for item in items[:1] if is_table else items:
                if "\u2581" in item:  # sherpa's word pieces
                    item = item.replace(" ", "").replace("\u2581", " ")
                if item := fold(item, keep_case=True).strip(' "\u201c\u201d`[]{}'):
                    yield number, item

    @cached_property
    def words(self) -> set[str]:
        return set(chain.from_iterable(self.entries))

    @cached_property
    def is_cased(self) -> bool:
        """Capitals say nothing if the list is all in them, or is many words that all start so."""
        texts = self.entries.values()
        is_titled = len(texts) > _MANY and all(text.isalpha() and text.istitle() for text in texts)
        return not (is_titled or all(map(str.isupper, texts)))


def _keys(text: str) -> Words:
    if _PLAIN.fullmatch(text):
        return tuple(text.lower().split())
    return keys_of_all(text.split())


def _has_letters(text: str) -> bool:
    return any(map(str.isalpha, text))


class Glossaries:
    """One glossary for all speech, or one for each recording or utterance that has one."""

    def __init__(self, boost: "AnyGlossary") -> None:
        self.by_id: dict[str | None, Glossary]
        if isinstance(boost, Glossaries):
            self.by_id = boost.by_id
        elif isinstance(boost, Mapping):
            self.by_id = {id: Glossary(entries, f"boost[{id!r}]") for id, entries in boost.items()}
        elif isinstance(boost, str | os.PathLike) and Path(boost).is_dir():
            self.by_id = {Path(path).stem: Glossary(path) for path in files_in([boost])}
        else:
            self.by_id = {None: Glossary(boost)}
        if not any(glossary.entries for glossary in self.by_id.values()):
            place = boost if isinstance(boost, str | os.PathLike) else "boost"
            raise LmspnError(f"{place}: there is nothing to boost. Give one entry a line.")
        self._names = Names({id: glossary for id, glossary in self.by_id.items() if id})

    def of(self, id: str, recording: str | None = None) -> Glossary | None:
        """The utterance's, or else its recording's: `talk` serves `talk-1` and `talk_2` too."""
        found = filter(None, map(self._names.get, (id, recording, *wholes_of(id))))
        return self.by_id.get(None) or next(found, None)


AnyGlossary = Phrases | Mapping[str, Phrases] | Glossaries

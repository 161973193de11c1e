"""A glossary's entries and rules, and which glossary serves an utterance."""

import os
from collections.abc import Iterable, Mapping
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from lmspn.errors import LmspnError
from lmspn.files import PathLike, files_in
from lmspn.text.words import Words, keys_of_all
from rescoring.data.recordings import Names, wholes_of
from rescoring.glossary.lines import PLAIN, Row, rows_of_lines
from rescoring.glossary.reading import rows_of_file

MAX_LINES = 1_000_000
MAX_ENTRY_WORDS = 100

_MANY = 100  # entries
_NAME_WORDS = 4

Phrases = PathLike | Iterable[str]


class Glossary:
    """`entries` has each entry's folded words and its spelling."""

    def __init__(self, phrases: Phrases, place: str = "boost") -> None:
        if isinstance(phrases, str | os.PathLike):
            place, rows = os.fspath(phrases), rows_of_file(phrases)
        else:
            lines = list(islice(phrases, MAX_LINES + 1))
            if not all(isinstance(line, str) for line in lines):
                raise LmspnError(f"{place}: a glossary is a list of strings.")
            rows = rows_of_lines(enumerate(lines, 1), place)
        if len(rows) > MAX_LINES:
            raise LmspnError(f"{place}: a glossary has at most {MAX_LINES:,} lines. Shorten it.")
        self.place = place
        self.entries: dict[Words, str] = {}
        self.rules: dict[Words, tuple[str, str]] = {}  # (heard, written), by the folded heard
        self.banned = {_keys(row.text) for row in rows if row.is_banned}
        self.with_numbers: set[Words] = set()  # both readings of `Apollo 13` are favoured
        for row in rows:
            self._add(row)
        for keys, (_, written) in list(self.rules.items()):
            if keys != _keys(written):
                self.entries.pop(keys, None)
                # So that `Acme => Acme Corp` leaves "Acme Corp" whole.
                if set(keys) < set(_keys(written)):
                    self.rules.setdefault(_keys(written), (written, written))
        self.longest_rule = max(map(len, self.rules), default=0)

    def _add(self, row: Row) -> None:
        keys, heard = _keys(row.text), _keys(row.heard)
        if max(len(keys), len(heard)) > MAX_ENTRY_WORDS:
            raise LmspnError(
                f"{self.place}:{row.number}: give one entry a line, of at most {MAX_ENTRY_WORDS} "
                "words."
            )
        if keys in self.banned:
            return
        if keys:
            self.entries.setdefault(keys, row.text)
        if row.with_number:
            self.with_numbers.add(_keys(row.with_number))
        if heard and self.rules.setdefault(heard, (row.heard, row.text))[1] != row.text:
            raise LmspnError(f"{self.place}:{row.number}: {row.heard!r} has two rules. Keep one.")

    @cached_property
    def parts_of_names(self) -> set[str]:
        """The words of those entries that look like a person's name."""
        names = (keys for keys, text in self.entries.items() if _is_name(text.split()))
        return set(chain.from_iterable(names))

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset(chain.from_iterable(self.entries))

    @cached_property
    def is_cased(self) -> bool:
        """Capitals say nothing if the list is all in them, or is many words that all start so."""
        texts = self.entries.values()
        is_titled = len(texts) > _MANY and all(text.isalpha() and text.istitle() for text in texts)
        return not (is_titled or all(map(str.isupper, texts)))


def _keys(text: str) -> Words:
    if PLAIN.fullmatch(text):
        return tuple(text.lower().split())
    return keys_of_all(text.split())


def _is_name(words: list[str]) -> bool:
    return len(words) <= _NAME_WORDS and words[0][0].isupper() and words[-1][0].isupper()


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

    @property
    def has_rules(self) -> bool:
        return any(glossary.rules for glossary in self.by_id.values())

    def of(self, id: str, recording: str | None = None) -> Glossary | None:
        """The utterance's, or else its recording's: `talk` serves `talk-1` and `talk_2` too."""
        found = filter(None, map(self._names.get, (id, recording, *wholes_of(id))))
        return self.by_id.get(None) or next(found, None)


AnyGlossary = Phrases | Mapping[str, Phrases] | Glossaries

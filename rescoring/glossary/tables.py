"""Reads a glossary from a table: finds its header, and the columns that hold entries or rules."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest

from rapidfuzz.distance import Levenshtein

from lmspn.errors import LmspnError
from lmspn.text.rarity import rarity_in
from lmspn.text.words import keys_of
from rescoring.formats.sheets import Sheet
from rescoring.glossary.lines import (
    NUMBER,
    Row,
    cleaned,
    has_letters,
    rows_of_line,
    rules_of,
    without_asides,
)
from rescoring.glossary.sounds import sounds_of_phrase

# What a column holds, by the words of its name. The first match counts.
_ROLES = {
    "heard": "(mis)?heard( as)?|sounds ?like|spoken form|misspelling",
    "written": "written( form| as)?|display ?as|correction|replace(ment| with)",
    "first": "(first|given|fore) ?name|first",
    "last": "(last|family|sur) ?name|last",
    "weight": "weight|boost|score|intensifier",
    "other": r"(user|file) ?name|(\w+ )?id|no|number|ipa|e ?mail|meaning|definition|description"
    "|note|comment|type|category|role|title|department|team|dose|phone",
    "entry": r"(\w+ |full)?name|(hot ?|key ?)?(word|term|phrase)|entry|employee|drug|product",
}
# These name rules only as a pair: alone, "From" is more likely a place or a date.
_PAIRS = ("wrong right", "wrong correct", "incorrect correct", "from to", "find replace", "old new")
_HEAD_ROWS = 3  # among which a lone column's header is sought
_SAMPLE = 200  # rows
_RARE = 10.0  # as a rarity
_MOST_WORDS = 6  # in a cell that holds a term
_ALIKE = 0.35  # edits for each broad sound
_ID = re.compile(r"\S*@\S*|\S*://\S*|[A-Za-z]{0,4}[-_ ]?\d{3,}|[\W\d]*")

Roles = dict[str, list[int]]  # the columns that have each


def has_header(cells: list[str]) -> bool:
    return bool(_roles(cells).keys() - {"other", "weight"})


def rows_of_table(sheet: Sheet, place: str) -> Iterator[Row]:
    rows = [(n, cells) for n, cells in enumerate(sheet, 1) if any(cells) and cells[0][:2] != "# "]
    if not rows:
        return
    rows, roles = _below_header(rows)
    columns = list(zip_longest(*(cells for _, cells in rows[:_SAMPLE]), fillvalue=""))
    if not roles.keys() & {"entry", "written", "first", "last"}:
        roles |= _guessed(columns, roles, place)
    for number, cells in rows:
        by_role = {
            role: [cells[n] for n in numbers if cells[n:] and cells[n]]
            for role, numbers in roles.items()
        }
        yield from _rows(number, by_role, place)


def _roles(cells: list[str]) -> Roles:
    names = [" ".join(re.findall("[a-z]+", cell.lower())) for cell in cells]
    for heard, written in map(str.split, _PAIRS):
        if set(filter(None, names)) == {heard, written}:
            return {"heard": [names.index(heard)], "written": [names.index(written)]}
    roles: Roles = {}
    for number, (name, cell) in enumerate(zip(names, cells, strict=True)):
        for role, pattern in _ROLES.items():
            if re.fullmatch(f"(?:{pattern})s?", name) and not any(map(str.isdigit, cell)):
                roles.setdefault(role, []).append(number)
                break
    return roles


def _below_header(rows: list[tuple[int, list[str]]]) -> tuple[list[tuple[int, list[str]]], Roles]:
    """A title fills fewer cells than the rows below it."""
    widths = [sum(map(bool, cells)) for _, cells in rows[:_SAMPLE]]
    [(usual, _)] = Counter(reversed(widths)).most_common(1)
    first = next(n for n, width in enumerate(widths) if width >= usual)
    for n, (_, cells) in enumerate(rows[: _HEAD_ROWS if usual == 1 else first + 1]):
        roles = _roles(cells)
        is_named = roles and (n == first or has_header(cells)) and widths[n] >= min(usual, 2)
        # In `Ozempic,drug` the second cell is data, as the rows below show.
        named = {(column, cells[column]) for columns in roles.values() for column in columns}
        recurs = any(named.intersection(enumerate(row)) for _, row in rows[n + 1 : _SAMPLE])
        if is_named and (not recurs or len(named) == widths[n]):
            return rows[n + 1 :], roles
    return rows, {}


def _guessed(columns: list[tuple[str, ...]], named: Roles, place: str) -> Roles:
    """The first column that is rich in distinct rare terms, unless two are each other's rules."""
    taken = {number for numbers in named.values() for number in numbers}
    texts = [n for n, cells in enumerate(columns) if n not in taken and any(map(_is_term, cells))]
    if "heard" in named:
        return {"written": texts[:1]}
    if len(texts) == 2 and _are_alike(*(columns[n] for n in texts)):
        if _polish(columns[texts[1]]) <= _polish(columns[texts[0]]):
            raise LmspnError(
                f"{place}: two columns sound alike, and either may be the right one. Name them "
                "`heard` and `written` in a first row."
            )
        return {"heard": texts[:1], "written": texts[1:]}
    counts = [sum(map(_is_rare_term, set(columns[n]))) for n in texts]
    rich = [n for n, count in zip(texts, counts, strict=True) if 2 * count >= max(counts)]
    if named or not columns[1:] or not all(re.fullmatch(NUMBER, x or "1") for x in columns[-1]):
        return {"entry": rich[:1]}
    return {"entry": rich[:1], "weight": [len(columns) - 1]}


def _is_rare_term(cell: str) -> bool:
    return _is_term(cell) and max(map(rarity_in("en").__getitem__, keys_of(cell))) > _RARE


def _is_term(cell: str) -> bool:
    return has_letters(cell) and not _ID.fullmatch(cell) and 0 < len(keys_of(cell)) <= _MOST_WORDS


def _are_alike(first: tuple[str, ...], second: tuple[str, ...]) -> bool:
    pairs = [pair for pair in zip(first, second, strict=True) if all(map(_is_term, pair))]
    sounds = ([sounds_of_phrase(keys_of(cell)).broad for cell in pair] for pair in pairs)
    return 2 * sum(Levenshtein.normalized_distance(*pair) < _ALIKE for pair in sounds) > len(first)


def _polish(cells: tuple[str, ...]) -> int:
    """What should be written has more capitals than what was misheard, and fewer words."""
    return sum(any(map(str.isupper, cell)) - cell.count(" ") for cell in cells)


def _rows(number: int, cells: dict[str, list[str]], place: str) -> Iterator[Row]:
    weights = [weight.replace(",", ".") for weight in cells.get("weight", ())]
    is_banned = any(re.fullmatch(NUMBER, weight) and float(weight) <= 0 for weight in weights)
    entries = cells.get("entry", [])
    if name := " ".join([*cells.get("first", ()), *cells.get("last", ())]):
        entries = [name, *entries]
    if "written" not in cells and "heard" not in cells:
        rows = (row for entry in entries for row in rows_of_line(number, entry, place))
        yield from (row._replace(is_banned=row.is_banned or is_banned) for row in rows)
        return
    if "written" in cells:
        entries = list(map(_from_amazon, entries))
    written, *heard = [*cells.get("written", ()), *entries] or [""]
    if written := cleaned(without_asides(written)):
        heard = [form for form in heard if keys_of(form) != keys_of(written)]
        yield from rules_of(number, ";".join([*heard, *cells.get("heard", ())]), written, is_banned)


def _from_amazon(phrase: str) -> str:
    """Beside DisplayAs, a Phrase has hyphens for spaces and a full stop after each spelt letter."""
    return re.sub(r"(?<=[A-Z])\.", "", phrase).replace("-", " ")

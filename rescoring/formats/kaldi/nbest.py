"""Kaldi's n-best lists: linear lattices keyed `utt-N`, or the tables of nbest-to-linear."""

import math
import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

from lmspn.errors import LmspnError
from lmspn.files import PathLike, open_binary
from rescoring.data.utterance import FirstPass, Lattice, NBest, Source
from rescoring.formats.fields import (
    ListRow,
    as_lists,
    first_file,
    is_number,
    parse_score,
    read_table,
    same_keys,
)
from rescoring.formats.symbols import SymbolTable, is_id
from rescoring.formats.unread import refuse_binary

_KEY = re.compile(r"(.+)-([1-9]\d{0,8})")
_TABLES = (
    ("words_text", "text", "words", "trans"),
    ("ac_cost", "acwt"),
    ("lm_cost", "lmwt.withlm"),
)


def _split_key(key: str, name: PathLike) -> tuple[str, int]:
    if not (match := _KEY.fullmatch(key)):
        raise LmspnError(f"{name}: the key {key} does not end in -N, as Kaldi's n-best keys do.")
    return match[1], int(match[2])


def is_linear(lattice: Lattice) -> bool:
    return lattice.size == lattice.graph.nodes - 1


def are_hypotheses(lattices: list[Lattice]) -> bool:
    """Whether an archive's first lattices are single paths, ranked 1, 2, ... within an id."""
    if not all(is_linear(lattice) and _KEY.fullmatch(lattice.id) for lattice in lattices):
        return False
    keys = [("", 0), *(_split_key(lattice.id, "") for lattice in lattices)]
    ranked = all(key[1] == 1 or key == (last[0], last[1] + 1) for last, key in pairwise(keys))
    return ranked and any(rank > 1 for _, rank in keys)


def from_lattices(lattices: Iterable[Lattice], name: PathLike) -> Iterator[NBest]:
    def rows() -> Iterator[ListRow]:
        for lattice in lattices:
            if not is_linear(lattice):
                raise LmspnError(f"{name}: {lattice.id} has several paths. Give --format kaldi.")
            words = [lattice.labels[label] for label in lattice.label]
            yield ListRow(
                _split_key(lattice.id, name)[0],
                lattice.source,
                words,
                lattice.acoustic.sum() if lattice.has_path else -math.inf,
                lattice.lm.sum(),
            )

    return as_lists(rows())


def tables_in(folder: Path) -> list[Path]:
    """The folder's word, acoustic-cost and graph-cost tables; none if it has no cost table."""
    paths = [first_file(folder, *names) for names in _TABLES]
    if not any(paths[1:]):
        return []
    for path, names in zip(paths, _TABLES, strict=True):
        if path is None:
            raise LmspnError(f"{folder}: no {names[0]} table. nbest-to-linear writes it.")
    return [path for path in paths if path]


def _score(place: str, cost: str) -> float:
    return parse_score(-float(cost) if is_number(cost) else cost, place)


def from_tables(paths: list[Path], symbols: SymbolTable | None) -> Iterator[NBest]:
    for path in paths:
        with open_binary(path) as stream:
            refuse_binary(stream.peek(4096), path)
    texts, acoustic, graph = tables = [read_table(path) for path in paths]
    same_keys(dict(zip(paths, tables, strict=True)))
    words_of = {key: text.split() for key, (_, text) in texts.items()}
    are_ids = all(is_id(word) for words in words_of.values() for word in words)
    keys: dict[str, list[tuple[int, str]]] = {}
    for key, (place, _) in texts.items():
        id, rank = _split_key(key, place)
        keys.setdefault(id, []).append((rank, key))
        if are_ids and symbols:
            try:
                words_of[key] = symbols.words(map(int, words_of[key]))
            except LmspnError as error:
                raise LmspnError(f"{place}: utterance {id}: {error}") from None
    for id, ranked in keys.items():
        rows = (
            (words_of[key], _score(*acoustic[key]), _score(*graph[key]))
            for _, key in sorted(ranked)
        )
        yield NBest.of(id, Source(FirstPass.GRAPH, holds_ids=are_ids and not symbols), rows)

"""Writes rescored lattices as Kaldi CompactLattice archives, with their alignments."""

import struct

import numpy as np

from lmspn.arrays import Ints
from lmspn.errors import LmspnError
from lmspn.text.words import NO_WORD, is_silent
from rescoring._native import write_states
from rescoring.data.recordings import clean_id
from rescoring.data.results import RescoredLattice
from rescoring.data.utterance import Alignments
from rescoring.formats.kaldi.archives import MAGIC
from rescoring.formats.symbols import SymbolTable

_VECTOR_FST_PROPERTIES = 3  # expanded and mutable; a reader works out the rest


def _alignments(result: RescoredLattice) -> Alignments:
    none = np.zeros(result.input.size, np.int32)
    return result.input.alignments or Alignments(none[:0], none, none)


def _word_ids(result: RescoredLattice, symbols: SymbolTable | None) -> Ints | None:
    """The id of each of the lattice's labels, if there is a way to know it."""
    labels = result.input.labels
    if symbols:
        ids = np.zeros(len(labels), np.int32)
        used = np.unique(result.input.label[result.origin]).tolist()
        ids[used] = [symbols.id(labels[label]) for label in used]
        return ids
    if result.input.source.holds_ids or all(map(is_silent, labels)):
        return np.array([0 if is_silent(label) else int(label) for label in labels])
    return None


def format_binary(result: RescoredLattice, symbols: SymbolTable | None) -> bytes:
    lattice, ids = result.input, _word_ids(result, symbols)
    if ids is None:
        raise LmspnError("a binary Kaldi archive holds word ids. Give --words words.txt.")
    states = result.graph.nodes - 1 if lattice.has_path else 0
    header = [lattice.id.encode(), b" ", MAGIC]
    header += [struct.pack("<i", len(name)) + name for name in (b"vector", b"compactlattice44")]
    header += [struct.pack("<iiQqqq", 2, 0, _VECTOR_FST_PROPERTIES, 0 if states else -1, states, 0)]
    if not states:
        return b"".join(header)
    alignments = _alignments(result).take(result.origin)
    return b"".join(header) + write_states(
        result.graph,
        ids[lattice.label[result.origin]],
        -result.weights.lm(result.scores),
        -result.scores["acoustic"],
        alignments.starts,
        alignments.lengths,
        alignments.frames,
    )


def format_text(result: RescoredLattice, symbols: SymbolTable | None) -> str:
    """With word ids, as Kaldi needs them; with words where no ids are known."""
    lattice, graph, ids = result.input, result.graph, _word_ids(result, symbols)
    if not lattice.has_path:
        return f"{lattice.id} \n\n"
    labels = (
        [NO_WORD if is_silent(x) else clean_id(x) for x in lattice.labels]
        if ids is None
        else ids.tolist()
    )
    alignments = _alignments(result)
    frames = list(map(str, alignments.frames.tolist()))
    spans = zip(alignments.starts.tolist(), alignments.lengths.tolist(), strict=True)
    frames_of = ["_".join(frames[start : start + length]) for start, length in spans]
    order = np.lexsort((graph.is_final, graph.src))  # the first row names the start state
    costs = 0.0 - result.weights.lm(result.scores), 0.0 - result.scores["acoustic"]
    columns = (graph.src, graph.dst, lattice.label[result.origin], *costs, result.origin)
    lines = [f"{lattice.id} \n"]
    for src, dst, label, cost, acoustic, arc in zip(
        *(c[order].tolist() for c in columns), strict=True
    ):
        target = "" if dst == graph.nodes - 1 else f"{dst}\t{labels[label]}\t"
        lines.append(f"{src}\t{target}{cost:.9g},{acoustic:.9g},{frames_of[arc]}\n")
    return "".join(lines) + "\n"

"""Makes a lattice of one SLF entry's fields. A missing or bad one raises KeyError or ValueError."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from lmspn.arrays import Floats
from lmspn.errors import LmspnError
from lmspn.text.words import NO_WORD
from rescoring.data.graph import Graph
from rescoring.data.recordings import clean_id
from rescoring.data.utterance import FirstPass, Lattice, Source
from rescoring.formats.fields import BadLattice

# Scores that no LM replaces, with the header field that scales each. A link may use its node's.
_FIXED_SCORES = {"a": "acscale", "r": "prscale", "ds": "duscale"} | {
    f"x{n}": f"x{n}scale" for n in range(1, 10)
}

Fields = dict[str, str]


@dataclass
class Entry:
    header: Fields = field(default_factory=dict)
    nodes: list[Fields] = field(default_factory=list)
    links: list[Fields] = field(default_factory=list)

    def scale(self, key: str) -> float:
        return float(self.header.get(key, 1))


class _Arc(NamedTuple):
    link: Fields
    node: Fields  # whose word and scores it carries, if it has none itself


def lattice_of(id: str, entry: Entry, writer: str) -> Lattice:
    _check(entry)
    source = _source(entry, writer)
    ends = (
        dict.fromkeys(link[key] for link in entry.links for key in "SE") if not entry.nodes else ()
    )
    if not (nodes := entry.nodes or [{"I": end} for end in ends]):
        return Lattice.empty(id, source)
    graph, links = _graph(entry, nodes)
    # A node's word is on the links that enter it; for pocketsphinx, and in SRILM's backward
    # lattices, on those that leave it.
    owners = graph.src if writer == "pocketsphinx" or entry.header.get("dir") == "b" else graph.dst
    padded = [*nodes, {}, {}, {}]
    arcs = [_Arc(link, padded[n]) for link, n in zip(links, owners.tolist(), strict=True)]
    labels = {NO_WORD: 0}
    words = (clean_id(link.get("W") or node.get("W") or NO_WORD) for link, node in arcs)
    label = np.array([labels.setdefault(word, len(labels)) for word in words])
    acoustic, lm, times = _acoustic(entry, arcs), _lm(entry, links), _times(entry, nodes)
    with BadLattice.raised():
        return Lattice.of(id, source, graph, len(nodes), list(labels), label, acoustic, lm, times)


def _check(entry: Entry) -> None:
    header, nodes, links = entry.header, entry.nodes, entry.links
    if "SUBLAT" in header or "S" in header or any("L" in node for node in nodes):
        raise LmspnError("sub-lattices are not read. Expand them with SRILM's lattice-tool.")
    if int(header["L"]) != len(links) or (nodes and int(header["N"]) != len(nodes)):
        raise LmspnError(
            f"the header claims {header['N']} nodes and {header['L']} links, but there are "
            f"{len(nodes)} and {len(links)}. Was the file cut short?"
        )


def _graph(entry: Entry, nodes: list[Fields]) -> tuple[Graph, list[Fields]]:
    """(the graph, each arc's link).

    Two more nodes give the first and last nodes' words an arc, and one more ends the sentence.
    """
    index = {int(node["I"]): number for number, node in enumerate(nodes)}

    def node_at(number: str) -> int:
        if int(number) not in index:
            raise LmspnError(f"node {number} is used but not defined. Write the lattice again.")
        return index[int(number)]

    src = [node_at(link["S"]) for link in entry.links]
    dst = [node_at(link["E"]) for link in entry.links]
    if "start" in entry.header:
        start = node_at(entry.header["start"])
    else:
        start = _only(set(index.values()) - set(dst), "start")
    end = node_at(entry.header["end"]) if "end" in entry.header else _end(nodes, src)
    first, last = len(nodes), len(nodes) + 1
    sources, targets = np.array([first, *src, end, last]), np.array([start, *dst, last, last + 1])
    return Graph(last + 2, sources, targets), [{}, *entry.links, {}, {}]


def _acoustic(entry: Entry, arcs: list[_Arc]) -> Floats:
    used, total = set().union(*entry.nodes, *entry.links), np.zeros(len(arcs))
    for key, scale in _FIXED_SCORES.items():
        if key in used and entry.scale(scale):
            values = [link.get(key) or node.get(key) for link, node in arcs]
            total += entry.scale(scale) * _natural_logs(values, entry.header)
    return total


def _lm(entry: Entry, links: list[Fields]) -> Floats:
    lm = _natural_logs([link.get("l") for link in links], entry.header)
    if any(ngram := [link.get("n") for link in links]):
        scale = entry.scale("ngscale") / (entry.scale("lmscale") or 1)
        lm += scale * _natural_logs(ngram, entry.header)
    return lm


def _times(entry: Entry, nodes: list[Fields]) -> Floats | None:
    if not all("t" in node for node in nodes):
        return None
    seconds = np.array([float(node["t"]) for node in nodes]) * entry.scale("tscale")
    return np.append(seconds, [min(seconds.min(), 0.0), seconds.max(), seconds.max()])


def _source(entry: Entry, writer: str) -> Source:
    header = entry.header
    has_lm = any("l" in link or "n" in link for link in entry.links)
    scale = float(header["lmscale"]) if "lmscale" in header else None
    bonus = float(header.get("wdpenalty", 0))  # added for each word, after scaling
    if writer == "srilm" and float(header.get("base", 0)):  # HTK leaves it unconverted
        bonus *= math.log(float(header["base"]))
    if not (math.isfinite(bonus) and 0 <= (scale or 0) < math.inf):
        raise ValueError("lmscale or wdpenalty")
    if bonus and scale is None:
        scale = 1.0  # HTK's default, against which the penalty was set
    return Source(
        FirstPass.LM if has_lm else FirstPass.NO_LM,
        scale,
        -bonus / scale if bonus and scale else None,
    )


def _natural_logs(values: list[str | None], header: Fields) -> Floats:
    base = float(header.get("base", math.e))
    if base:
        return np.array([float(value or 0) for value in values]) * math.log(base)
    with np.errstate(divide="ignore", invalid="ignore"):  # plain probabilities
        return np.log([float(value or 1) for value in values])


def _only(candidates: set[int], role: str) -> int:
    if not candidates:
        raise BadLattice("the lattice has a cycle. Only acyclic lattices can be rescored.")
    if len(candidates) > 1:
        raise LmspnError(f"several nodes could be the {role}. Add {role}= to the header.")
    return min(candidates)


def _end(nodes: list[Fields], src: list[int]) -> int:
    """Of the nodes that no link leaves, the latest; the others are dead ends."""
    sinks = set(range(len(nodes))) - set(src)
    latest = max((float(nodes[sink].get("t", 0)) for sink in sinks), default=0)
    return _only({sink for sink in sinks if float(nodes[sink].get("t", 0)) == latest}, "end")

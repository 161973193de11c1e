"""sclite's notation for what may be said in several ways: `{ a / b c / @ }` and `(optional)`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lmspn.errors import LmspnError
from lmspn.text.words import NO_WORD
from rescoring.data.graph import Graph

FORMATS = ("trn", "stm", "ctm")  # in others, these marks are punctuation
OMITTED = "<omitted word>"  # a filler, on the arc that passes an optional word by

_OPTIONAL = re.compile(r"\((\S+)\)")
_TAGS = re.compile(r"(?<!\\);.+")  # as in word;tag
_BRACE = re.compile("([{}])")


@dataclass(frozen=True)
class Alternatives:
    graph: Graph
    labels: list[str]  # of each arc


Text = list[str] | Alternatives


def parse(words: Sequence[str]) -> Text:
    words = [_TAGS.sub("", word) or word if ";" in word else word for word in words]
    if not any("{" in word or _OPTIONAL.fullmatch(word) for word in words):
        return [word for word in words if word != "@"]
    arcs, node, nodes = [], 0, 1
    groups: list[tuple[int, int]] = []  # the first and last node of each open brace
    for part in filter(None, (part for word in words for part in _BRACE.split(word))):
        for token in filter(None, re.split("(/)", part)) if groups else [part]:
            if token == "{":
                groups.append((node, nodes))
                nodes += 1
            elif groups and token in ("/", "}"):
                arcs.append((node, groups[-1][1], NO_WORD))
                node = groups[-1][0] if token == "/" else groups.pop()[1]
            else:
                optional = _OPTIONAL.fullmatch(token)
                labels = (
                    [optional[1], OMITTED] if optional else [NO_WORD if token == "@" else token]
                )
                arcs += [(node, nodes, label) for label in labels]
                node, nodes = nodes, nodes + 1
    if groups:
        raise LmspnError("a `{` or <ALT_BEGIN> is not closed.")
    src, dst, names = zip(*arcs, strict=True)
    result = Graph(nodes, np.array(src), np.array(dst)).sorted(0, node)
    assert result is not None
    return Alternatives(result[0], [names[arc] for arc in result[2]])

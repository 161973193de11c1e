"""Writes a rescored lattice as SLF."""

import re

import numpy as np

from lmspn.text.words import is_silent
from rescoring.data.recordings import clean_id
from rescoring.data.results import RescoredLattice


def _quoted(text: str) -> str:
    return re.sub(r"""\\|^['"]""", r"\\\g<0>", text)


def format_slf(result: RescoredLattice) -> str:
    """Words on links, natural logs, and the weights in force in the header."""
    lattice, graph, weights = result.input, result.graph, result.weights
    lines = [
        f"VERSION=1.0\nUTTERANCE={_quoted(lattice.id)}\nlmscale={weights.lm_scale:.10g}\n"
        f"wdpenalty={0 + weights.lm_scale * weights['n_words']:.10g}\n"
        f"start=0\nend={graph.nodes - 1}\nN={graph.nodes}\tL={len(graph.src)}\n"
    ]
    if lattice.times is None:
        lines += [f"I={node}\n" for node in range(graph.nodes)]
    else:
        times = np.zeros(graph.nodes)
        times[graph.dst] = lattice.times[lattice.graph.dst[result.origin]]
        lines += [f"I={node}\tt={time:.3f}\n" for node, time in enumerate(times.tolist())]
    words = ["!NULL" if is_silent(label) else _quoted(clean_id(label)) for label in lattice.labels]
    columns = (
        graph.src,
        graph.dst,
        lattice.label[result.origin],
        result.scores["acoustic"],
        weights.lm(result.scores),
    )
    for link, (src, dst, label, acoustic, lm) in enumerate(
        zip(*(c.tolist() for c in columns), strict=True)
    ):
        lines.append(
            f"J={link}\tS={src}\tE={dst}\tW={words[label]}\ta={acoustic:.10g}\tl={lm:.10g}\n"
        )
    return "".join(lines)

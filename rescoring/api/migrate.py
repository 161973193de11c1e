"""Brings the content of an older weights.json up to today's format version."""

import hashlib
from collections import Counter
from contextlib import suppress
from typing import Any

from lmspn.errors import LmspnError
from rescoring.corrections.edits import in_context
from rescoring.corrections.in_domain import lengths_of
from rescoring.corrections.phrases import Phrases
from rescoring.evaluation.references import References

FORMAT_VERSION = 3

Content = dict[str, Any]


def migrate(content: Content) -> Content:
    """A key that a version lacks takes its default. Damage is left for the parser to name."""
    if (version := content.get("version", 1)) not in range(1, FORMAT_VERSION + 1):
        raise LmspnError(f"format version {version} is newer than this release's. Upgrade lmspn.")
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        if version == 2:
            content = _from_version_2(content)
    return content | {"version": FORMAT_VERSION}


def _from_version_2(content: Content) -> Content:
    """It has one probe, and its corrections hold the references themselves."""
    if isinstance(probe := content.get("probe"), str):
        models = {name: [score] for name, score in content["models"].items()}
        content = content | {"probe": [probe], "models": models}
    if not (corrections := content.get("corrections")):
        return content
    phrases = Phrases(tuple(text.split()) for text in corrections["references"])
    edits = corrections["edits"]
    return content | {
        "corrections": {
            "share": corrections["share"],
            "least_evidence": 2.0,
            "has_scores": None,
            "lengths": lengths_of(phrases.references),
            "ngrams": phrases.ngrams(even_private=True),
            "edits": edits
            | {"after": _by_parts(edits, "after"), "before": _by_parts(edits, "before")},
            "disputed": [],
            "letters": corrections["letters"],
        }
    }


def _by_parts(edits: Content, side: str) -> Content:
    """A neighbour that is a compound was stored whole, and now counts by its nearest part."""
    table: dict[str, tuple[float, Counter[str]]] = {}
    for key, (count, targets) in edits[side].items():
        words = key.split()
        if side == "after":
            key, _ = in_context(words[0], " ".join(words[1:]), "")
        else:
            _, key = in_context("", " ".join(words[:-1]), words[-1])
        total, sums = table.get(key, (0.0, Counter()))
        sums.update(targets)
        table[key] = total + count, sums
    return table


def old_fingerprint(references: References) -> str:
    """What `tuned_on` holds in versions 1 and 2. A hash cannot be migrated."""
    texts = sorted(
        (id.casefold(), " ".join(references.words(id, [])).casefold())
        for id in references.transcripts
    )
    return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]

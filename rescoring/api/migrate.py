"""Brings the content of an older weights.json up to today's format version."""

import hashlib
from collections import Counter
from contextlib import suppress
from itertools import chain
from typing import Any

from lmspn.errors import LmspnError
from lmspn.text.language import rarity_for
from lmspn.text.words import keys_of_all
from rescoring.corrections.edits import in_context
from rescoring.corrections.phrases import Phrases
from rescoring.evaluation.references import References
from rescoring.tuning.domain import Domain

FORMAT_VERSION = 4

_STOCK = ["a b", "one of the"]  # what version 3 scored after its probe
_USUAL_LENGTH = 12  # words
_UNCOMMON, _NARROW = 9.0, 0.25  # a rarity; the share of such words in a narrow dev set's probe

Content = dict[str, Any]


def migrate(content: Content) -> Content:
    """A key that a version lacks takes its default. Damage is left for the parser to name."""
    if (version := content.get("version", 1)) not in range(1, FORMAT_VERSION + 1):
        raise LmspnError(f"format version {version} is newer than this release's. Upgrade lmspn.")
    with suppress(AttributeError, KeyError, TypeError, ValueError):
        if version == 2:
            content = _from_version_2(content)
        if version == 3 and content.get("probe") is not None:
            content = content | {"probe": content["probe"] + _STOCK}
        if version in (2, 3):
            content = content | {"domain": (domain := _domain(content)) and domain.content()}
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
            "ngrams": phrases.ngrams(even_private=True),
            "edits": edits
            | {"after": _by_parts(edits, "after"), "before": _by_parts(edits, "before")},
            "disputed": [],
            "letters": corrections["letters"],
        }
    }


def _domain(content: Content) -> Domain | None:
    """As far as the words in an older file tell it."""
    if corrections := content.get("corrections"):
        words: Counter[str] = Counter()
        heard = {phrase: count for phrase, (count, _) in corrections["edits"]["alone"].items()}
        for phrase, count in chain(heard.items(), corrections["ngrams"].items()):
            if " " not in phrase:
                words.update(dict.fromkeys(keys_of_all([phrase]), round(count)))
        ends = corrections["ngrams"].get("</s>", 1)
        words["\0"] = max(round(corrections["ngrams"][""] - ends - words.total()), 0)  # not stored
        return Domain.of_counts(words, ends, corrections.get("has_scores"), words.keys() - {"\0"})
    # A probe has the commonest phrases, which mark only a narrow kind of speech.
    keys = keys_of_all(" ".join(content.get("probe") or ()).split())
    rarity = rarity_for(keys)
    if sum(rarity[key] > _UNCOMMON for key in set(keys)) <= _NARROW * len(set(keys)):
        return None
    return Domain.of_counts(Counter(keys), len(keys) / _USUAL_LENGTH, None, keys)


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

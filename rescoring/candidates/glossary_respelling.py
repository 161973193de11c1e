"""Finds where a text has a glossary's entries, or something like them."""

from rapidfuzz import fuzz, process

from lmspn.text.words import fold
from rescoring.candidates.glossary import Glossary


def nearest(glossary: Glossary, text: str, count: int = 10) -> list[str]:
    """The entries likeliest to have been said where `text` was heard, likeliest first."""
    entries = list(glossary.entries.values())
    found = process.extract(
        text, entries, scorer=fuzz.partial_ratio, processor=fold, limit=count, score_cutoff=70
    )
    return [entry for entry, _, _ in found]

"""The user's own `heard => written` rules, which are always applied."""

from dataclasses import replace
from itertools import pairwise

from lmspn.text.words import as_labels, pieces_of
from rescoring.data.edits import Edit, edited
from rescoring.data.utterance import Lattice, NBest, Original, Utterance
from rescoring.engine.settings import Plugin
from rescoring.glossary.entries import Glossaries, Glossary
from rescoring.glossary.spans import as_written

_WITHIN_A_PHRASE = ("", " ", "-")


class RulesPlugin(Plugin):
    def __init__(self, glossaries: Glossaries) -> None:
        self._glossaries = glossaries

    def rewritten(self, nbest: NBest) -> NBest:
        glossary = self._glossaries.of(nbest.id, nbest.place.recording)
        if not (glossary and glossary.rules):
            return nbest
        hypotheses = [_with_rules(glossary, words) for words in nbest.hypotheses]
        if hypotheses[0] == nbest.hypotheses[0]:
            return replace(nbest, hypotheses=hypotheses)
        original = nbest.original or Original(nbest.hypotheses[0], "rule")
        return replace(nbest, hypotheses=hypotheses, original=original)

    def objection(self, utterance: Utterance) -> str | None:
        if isinstance(utterance, Lattice) and not utterance.source.is_transcript:
            return "rules cannot rewrite a lattice. First write lists, with --output-format nbest."
        return None


def _with_rules(glossary: Glossary, words: list[str]) -> list[str]:
    """From left to right, the longest match wins."""
    text = " ".join(words)
    pieces, edits, first = pieces_of(text), [], 0
    while first < len(pieces):
        run = pieces[first : first + glossary.longest_rule]
        for count in range(len(run), 0, -1):
            *keys, last = (piece.key for piece in run[:count])
            stem = last if (*keys, last) in glossary.rules else last.removesuffix("'s")
            start, end = run[0].start, run[count - 1].end - len(last) + len(stem)
            heard, written = glossary.rules.get((*keys, stem), ("", ""))
            gaps = (text[one.end : other.start] for one, other in pairwise(run[:count]))
            if written and all(gap in _WITHIN_A_PHRASE or gap in heard for gap in gaps):
                edits.append(Edit(start, text[start:end], as_written(written, text, start, end)))
                break
        first += count
    return as_labels(edited(text, edits).split()) if edits else words

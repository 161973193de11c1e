"""One system's transcripts against the references: what lmspn-wer prints."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from lmspn.errors import LmspnError, naming
from rescoring.data.utterance import Utterance
from rescoring.evaluation import notation
from rescoring.evaluation.alignment import Errors
from rescoring.evaluation.columns import SAMPLE
from rescoring.evaluation.comparer import Comparer, Pair
from rescoring.evaluation.error_rates import Comparison, ErrorRate
from rescoring.evaluation.matching import Match
from rescoring.evaluation.references import References
from rescoring.evaluation.timeline import Timeline
from rescoring.evaluation.transcripts import Transcripts, name_of, transcripts_of


class _Row(NamedTuple):
    id: str
    recording: str
    reference: list[str]
    hypothesis: list[str]


@dataclass(frozen=True, kw_only=True)
class Measurement(ErrorRate):
    """`rate` in percent, `errors` and `length`, and what they were counted from."""

    _rows: Sequence[_Row] = field(repr=False)
    _comparer: Comparer = field(repr=False, compare=False)

    def __repr__(self) -> str:
        return str(self)

    @cached_property
    def alignments(self) -> dict[str, list[Pair]]:
        """By id, the pairs (reference's word, hypothesis's word), with None for a gap."""
        return {row.id: self._comparer.pairs(row.reference, row.hypothesis) for row in self._rows}

    def change_from(self, other: "Measurement") -> Comparison:
        """This rate minus the other's, with a paired test."""
        if [row.id for row in self._rows] == [row.id for row in other._rows]:
            return Comparison.of(other, self)
        before, after = other._by_recording(), self._by_recording()  # as they were cut differently
        if before.keys() != after.keys():
            raise LmspnError("only rates against the same references can be compared.")
        return Comparison.of(
            *(
                ErrorRate([ErrorRate(side[name]).sum for name in sorted(side)])
                for side in (before, after)
            )
        )

    def _by_recording(self) -> dict[str, list[Errors]]:
        groups: dict[str, list[Errors]] = {}
        for row, errors in zip(self._rows, self.utterances, strict=True):
            groups.setdefault(row.recording, []).append(errors)
        return groups


def wer(
    references: Transcripts,
    hypotheses: Transcripts,
    *,
    cer: bool = False,
    case_sensitive: bool = False,
    normaliser: str | None = None,
) -> Measurement:
    """The error rate, as lmspn-wer counts it with the same options.

    Either side is a path, `{id: text}`, `{id: [(text, score), ...]}`, what `read` or a Rescorer
    gives, or a list of sentences in the same order as the other's. Of a list, the first counts.
    """
    sides = references, hypotheses
    sizes = {
        len(s) for s in sides if isinstance(s, list | tuple) and isinstance(next(iter(s), 0), str)
    }
    if len(sizes) > 1:
        raise LmspnError("the two lists of sentences differ in length. Give one text for each.")
    texts = References(references, cer, case_sensitive=case_sensitive, normaliser=normaliser)
    return measure(texts, hypotheses)


def measure(references: References, hypotheses: Transcripts) -> Measurement:
    """A reference that has no hypothesis counts as deleted."""
    name, matcher = name_of(hypotheses, "hypotheses"), references.matcher
    recordings: dict[str | None, list[Utterance]] = {}
    for utterance in transcripts_of(hypotheses):
        if utterance.source.holds_ids:
            raise LmspnError(
                f"{name} has Kaldi's integers for words. Convert it with lmspn-rescore --words."
            )
        recordings.setdefault(matcher.locate(utterance).recording, []).append(utterance)
    utterances = list(chain(*recordings.values()))
    recording_of = matcher.last_resort(utterances) if list(recordings) == [None] else None
    with naming(name):
        matches = [
            match for _, found in matcher.matches(utterances, recording_of) for match in found
        ]
    used = {id for match in matches for id in match.references}
    matched = {utterance.id for match in matches for utterance in match.utterances}
    extra = [utterance.id for utterance in utterances if utterance.id not in matched]
    advice = " If the lines have no ids, give --no-ids."
    missing = references.check_coverage(used, extra, name, "counted as deleted", advice)
    matches += [Match(id, [id], [], False) for id in missing]
    is_ctm = all(utterance.source.format == "ctm" for utterance in utterances)
    rows, errors = [], []
    for match in sorted(matches, key=lambda match: match.id):
        with naming(f"{name}: {match.id}"):
            for row in _rows(references, match, is_ctm):
                rows.append(row)
                errors.append(references.comparer.errors(row.reference, row.hypothesis))
    references.refuse_a_column([row[2:] for row in rows[:SAMPLE]])
    return Measurement(errors, references.rate_name, _rows=rows, _comparer=references.comparer)


def _rows(references: References, match: Match, is_ctm: bool) -> Iterator[_Row]:
    """One for the match; but for a CTM against an STM, one for each segment, as in sclite."""
    timeline = references.timeline(match.references)
    recording = references.matcher.recording_of[match.references[0]]

    def row(id: str, ref: Timeline, words: list[str]) -> _Row:
        hyp = notation.parse(words) if references.has_notation else words
        return _Row(id, recording, *references.comparer.settled(references.text(ref), hyp))

    is_one_channel = len(match.references) == 1 and len(match.utterances) <= 1
    if is_ctm and is_one_channel and timeline.segments[0].source.format == "stm":
        shares = timeline.shares(match.utterances)
        for number, (segment, words) in enumerate(zip(timeline.segments, shares, strict=True), 1):
            if (alone := Timeline([segment])).kept:
                yield row(f"{match.id}-{number}", alone, words)
    else:
        hyp = references.turns_heard(timeline, match.utterances)
        yield row(match.id, timeline, [word for turn in hyp for word in turn.words])

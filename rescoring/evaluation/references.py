"""References, and an utterance's errors against its own."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from lmspn.arrays import Ints
from lmspn.errors import LmspnError, naming
from rescoring.data.notes import Notes, some
from rescoring.data.recordings import RecordingOf
from rescoring.data.utterance import NBest, Utterance
from rescoring.evaluation import notation
from rescoring.evaluation.alignment import Errors
from rescoring.evaluation.columns import SAMPLE, stray_column
from rescoring.evaluation.comparer import Comparer
from rescoring.evaluation.error_rates import ErrorRate
from rescoring.evaluation.matching import Match, ReferenceMatcher
from rescoring.evaluation.notation import OMITTED, Alternatives, Text
from rescoring.evaluation.timeline import Timeline, Turn, turns
from rescoring.evaluation.transcripts import Transcripts, name_of, transcripts_of

# Words and arcs to read in search of a first match, as references may cover only a later part.
_MAX_UNMATCHED_SIZE = 2_000_000
_SHOWN_IDS = 20

log = logging.getLogger(__name__)


class _Whole(NamedTuple):
    """A reference that several utterances share."""

    references: list[str]
    timeline: Timeline
    text: Text
    ids: list[str]  # the utterance of each turn


class _Part(NamedTuple):
    whole: _Whole
    text: Text
    timed: Utterance | None  # the utterance, if some of its words may lie in an ignored stretch


class References:
    """Texts by utterance or by recording, from a file, `{id: text}` or a list of sentences.

    `cer` counts characters in place of words, as is done anyway for a script without spaces.
    """

    def __init__(
        self,
        source: Transcripts,
        cer: bool = False,
        *,
        case_sensitive: bool = False,
        normaliser: str | None = None,
    ) -> None:
        self.name = name_of(source, "references")
        given = list(transcripts_of(source, references=True))
        self.has_notation = any(ref.source.format in notation.FORMATS for ref in given)
        self._may_hide_columns = any(ref.source.format == "text" for ref in given)
        self.matcher = ReferenceMatcher(given, self.name)
        self.transcripts = {id: self.text(self.timeline([id])) for id in self.matcher.segments}
        labels = [t if isinstance(t, list) else t.labels for t in self.transcripts.values()]
        self.comparer = Comparer(labels, cer, case_sensitive, normaliser)
        self.numbers = self.comparer.numbers
        self.rate_name = "CER" if self.comparer.cer else "WER"
        if not any(map(self.numbers, labels)):
            raise LmspnError(
                f"{self.name}: no reference has a word, so there is no error rate. Give each id "
                "its true transcript."
            )
        self._parts: dict[str, _Part] = {}
        self._unmatched: set[str] = set()  # whatever their ids look like
        self._ignored: set[str] = set()
        self._used: set[str] = set()
        self._extra: list[str] = []
        self._notes = Notes()

    def timeline(self, ids: Sequence[str]) -> Timeline:
        return Timeline([segment for id in ids for segment in self.matcher.segments[id]])

    def text(self, timeline: Timeline) -> Text:
        """All that is to be scored of some segments."""
        words = list(chain.from_iterable(turn.words for turn in turns(timeline.kept)))
        with naming(f"{self.name}: {timeline.segments[0].id}"):
            return notation.parse(words) if self.has_notation else words

    def matched(
        self, utterances: Iterable[Utterance], recording_of: RecordingOf | None = None
    ) -> Iterator[Utterance]:
        """The same utterances, but none until one has a reference, so that wrong ids cost no work.

        A segment whose recording has the reference is given its piece of it, for the other methods.
        """
        head: list[Utterance] = []
        sample: list[tuple[list[str], list[str]]] = []
        size, has_matched = 0, False
        for run, matches in self.matcher.matches(utterances, recording_of):
            self._unmatched.update(utterance.id for utterance in run)
            for match in matches:
                self._unmatched.difference_update(utterance.id for utterance in match.utterances)
                if match.is_joined:
                    self._share_out(match)
                elif len(sample) < SAMPLE:
                    sample.append((self.words(match.id, []), match.utterances[0].first_pass()))
                    if len(sample) == SAMPLE:
                        self.refuse_a_column(sample)
            head += run
            if has_matched := has_matched or bool(matches):
                yield from head
                head.clear()
            elif (size := size + sum(utterance.size for utterance in run)) > _MAX_UNMATCHED_SIZE:
                raise self._no_match(f"the input's first {len(head):,} utterances", head[0].id)
        if head and not recording_of and (last_resort := self.matcher.last_resort(head)):
            yield from self.matched(head, last_resort)
        elif head:
            raise self._no_match("the input", head[0].id)
        self.refuse_a_column(sample)

    def refuse_a_column(self, sample: Sequence[tuple[list[str], list[str]]]) -> None:
        """It would count as errors, and corrections would learn to write it everywhere."""
        if self._may_hide_columns and (problem := stray_column(self.comparer, sample)):
            raise LmspnError(f"{self.name}: {problem}")

    def _share_out(self, match: Match) -> None:
        """Each utterance gets the part of the reference that its first pass aligns with."""
        timeline = self.timeline(match.references)
        self._ignored.update(u.id for u in match.utterances if timeline.ignores(u.place))
        if not (hyp := self.turns_heard(timeline, match.utterances)):
            return
        whole = _Whole(match.references, timeline, self.text(timeline), [u.id for u, _ in hyp])
        shares: dict[str, list[str]] = {id: [] for id in whole.ids}
        if len(shares) > 1:
            with naming(match.id):
                pieces = self.comparer.cut(whole.text, [turn.words for turn in hyp])
            for id, words in zip(whole.ids, pieces, strict=True):
                shares[id] += words
        for utterance, _ in hyp:
            text = shares[utterance.id] if len(shares) > 1 else whole.text
            timed = utterance if timeline.has_ignored else None
            self._parts[utterance.id] = _Part(whole, text, timed)

    def turns_heard(self, timeline: Timeline, utterances: Sequence[Utterance]) -> list[Turn]:
        """A recording's segments in spoken order, without what lies in ignored stretches."""
        if timeline.has_ignored and any(u.place.end is None for u in utterances):
            self._notes.warn(
                "with no times, words heard in its stretches to ignore count as insertions",
                self.name,
            )
        return turns([u for u in utterances if not timeline.ignores(u.place)], timeline)

    def find(self, id: str) -> str | None:
        """The id by which the other methods know an utterance, if it has a reference."""
        if piece := self._parts.get(id):
            self._used.update(piece.whole.references)
            return id
        if id in self._ignored:
            return None
        if id in self._unmatched or (found := self.matcher.ids.get(id)) is None:
            self._extra.append(id)
            return None
        self._used.add(found)
        return found

    def _no_match(self, name: str, example: str | None, advice: str = "") -> LmspnError:
        return LmspnError(
            f"{self.name} shares no utterance id with {name}: it has "
            f"{next(iter(self.transcripts))[:80]!r}, against {example and example[:80]!r}. Each "
            f"line needs the same id on both sides.{advice}"
        )

    def report_unmatched(self, name: str, fate: str) -> None:
        """Names what only one side had, of all that `find` was asked since the last report."""
        used, extra, self._used, self._extra = self._used, self._extra, set(), []
        self.check_coverage(used, extra, name, fate)

    def check_coverage(
        self, used: set[str], extra: Sequence[str], name: str, fate: str, advice: str = ""
    ) -> list[str]:
        """Names the `extra` utterances and the references that were not `used`; returns those."""
        if not used:
            raise self._no_match(name, extra[0] if extra else None, advice)
        if extra:
            log.warning(
                "%d not in %s, and left out: %s", len(extra), self.name, some(extra, _SHOWN_IDS)
            )
        if missing := [id for id in self.transcripts if id not in used]:
            listed = some(missing, _SHOWN_IDS) + (f".{advice}" if advice and extra else "")
            log.warning("%d missing from %s, and %s: %s", len(missing), name, fate, listed)
        return missing

    def _text(self, id: str) -> Text:
        return self._parts[id].text if id in self._parts else self.transcripts[id]

    def scored(self, id: str, hypothesis: Sequence[str]) -> Sequence[str]:
        """Without the words that lie in a stretch to ignore."""
        piece = self._parts.get(id)
        return (
            piece.whole.timeline.scored(piece.timed, hypothesis)
            if piece and piece.timed
            else hypothesis
        )

    def segments(self, id: str) -> list[str]:
        """The utterances that share this one's reference, once for each of their turns."""
        return self._parts[id].whole.ids if id in self._parts else [id]

    def words(self, id: str, hypothesis: Sequence[str]) -> list[str]:
        """The reference; of its `{ a / b }` alternatives, those closest to the hypothesis."""
        return [w for w in self.comparer.resolved(self._text(id), hypothesis) if w != OMITTED]

    def errors(self, id: str, hypothesis: Sequence[str]) -> Errors:
        with naming(id):
            return self.comparer.errors(self._text(id), self.scored(id, hypothesis))

    def score(self, chosen: Mapping[str, Sequence[str]]) -> ErrorRate:
        """Each id's errors. Those of a whole recording's segments add up to their joined text's."""
        hyp = {id: self.scored(id, words) for id, words in chosen.items()}
        texts: dict[str, Text] = {}
        for id in hyp:
            ids = self.segments(id)
            if id == ids[0] and 1 < len(ids) == len(hyp.keys() & ids):
                pieces = self.comparer.cut(self._parts[id].whole.text, [hyp[part] for part in ids])
                texts.update(zip(ids, pieces, strict=True))
            texts.setdefault(id, self._text(id))
        return ErrorRate([self.comparer.errors(texts[id], hyp[id]) for id in hyp], self.rate_name)

    def edit_distances(self, id: str, hypotheses: Sequence[Sequence[str]]) -> Ints:
        text = self._text(id)
        if isinstance(text, Alternatives):
            return np.array([self.errors(id, words).total for words in hypotheses])
        reference, hyp = self.numbers(text), (self.scored(id, words) for words in hypotheses)
        return np.array([Levenshtein.distance(reference, self.numbers(h)) for h in hyp])

    def oracle(self, id: str, utterance: Utterance, chosen: Sequence[str]) -> list[str]:
        """The input's hypothesis with the fewest errors."""
        if isinstance(utterance, NBest):
            return utterance.hypotheses[self.edit_distances(id, utterance.hypotheses).argmin()]
        graph, scores, target = utterance.graph, utterance.first_pass_scores, self.words(id, chosen)
        with naming(utterance.id):
            path = self.comparer.closest(graph, utterance.words, utterance.word, scores, target)
        return utterance.words_on(path)

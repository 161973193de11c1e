"""References: which one an utterance has, and its errors against it."""

import hashlib
import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice
from typing import NamedTuple, TypeVar

import numpy as np
from rapidfuzz.distance import Levenshtein

from lmspn.arrays import Floats, Ints
from lmspn.errors import LmspnError
from lmspn.files import PathLike
from lmspn.text.words import is_unspaced
from rescoring import _native
from rescoring.data.alignment import naming
from rescoring.data.utterance import Lattice, NBest, Utterance
from rescoring.engine.weights import default_lm_scale
from rescoring.evaluation.alignment import Errors
from rescoring.evaluation.comparer import Comparer
from rescoring.evaluation.scores import Score
from rescoring.evaluation.transcripts import (
    OMITTED,
    Alternatives,
    Text,
    Transcript,
    read_transcripts,
)
from rescoring.formats.fields import clean_id

# Words and arcs to read in search of a first match, as references may cover only a later part.
_MAX_UNMATCHED_SIZE = 2_000_000

_PATH = re.compile(r"^.*[/\\]|\.(wav|flac|mp3|ogg|opus|m4a|sph)(?=(-[\d.]+)?$)", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:\.\d+)?")

U = TypeVar("U", bound=Utterance)

log = logging.getLogger(__name__)


class _Piece(NamedTuple):
    """A segment's part of its recording's reference."""

    recording: str
    segments: list[str]  # all of that recording, in spoken order
    words: list[str]


class References:
    """Texts by utterance or by recording. `cer` counts characters in place of words."""

    def __init__(
        self,
        path: PathLike,
        cer: bool = False,
        transcripts: dict[str, Transcript] | None = None,
        normaliser: str | None = None,
    ) -> None:
        self.path, self.cer, self.rate_name = path, cer, "CER" if cer else "WER"
        self.transcripts = transcripts or read_transcripts(path, references=True)
        texts = [t.text for t in self.transcripts.values()]
        labels = [text if isinstance(text, list) else text.labels for text in texts]
        self.comparer = Comparer(cer, labels, normaliser)
        self.numbers = self.comparer.numbers
        self._by_folded_id = _aliases(self.transcripts)
        self._pieces: dict[str, _Piece] = {}
        self._used: set[str] = set()
        self._without_reference: list[str] = []
        words = chain.from_iterable(labels)
        if not cer and is_unspaced("".join(islice(words, 500))[:2000]):
            log.warning(
                "the script of %s has no spaces between words, so WER depends on how each side "
                "was split. Give --cer to count characters.",
                path,
            )

    @classmethod
    def of(cls, texts: Mapping[str, str | Sequence[str]], cer: bool = False) -> "References":
        """From each id's text, or words."""
        transcripts = {}
        for id, text in texts.items():
            words = text.split() if isinstance(text, str) else text
            if not isinstance(words, Sequence) or not all(isinstance(w, str) for w in words):
                raise LmspnError(f"the reference of {id} is {text!r}. Give it as a string.")
            transcripts[clean_id(str(id))] = Transcript(" ".join(words).split())
        if not transcripts:
            raise LmspnError("there are no references. Give a text for each utterance's id.")
        return cls("the references", cer, transcripts)

    def own(self, id: str) -> str | None:
        """The id as the references spell it."""
        return id if id in self.transcripts else self._by_folded_id.get(_folded(id))

    def recording(self, id: str) -> str | None:
        """The reference whose id is the longest start of this one, up to a `-` or `_`."""
        starts = [id[: match.start()] for match in re.finditer("[-_]", id)]
        return next(filter(None, map(self.own, reversed(starts))), None)

    def find(self, id: str) -> str | None:
        """The reference's id for an utterance. Remembers the match, for `report_unmatched`."""
        piece = self._pieces.get(id)
        if (found := piece.recording if piece else self.own(id)) is None:
            self._without_reference.append(id)
            return None
        self._used.add(found)
        return id if piece else found

    def matched(
        self, utterances: Iterable[U], recording_of: Callable[[str], str] | None = None
    ) -> Iterator[U]:
        """The same utterances, but none until one has a reference, so that wrong ids cost no work.

        A segment whose recording has the reference is given its piece of it, for the other methods.
        """
        whole: set[str | None] = set()

        def recording(utterance: U) -> str | None:
            if own := self.own(utterance.id):
                whole.add(own)
                return None
            found = self.own(recording_of(utterance.id)) if recording_of else None
            found = found or self.recording(utterance.id)
            return None if found in whole else found

        rest, head, size = iter(utterances), [], 0
        for utterance in rest:
            head.append(utterance)
            if recording(utterance) or whole:
                break
            if (size := size + utterance.size) > _MAX_UNMATCHED_SIZE:
                raise self._no_match(f"the input's first {len(head):,} utterances", head[0].id)
        else:
            if head:
                raise self._no_match("the input", head[0].id)
        done: set[str] = set()
        for id, group in groupby(chain(head, rest), recording):
            if id is None:
                yield from group
                continue
            if id in done:
                raise LmspnError(
                    f"{self.path} has one reference for all of {id}, but its segments are not "
                    "adjacent in the input. Sort the input by id."
                )
            if not done:
                log.info("%s is by recording, so segments are joined in order", self.path)
            done.add(id)
            segments = list(group)
            heard = {segment.id: _first_pass(segment) for segment in segments}
            ids = in_spoken_order(list(heard))
            pieces = self.comparer.cut(self.transcripts[id].text, [heard[own] for own in ids])
            for own, piece in zip(ids, pieces, strict=True):
                self._pieces[own] = _Piece(id, ids, piece)
            yield from segments

    def _no_match(self, name: str, example: str | None, advice: str = "") -> LmspnError:
        return LmspnError(
            f"{self.path} shares no utterance id with {name}: it has "
            f"{next(iter(self.transcripts))[:80]!r}, against {example and example[:80]!r}. Each "
            f"line needs the same id on both sides.{advice}"
        )

    def report_unmatched(self, name: str, fate: str, advice: str = "") -> list[str]:
        """Name the utterances that only one side had since the last report; return the missing."""
        missing = [id for id in self.transcripts if id not in self._used]
        extra, used = self._without_reference, self._used
        self._without_reference, self._used = [], set()
        if not used:
            raise self._no_match(name, extra[0] if extra else None, advice)
        if extra:
            log.warning("%d not in %s, and left out: %s", len(extra), self.path, _some(extra))
        if missing:
            listed = _some(missing) + (f".{advice}" if advice and extra else "")
            log.warning("%d missing from %s, and %s: %s", len(missing), name, fate, listed)
        return missing

    def _text(self, id: str) -> Text:
        return self._pieces[id].words if id in self._pieces else self.transcripts[id].text

    def segments(self, id: str) -> list[str]:
        """The utterances that share this one's reference, itself included."""
        return self._pieces[id].segments if id in self._pieces else [id]

    def words(self, id: str, hypothesis: Sequence[str]) -> list[str]:
        """The reference; of its `{ a / b }` alternatives, those closest to the hypothesis."""
        return [w for w in self.comparer.resolved(self._text(id), hypothesis) if w != OMITTED]

    def errors(self, id: str, hypothesis: Sequence[str]) -> Errors:
        return self.comparer.errors(self._text(id), hypothesis)

    def score(self, chosen: Mapping[str, Sequence[str]]) -> Score:
        """Each id's errors. Those of a whole recording's segments add up to their joined text's."""
        texts: dict[str, Text] = {}
        for id in chosen:
            ids = self.segments(id)
            if len(ids) > 1 and id == ids[0] and all(own in chosen for own in ids):
                reference = self.transcripts[self._pieces[id].recording].text
                pieces = self.comparer.cut(reference, [chosen[own] for own in ids])
                texts.update(zip(ids, pieces, strict=True))
            texts.setdefault(id, self._text(id))
        return Score([self.comparer.errors(texts[id], chosen[id]) for id in chosen], self.rate_name)

    def edit_distances(self, id: str, hypotheses: Sequence[Sequence[str]]) -> Ints:
        text = self._text(id)
        if isinstance(text, Alternatives):
            return np.array([self.errors(id, words).total for words in hypotheses])
        reference = self.numbers(text)
        return np.array([Levenshtein.distance(reference, self.numbers(h)) for h in hypotheses])

    def oracle(self, id: str, utterance: Utterance, chosen: Sequence[str]) -> list[str]:
        """The input's hypothesis with the fewest errors."""
        if isinstance(utterance, NBest):
            return utterance.hypotheses[self.edit_distances(id, utterance.hypotheses).argmin()]
        graph, scores, target = utterance.graph, _own_scores(utterance), self.words(id, chosen)
        with naming(utterance.id):
            path = self.comparer.closest(graph, utterance.words, utterance.word, scores, target)
        return utterance.words_on(path)

    def fingerprint(self) -> str:
        texts = sorted(
            (id.casefold(), " ".join(self.words(id, [])).casefold()) for id in self.transcripts
        )
        return hashlib.sha256(repr(texts).encode()).hexdigest()[:16]


def in_spoken_order(ids: list[str]) -> list[str]:
    """By number, if one recording's ids differ only in their numbers; otherwise as given."""
    if len({_NUMBER.sub("0", id) for id in ids}) > 1:
        return ids
    return sorted(ids, key=lambda id: list(map(float, _NUMBER.findall(id))))


def _aliases(transcripts: dict[str, Transcript]) -> dict[str, str]:
    """What each id answers to: itself, itself with its channel, or its audio file's bare name."""
    names = {id: _folded(_PATH.sub("", id)) for id in transcripts}
    counts = Counter(names.values())
    aliases = {name: id for id, name in names.items() if counts[name] == 1}
    aliases |= {_folded(own.channel): id for id, own in transcripts.items() if own.channel}
    return aliases | {_folded(id): id for id in transcripts}


def _folded(id: str) -> str:
    return unicodedata.normalize("NFC", id).casefold()


def _some(ids: Sequence[str]) -> str:
    return ", ".join(ids[:20]) + (f" and {len(ids) - 20} more" if len(ids) > 20 else "")


def _own_scores(lattice: Lattice) -> Floats:
    return lattice.acoustic + default_lm_scale(lattice.source) * lattice.lm


def _first_pass(utterance: Utterance) -> list[str]:
    if isinstance(utterance, NBest):
        return utterance.hypotheses[0]
    [path] = _native.best_paths(utterance.graph, _own_scores(utterance), utterance.word, 1)
    return utterance.words_on(path)

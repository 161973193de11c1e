"""Whisper, as a source of n-best lists."""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lmspn.arrays import batched
from lmspn.errors import LmspnError
from lmspn.files import PathLike
from lmspn.text.words import units
from rescoring.data.timing import carry
from rescoring.decoders.prompter import Prompter
from rescoring.decoders.sound import Segment, is_steady, quietest, segments
from rescoring.decoders.tracks import Sound, sound_of
from rescoring.decoders.whisper.model import Beam, Encoded, WhisperModel
from rescoring.decoders.whisper.word_times import word_times

_BEAMS_AT_ONCE = 64  # those of several segments share the cost of reading the weights
_PROMPTED_BEAMS = 5
_SHORT = 8  # seconds
# One that is shorter than the likeliest for its length by both of these has left speech out.
_MISSING_TOKENS, _MISSING_BYTES = 3, 10
_LOOP_COMPRESSION, _NO_SPEECH, _UNSURE = 2.4, 0.6, -1.0  # Whisper's own thresholds
_SHORTEST_TO_HALVE = 4  # seconds
_SILENCE = Beam("", 0.0, ())


class Transcribed(NamedTuple):
    segment: Segment
    language: str  # empty if it is unknown, as nothing has been said yet
    beams: list[Beam]  # best first
    unprompted: str = ""  # the best text, before any glossary


def _words(beam: Beam) -> str:
    return " ".join(units(beam.text))


def _mean(beam: Beam) -> float:
    return beam.score / (len(beam.tokens) + 1)


def _loops(beam: Beam) -> bool:
    text = beam.text.encode()
    return beam.is_cut or len(text) > _LOOP_COMPRESSION * len(zlib.compress(text))


def listed(beams: Sequence[Beam]) -> list[Beam]:
    """Each wording once, best first. Those that stop early go: being short, they sum best."""
    whole = max([beam for beam in beams if not _loops(beam)] or beams, key=_mean)
    return _distinct(
        beam
        for beam in sorted(beams, key=lambda beam: -beam.score)
        if not _loops(beam) or _loops(whole)
        if len(whole.tokens) - len(beam.tokens) < _MISSING_TOKENS
        or len(_words(whole).encode()) - len(_words(beam).encode()) < _MISSING_BYTES
    )


def _distinct(beams: Iterable[Beam]) -> list[Beam]:
    wordings: dict[str, Beam] = {}
    for beam in beams:
        wordings.setdefault(_words(beam), beam)
    return list(wordings.values())


class Whisper:
    def __init__(
        self, name: str, nbest: int = 10, language: str | None = None, device: str = "auto"
    ) -> None:
        """With no `language`, a fine-tuned model's own is used, or else each recording's."""
        self._network = network = WhisperModel(name, device)
        self.rate: int = network.rate
        self._nbest = nbest
        known = network.languages or ["en"]
        wanted = (language or (network.own_language if network.languages else "en") or "").lower()
        self._language = network.codes.get(wanted, wanted.strip("<|>"))
        if self._language not in ("", *known):
            raise LmspnError(f"{name} has no language {wanted!r}. Give one of {' '.join(known)}.")

    def transcribe(self, path: PathLike) -> Iterator[Transcribed]:
        return (transcribed for _, transcribed in self.transcribe_all([sound_of(path)]))

    def transcribe_all(
        self, recordings: Iterable[Sound], prompters: Sequence[Prompter | None] = ()
    ) -> Iterator[tuple[int, Transcribed]]:
        """Each segment of each recording, with the recording's number."""
        for batch in batched(self._heard(recordings), lambda _: self._nbest + 1, _BEAMS_AT_ONCE):
            sounds = [heard for _, _, heard in batch if heard]
            found = {
                width: iter(
                    self._network.search([s for s in sounds if self._width(s) == width], width)
                )
                for width in set(map(self._width, sounds))
            }
            for number, part, heard in batch:
                if heard is None:
                    yield number, part
                    continue
                beams, no_speech = next(found[self._width(heard)])
                prompter = prompters[number] if prompters else None
                for finished in self._finished(part, heard, beams, no_speech, prompter):
                    yield number, finished

    def _width(self, heard: Encoded) -> int:
        """Beams that differ only in case or marks are merged, so the search is wider than the list.

        In a short segment most beams differ only so, and they cost little beside the encoder.
        """
        is_short = len(heard.samples) < _SHORT * self.rate
        return 2 * self._nbest + 1 if is_short else self._nbest + 1

    def _heard(
        self, recordings: Iterable[Sound]
    ) -> Iterator[tuple[int, Transcribed, Encoded | None]]:
        """Each segment as if it were silent, and what there is to decode unless it is."""
        for number, sound in enumerate(recordings):
            language = self._language
            for segment in segments(sound, self.rate, self._network.seconds):
                heard = None
                if len(segment.samples) and np.ptp(segment.samples):
                    heard, guess = self._network.hear(segment.samples), language
                    if not language:  # the first speech decides, not a jingle before it
                        guess, no_speech = self._network.detect(heard)
                        language = "" if any(self._signs_of_silence(heard, no_speech)) else guess
                    heard = heard._replace(language=guess)
                yield number, Transcribed(segment, language, [_SILENCE]), heard

    def _finished(
        self,
        silent: Transcribed,
        heard: Encoded,
        found: list[Beam],
        no_speech: float,
        prompter: Prompter | None,
    ) -> Iterator[Transcribed]:
        network, (start, samples, channel) = self._network, silent.segment
        beams, seconds = listed(found)[: self._nbest], len(samples) / self.rate
        if self._is_silence(heard, beams[0], no_speech):
            yield silent
        elif _loops(max(found, key=_mean)) and seconds > _SHORTEST_TO_HALVE:
            # Whisper is caught in a loop, or has no room for the text. Either loses what follows.
            quarter = len(samples) // 4
            cut = quarter + quietest(samples[quarter:-quarter], self.rate)
            for first, stop in (0, cut), (cut, None):
                half = Segment(start + first / self.rate, samples[first:stop], channel)
                encoded = network.hear(half.samples)._replace(language=heard.language)
                [again] = network.search([encoded], self._width(encoded))
                yield from self._finished(silent._replace(segment=half), encoded, *again, prompter)
        else:
            tokens = beams[0].tokens
            times = network.align(heard, tokens)
            timed = word_times(silent.segment, self.rate, tokens, network.tokenizer.decode, *times)
            unprompted = beams[0].text
            if prompter and (entries := prompter.entries_for(unprompted)):
                beams = self._prompted(heard, beams, entries, prompter)
                timed = carry(timed, beams[0].text.split())
            beams[0] = beams[0]._replace(timed=timed)
            yield Transcribed(silent.segment, heard.language, beams, unprompted)

    def _prompted(
        self, heard: Encoded, beams: list[Beam], entries: Sequence[str], prompter: Prompter
    ) -> list[Beam]:
        """The scores stay those of the first decoding."""
        prompt = ", ".join(reversed(entries)) + "."  # a long prompt is cut at its start
        [(found, _)] = self._network.search([heard], _PROMPTED_BEAMS, prompt)
        prompted = listed(found)[0].text
        return _distinct(b._replace(text=prompter.merged(b.text, prompted, entries)) for b in beams)

    def _signs_of_silence(self, heard: Encoded, no_speech: float) -> list[bool]:
        return [no_speech > _NO_SPEECH, is_steady(heard.samples, self.rate)]

    def _is_silence(self, heard: Encoded, best: Beam, no_speech: float) -> bool:
        """Whisper hears words in anything. Speech shows each sign at times, so it takes two."""
        signs = self._signs_of_silence(heard, no_speech)
        is_sparse = len(best.tokens) < len(heard.samples) / self.rate  # under a token a second
        return all(signs) or (any(signs) and (is_sparse or _mean(best) < _UNSURE))

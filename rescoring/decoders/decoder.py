"""Audio and posteriors as an input. Nothing heavy is imported until they are decoded."""

import logging
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import groupby, starmap
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from tqdm import tqdm

from lmspn.errors import LmspnError, skip
from lmspn.files import PathLike
from lmspn.lm import LanguageModel
from lmspn.pretrained import from_pretrained
from lmspn.text.words import as_labels
from rescoring.data.utterance import FirstPass, NBest, Original, Place, Source, Utterance
from rescoring.decoders.audio_files import as_text, recordings, segment_ids
from rescoring.decoders.ctc.decoding import Labelled, heard_in_arrays, heard_in_audio, lattices_of
from rescoring.decoders.ctc.lexicon import Lexicons, everyday_lexicons
from rescoring.decoders.prompter import Prompter

if TYPE_CHECKING:  # it needs the `audio` extra
    from rescoring.decoders.tracks import Sound

MODEL = "openai/whisper-small"

_SOURCE = Source(FirstPass.TOTAL, is_transcript=True, format="audio")

log = logging.getLogger(__name__)


class Decoded(NamedTuple):
    utterance: Utterance
    language: str | None


@dataclass(frozen=True)
class Decoder:
    """How audio and posteriors are decoded. `model` is a name on Hugging Face, or a folder."""

    model: str = MODEL
    language: str | None = None
    device: str = "auto"
    nbest: int = 10
    tokens: PathLike | None = field(default=None, kw_only=True)  # the labels of posteriors
    lm: LanguageModel | None = field(default=None, kw_only=True)  # whose words guide a CTC search
    # Of the audio files. A slice cannot be hashed.
    share: slice = field(default_factory=lambda: slice(None), kw_only=True, hash=False)

    def prompter(self, recording: str) -> Prompter | None:
        return None

    def glossary_words(self, id: str, recording: str | None) -> frozenset[str]:
        return frozenset()

    def decode_arrays(self, paths: Iterable[PathLike], shift: float | None) -> Iterator[Decoded]:
        """`shift` is the seconds in a frame. Without it, the words have no times."""
        return self._lattices(heard_in_arrays(paths, self.tokens, self.language, shift))

    def decode(self, paths: Iterable[PathLike]) -> Iterator[Decoded]:
        """Each segment of each file. All are read through first, and a bad one is skipped."""
        files = recordings(paths)
        try:
            if not (sounds := _sounds(dict(list(files.items())[self.share]), len(files) == 1)):
                return
            with _progress(sum(sound.seconds for sound in sounds.values())) as progress:
                if _is_ctc(name := str(self.model)):
                    options = name, self.device, self.language, progress.update
                    yield from self._lattices(heard_in_audio(sounds, files, *options))
                else:
                    yield from self._lists(sounds, files, progress.update)
        except ImportError as error:
            raise LmspnError(f"{error}. Install lmspn with its `audio` extra.") from None

    def _lattices(self, heard: Labelled) -> Iterator[Decoded]:
        lexicons = Lexicons(self.lm) if self.lm else everyday_lexicons()
        return starmap(Decoded, lattices_of(heard, lexicons, self.language, self.glossary_words))

    def _lists(
        self,
        sounds: Mapping[str, "Sound"],
        files: Mapping[str, Path],
        on_progress: Callable[[float], object],
    ) -> Iterator[Decoded]:
        from rescoring.decoders.whisper.transcriber import Whisper

        names, languages = list(sounds), Counter[str]()
        prompters = list(map(self.prompter, names))
        whisper = Whisper(str(self.model), self.nbest, self.language, self.device)
        found = whisper.transcribe_all(sounds.values(), prompters)
        for number, group in groupby(found, itemgetter(0)):
            name, parts = names[number], []
            for _, part in group:
                on_progress(duration := len(part.segment.samples) / whisper.rate)
                start, channel = part.segment.start, part.segment.channel
                place = Place(name, channel, start, start + duration, as_text(files[name]))
                parts.append((place, part.language, part.beams, part.unprompted))
            parts.sort(key=lambda part: part[0].start or 0.0)
            ids = segment_ids(name, [part[0].channel for part in parts], files)
            for id, (place, language, beams, first) in zip(ids, parts, strict=True):
                rows = [(beam.text.split(), round(beam.score, 4), 0.0) for beam in beams]
                nbest = replace(NBest.of(id, _SOURCE, rows), place=place, timed=beams[0].timed)
                if first != beams[0].text:
                    original = Original(as_labels(first.split()), "glossary")
                    nbest = replace(nbest, original=original)
                yield Decoded(nbest, language)
            languages[language or "silent"] += 1
        if not self.language:
            counts = (f"{code} {count}" for code, count in languages.most_common())
            log.info("files by language: %s", ", ".join(counts))


def _is_ctc(model: str) -> bool:
    """Whisper mostly runs without transformers, whose import is slow."""
    if "whisper" in model.lower():
        return False
    with suppress(LmspnError):  # Whisper's loader will name the fault
        config = from_pretrained("AutoConfig", model)
        return any(name.endswith("ForCTC") for name in config.architectures or ())
    return False


def _sounds(files: Mapping[str, Path], is_alone: bool) -> dict[str, "Sound"]:
    from rescoring.decoders.tracks import sound_of

    sounds = {}
    for name, path in files.items():
        try:
            sounds[name] = sound_of(path)
        except LmspnError as error:
            if is_alone:
                raise
            skip(error)
    if files and not sounds:
        raise LmspnError("no file can be decoded.")
    return sounds


def _progress(seconds: float) -> "tqdm[NoReturn]":
    """Also into a log, where it is rarer."""
    pause = 1 if sys.stderr.isatty() else 30
    return tqdm(
        total=seconds + 0.1,
        bar_format="decoding: {percentage:.0f}% of {total:.0f} s of audio, {remaining} left",
        disable=not log.isEnabledFor(logging.INFO),
        delay=pause,
        mininterval=pause,
        miniters=0,
        smoothing=0,
        leave=False,
    )

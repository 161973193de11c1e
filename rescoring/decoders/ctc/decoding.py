"""Streams of lattices, from files of posteriors or from audio."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import TYPE_CHECKING

from lmspn.arrays import batched
from lmspn.errors import naming
from lmspn.files import PathLike
from rescoring.data.notes import Notes
from rescoring.data.utterance import Lattice, Place
from rescoring.decoders.audio_files import as_text, segment_ids
from rescoring.decoders.ctc.arrays import array_files, arrays_in
from rescoring.decoders.ctc.frames import Frames, wins_of
from rescoring.decoders.ctc.label_files import labels_beside, read_labels
from rescoring.decoders.ctc.labels import labels_for
from rescoring.decoders.ctc.lexicon import Lexicons
from rescoring.decoders.ctc.search import Heard, Search

if TYPE_CHECKING:  # it needs the `audio` extra
    from rescoring.decoders.tracks import Sound

_POOL_FRAMES = 200_000  # that share their weights and language: about an hour

Labelled = Iterable[tuple[tuple[str, ...], Heard]]  # each with the names of its columns


def heard_in_arrays(
    paths: Iterable[PathLike], tokens: PathLike | None, language: str | None, shift: float | None
) -> Labelled:
    labels_in = cache(read_labels)
    for file in (file for path in paths for file in array_files(path)):
        names = labels_in(str(tokens or labels_beside(file)), language)
        for id, array in arrays_in(file):
            with naming(file if id == file.stem else f"{file}: {id}"):
                frames = Frames.of(array, len(names))
            yield names, Heard(id, frames, Place(), shift)


def heard_in_audio(
    sounds: Mapping[str, "Sound"],
    files: Mapping[str, Path],
    model: str,
    device: str,
    language: str | None,
    on_progress: Callable[[float], object],
) -> Labelled:
    from rescoring.decoders.ctc.network import CtcNetwork
    from rescoring.decoders.sound import segments

    network = CtcNetwork(model, device, language)
    for name, sound in sounds.items():
        path, parts = sound.path, []
        for start, samples, channel in segments(sound, network.rate):
            (logits, shift), seconds = network.logits(samples), len(samples) / network.rate
            place = Place(name, channel, start, start + seconds, as_text(path))
            with naming(path):
                parts.append((Frames.of(logits, logits.shape[1]), place, shift))
            on_progress(seconds)
        parts.sort(key=lambda part: part[1].start or 0.0)
        ids = segment_ids(name, [place.channel for _, place, _ in parts], files)
        for id, part in zip(ids, parts, strict=True):
            yield network.labels, Heard(id, *part)


def lattices_of(
    labelled: Labelled,
    lexicons: Lexicons,
    language: str | None,
    glossary_of: Callable[[str, str | None], frozenset[str]],
) -> Iterator[tuple[Lattice, str | None]]:
    """Each with its language."""
    notes = Notes()
    for names, alike in groupby(labelled, itemgetter(0)):
        heard = (x._replace(glossary=glossary_of(x.id, x.place.recording)) for _, x in alike)
        for pool in batched(heard, lambda x: len(x.frames.counts) + 1, _POOL_FRAMES):
            with naming(pool[0].id):
                labels = labels_for(names, wins_of([x.frames for x in pool]))
            search = Search(pool, labels, lexicons, language)
            notes.say(f"decoding CTC posteriors, in language {search.language or 'unknown'}")
            if not search.has_lexicon:
                notes.say("no word list guides the search. Give --language, or a model with --kn5")
            for number in range(len(pool)):
                yield search.lattice(number), search.language

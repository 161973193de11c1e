"""The table of output formats."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from lmspn.errors import LmspnError
from lmspn.text.words import spoken, units
from rescoring.data.recordings import recording_of
from rescoring.data.results import Rescored, RescoredLattice, RescoredList
from rescoring.data.utterance import Utterance
from rescoring.formats import plain
from rescoring.formats.captions import captions
from rescoring.formats.chosen import chosen_timed, chosen_words
from rescoring.formats.cues import SUBRIP, WEBVTT, Cue, Kind
from rescoring.formats.json.writing import format_jsonl
from rescoring.formats.kaldi import writing as kaldi
from rescoring.formats.slf.writing import format_slf
from rescoring.formats.symbols import SymbolTable

LATTICE_NBEST = 100


class Options(NamedTuple):
    mbr: bool
    nbest: int | None
    symbols: SymbolTable | None


class Part(NamedTuple):
    """Something that is said at a time, and so has a place in a sorted file."""

    key: Any
    text: str
    is_numbered: bool = False


@dataclass(frozen=True)
class Writer:
    """A format has either `chunk`, or `parts` if it needs times."""

    chunk: Callable[[Rescored, Options], str | bytes] | None = None
    parts: Callable[[Rescored, Options], Iterable[Part]] | None = None
    header: Callable[[Rescored], str] = lambda _: ""  # written again whenever it changes
    has_suffix: bool = True  # its name, as the suffix of a file, asks for it
    is_transcript: bool = True  # it holds one text for an utterance
    is_of_one_recording: bool = False


def cue_of(utterance: Utterance) -> Cue | None:
    return utterance.markup if isinstance(utterance.markup, Cue) else None


def _text(result: Rescored, options: Options) -> str:
    return " ".join([result.id, *chosen_words(result, options.mbr)]) + "\n"


def _trn(result: Rescored, options: Options) -> str:
    return " ".join([*chosen_words(result, options.mbr), f"({result.id})"]) + "\n"


def _nbest(result: Rescored, options: Options) -> str:
    if not isinstance(result, RescoredList):
        result = result.as_list(options.nbest or LATTICE_NBEST)
    return plain.format_list(result, result.order[: options.nbest])


def _jsonl(result: Rescored, options: Options) -> str:
    return format_jsonl(result, options.nbest, LATTICE_NBEST)


def _lattice(
    spell: Callable[[RescoredLattice, SymbolTable | None], str | bytes], has_suffix: bool = False
) -> Writer:
    def chunk(result: Rescored, options: Options) -> str | bytes:
        if isinstance(result, RescoredLattice) and (names := result.sentence_features):
            raise LmspnError(
                f"a whole lattice cannot be written, as {names[0]} scores whole sentences only. "
                f"Write another format, or give --weight {names[0]}=0."
            )
        return spell(result.as_lattice(), options.symbols)

    return Writer(chunk, has_suffix=has_suffix, is_transcript=False)


def _ctm(result: Rescored, options: Options) -> Iterable[Part]:
    """In the order that sclite requires."""
    recording, channel = recording_of(result.input), result.input.place.channel or "1"
    for word, begin, end, confidence in chosen_timed(result, options.mbr):
        if units(word):
            times = f"{begin:.2f} {round(end, 2) - round(begin, 2):.2f}"
            line = f"{recording} {channel} {times} {spoken(word)} {confidence or 0:.2f}\n"
            yield Part((recording, channel, begin), line)


def _cues(kind: Kind, result: Rescored, options: Options) -> Iterable[Part]:
    def part(key: int, start: int, end: int, text: str) -> Part:
        times = " --> ".join(map(kind.times.ms_to_timestamp, (start, end)))
        return Part(key, f"{times}\n{text}\n\n", is_numbered=kind is SUBRIP)

    if cue := cue_of(result.input):
        text = cue.saying(chosen_words(result, options.mbr), kind)
        if cue.kind is kind:
            return [Part(0, cue.head + text + cue.tail)]
        return [part(0, cue.start, cue.end, text)]
    made = captions(chosen_timed(result, options.mbr), result.input.place.end)
    return [part(start, start, end, kind.escape(text)) for start, end, text in made]


def _subtitles(kind: Kind) -> Writer:
    def header(result: Rescored) -> str:
        cue = cue_of(result.input)
        return cue.header if cue and cue.kind is kind else kind.header

    return Writer(parts=partial(_cues, kind), header=header, is_of_one_recording=True)


WRITERS = {
    "nbest": Writer(_nbest, header=plain.header, has_suffix=False, is_transcript=False),
    "jsonl": Writer(_jsonl, is_transcript=False),
    "text": Writer(_text, has_suffix=False),
    "trn": Writer(_trn),
    "ctm": Writer(parts=_ctm),
    "srt": _subtitles(SUBRIP),
    "vtt": _subtitles(WEBVTT),
    "slf": _lattice(lambda result, _: format_slf(result), has_suffix=True),
    "kaldi": _lattice(kaldi.format_binary),
    "kaldi-text": _lattice(kaldi.format_text),
}

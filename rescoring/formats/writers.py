"""The table of output formats."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any, NamedTuple

from lmspn.errors import LmspnError
from lmspn.text.words import is_mark, spoken, units
from rescoring.data.recordings import clean_id, recording_of
from rescoring.data.results import Rescored, RescoredLattice, RescoredList
from rescoring.formats import plain, stm
from rescoring.formats.captions import LINE, Caption, captions, readable
from rescoring.formats.chosen import chosen_timed, chosen_turns, chosen_words
from rescoring.formats.json.writing import format_jsonl
from rescoring.formats.kaldi import writing as kaldi
from rescoring.formats.slf.writing import format_slf
from rescoring.formats.speakers import label_of
from rescoring.formats.subtitles import SUBRIP, WEBVTT, Kind
from rescoring.formats.symbols import SymbolTable
from rescoring.formats.verbatim import Text

LATTICE_NBEST = 100


class Options(NamedTuple):
    mbr: bool
    nbest: int | None
    symbols: SymbolTable | None


@dataclass(frozen=True)
class Writer:
    """For what is not written back as it came. It has `chunk`, or `parts` if it needs times."""

    chunk: Callable[[Rescored, Options], str | bytes] | None = None
    parts: Callable[[Rescored, Options], Iterable[Any]] | None = None  # sorted by their first field
    spell: Callable[[list[Any], Iterator[int]], Iterable[str]] = lambda parts, _: map(
        itemgetter(1), parts
    )
    header: Callable[[Rescored], str] = lambda _: ""  # written again whenever it changes
    has_suffix: bool = True  # its name, as the suffix of a file, asks for it
    is_transcript: bool = True  # it holds one text for an utterance
    is_of_one_recording: bool = False


def is_cue(markup: object) -> bool:
    return isinstance(markup, Text) and markup.layout.format in (SUBRIP.name, WEBVTT.name)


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


def _prose(result: Rescored, options: Options) -> str:
    return "".join(
        (speaker and label_of(speaker)) + " ".join(word.word for word in words) + "\n"
        for speaker, words in chosen_turns(result, options.mbr)
    )


def _ctm(result: Rescored, options: Options) -> Iterable[tuple[Any, str]]:
    """In the order that sclite requires, and without punctuation, which it would count."""
    recording, channel = recording_of(result.input), result.input.place.channel or "1"
    # In a decoder's own lattice, the stop of `corp.` is part of the word.
    has_punctuation = isinstance(result, RescoredList) or result.input.source.is_transcript
    for label, begin, end, confidence in chosen_timed(result, options.mbr):
        if units(label):
            word = spoken(label) or ""
            marks = "".join(
                c for c in word if has_punctuation and is_mark(c) and c not in "'\u2019-"
            )
            word = word.rstrip(marks).lstrip(marks.replace(".", ""))
            times = f"{begin:.2f} {round(end, 2) - round(begin, 2):.2f}"
            line = f"{recording} {channel} {times} {word} {confidence or 0:.2f}\n"
            yield (recording, channel, begin), line


def _stm(result: Rescored, options: Options) -> Iterable[tuple[Any, str]]:
    recording, channel = recording_of(result.input), result.input.place.channel or "1"
    for speaker, words in chosen_turns(result, options.mbr):
        begin, text = words[0].begin, " ".join(word.word for word in words)
        fields = f"{clean_id(speaker) or stm.NOBODY} {begin:.3f} {max(begin, words[-1].end):.3f}"
        labels = "<> " * text.startswith("<")  # or the first word would be read as those
        yield (recording, channel, begin), f"{recording} {channel} {fields} {labels}{text}\n"


def _cues(kind: Kind, result: Rescored, options: Options) -> Iterable[Caption]:
    place, cue = result.input.place, result.input.markup
    if isinstance(cue, Text) and is_cue(cue):
        lines = cue.saying(chosen_words(result, options.mbr), kind.syntax).split("\n")
        start, end = (round(1000 * (time or 0)) for time in (place.start, place.end))
        yield Caption(start, end, "\n".join(filter(None, map(str.strip, lines))))
        return
    for speaker, words in chosen_turns(result, options.mbr):
        voice = speaker and kind.syntax.voice(speaker)
        shown = 0 if kind is WEBVTT else len(voice)
        for start, end, text, characters, _ in captions(words, max(LINE - shown, LINE // 2)):
            text = voice + kind.syntax.escape(text)
            yield Caption(start, end, text, characters + shown, (place.channel, speaker))


def _subtitles(kind: Kind) -> Writer:
    def spell(made: list[Caption], numbers: Iterator[int]) -> Iterator[str]:
        for caption in readable(made):
            number = f"{next(numbers)}\n" if kind is SUBRIP else ""
            yield f"{number}{kind.timing(caption.start, caption.end)}\n{caption.text}\n\n"

    return Writer(
        None, partial(_cues, kind), spell, lambda _: kind.header, is_of_one_recording=True
    )


WRITERS = {
    "nbest": Writer(_nbest, header=plain.header, has_suffix=False, is_transcript=False),
    "jsonl": Writer(_jsonl, is_transcript=False),
    "text": Writer(_text, has_suffix=False),
    "trn": Writer(_trn),
    "prose": Writer(_prose, has_suffix=False),
    "table": Writer(has_suffix=False),
    "ctm": Writer(parts=_ctm),
    "stm": Writer(parts=_stm),
    "srt": _subtitles(SUBRIP),
    "vtt": _subtitles(WEBVTT),
    "slf": _lattice(lambda result, _: format_slf(result), has_suffix=True),
    "kaldi": _lattice(kaldi.format_binary),
    "kaldi-text": _lattice(kaldi.format_text),
}

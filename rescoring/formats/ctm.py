"""CTM: `recording channel start duration word [confidence]`. Each channel is a list of one."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from lmspn.errors import LmspnError
from lmspn.text.words import as_labels
from rescoring.data.timing import carry, stretches
from rescoring.data.utterance import NBest, Place, Speaker, TimedWord
from rescoring.formats.fields import is_number, transcript
from rescoring.formats.reading import File, Format
from rescoring.formats.speakers import turns_of
from rescoring.formats.verbatim import Excerpt, Verbatim, excerpts

_TIME = r"(-?(?:\d+\.?\d*(?:e[-+]?\d{1,2})?|\.\d+))"
# After the confidence, NIST's later form has a type and a speaker.
_ROW = re.compile(
    rf"(?i)\s*(\S+)\s+(\S+)\s+{_TIME}\s+{_TIME}\s+(\S+)"
    r"(?:\s+([-+.\de]+|NA|<NA>)(?:\s+\S+(?:\s+(\S+))?)?)?\s*"
)
_ALTERNATIVE = re.compile(r"(?is)\s*(\S+)\s+(\S+)\s+\S+\s+\S+\s+<ALT(_BEGIN|_END|)>(\s.*)?")
_CHANNEL = re.compile(r"\w[\w-]*")  # and no score
_MARKS = {"_BEGIN": "{", "": "/", "_END": "}"}


def _fits(file: File) -> bool:
    """Words may be whole numbers, so without the suffix a start needs a decimal point."""
    lines = [line for line in file.content if not _ALTERNATIVE.fullmatch(line)]
    rows = [row for row in map(_ROW.fullmatch, lines) if row and _CHANNEL.fullmatch(row[2])]
    return 2 * sum(file.has_suffix(".ctm") or "." in row[3] for row in rows) > len(lines)


class Row(NamedTuple):
    word: TimedWord  # a mark of alternatives has no times
    excerpt: Excerpt  # whose text is the line
    is_said: bool  # it is a word, and in no alternative but the first

    def saying(self, word: str, begin: float | None = None, end: float = 0.0) -> str:
        """Its line with another word, and perhaps other times."""
        fields = re.split(r"(\S+)", self.excerpt.text)  # with the spacing between them
        if begin is not None:
            digits = max(len(fields[5].partition(".")[2]), 2)
            length = round(end, digits) - round(begin, digits)
            fields[5], fields[7] = f"{begin:.{digits}f}", f"{length:.{digits}f}"
        fields[9] = word
        return "".join(fields)


@dataclass(frozen=True)
class Channel(Verbatim):
    rows: Sequence[Row]  # in the file's order

    @property
    def said(self) -> list[Row]:
        return sorted((row for row in self.rows if row.is_said), key=lambda row: row.word.begin)

    def rewritten(self, words: Sequence[str]) -> Iterator[tuple[int, str]]:
        """Words that are replaced by more or fewer share out their time anew."""
        old, new = self.said, " ".join(words).split()
        lines = {row.excerpt.offset: [row.excerpt.text] for row in self.rows}
        timed = carry([row.word for row in old], new) if old else []
        for is_same, was, now in stretches([row.word.word for row in old], new) if old else ():
            if len(old[was]) == len(new[now]):
                for row, word in zip(old[was], new[now], strict=True) if not is_same else ():
                    lines[row.excerpt.offset] = [row.saying(word)]
                continue
            lines |= {row.excerpt.offset: [] for row in old[was]}
            model = old[was.start if old[was] else max(was.start - 1, 0)]
            made = [model.saying(word, begin, end) for word, begin, end, _ in timed[now]]
            own = lines[model.excerpt.offset]
            lines[model.excerpt.offset] = own + made if was.start else made + own
        for _, excerpt, _ in self.rows:
            kept = lines[excerpt.offset]
            excerpt = excerpt if kept else excerpt._replace(tail=excerpt.tail.removeprefix("\n"))
            yield excerpt.saying("\n".join(kept))


def _read(file: File) -> Iterator[NBest]:
    recordings: dict[str, dict[str, list[Row]]] = {}
    speakers: dict[tuple[str, ...], list[Speaker]] = {}
    is_passed_by = False
    for excerpt in excerpts(file.whole, list(file.data_spans)):
        if row := _ALTERNATIVE.fullmatch(excerpt.text):
            word = TimedWord(_MARKS[row[3].upper()], math.nan, math.nan)
            is_passed_by, is_said = word.word == "/", False
        elif row := _ROW.fullmatch(excerpt.text):
            begin, confidence = float(row[3]), float(row[6]) if is_number(row[6] or "") else None
            word = TimedWord(row[5], begin, round(begin + float(row[4]), 6), confidence)
            is_said = bool(as_labels([word.word])) and word.word != "@" and not is_passed_by
            if row[7] and not re.fullmatch("(?i)<?NA>?|unknown|null", row[7]):
                speakers.setdefault(row.group(1, 2), []).append(Speaker(row[7], begin))
        else:
            raise LmspnError(
                f"{file.place_of(excerpt.offset + len(excerpt.head))}: this line is not `recording "
                "channel start duration word [confidence]`. Give all one format."
            )
        recordings.setdefault(row[1], {}).setdefault(row[2], []).append(Row(word, excerpt, is_said))
    layout = file.layout()
    for recording, channels in recordings.items():
        for name, rows in channels.items():
            channel = Channel(layout, rows)
            words = [row.word for row in channel.said]
            start = words[0].begin if words else None
            end = max((word.end for word in words), default=None)
            turns = turns_of(speakers.get((recording, name), ()))
            place = Place(recording, name, start, end, speakers=turns)
            id = f"{recording}-{name}" if len(channels) > 1 else recording
            yield replace(transcript(id, [w.word for w in words], place, words), markup=channel)


FORMAT = Format("ctm", _read, _fits)

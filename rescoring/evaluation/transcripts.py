"""One transcript for each id: Kaldi text, sclite's trn, STM and CTM, JSON, or bare lines."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lmspn.errors import LmspnError
from lmspn.files import PathLike, read_lines
from lmspn.text.words import NO_WORD
from rescoring.data.graph import Graph
from rescoring.data.utterance import NBest
from rescoring.formats import inputs
from rescoring.formats.fields import clean_id
from rescoring.formats.json_lists import is_json, read_references, read_results

OMITTED = "<\0>"  # labels the arc that passes an optional word by: a filler that no file can hold

_HEADER = re.compile(  # a spreadsheet's
    r"(?i)(id|path|(utt|utterance|file)([-_]?(id|name))?)\t"
    r"(text|transcript|transcription|sentence|reference|hypothesis)\s*"
)
_TRN = re.compile(r"(.*)\(([^()]+)\)\s*")
_SPHINX_ID = re.compile(r"(\S+)\s+(-?\d+)")
_OPTIONAL = re.compile(r"\((\S+)\)")
_TIME = r"(\d+\.?\d*(?:e[-+]?\d+)?|\.\d+)"
_CTM = re.compile(rf"\s*(\S+)\s+(\S+)\s+{_TIME}\s+{_TIME}\s+(\S+)(?:\s+\S+){{,3}}\s*")
_STM = re.compile(rf"\s*(\S+)\s+(\S+)\s+\S+\s+{_TIME}\s+{_TIME}(?:\s+<\S*>(?!\S))?(\s.*|)")

_Lines = list[tuple[int, str]]


@dataclass(frozen=True)
class Alternatives:
    """A reference with sclite's `{ a / b / @ }` or `(optional)` words."""

    graph: Graph
    labels: list[str]  # of each arc


Text = list[str] | Alternatives


class Segment(NamedTuple):
    end: float  # in seconds
    text: Text | None  # None where nothing is to be scored


@dataclass(frozen=True)
class Transcript:
    text: Text
    channel: str = ""  # for STM and CTM, the id that names the channel too
    segments: list[Segment] = field(default_factory=list)  # an STM's, in order
    times: list[float] | None = None  # a CTM's: the middle of each word


_Entries = Iterator[tuple[str, str, Transcript]]  # place, id, transcript


def read_transcripts(path: PathLike, references: bool) -> dict[str, Transcript]:
    """`references` says which side to take of a JSON file that holds both."""
    if not references and Path(path).is_dir():
        return dict(_first_hypotheses(path))
    lines = [
        (number, line)
        for number, line in read_lines(path)
        if line.strip() and not line.lstrip().startswith((";;", "# "))
    ]
    if lines and _HEADER.fullmatch(lines[0][1]):
        del lines[0]
    if not lines:
        raise LmspnError(f"{path}: the file is empty. Give `utt-id words` lines.")
    entries: _Entries
    if any(is_json(line) for _, line in lines[:2]):  # the JSON reader names a stray first line
        texts = (read_references if references else read_results)(lines, path)
        entries = ((str(path), id, Transcript(text.split())) for id, text in texts)
    elif _is_timed(_CTM, ".ctm", lines, path):
        entries = _ctm(lines, path)
    elif _is_timed(_STM, ".stm", lines, path):
        entries = _stm(lines, path)
    elif 2 * sum(bool(_TRN.fullmatch(line)) for _, line in lines) > len(lines):
        entries = _trn(lines, path)
    else:
        entries = _kaldi_text(lines, path)
    transcripts: dict[str, Transcript] = {}
    for place, id, transcript in entries:
        if id in transcripts:
            raise LmspnError(
                f"{place}: {id} is listed twice. Give one `utt-id words` line for each utterance, "
                "as --output-format text writes; for lines with no ids, lmspn-wer has --no-ids."
            )
        transcripts[id] = transcript
    return transcripts


def read_without_ids(paths: list[str]) -> list[dict[str, Transcript]]:
    """Each file's lines by their numbers. A blank line is an empty text, but at the very end."""
    files = [[line.split() for _, line in read_lines(path)] for path in paths]
    ends = [max((n for n, words in enumerate(file, 1) if words), default=0) for file in files]
    count = max(ends)
    for path, file in zip(paths, files, strict=True):
        if len(file) < count:
            raise LmspnError(
                f"{path} has {len(file)} lines, but {paths[ends.index(count)]} has {count}. With "
                "--no-ids, every utterance needs a line in each file, blank if it has no words."
            )
    if not count:
        raise LmspnError(f"{paths[0]}: the file is empty. Give one utterance a line.")
    return [{str(n): Transcript(w) for n, w in enumerate(file[:count], 1)} for file in files]


def _first_hypotheses(folder: PathLike) -> Iterator[tuple[str, Transcript]]:
    for utterance in inputs.read(folder):
        if not isinstance(utterance, NBest):
            raise LmspnError(f"{folder} holds lattices. Score them with lmspn-rescore --ref.")
        yield utterance.id, Transcript(utterance.hypotheses[0])


def _kaldi_text(lines: _Lines, path: PathLike) -> _Entries:
    if ".csv" in _suffixes(path) and re.match(r"[^\s,;]*[,;]", lines[0][1]):
        raise LmspnError(f"{path}: CSV is not read. Save its ids and texts with a tab between.")
    for number, line in lines:
        id, *words = line.split()
        yield f"{path}:{number}", id, Transcript(words)


def _suffixes(path: PathLike) -> list[str]:
    return Path(str(path).lower()).suffixes


def _matches(
    pattern: re.Pattern[str], lines: _Lines, path: PathLike, form: str
) -> Iterator[tuple[str, re.Match[str]]]:
    for number, line in lines:
        if not (match := pattern.fullmatch(line)):
            raise LmspnError(f"{path}:{number}: this line is not `{form}`. Give all one format.")
        yield f"{path}:{number}", match


def _trn(lines: _Lines, path: PathLike) -> _Entries:
    rows = list(_matches(_TRN, lines, path, "words (utt-id)"))
    # Sphinx writes `(utt-id score)`.
    scored = [found for _, match in rows if (found := _SPHINX_ID.fullmatch(match[2].strip()))]
    has_scores = len(scored) == len(rows) and any(found[2][0] == "-" for found in scored)
    for place, match in rows:
        id = match[2].split()[0] if has_scores else clean_id(match[2])
        yield place, id, Transcript(_parse_markup(match[1], place))


def _is_timed(pattern: re.Pattern[str], suffix: str, lines: _Lines, path: PathLike) -> bool:
    """Words may be whole numbers, so without the file's suffix a time needs a decimal point."""
    matches = [pattern.fullmatch(line) for _, line in lines[:100]]
    named = suffix in _suffixes(path)
    times = (3,) if pattern is _CTM else (3, 4)  # an STM's third field may be a speaker's number
    fitting = [m for m in matches if m and (named or any("." in m[time] for time in times))]
    return 2 * len(fitting) > len(matches)


def _channels(
    rows: Iterable[tuple[str, re.Match[str]]],
) -> Iterator[tuple[str, str, list[tuple[str, re.Match[str]]]]]:
    """(id, id with channel, rows in order of time). Only a file of several channels names them."""
    files: dict[str, dict[str, list[tuple[str, re.Match[str]]]]] = {}
    for place, match in rows:
        files.setdefault(match[1], {}).setdefault(match[2], []).append((place, match))
    for file, channels in files.items():
        for channel, own in channels.items():
            full = f"{file}-{channel}"
            yield full if len(channels) > 1 else file, full, sorted(own, key=_start)


def _start(row: tuple[str, re.Match[str]]) -> float:
    return float(row[1][3])


def _ctm(lines: _Lines, path: PathLike) -> _Entries:
    form = "recording channel start duration word"
    for id, channel, rows in _channels(_matches(_CTM, lines, path, form)):
        words = [match[5] for _, match in rows]
        times = [float(match[3]) + float(match[4]) / 2 for _, match in rows]
        yield rows[0][0], id, Transcript(words, channel, times=times)


def _stm(lines: _Lines, path: PathLike) -> _Entries:
    form = "recording channel speaker start end words"
    for id, channel, rows in _channels(_matches(_STM, lines, path, form)):
        segments, texts = [], []
        for place, match in rows:
            ignored = "ignore_time_segment_in_scoring" in match[5].lower()
            texts.append("" if ignored else match[5])
            text = None if ignored else _parse_markup(match[5], place)
            segments.append(Segment(float(match[4]), text))
        whole = _parse_markup(" ".join(texts), rows[0][0])
        yield rows[0][0], id, Transcript(whole, channel, segments)


def _parse_markup(text: str, place: str) -> Text:
    tokens = text.replace("{", " { ").replace("}", " } ").split()
    if "{" not in tokens and not any(map(_OPTIONAL.fullmatch, tokens)):
        return [word for word in text.split() if word != "@"]
    arcs, node, nodes = [], 0, 1
    groups: list[tuple[int, int]] = []  # the first and last node of each open brace
    for part in tokens:
        for token in filter(None, re.split("(/)", part)) if groups else [part]:
            if token == "{":
                groups.append((node, nodes))
                nodes += 1
            elif groups and token in ("/", "}"):
                arcs.append((node, groups[-1][1], NO_WORD))
                node = groups[-1][0] if token == "/" else groups.pop()[1]
            else:
                optional = _OPTIONAL.fullmatch(token)
                labels = (
                    [optional[1], OMITTED] if optional else [NO_WORD if token == "@" else token]
                )
                arcs += [(node, nodes, label) for label in labels]
                node, nodes = nodes, nodes + 1
    if groups:
        raise LmspnError(f"{place}: a `{{` is not closed.")
    src, dst, names = zip(*arcs, strict=True)
    result = Graph(nodes, np.array(src), np.array(dst)).sorted(0, node)
    assert result is not None
    return Alternatives(result[0], [names[arc] for arc in result[2]])

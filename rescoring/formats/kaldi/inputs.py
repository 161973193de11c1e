"""Kaldi's inputs: archives, scp lists, decode folders and n-best tables."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from os.path import isfile
from pathlib import Path

from lmspn.files import read_lines
from rescoring.data.utterance import Lattice, Utterance
from rescoring.formats.fields import is_number, skip_missing_jobs
from rescoring.formats.kaldi import nbest as kaldi_nbest
from rescoring.formats.kaldi.archives import MAGIC, KaldiReader
from rescoring.formats.prose import is_prose
from rescoring.formats.reading import File, Format, Placed, Reading, files_of
from rescoring.formats.symbols import is_id

_HEAD_LATTICES = 50
_TARGET = re.compile(r"\|$|([A-Za-z]|\.\d+):\d+$|^\S*(/|\w\.\w)\S*$")
_AFTER_KEY = re.compile(r"\s*(#|$|\d+(\s+[-\d]|\s*$))")
_ARCHIVE = re.compile(r"lat\.(\d{1,9})(\.gz|\.bz2|\.xz)?")


def _is_binary(first_bytes: bytes) -> bool:
    return b" " + MAGIC[:2] in first_bytes and not first_bytes.startswith((b"RIFF", b"PK\3"))


def _is_arc(row: list[str]) -> bool:
    return len(row) in (4, 5) and is_id(row[0]) and is_id(row[1]) and "," in row[-1]


def _is_text(file: File) -> bool:
    if is_prose(file.content):
        return False
    key, *rows = filter(None, map(str.split, file.head))  # a key may begin with #
    if rows and _is_arc(rows[0]):
        return not _is_arc(key)
    if len(file.rows[0]) > 1 or file.reading.expects_text or "," in file.first_line:
        return False
    # An empty transcript is a lone key too, but no state and no blank line follows it.
    after = file.head[file.head.index(file.content[0]) + 1 :]
    return not after or bool(_AFTER_KEY.match(after[0]))


def _is_scp(file: File) -> bool:
    targets = [" ".join(row[1:]) for row in file.rows[:2]]
    return not file.reading.expects_text and all(
        target and not is_number(target.split()[0]) and (_TARGET.search(target) or isfile(target))
        for target in targets
    )


def _reader(file: File) -> KaldiReader:
    return KaldiReader(file.reading.symbols, file.reading.frame_shift, file.reading.notes)


def _read_archive(file: File) -> Iterable[Utterance]:
    if _is_binary(file.first_bytes):
        return _lattices_or_lists(_reader(file).binary(file.stream, file.path, file.is_live), file)
    return _lattices_or_lists(_reader(file).text(file.lines, file.path, file.is_live), file)


def _read_scp(file: File) -> Iterable[Utterance]:
    return _lattices_or_lists(_reader(file).scp(file.lines, file.path), file)


def _lattices_or_lists(lattices: Iterator[Lattice], file: File) -> Iterable[Utterance]:
    head, given = [], file.reading.format
    for lattice in islice(lattices, _HEAD_LATTICES):
        head.append(lattice)
        if not (kaldi_nbest.is_linear(lattice) and head[0].id.endswith("-1")):
            break
    if given == "kaldi-nbest" or (given != "kaldi" and kaldi_nbest.are_hypotheses(head)):
        file.reading.announce("format kaldi-nbest")
        return kaldi_nbest.from_lattices(chain(head, lattices), file.path)
    file.reading.announce("format kaldi")
    return chain(head, lattices)


def _read_decode_folder(folder: Path, reading: Reading) -> Placed | None:
    jobs = {path: int(m[1]) for path in files_of(folder) if (m := _ARCHIVE.fullmatch(path.name))}
    if not jobs:
        return None
    stated = folder / "num_jobs"
    lines = read_lines(stated) if stated.is_file() else ()
    counts = [int(line) for _, line in lines if is_id(line.strip())]
    skip_missing_jobs(folder, "lat.{}.gz", set(jobs.values()), counts)
    return reading.files(list(jobs))


def _read_tables(folder: Path, reading: Reading) -> Placed | None:
    if not (tables := kaldi_nbest.tables_in(folder)):
        return None
    reading.announce("format kaldi-nbest")
    return ((folder, nbest) for nbest in kaldi_nbest.from_tables(tables, reading.symbols))


ARCHIVE = Format(
    "kaldi", _read_archive, _is_text, _is_binary, _read_decode_folder, announces_itself=True
)
NBEST = Format("kaldi-nbest", _read_archive, read_folder=_read_tables, announces_itself=True)
SCP = Format("scp", _read_scp, _is_scp, announces_itself=True)

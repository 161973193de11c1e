"""Reads Kaldi lattice archives: binary or text, CompactLattice or Lattice, and scp lists."""

import io
import re
import struct
from array import array
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from lmspn.arrays import Floats, Ints, ranges
from lmspn.errors import LmspnError
from lmspn.files import PathLike, open_binary
from lmspn.text.words import NO_WORD
from rescoring._native import best_from_start, read_states
from rescoring.data.graph import Graph
from rescoring.data.notes import Notes
from rescoring.data.recordings import clean_id
from rescoring.data.utterance import MAX_INPUT_ARCS, Alignments, FirstPass, Lattice, Source
from rescoring.formats.fields import BadLattice, Lines
from rescoring.formats.symbols import SymbolTable, is_id

MAGIC = b"\xd6\xfd\xb2\x7e"

# Arc type -> (compact, 64-bit costs)
_ARC_TYPES = {
    b"compactlattice44": (True, False),
    b"compactlattice84": (True, True),
    b"lattice4": (False, False),
    b"lattice8": (False, True),
}
_MAX_KEY_BYTES = 4096
_PATIENT_BYTES = 1 << 20  # beyond them, parsing again after each piece would take quadratic time
_STATE = re.compile(r"\s*\d+\s")
_TOO_BIG = f"over {MAX_INPUT_ARCS:,} arcs. Prune it."
_CUT = "the archive is cut short. Copy it again, or decode this job again."


@dataclass(frozen=True)
class _Arcs:
    """A lattice as stored. Final weights are arcs to the last node."""

    graph: Graph
    start: int
    word: Ints | list[str]
    graph_cost: Floats
    acoustic_cost: Floats
    alignments: Alignments
    compact: bool


@dataclass(frozen=True)
class KaldiReader:
    symbols: SymbolTable | None
    frame_shift: float  # seconds
    notes: Notes

    def binary(self, stream: io.BufferedReader, name: PathLike, is_live: bool) -> Iterator[Lattice]:
        buffer = _Buffer(stream, is_live)
        while buffer.peek(1):
            for ahead in buffer.ever_more(_MAX_KEY_BYTES):
                if b" " + MAGIC in ahead or len(ahead) >= _MAX_KEY_BYTES:
                    break
            key, found, _ = ahead.partition(b" " + MAGIC)
            id = clean_id((key if found else key.split(b" ")[0][:80]).decode(errors="replace"))
            with self._naming(name, id):
                if not found:
                    raise LmspnError(_CUT)
                buffer.take(len(key) + 1)
                yield self._lattice(id, _read_fst(buffer))

    def text(self, lines: Lines, name: PathLike, is_live: bool) -> Iterator[Lattice]:
        for id, rows in _text_entries(lines, name, is_live):
            with self._naming(name, id):
                yield self._lattice(id, _parse_rows(rows))

    def scp(self, lines: Lines, name: PathLike) -> Iterator[Lattice]:
        with ExitStack() as stack:
            opened = None
            for number, line in lines:
                if not (fields := line.split(maxsplit=1)):
                    continue
                with self._naming(f"{name}:{number}", fields[0]):
                    path, offset = _scp_target("".join(fields[1:]).strip(), name)
                    if path != opened:
                        stack.close()
                        stream, opened = stack.enter_context(open_binary(path)), path
                    stream.seek(offset)
                    yield self._lattice(fields[0], _read_at(stream, has_key=offset > 0))

    @contextmanager
    def _naming(self, name: PathLike, id: str) -> Iterator[None]:
        try:
            yield
        except BadLattice as error:
            self.notes.skip(f"{name}: utterance {id}: {error}")
        except LmspnError as error:
            raise LmspnError(f"{name}: utterance {id}: {error}") from None
        except (EOFError, UnicodeDecodeError):
            raise LmspnError(f"{name}: utterance {id}: {_CUT}") from None

    def _lattice(self, id: str, arcs: _Arcs | None) -> Lattice:
        if arcs is None:
            return Lattice.empty(id, Source(FirstPass.GRAPH))
        distinct, label = np.unique(arcs.word, return_inverse=True)
        labels = [str(word) for word in distinct.tolist()]
        are_ids = not isinstance(arcs.word, list) or all(is_id(x) or x == "" for x in labels)
        if are_ids and self.symbols:
            labels = self.symbols.words(int(label or 0) for label in labels)
        else:
            labels = [NO_WORD if not x or (are_ids and x == "0") else x for x in labels]
        unresolved = are_ids and not self.symbols and set(labels) != {NO_WORD}
        source = Source(FirstPass.GRAPH, holds_ids=unresolved)
        scores = -arcs.acoustic_cost, -arcs.graph_cost
        with BadLattice.raised():
            lattice = Lattice.of(
                id, source, arcs.graph, arcs.start, labels, label, *scores, None, arcs.alignments
            )
        if not arcs.compact and lattice.has_path:
            lattice = _join_frames(lattice)
        times = None
        if lattice.alignments and lattice.alignments.lengths.any():
            frames = best_from_start(lattice.graph, lattice.alignments.lengths.astype(float))
            times = frames * self.frame_shift
        return replace(lattice, times=times)


class _Buffer:
    """Look-ahead of any length over a stream."""

    def __init__(self, stream: io.BufferedReader, is_live: bool = False) -> None:
        self._stream, self._ahead, self._is_live = stream, bytearray(), is_live

    def ever_more(self, size: int) -> Iterator[bytes]:
        """Longer and longer views, up to the end. Of a pipe, first just what has come."""
        while self._is_live and len(self._ahead) < _PATIENT_BYTES:
            yield bytes(self._ahead)
            if not (more := self._stream.read1(_PATIENT_BYTES)):
                return
            self._ahead += more
        while len(data := self.peek(size)) == size:
            yield data
            size *= 4
        yield data

    def peek(self, size: int) -> bytes:
        if size > len(self._ahead):
            self._ahead += self._stream.read(size - len(self._ahead))
        return bytes(self._ahead[:size])

    def take(self, size: int) -> bytes:
        if len(data := self.peek(size)) < size:
            raise LmspnError(_CUT)
        del self._ahead[:size]
        return data

    def unpack(self, layout: str) -> tuple[int, ...]:
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def string(self) -> bytes:
        [size] = self.unpack("<i")
        if not 0 <= size <= _MAX_KEY_BYTES:
            raise LmspnError("the header is damaged. Decode this job again.")
        return self.take(size)


def _read_fst(buffer: _Buffer) -> _Arcs | None:
    buffer.take(len(MAGIC))
    fst_type, arc_type = buffer.string(), buffer.string()
    if fst_type != b"vector" or arc_type not in _ARC_TYPES:
        raise LmspnError(
            f"an FST of type {arc_type!r} is not a lattice. Give a decoder's lat.N.gz."
        )
    _version, flags, _properties, start, states, _arcs = buffer.unpack("<iiQqqq")
    if not (0 <= states <= MAX_INPUT_ARCS and -1 <= start < states):
        raise LmspnError(
            f"the header claims {states:,} states, starting at {start:,}; the limit is "
            f"{MAX_INPUT_ARCS:,}. Decode this job again."
        )
    for _ in range((flags & 1) + (flags >> 1 & 1)):  # symbol tables, which Kaldi ignores too
        buffer.unpack("<i"), buffer.string()
        for _ in range(buffer.unpack("<qq")[1]):
            buffer.string(), buffer.unpack("<q")
    compact, doubles = _ARC_TYPES[arc_type]
    for data in buffer.ever_more(1 << 16):
        try:
            parsed = read_states(data, states, compact, doubles, MAX_INPUT_ARCS)
        except ValueError as error:
            problem = _TOO_BIG if "count of arcs" in str(error) else f"{error}. Decode it again."
            raise LmspnError(f"the lattice has {problem}") from None
        if parsed:
            break
    else:
        raise LmspnError(_CUT)
    used, src, dst, word, graph_cost, acoustic_cost, lengths, frames = parsed
    buffer.take(used)
    if start < 0:
        return None
    alignments = Alignments.of(frames, lengths)
    return _Arcs(
        Graph(states + 1, src, dst), start, word, graph_cost, acoustic_cost, alignments, compact
    )


_Rows = list[tuple[int, list[str]]]


def _text_entries(lines: Lines, name: PathLike, is_live: bool) -> Iterator[tuple[str, _Rows]]:
    """A key is the first line, or a line that no row could be, or a number after a blank line."""
    id, after_blank, typed, line = None, True, True, ""
    # Rows stay text until they are known to be within the limit: as lists they take far more.
    text, first, count = io.StringIO(), 0, 0

    def rows() -> _Rows:
        split = enumerate(map(str.split, text.getvalue().split("\n")), first)
        return [row for row in split if row[1]]

    for number, line in lines:
        is_row = not after_blank and _STATE.match(line) is not None
        if not is_row and (fields := line.split()):
            if not is_id(fields[0]) or (after_blank and len(fields) == 1) or id is None:
                if not after_blank and len(fields) > 1:
                    raise LmspnError(
                        f"{name}:{number}: utterance {id}: a row must begin with a state."
                    )
                if id is not None:
                    yield id, rows()
                id, typed = clean_id(line), not first and not line.endswith(" \n")
                text, first, count, after_blank = io.StringIO(), number + 1, 0, False
                continue
            is_row = True
        text.write(line)
        after_blank = not is_row
        if is_row and (count := count + 1) > MAX_INPUT_ARCS:
            raise LmspnError(f"{name}: utterance {id}: {_TOO_BIG}")
        if after_blank and is_live and id is not None:
            yield id, rows()
            id = None
    if id is not None:
        if not (after_blank or _is_whole(rows(), line.endswith("\n"), typed)):
            raise LmspnError(
                f"{name}: utterance {id}: the archive seems cut short, as no blank line ends it. "
                "Copy it again; if it is whole, add that line."
            )
        yield id, rows()


def _is_whole(rows: _Rows, ends_line: bool, typed: bool) -> bool:
    """Of a last lattice that lacks Kaldi's closing blank line, as a typed one may."""
    sources = {fields[0] for _, fields in rows}
    targets = {fields[1] for _, fields in rows if len(fields) > 2}
    if not any(len(fields) <= 2 for _, fields in rows) or targets - sources:
        return False
    # An arc's first field alone looks like a final state.
    last, aligned = rows[-1][1], any(re.search(r",.*,\d", fields[-1]) for _, fields in rows)
    return ends_line or (last[-1].count(",") == 2 and not aligned) or (typed and not aligned)


def _parse_rows(rows: _Rows) -> _Arcs | None:
    if not rows:
        return None
    states: dict[int, int] = {}
    arcs, frames, finals, compact = [], array("i"), set(), True
    for number, fields in rows:
        try:
            has_weight = len(fields) in (2, 5) or (len(fields) == 4 and "," in fields[3][1:])
            graph, acoustic, *rest = fields.pop().split(",") if has_weight else ("0", "0")
            ids = rest.pop().split("_") if rest and rest[-1] else []
            if len(fields) > 4 or any(rest):
                raise ValueError
            if len(fields) == 4:
                compact, ids = False, [] if fields[2] == "0" else [fields[2]]
            src = states.setdefault(int(fields[0]), len(states))
            if len(fields) == 1:
                if src in finals:
                    raise ValueError
                finals.add(src)
                dst, word = -1, ""
            else:
                dst, word = states.setdefault(int(fields[1]), len(states)), fields[-1]
            costs = [float("nan" if cost == "BadNumber" else cost) for cost in (graph, acoustic)]
            arcs.append((src, dst, word, *costs, len(ids)))
            frames.extend(map(int, ids))
        except (ValueError, OverflowError):
            raise LmspnError(
                f"line {number} is neither an arc (`src dst word graph,acoustic,ids`) nor a new "
                "final state. Was the file cut short?"
            ) from None
    sources, targets, words, graph_cost, acoustic_cost, lengths = zip(*arcs, strict=True)
    graph_of_rows = Graph(len(states) + 1, np.array(sources), np.array(targets) % (len(states) + 1))
    alignments = Alignments.of(np.array(frames, np.int32), np.array(lengths))
    return _Arcs(
        graph_of_rows,
        0,
        list(words),
        np.array(graph_cost),
        np.array(acoustic_cost),
        alignments,
        compact,
    )


def _scp_target(target: str, scp: PathLike) -> tuple[Path, int]:
    if target.endswith("|") or target.startswith("|"):
        raise LmspnError("the line is a command, and lmspn runs none. Pipe its output to `-`.")
    match = re.fullmatch(r"(.+):(\d{1,18})", target)
    path = Path(match[1] if match else target)
    # Kaldi looks in the working folder; a list that was moved with its archive is found too.
    beside = Path(scp).parent / path
    return beside if not path.exists() and beside.exists() else path, int(match[2]) if match else 0


def _read_at(stream: io.BufferedReader, has_key: bool) -> _Arcs | None:
    if stream.peek(1)[:1] == MAGIC[:1]:
        return _read_fst(_Buffer(stream))
    first = stream.readline(_MAX_KEY_BYTES)
    if not first or (has_key and first.strip()):
        raise LmspnError("no lattice begins at this offset. Write the scp and its archive again.")
    rows = [(1, fields)] if (fields := first.decode().split()) else []
    while fields := stream.readline().decode().split():
        rows.append((len(rows) + 1, fields))
        if len(rows) > MAX_INPUT_ARCS:
            raise LmspnError(_TOO_BIG)
    return _parse_rows(rows)


def _join_frames(lattice: Lattice) -> Lattice:
    """A Lattice has an arc for each frame. Join each to the wordless arcs that alone follow it."""
    graph, alignments = lattice.graph, lattice.alignments
    assert alignments is not None
    arcs = np.arange(lattice.size)
    entering = np.zeros(graph.nodes, np.int64)
    entering[graph.dst] = arcs
    passing = (np.bincount(graph.src, minlength=graph.nodes) == 1) & (np.bincount(graph.dst) == 1)
    wordless = np.array([label == NO_WORD for label in lattice.labels])[lattice.label]
    head = np.where(passing[graph.src] & wordless & ~graph.is_final, entering[graph.src], arcs)
    while (head != (further := head[head])).any():
        head = further
    order = np.argsort(head, kind="stable")
    firsts = np.flatnonzero(np.diff(head[order], prepend=-1))
    lasts = np.append(firsts[1:], len(order)) - 1
    frames = alignments.frames[ranges(alignments.starts[order], alignments.lengths[order])]
    return Lattice.of(
        lattice.id,
        lattice.source,
        Graph(graph.nodes, graph.src[order[firsts]], graph.dst[order[lasts]]),
        0,
        lattice.labels,
        lattice.label[order[firsts]],
        np.add.reduceat(lattice.acoustic[order], firsts),
        np.add.reduceat(lattice.lm[order], firsts),
        alignments=Alignments.of(frames, np.add.reduceat(alignments.lengths[order], firsts)),
    )

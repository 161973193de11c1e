"""Writes results in each output format."""

import logging
from dataclasses import dataclass, field

from lmspn.errors import LmspnError
from rescoring.data.results import Rescored, RescoredLattice
from rescoring.engine.consensus import timed_words
from rescoring.formats import kaldi_write, plain
from rescoring.formats.jsonl_write import format_jsonl
from rescoring.formats.slf import format_slf
from rescoring.formats.symbols import SymbolTable

TRANSCRIPT_FORMATS = ("text", "trn", "ctm")
LATTICE_FORMATS = ("slf", "kaldi", "kaldi-text")
FORMATS = ("nbest", "jsonl", *TRANSCRIPT_FORMATS, *LATTICE_FORMATS)
LATTICE_NBEST = 100

log = logging.getLogger(__name__)


def chosen_words(result: Rescored, mbr: bool) -> list[str]:
    return (
        [timed.word for timed in timed_words(result.as_lattice(), True)] if mbr else result.best()
    )


@dataclass
class Writer:
    format: str | None  # None: by the first result's kind
    mbr: bool = False
    nbest: int | None = None
    symbols: SymbolTable | None = None
    _header: str = ""  # the last one written
    _ctms: dict[str, str] = field(default_factory=dict)

    def chunk(self, result: Rescored) -> bytes:
        is_lattice, header = isinstance(result, RescoredLattice), ""
        self.format = self.format or ("text" if is_lattice or self.mbr else "nbest")
        if self.format == "ctm":
            self._ctms[result.id] = self._ctm(result.as_lattice(), first=not self._ctms)
            return b""
        if self.format == "nbest" and plain.header(result) != self._header:
            self._header = header = plain.header(result)
        chunk = self._format(result)
        return (header + chunk).encode() if isinstance(chunk, str) else chunk

    def rest(self) -> bytes:
        """What waits for the last result: sclite requires a CTM in the order of its ids."""
        return "".join(self._ctms[id] for id in sorted(self._ctms)).encode()

    def _format(self, result: Rescored) -> str | bytes:
        id = result.input.id
        if self.format == "text":
            return " ".join([id, *chosen_words(result, self.mbr)]) + "\n"
        if self.format == "trn":
            return " ".join([*chosen_words(result, self.mbr), f"({id})"]) + "\n"
        names = result.sentence_terms if isinstance(result, RescoredLattice) else ()
        if self.format in LATTICE_FORMATS and names:
            raise LmspnError(
                f"a whole lattice cannot be written, as {names[0]} scores whole sentences only. "
                f"Write another format, or give --weight {names[0]}=0."
            )
        if self.format == "slf":
            return format_slf(result.as_lattice())
        if self.format == "kaldi":
            return kaldi_write.format_binary(result.as_lattice(), self.symbols)
        if self.format == "kaldi-text":
            return kaldi_write.format_text(result.as_lattice(), self.symbols)
        pruned = isinstance(result, RescoredLattice) and result.over_budget
        if isinstance(result, RescoredLattice):
            result = result.as_list(self.nbest or LATTICE_NBEST)
        rows = result.order[: self.nbest]
        return (
            plain.format_list(result, rows)
            if self.format == "nbest"
            else format_jsonl(result, rows, pruned)
        )

    def _ctm(self, result: RescoredLattice, first: bool) -> str:
        lattice, words = result.input, timed_words(result, self.mbr)
        if words and lattice.times is None:
            raise LmspnError(
                f"{lattice.id}: the input has no word times, which CTM needs. Give lattices with "
                "times or alignments, or use --output-format trn."
            )
        if first and lattice.alignments:
            log.warning(
                "Kaldi lattices have no word times of their own: these are arc times, right only "
                "after lattice-align-words and with the model's --frame-shift"
            )
        return "".join(
            f"{lattice.id} 1 {begin:.2f} {end - begin:.2f} {word} {confidence:.2f}\n"
            for word, begin, end, confidence in words
        )

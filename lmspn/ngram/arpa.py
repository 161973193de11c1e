"""Checks an ARPA file, and mends what other toolkits write but KenLM does not take."""

import logging
import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO

from lmspn.errors import LmspnError
from lmspn.files import MAX_LINE_CHARACTERS, PathLike
from lmspn.text.sentences import UNKNOWN

LOG10_ZERO = -99  # as SRILM writes it

_ASCII_FIELD = re.compile(r"[^ \t\n]+")
_COUNT = re.compile(r"ngram(\d{1,2})=(\d{1,18})")
_HEADING = re.compile(r"\\(\d{1,2})-grams:|\\end\\")
_IRSTLM = {
    "iARPA": "Convert it with `compile-lm --text=yes IN OUT.arpa`",
    "qARPA": "Give the model that it was quantised from",
}

Entry = tuple[int, list[str]]  # a line's number and fields

log = logging.getLogger(__name__)


class ArpaFile:
    """The plain file at `path`, which the user knows as `name`."""

    def __init__(self, path: Path, name: PathLike) -> None:
        self._path, self._name = path, name
        self._counts: dict[int, int] = {}  # by length, as the header has them, less repeats
        self.repeats: set[int] = set()  # lines that `words` found, and that copies leave out

    def words(self) -> list[str]:
        """The unigrams. Of one that is listed twice, the first line with a real score counts.

        A patch for pyctcdecode repeats </s> with the score of <s>, and KenLM would take either.
        """
        kept: dict[str, Entry] = {}
        for length, entry in self._entries():
            if length > 1:
                break
            word = UNKNOWN if entry[1][1] == "<UNK>" else entry[1][1]
            if (first := kept.setdefault(word, entry)) is not entry:
                is_real = LOG10_ZERO < self._number(first[0], first[1][0]) < 0
                kept[word], (dropped, _) = (first, entry) if is_real else (entry, first)
                if not self.repeats:
                    log.warning(
                        f"{self._name}: lines {first[0]} and {entry[0]}: {word} is listed twice "
                        f"among the 1-grams. Line {dropped} is left out, as is any other repeat"
                    )
                self.repeats.add(dropped)
                self._counts[1] -= 1
        return list(kept)

    def write_tidy(self, target: Path) -> None:
        """Copy it with no preamble, tabs where KenLM wants them, and scores from -99 to 0."""
        found, positive, first_positive = dict.fromkeys(self._counts, 0), 0, ""
        with _open(target, "w") as file:
            file.write(_header(self._counts))
            section = 0
            for length, (number, (logprob, *rest)) in self._entries():
                file.writelines(map(_heading, range(section + 1, length + 1)))
                section = length
                found[length] += 1
                if (value := self._number(number, logprob)) > 0:
                    positive += 1
                    first_positive = first_positive or f"{self._name}:{number}"
                if not LOG10_ZERO <= value <= 0:
                    logprob = str(_clamped(value))
                backoff = rest[length:] if length + 1 in found else []  # the longest need none
                file.write("\t".join([logprob, " ".join(rest[:length]), *backoff]) + "\n")
            file.writelines(map(_heading, range(section + 1, len(found) + 1)))
            file.write("\n\\end\\\n")
        for length, count in self._counts.items():
            if found[length] != count:
                raise LmspnError(
                    f"{self._name}: the model is cut short or malformed: it has {found[length]} "
                    f"{length}-grams, but its header says {count}. Build it again, or correct that."
                )
        if 2 * positive > sum(found.values()):
            raise LmspnError(
                f"{first_positive}: most scores are above 0. Give log10 probabilities."
            )
        if positive:
            log.warning(
                "%s: a positive log probability is taken as 0 (%d in all)", first_positive, positive
            )

    def write_complete(self, target: Path) -> None:
        """Copy it with every n-gram's prefix and suffix, which pruning may have removed.

        Each gets the score that backing off gave it, so no probability changes.
        """
        levels: list[dict[str, tuple[float, float]]] = [{} for _ in range(len(self._counts) + 1)]
        for length, (number, (logprob, *rest)) in self._entries():
            has_backoff = rest[length:] and length + 1 in self._counts
            backoff = self._number(number, rest[length]) if has_backoff else 0.0
            levels[length].setdefault(" ".join(rest[:length]), (_clamped(float(logprob)), backoff))

        def supply(ngram: str, length: int) -> tuple[float, float]:
            if length == 1 and ngram not in levels[1]:
                raise LmspnError(f"{self._name}: {ngram} is not among the 1-grams. Build it again.")
            if ngram not in levels[length]:
                levels[length][ngram] = _clamped(backed_off(ngram, length)), 0.0
            return levels[length][ngram]

        def backed_off(ngram: str, length: int) -> float:
            prefix, suffix = ngram.rpartition(" ")[0], ngram.partition(" ")[2]
            return supply(prefix, length - 1)[1] + supply(suffix, length - 1)[0]

        for length in range(3, len(levels)):
            for ngram in levels[length]:
                backed_off(ngram, length)
        with _open(target, "w") as file:
            file.write(_header({length: len(levels[length]) for length in self._counts}))
            for length in self._counts:
                file.write(_heading(length))
                for ngram, (score, backoff) in levels[length].items():
                    file.write(f"{score}\t{ngram}" + (f"\t{backoff}\n" if backoff else "\n"))
            file.write("\n\\end\\\n")

    def _entries(self) -> Iterator[tuple[int, Entry]]:
        """Each n-gram's length and line, once the header is read."""
        with _open(self._path, "r") as file:
            lines = iter(partial(file.readline, MAX_LINE_CHARACTERS), "")
            rows = (row for row in enumerate(map(_ASCII_FIELD.findall, lines), 1) if row[1])
            self._skip_preamble(rows)
            length = 0
            for number, fields in rows:
                if fields[0][0] == "\\" and (heading := _HEADING.fullmatch(fields[0])):
                    if not heading[1]:
                        return
                    if (length := int(heading[1])) in self._counts:
                        continue
                elif length and length < len(fields) <= length + 2:
                    if number not in self.repeats:
                        yield length, (number, fields)
                    continue
                elif not length and (count := _COUNT.fullmatch("".join(fields))):
                    self._counts.setdefault(int(count[1]), int(count[2]))
                    continue
                raise self._malformed(number, "this line does not fit its section")
        raise LmspnError(f"{self._name}: the model is cut short, with no \\end\\. Copy it again.")

    def _skip_preamble(self, rows: Iterator[Entry]) -> None:
        for _, fields in rows:
            if fields == ["\\data\\"]:
                return
            if fields[0] in _IRSTLM and (len(fields) == 1 or fields[1].isdigit()):
                raise LmspnError(
                    f"{self._name}: IRSTLM's {fields[0]} format, whose numbers are not ARPA's. "
                    f"{_IRSTLM[fields[0]]}."
                )
            if "\0" in "".join(fields):
                break
        raise LmspnError(f"{self._name}: not an ARPA or KenLM binary file. lmspn-ngram writes one.")

    def _number(self, line: int, field: str) -> float:
        try:
            return float(field)
        except ValueError:
            raise self._malformed(line, f"{field[:40]!r} is not a number") from None

    def _malformed(self, line: int, reason: str) -> LmspnError:
        return LmspnError(
            f"{self._name}:{line}: the model is cut short or malformed ({reason}). Build it again."
        )


def _open(path: Path, mode: str) -> IO[str]:
    """KenLM takes any bytes for a word, so they pass unchanged."""
    return open(
        path, mode, encoding="utf-8-sig" if mode == "r" else "utf-8", errors="surrogateescape"
    )


def _clamped(logprob: float) -> float:
    return min(max(logprob, LOG10_ZERO), 0.0)


def _header(counts: dict[int, int]) -> str:
    return "\\data\\\n" + "".join(f"ngram {length}={count}\n" for length, count in counts.items())


def _heading(length: int) -> str:
    return f"\n\\{length}-grams:\n"

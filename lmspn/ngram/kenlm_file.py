"""Opens ARPA and binary files with KenLM, which is strict about form and terse about faults."""

import gzip
import os
import re
import shutil
import tempfile
from itertools import dropwhile, islice, takewhile
from pathlib import Path
from typing import Any

import kenlm

from lmspn.errors import LmspnError
from lmspn.files import PathLike, decode_lines, open_binary

_BINARY_MAGIC = b"mmap lm "
_ASCII_FIELD = re.compile(r"[^ \t]+")


def open_kenlm(path: PathLike) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(path)
        with open_binary(plain) as stream:
            is_binary = stream.peek(8).startswith(_BINARY_MAGIC)
            # KenLM reads gzip only in some builds, and a pipe cannot be read twice.
            if isinstance(stream.raw, gzip.GzipFile) or not plain.is_file():
                plain = Path(folder, "plain")
                with plain.open("wb") as copy:
                    shutil.copyfileobj(stream, copy)
        try:
            return _load(plain)
        except (OSError, UnicodeDecodeError) as error:
            if is_binary:
                raise _explained(path, error) from None
        tidy = Path(folder, "tidy")
        _tidy_arpa(plain, tidy, path)
        try:
            return _load(tidy)
        except (OSError, UnicodeDecodeError) as error:
            raise _explained(path, error) from None


def list_words(path: PathLike) -> list[str]:
    """A model's vocabulary, which KenLM itself cannot list."""
    with open_binary(Path(path)) as stream:
        if stream.peek(8).startswith(_BINARY_MAGIC):  # ends with its words, <unk> first
            _, unknown, others = stream.read().rpartition(b"<unk>\0")
            if not unknown:
                raise LmspnError(f"{path}: this binary was built without its words. Give the ARPA.")
            return (unknown + others).decode().split("\0")[:-1]
        rows = filter(None, (_ASCII_FIELD.findall(line) for _, line in decode_lines(stream, path)))
        unigrams = islice(dropwhile(lambda row: row != ["\\1-grams:"], rows), 1, None)
        return [row[1] for row in takewhile(lambda row: len(row) > 1, unigrams)]


def _load(path: Path) -> Any:
    config = kenlm.Config()
    config.show_progress = False
    config.arpa_complain = kenlm.ARPALoadComplain.NONE
    return kenlm.Model(os.fsencode(path), config)


def _tidy_arpa(source: Path, target: Path, name: PathLike) -> None:
    """Copy an ARPA file without a BOM or preamble, and with tabs where KenLM wants them."""
    with source.open("rb") as stream, target.open("w", encoding="utf-8") as tidy:
        rows = (_ASCII_FIELD.findall(line) for _, line in decode_lines(stream, name))
        if ["\\data\\"] not in rows:
            raise LmspnError(f"{name}: not an ARPA or KenLM binary file. lmspn-ngram writes one.")
        tidy.write("\\data\\\n")
        length = 0
        for fields in filter(None, rows):
            if section := re.fullmatch(r"\\(\d+)-grams:|\\end\\", fields[0]):
                length = int(section[1] or 0)
                tidy.write(f"\n{fields[0]}\n")
            elif length:
                words = " ".join(fields[1 : length + 1])
                tidy.write("\t".join([fields[0], words, *fields[length + 1 :]]) + "\n")
            else:
                tidy.write(f"{fields[0]} {''.join(fields[1:])}\n")


def _explained(path: PathLike, error: Exception) -> LmspnError:
    text = " ".join(str(error).split())
    if missing := re.search(r"is missing (</?s>)", text):
        return LmspnError(f"{path}: the model has no {missing[1]}. Estimate it with lmspn-ngram.")
    if order := re.search(r"has order (\d+) but", text):
        return LmspnError(
            f"{path}: order {order[1]} is more than this KenLM was built for. Run: MAX_ORDER="
            f"{order[1]} pip install --force-reinstall --no-cache-dir --no-binary kenlm kenlm"
        )
    if "at least a bigram" in text:
        return LmspnError(f"{path}: KenLM cannot read a unigram model. Give order 2 or more.")
    # Keep KenLM's reason, without the C++ source line that precedes it.
    reason = re.sub(r"^.* threw \w+( because `.*?')?\.? ?", "", text).rstrip(")")[:200]
    return LmspnError(f"{path}: the model is cut short or malformed ({reason}). Build it again.")

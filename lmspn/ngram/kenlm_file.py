"""Opens ARPA and binary files with KenLM, which is strict about form and terse about faults."""

import logging
import math
import mmap
import os
import re
import shutil
import struct
import sys
from pathlib import Path
from typing import Any

import kenlm

from lmspn.errors import LmspnError
from lmspn.files import PathLike, is_packed, open_binary
from lmspn.ngram.arpa import ArpaFile
from lmspn.ngram.scratch import scratch_folder
from lmspn.text.sentences import BEGIN, END, UNKNOWN

_BINARY_MAGIC = b"mmap lm "
_HAS_WORDS_AND_COUNT = struct.Struct("<100x?7xQ")  # see native/ngram/kenlm_binary.h
_DOUBLED_END = re.compile(rb"\0</s>(?=\0).*\0</s>\0", re.DOTALL)
_FOREIGN = {
    rb"\xd6\xfd\xb2\x7e": "an OpenFst graph such as G.fst. Give the ARPA file it was made from",
    rb"\0B<ConstArpaLm>": "Kaldi's G.carpa. Give the ARPA file it was made from",
    rb"Trie Language Model|....Darpa Trigram LM": (
        "a Sphinx binary model. Convert it with `sphinx_lm_convert -i IN -o OUT.arpa -ofmt arpa`"
    ),
    rb"Q?blmt": "an IRSTLM binary model. Convert it with `compile-lm --text=yes IN OUT.arpa`",
    rb"SRILM_BINARY": "a SRILM binary model. Convert it with `ngram -order N -lm IN -write-lm OUT`",
    rb"PK\x03\x04": "a zip archive, not an n-gram model. Unpack it, or if it is an SPN give --spn",
    rb"\xff\xfe|\xfe\xff": "UTF-16 text. Save it as UTF-8",
}
# KenLM's complaints about an n-gram whose suffix or prefix is missing.
_INCOMPLETE = re.compile(r"Avoid pruning n-grams|The context of every")

log = logging.getLogger(__name__)


def open_kenlm(path: PathLike, keep_content: bool) -> tuple[Any, bytes, mmap.mmap | None]:
    """The model; its words, each ended by a zero byte, which a binary file may lack; and if it is
    asked for, the file's content, which outlives the file."""
    with scratch_folder() as folder:
        plain = Path(path)
        with open_binary(path) as stream:
            # KenLM unpacks only in some builds, and a pipe cannot be read twice.
            if is_packed(stream) or path == "-" or not plain.is_file():
                plain = folder / "plain"
                with plain.open("wb") as copy:
                    shutil.copyfileobj(stream, copy)
        with plain.open("rb") as file:
            head = file.read(32)
        for magic, advice in _FOREIGN.items():
            if re.match(magic, head, re.DOTALL):
                raise LmspnError(f"{path}: this is {advice}.")
        try:
            if head.startswith(_BINARY_MAGIC):
                model, words = _load(plain), _binary_words(plain)
                if _unigram(model, END) >= 0 or _DOUBLED_END.search(words):
                    model = _WithOneEnd(model, words, path)
            else:
                model, words = _load_arpa(plain, path, folder)
        except _RefusedError as error:
            raise _explained(path, error) from None
        content = _mapped(plain) if keep_content else None
    try:
        words.decode()
    except UnicodeDecodeError:
        log.warning("%s: some words are not UTF-8, so they will match nothing. Convert it", path)
    return model, words, content


def _unigram(model: Any, word: str) -> float:
    """log10, as are all of KenLM's scores."""
    return float(model.score(word, bos=False, eos=False))


class _WithOneEnd:
    """A binary of an ARPA file that was patched for pyctcdecode with a second </s>.

    KenLM finds the false 1-gram, which makes ending anywhere nearly free. The true one has the
    probability that the other words leave.
    """

    def __init__(self, model: Any, words: bytes, name: PathLike) -> None:
        others = set(words.decode(errors="replace").split("\0")) - {"", BEGIN, END}
        left = 1 - math.fsum(10 ** _unigram(model, word) for word in others)
        if not (others and left > 0):
            raise LmspnError(
                f"{name}: the 1-gram </s> is false, as when it is listed twice, and that would "
                "favour hypotheses that are cut off. Give the ARPA file, which is mended as it "
                "is read."
            )
        self._model, self._shift = model, math.log10(left) - _unigram(model, END)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    def __contains__(self, word: str) -> bool:
        return word in self._model

    def BaseScore(self, before: Any, word: str, after: Any) -> Any:
        if word != END:
            return self._model.BaseScore(before, word, after)
        found = self._model.BaseFullScore(before, word, after)
        return found.log_prob + self._shift if found.ngram_length == 1 else found.log_prob


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


class _RefusedError(Exception):
    pass


def _load(path: Path) -> Any:
    config = kenlm.Config()
    config.show_progress = False
    config.arpa_complain = kenlm.ARPALoadComplain.NONE
    try:
        return kenlm.Model(os.fsencode(path), config)
    except (OSError, UnicodeDecodeError) as error:
        raise _RefusedError(error) from None


def _load_arpa(path: Path, name: PathLike, folder: Path) -> tuple[Any, bytes]:
    """Each remedy costs more than the one before, so it waits for KenLM's refusal."""
    arpa = ArpaFile(path, name)
    words = "".join(f"{word}\0" for word in arpa.words()).encode(errors="surrogateescape")
    try:
        model = _load(path)
        if not arpa.repeats and math.isfinite(model.score(UNKNOWN, bos=False, eos=False)):
            return model, words
    except _RefusedError as error:
        if _advice(str(error)):
            raise
    arpa.write_tidy(folder / "tidy")
    try:
        return _load(folder / "tidy"), words
    except _RefusedError as error:
        if not _INCOMPLETE.search(str(error)):
            raise
    arpa.write_complete(folder / "tidy")
    return _load(folder / "tidy"), words


def _binary_words(path: Path) -> bytes:
    """KenLM cannot list them, but they end the file, <unk> first."""
    with _mapped(path) as data:
        has_words, count = _HAS_WORDS_AND_COUNT.unpack_from(data)
        start, words, found = len(data), b"", 0
        while has_words and found < count:  # another word may end in <unk>
            if (start := data.rfind(b"<unk>\0", 0, start)) < 0:
                break
            found = (words := data[start:]).count(0)
    return words if found >= count - 1 else b""  # <UNK> beside <unk> is counted but not listed


def _advice(complaint: str) -> str | None:
    """For the faults that no copy mends."""
    if missing := re.search(r"is missing (</?s>)", complaint):
        return f"the model has no {missing[1]}. Estimate it with lmspn-ngram."
    if order := re.search(r"has order (\d+) but", complaint):
        # kenlm does not compile on 3.13, where ready-built wheels stand in for it.
        where = "" if sys.version_info < (3, 13) else "install lmspn on Python 3.12 and there "
        return (
            f"order {order[1]} is more than this KenLM was built for. Give a model of order 6 or "
            f"less, or {where}run: MAX_ORDER={order[1]} pip install --force-reinstall "
            "--no-cache-dir --no-binary kenlm kenlm"
        )
    if "at least a bigram" in complaint:
        return "KenLM cannot read a unigram model. Give order 2 or more."
    return None


def _explained(path: PathLike, error: Exception) -> LmspnError:
    text = " ".join(str(error).split())
    # Keep KenLM's reason, without the C++ source line that precedes it.
    reason = re.sub(r"^.* threw \w+( because `.*?')?\.? ?", "", text).rstrip(")")[:200]
    fault = _advice(text) or f"the model is cut short or malformed ({reason}). Build it again."
    return LmspnError(f"{path}: {fault}")

"""Special tokens, and corpora of one sentence a line."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence

from lmspn.errors import LmspnError
from lmspn.files import PathLike, files_in, read_lines

# A file or folder, a list of them, or sentences: each a string or a list of words.
Text = PathLike | Iterable[PathLike | Sequence[str]]

BEGIN = "<s>"
END = "</s>"
UNKNOWN = "<unk>"
# Stands for one particular word that no model has. Its space keeps it out of every vocabulary.
UNSEEN = "<unseen word>"

_SENTENCE_MARKERS = frozenset({BEGIN, END, "!sent_start", "!sent_end", "!enter", "!exit"})
_FILE_NAME = re.compile(r"\S+\.(txt|gz|bz2|xz)")
_UNKNOWN_SPELLINGS = frozenset({UNKNOWN, "[unk]"})


def is_sentence_marker(word: str) -> bool:
    return word.lower() in _SENTENCE_MARKERS


def is_unknown_marker(word: str) -> bool:
    return word.lower() in _UNKNOWN_SPELLINGS


def split_sentence(line: str) -> list[str]:
    """The words of a corpus line, without sentence markers and with one spelling of <unk>."""
    words = line.split()
    if "<" in line or "!" in line or "[" in line:
        return [
            UNKNOWN if is_unknown_marker(word) else word
            for word in words
            if not is_sentence_marker(word)
        ]
    return words


def _is_path(name: object) -> bool:
    if isinstance(name, str):
        return name == "-" or os.access(name.rstrip("."), os.F_OK)
    return isinstance(name, os.PathLike)


def files_of(text: Text) -> list[PathLike]:
    """The paths that a text names; none if it is sentences, of which one may be a file's name."""
    if isinstance(text, str | os.PathLike):
        return [text]
    if not (isinstance(text, Sequence) and text):
        return []
    is_named = isinstance(first := text[0], os.PathLike) or _FILE_NAME.fullmatch(str(first))
    return list(map(os.fspath, text)) if is_named or all(map(_is_path, text)) else []  # type: ignore[arg-type]


def name_of(text: Text) -> str:
    """What a message calls the text."""
    paths = files_of(text) or ["the list of sentences"]
    return f"{paths[0]}{' and the other files' if paths[1:] else ''}"


def lines_of(text: Text) -> Iterator[str]:
    if paths := files_of(text):
        yield from (line for path in files_in(paths) for _, line in read_lines(path))
        return
    for number, sentence in enumerate(text, 1):  # type: ignore[arg-type]
        try:
            yield sentence if isinstance(sentence, str) else " ".join(sentence)  # type: ignore[arg-type]
        except TypeError:
            raise LmspnError(
                f"sentence {number} is {sentence!r:.40}. Give a string or a list of words."
            ) from None


def read_sentences(text: Text) -> Iterator[list[str]]:
    """Yield the words of each sentence that has any. A text with none is an error."""
    words = None
    for words in filter(None, map(split_sentence, lines_of(text))):
        yield words
    if words is None:
        raise LmspnError(f"{name_of(text)}: the text is empty. Give one sentence a line.")

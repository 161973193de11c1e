"""Documents in, spoken-style sentences out."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import sentencex

from lmspn.errors import LmspnError, skip
from lmspn.files import PathLike, files_in
from lmspn.text.language import language_of
from lmspn.text.preparation.documents import prose_of
from lmspn.text.preparation.languages import ORDINAL_STOP
from lmspn.text.preparation.markup import without_times, without_unspoken
from lmspn.text.preparation.number_words import UnsureError
from lmspn.text.preparation.numbers import NumberReader
from lmspn.text.preparation.paragraphs import paragraphs
from lmspn.text.sentences import UNKNOWN
from lmspn.text.words import UNSPACED, CharacterTable, fold, keys_of_all, lower

_MAX_KNOWN_WORDS = 200_000
_SPLIT_AT_ONCE = 4000  # characters; sentencex takes quadratic time
_CONTEXT = 200  # characters before a short sentence that help to tell its language
_MIN_WORDS_TO_TELL = 5
_DAMAGED = "\ufffd"
_ARABIC_SIGNS = {"\u066a": "%", "\u066b": ".", "\u066c": ","}
_FOREIGN = "a number in another language"

# sentencex never splits inside quotes or brackets, where a speaker does.
_ENCLOSING = re.compile(
    r"""["'()\[\]{}<>_*\u3008-\u3011] (?! (?<=\w')\w | (?<=<)unk> | (?<=<unk>) )""",
    re.VERBOSE | re.IGNORECASE,
)
_SPEECH_TAG = re.compile(r"""[?!]["']+(?= +[a-z])""")  # "Why?" he asked.
_MAYBE_ORDINAL = re.compile(r"((?<![\d.,])\d{1,3})\.(?= \w)")
_GAP = re.compile(f" |{UNSPACED.pattern}")
_KEPT = rf"(?i:{UNKNOWN})"
_WRITTEN_NUMBER = r"(?<!\w)(?:(?<!\S)-)?[$€£¥₹]?\d+(?:[.,:/]\d+)*(?:%|'?\w+)?|(?<=\d )[%€]"
_BETWEEN_JOINERS = re.compile("[^\u200c\u200d]+")  # Persian and Indian scripts spell with those
_LOOSE_JOINER = re.compile(r"['\u200c\u200d](?!(?<=[^\s'\u200c\u200d].)[^\s'\u200c\u200d])")

log = logging.getLogger(__name__)


def _plain(character: str) -> str:
    """What a document's character is beyond `fold`: one quote, one space, ASCII digits."""
    category = unicodedata.category(character)
    if character in "\u2018\u2019`\u00b4":
        return "'"
    if category in ("Pi", "Pf") or character == "\u201e":
        return '"'
    if character.isspace() or category == "Cc":
        return " "
    if category == "Nd":
        return str(int(character))
    plain = unicodedata.normalize("NFKC", character)
    if category == "No":  # a fraction, or a superscript that would join the number before it
        return f" {plain}" if "\u2044" in plain else ""
    return plain if "°" in plain else _ARABIC_SIGNS.get(character, character)


def _in_word(character: str) -> str:
    is_kept = unicodedata.category(character)[0] in "LMN" or character in "'\u200c\u200d"
    return character if is_kept else " "


_PLAIN, _IN_WORD = CharacterTable(_plain), CharacterTable(_in_word)


def _locale(code: str) -> str:
    """`zh-hant` as `zh_Hant`, and `PT-br` as `pt_BR`."""
    base, *rest = re.split("[-_]", code)
    return "_".join([base.lower(), *(p.title() if len(p) == 4 else p.upper() for p in rest)])


class Preparer:
    def __init__(
        self,
        language: str = "en",
        *,
        keep_case: bool = False,
        keep_digits: bool = False,
        keep_lines: bool = False,
    ) -> None:
        self._language = _locale(language).partition("_")[0]
        self._keep_case, self._keep_lines = keep_case, keep_lines
        self._numbers = None if keep_digits else NumberReader(_locale(language))
        self._kept = re.compile(f"({_KEPT}|{_WRITTEN_NUMBER})" if keep_digits else f"({_KEPT})")
        self._known: set[str] = set()
        self._context = ""
        self.left_out: Counter[str] = Counter()  # sentences, by cause
        self._examples: dict[str, str] = {}
        self._languages: Counter[str] = Counter()  # of those that are not English

    def read(self, paths: Sequence[PathLike]) -> Iterator[list[str]]:
        """The sentences of files and folders. A file that is no document is named and skipped."""
        for path in paths:
            if path != "-" and not Path(path).exists():
                raise LmspnError(f"{path}: No such file or directory. Check the path.")
        return self._read(files_in(paths))

    def _read(self, files: list[PathLike]) -> Iterator[list[str]]:
        for path in files:
            try:
                yield from self.sentences(prose_of(path))
            except LmspnError as error:
                skip(error)
        for cause, count in self.left_out.items():
            message = f"sentences left out for {cause}: {count:,}, as {self._examples[cause]!r}"
            if cause == _FOREIGN:
                message += f". Give --language {self._languages.most_common(1)[0][0]} to read them."
            log.warning("%s", message)

    def sentences(self, lines: Iterable[str]) -> Iterator[list[str]]:
        """The words of each sentence of one document."""
        self._context = ""
        for paragraph in paragraphs(map(without_times, lines), self._known, self._keep_lines):
            text = without_unspoken(paragraph).replace("[unk]", UNKNOWN).translate(_PLAIN)
            text = _BETWEEN_JOINERS.sub(lambda match: fold(match[0], keep_case=True), text)
            text = re.sub("  +", " ", _ENCLOSING.sub(" ", _SPEECH_TAG.sub(",", text)))
            if self._numbers and self._numbers.has_ordinal_stops:
                text = _MAYBE_ORDINAL.sub(rf"\1{ORDINAL_STOP}", text)
            for sentence in self._split(text):
                if words := self._words(self._said(sentence)):
                    if len(self._known) < _MAX_KNOWN_WORDS:
                        self._known.update(map(str.lower, words))
                    yield words

    def _split(self, text: str) -> Iterator[str]:
        start = 0
        while start < len(text):
            gap = _GAP.search(text, start + _SPLIT_AT_ONCE, start + 2 * _SPLIT_AT_ONCE)
            part = text[start : gap.end() if gap else start + 2 * _SPLIT_AT_ONCE]
            try:
                sentences = sentencex.segment(self._language, part)
            except BaseException as error:
                if type(error).__name__ != "PanicException":  # Rust's, which cannot be imported
                    raise
                sentences = re.split(r"(?<=[.?!]) ", part)
            # The last sentence may go on in the next part.
            is_cut = start + len(part) < len(text) and sentences
            if is_cut and (last := part.rfind(sentences[-1].strip())) > _SPLIT_AT_ONCE // 2:
                sentences, part = sentences[:-1], part[:last]
            yield from sentences
            start += len(part)

    def _said(self, sentence: str) -> str:
        """With its numbers in words; empty if it is left out."""
        self._context = self._context[-_CONTEXT:] + " " + sentence
        if _DAMAGED in sentence:
            return self._leave_out(sentence, "damaged characters")
        if self._numbers is None:
            return sentence.replace("\u2044", "/")
        is_english = self._language == "en" and re.search(r"\d", sentence)
        if is_english and (code := self._language_of(sentence)) != "en":
            self._languages[code] += 1
            return self._leave_out(sentence, _FOREIGN)
        try:
            return self._numbers(sentence)
        except UnsureError:
            return self._leave_out(sentence, "a number that might be misread")

    def _language_of(self, sentence: str) -> str:
        """By its own words if they are enough, or else with those before it."""
        for text in (sentence, self._context):
            words = [key for key in keys_of_all(text.split()) if key.isalpha()]
            if len(words) >= _MIN_WORDS_TO_TELL and (code := language_of(words)):
                return code
        return "en"

    def _leave_out(self, sentence: str, cause: str) -> str:
        self.left_out[cause] += 1
        self._examples.setdefault(cause, sentence.replace(ORDINAL_STOP, ".").strip()[:80])
        return ""

    def _words(self, sentence: str) -> list[str]:
        if not self._keep_case:
            if self._language in ("tr", "az"):
                sentence = sentence.replace("I", "\u0131")
            sentence = lower(sentence)
        parts = self._kept.split(
            sentence if sentence.isascii() else " ".join(UNSPACED.split(sentence))
        )
        parts[::2] = [_LOOSE_JOINER.sub(" ", part.translate(_IN_WORD)) for part in parts[::2]]
        return " ".join(parts).split()

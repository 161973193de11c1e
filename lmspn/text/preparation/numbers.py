"""Finds the numbers in a sentence, and reads them as a speaker would."""

import re
import unicodedata
from collections.abc import Iterable
from functools import partial

from lmspn.text.preparation.english import EnglishForms
from lmspn.text.preparation.languages import LANGUAGES, ORDINAL_STOP, Language
from lmspn.text.preparation.number_words import NumberWords, UnsureError
from lmspn.text.words import UNSPACED

_MAX_BARE_DIGITS = 9  # a longer run with no separators is a code or a telephone number
_MAX_DIGITS = 15
_YEARS = range(1100, 2100)

_SCALE_WORDS = r"thousand|[mb]il[a-zõóö]*(?:on|ón|ões|ão|ard|oen)(?:e[ns]?|[si])?|trillion"
_SCALE_LETTERS = {"k": "thousand", "m": "million", "b": "billion", "t": "trillion"}
_UNSPACED = UNSPACED.pattern[1:-1]
# Outside English: a range, time or score, or an ending that the language's row does not know.
_UNSURE = rf"""\d (?: [ ]? [-\u2013~:/\u2044+=\u00d7] [ ]? \d | {ORDINAL_STOP}
    | ['-]? (?! {_UNSPACED} | [년월일원분초] ) [^\W\d] )"""
_UNSURE_IN_ENGLISH = r"\d [:/\u2044] \d"
# Where spaces are not the usual separator, 10 000 is one number, but 5 100 may be two.
_MAYBE_GROUPED = r"(?<![\d.,])[1-9]\d{0,2}(?: [1-9]\d\d){1,4}(?!\d| 0\d\d)"
_LIST = re.compile(r"(?<![\d,.])\d\d?(?:,\d\d?){2,20}(?![\d.]?\d|,\d)")


def _one_of(texts: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(texts, key=len, reverse=True))) or "(?!)"


def _script(letter: str) -> str:
    return "unspaced" if UNSPACED.match(letter) else unicodedata.name(letter, "").partition(" ")[0]


class NumberReader:
    """Raises UnsureError for a sentence that it might misread."""

    def __init__(self, code: str) -> None:
        base, words = code.partition("_")[0], NumberWords(code)
        self._words, self._language = words, LANGUAGES.get(base, Language())
        self._english = EnglishForms(words, code.rpartition("_")[2]) if base == "en" else None
        self._script = _script(words.whole("7")[0])
        self._names = dict(self._language.names)
        if "$" in words.local_signs and base != "en":
            self._names.pop("$", None)
        self._ordinals = [
            (re.compile(rf"(?<![\d.,]){pattern}(?!\w)"), rules)
            for pattern, rules in self._language.ordinals.items()
        ]
        self.has_ordinal_stops = words.has_ordinal_stops
        self._year = re.compile(self._language.year)
        unsure = [f"(?x:{_UNSURE_IN_ENGLISH if self._english else _UNSURE})", self._language.unsure]
        if words.point == ".":
            unsure.append(_MAYBE_GROUPED)
        self._unsure = re.compile("|".join(unsure))
        signs = {*words.signs, *self._names} - {"&"}
        sign = rf"(?: {_one_of(signs)} ) (?! (?<=[^\W\d])[^\W\d] )"
        prefix = _one_of(signs - {"°", "¢"} - (set() if base == "tr" else {"%"}))
        groups = re.escape(words.group)
        openers = re.escape("".join(sign[0] for sign in signs))
        point = re.escape(words.point)
        letters = "| (?:k|mn?|bn?|tn)" if self._english else ""
        self._number = re.compile(
            rf"""(?= [-\u2013\d.{openers}] )  # for speed
            (?P<minus> (?: (?<![^\s(]) | (?<={_UNSPACED}) ) [-\u2013] )?
            (?: (?P<before> (?<![a-zA-Z](?=[a-zA-Z])) (?:{prefix}) ) [ ]? (?P<debt> - )? )?
            (?P<whole> [1-9]\d{{0,2}} (?: [{groups}] \d{{3}} (?!\d) )+
                | [1-9]\d{{0,2}} (?: [ ] \d{{3}} (?!\d) )+
                | [1-9]\d? (?:,\d\d){{1,6}} ,\d{{3}} (?!\d)  # lakhs and crores
                | \d+ | (?<![^\s$(-]) (?=\.\d) )
            (?P<fractions> (?: {point} \d+ )* )
            (?P<stray> [.,'] \d )?
            (?(before) (?P<scale> (?i: [ ]? (?:{_SCALE_WORDS}|{_one_of(words.scale_words)})
                {letters} ) (?![a-z]) (?!\w(?<!{_UNSPACED})) )? )
            (?: [ ]? (?P<after> {sign} ) (?! (?<![%°])[ ]?\d ) )?""",
            re.VERBOSE,
        )

    def __call__(self, text: str) -> str:
        if re.search(r"\d", text):
            letters = set(filter(str.isalpha, text))
            if letters and self._script not in map(_script, letters):
                raise UnsureError
            text = self._read_all(text)
        return text.replace("&", f" {self._names.get('&', '')} ")

    def _read_all(self, text: str) -> str:
        if self._english:
            text = self._english(_LIST.sub(lambda match: match[0].replace(",", ", "), text))
        for pattern, rules in self._ordinals:
            text = pattern.sub(partial(self._ordinal, rules), text)
        if self._unsure.search(text):
            raise UnsureError
        text = self._number.sub(lambda match: f" {self._read(match)} ", text)
        if any(c in "%‰" or unicodedata.category(c) == "Sc" for c in set(text)):
            raise UnsureError  # a sign that was not read, as in "5 Mio. €"
        return text

    def _ordinal(self, rules: str, match: re.Match[str]) -> str:
        if len(digits := match[1].replace(",", "")) > _MAX_DIGITS:
            raise UnsureError
        return f" {self._words.whole(digits, rules)} "

    def _read(self, match: re.Match[str]) -> str:
        whole, words = re.sub(r"\D", "", match["whole"]), self._words
        fractions = re.findall(r"\d+", match["fractions"])
        sign, scale = match["before"] or match["after"] or "", (match["scale"] or "").strip()
        is_bare = match[0] == whole
        if is_bare and (len(whole) > _MAX_BARE_DIGITS or whole[0] == "0"):
            return words.one_by_one(whole)
        if match["stray"] or len(whole) > _MAX_DIGITS or (match["before"] and match["after"]):
            raise UnsureError
        if is_bare and int(whole) in _YEARS and self._year.match(match.string, match.end()):
            return words.whole(whole, "numbering-year")
        number = self._with_fractions(whole, fractions)
        if sign in self._names:
            number = self._with_name(number, sign, scale, whole, fractions)
        elif scale:
            raise UnsureError
        elif sign:
            value = float(f"0{whole}.{''.join(fractions)}0")
            number = words.amount(value, sign).replace("{}", self._before_noun(number))
        return f"{words.minus} {number}" if match["minus"] or match["debt"] else number

    def _with_fractions(self, whole: str, fractions: list[str]) -> str:
        words = self._words
        if len(fractions) < 2:
            return words.decimal(whole, *fractions) if fractions else words.whole(whole)
        if not self._english:  # a version or a section
            raise UnsureError
        return " point ".join([whole and words.whole(whole), *map(words.one_by_one, fractions)])

    def _with_name(
        self, number: str, sign: str, scale: str, whole: str, fractions: list[str]
    ) -> str:
        """`number` has the words for `whole` and `fractions`."""
        if scale:
            if self._english and len(scale) < 3:
                scale = _SCALE_LETTERS[scale[0].lower()]
            of = self._language.of if len(scale) > len("mille") else ""
            return self._named(f"{self._before_noun(number)} {scale} {of}", sign)
        if sign[-1] in "$€£" and list(map(len, fractions)) == [2]:
            return self._money(sign, whole or "0", fractions[0])
        return self._named(number, sign)

    def _before_noun(self, number: str) -> str:
        return (number == self._words.whole("1") and self._language.one) or number

    def _named(self, number: str, sign: str) -> str:
        name = self._names[sign].split("/")[0 if number == self._words.whole("1") else -1]
        return (name if "{}" in name else f"{{}} {name}").format(self._before_noun(number))

    def _money(self, sign: str, units: str, cents: str) -> str:
        amount = self._named(self._words.whole(units), sign)
        if cents == "00":
            return amount
        change = self._named(self._words.whole(cents), "¢")
        if sign == "£" and self._english:
            change = "one penny" if cents == "01" else f"{self._words.whole(cents)} pence"
        return f"{amount} {change}" if int(units) else change

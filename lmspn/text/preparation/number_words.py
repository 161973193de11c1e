"""Says numbers and amounts by the rules of CLDR, through ICU."""

import re
from functools import cache, cached_property, lru_cache

from icu4py.messageformat import MessageFormat

from lmspn.errors import LmspnError
from lmspn.text.preparation.languages import LANGUAGES, Language

# ICU cannot be asked: for a language that it lacks, it speaks that of the user's system.
_IN_CLDR = re.compile(
    "af|ak|am|ar|az|be|bg|bs|ca|cs|cy|da|de|ee|el|en|eo|es|et|fa|ff|fi|fil|fo|fr|ga|he|hi|hr|hu|hy"
    "|id|is|it|ja|ka|kk|kl|km|ko|ky|lb|lo|lt|lv|mk|ms|mt|my|nb|ne|nl|nn|no|pl|pt|qu|ro|ru|se|sk|sl"
    "|sq|sr|su|sv|sw|ta|th|tr|uk|vi|yue|zh"
)
_SAME_AS = {"iw": "he", "kz": "kk", "sh": "hr", "sr": "sr_Latn"}
_IN_HUNDREDTHS = ("kk", "ky", "ru")  # the others say a fraction digit by digit
_MAX_HUNDREDTHS_DIGITS = 8  # ICU takes them as a float

_UNITS = {"%": "percent", "‰": "permille", "°": "degree"}
_SIGNS = "$:USD €:EUR £:GBP ¥:JPY ₹:INR ₽:RUB ₺:TRY ₩:KRW ₴:UAH ₫:VND ฿:THB ₪:ILS R$:BRL US$:USD"
_LOCAL_CURRENCIES = "ARS AUD CAD CLP CNY COP CZK DKK HKD HUF IDR MXN NOK NZD PLN SEK TWD UYU"
_DIGITS = re.compile(r"\d(?:[\d\W]*\d)?")


class UnsureError(Exception):
    """The number cannot be read with confidence."""


@cache
def _format(style: str, locale: str) -> MessageFormat:
    return MessageFormat(f"{{n,{style}}}", locale)


def has_number_words(code: str) -> bool:
    return bool(_IN_CLDR.fullmatch(_SAME_AS.get(code, code).partition("_")[0]))


class NumberWords:
    def __init__(self, code: str) -> None:
        self._locale = _SAME_AS.get(code, code)
        self._base = self._locale.partition("_")[0]
        self._language = LANGUAGES.get(self._base, Language())
        if not has_number_words(code):
            raise LmspnError(
                f"numbers cannot be read in the language {code!r}. "
                "Give a code such as de or pt_BR, or --keep-digits."
            )
        self.whole = lru_cache(maxsize=1 << 14)(self._whole)
        *_, self.group, self.point = [",", *re.findall(r"\D", self._written("", 1234567.5))]
        self.has_ordinal_stops = _format("ordinal", self._locale).format({"n": 3}) == "3."

    def _written(self, skeleton: str, number: float) -> str:
        return _format(f"number,::latin {skeleton}", self._locale).format({"n": number})

    def _said(self, number: float, rules: str = "numbering") -> str:
        rules = self._language.rules.get(rules, rules)
        words = _format(f"spellout,%spellout-{rules}", self._locale).format({"n": number})
        if _DIGITS.search(words):  # past the end of the rules
            raise UnsureError
        words = words.replace("\xad", "")
        for fault, mended in self._language.mends.items():
            words = re.sub(fault, mended, words)
        return words

    def _whole(self, digits: str, rules: str = "numbering") -> str:
        """`rules` may also be `numbering-year`, `ordinal` or one of CLDR's inflected ordinals."""
        return self._said(int(digits), rules)

    def one_by_one(self, digits: str) -> str:
        return " ".join(map(self.whole, digits))

    def decimal(self, whole: str, fraction: str) -> str:
        if self._base in _IN_HUNDREDTHS:
            if len(whole + fraction) > _MAX_HUNDREDTHS_DIGITS:
                raise UnsureError
            return self._said(float(f"0{whole}.{fraction}"))
        return f"{whole and self.whole(whole)} {self.decimal_word} {self.one_by_one(fraction)}"

    @cached_property
    def decimal_word(self) -> str:
        return self._between(self._said(8), self._said(8.7), self._said(7))

    @cached_property
    def minus(self) -> str:
        return self._between("", self._said(-7), self._said(7))

    @staticmethod
    def _between(start: str, words: str, end: str) -> str:
        if not (words.startswith(start) and words.endswith(end)):
            raise UnsureError
        return words[len(start) : len(words) - len(end)]

    @cached_property
    def local_signs(self) -> dict[str, str]:
        """The currency of each sign that has a meaning of its own here, as $ has in Mexico."""
        signs = {
            _DIGITS.sub("", self._written(f"currency/{code}", 1)).strip(): code
            for code in _LOCAL_CURRENCIES.split()
        }
        return {sign: code for sign, code in signs.items() if sign != code and len(sign) < 4}

    @cached_property
    def signs(self) -> dict[str, str]:
        """The unit that each sign stands for, as ICU names it."""
        currencies = dict(pair.split(":") for pair in _SIGNS.split()) | self.local_signs
        return {sign: f"unit/{unit}" for sign, unit in _UNITS.items()} | {
            sign: f"currency/{code}" for sign, code in currencies.items()
        }

    @cached_property
    def scale_words(self) -> set[str]:
        """Those for thousands, millions and so on, in full and cut short."""
        return {
            _DIGITS.sub("", self._written(f"compact-{length}", count * 10**power)).strip("\xa0 .")
            for length in ("long", "short")
            for count in (1, 2, 5)
            for power in (3, 4, 6, 8, 9, 12)
        } - {""}

    def amount(self, number: float, sign: str) -> str:
        """The sign's name as it goes with this number, which `{}` stands for."""
        written = self._written(f"{self.signs[sign]} unit-width-full-name .##", number)
        name = _DIGITS.sub(" {} ", written.lstrip("₺"), count=1)  # Turkish has both sign and name
        if "{}" not in name or not any(map(str.isalpha, name)):
            raise UnsureError
        return name

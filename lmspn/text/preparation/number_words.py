"""Says numbers and amounts by the rules of CLDR, through ICU."""

import re
from functools import cache, cached_property, lru_cache

from icu4py.messageformat import MessageFormat
from num2words import CONVERTER_CLASSES, num2words

from lmspn.errors import LmspnError

# ICU cannot be asked: for a language that it lacks, it speaks that of the user's system.
_IN_CLDR = re.compile(
    "af|ak|am|ar|az|be|bg|bs|ca|cs|cy|da|de|ee|el|en|eo|es|et|fa|ff|fi|fil|fo|fr|ga|he|hi|hr|hu|hy"
    "|id|is|it|ja|ka|kk|kl|km|ko|ky|lb|lo|lt|lv|mk|ms|mt|my|nb|ne|nl|nn|no|pl|pt|qu|ro|ru|se|sk|sl"
    "|sq|sr|su|sv|sw|ta|th|tr|uk|vi|yue|zh"
)
# CLDR lacks these, or has faults in their whole numbers. English keeps its "hundred and one".
_BY_NUM2WORDS = re.compile("az|be|bn|ce|cs|cy|en|kn|lv|ro|sk|sl|sr_Latn|te|tet|tg")
_SAME_AS = {"iw": "he", "kz": "kk", "sr": "sr_Latn"}
_IN_HUNDREDTHS = ("kk", "ky", "ru")  # the others say a fraction digit by digit
_MAX_HUNDREDTHS_DIGITS = 8  # ICU takes them as a float
_AS_RECOGNISERS_WRITE = {"zh": {0x3007: "零"}, "ja": {0x3007: "零", 0x30FB: "点"}}

_UNITS = {"%": "percent", "‰": "permille", "°": "degree"}
_SIGNS = "$:USD €:EUR £:GBP ¥:JPY ₹:INR ₽:RUB ₺:TRY ₩:KRW ₴:UAH ₫:VND ฿:THB ₪:ILS R$:BRL US$:USD"
_LOCAL_CURRENCIES = "ARS AUD CAD CLP CNY COP CZK DKK HKD HUF IDR MXN NOK NZD PLN SEK TWD UYU"
_DIGITS = re.compile(r"\d(?:[\d\W]*\d)?")


class UnsureError(Exception):
    """The number cannot be read with confidence."""


@cache
def _format(style: str, locale: str) -> MessageFormat:
    return MessageFormat(f"{{n,{style}}}", locale)


class NumberWords:
    def __init__(self, code: str) -> None:
        self._locale = _SAME_AS.get(code, code)
        self._base = self._locale.partition("_")[0]
        self._num2words = None
        if _BY_NUM2WORDS.fullmatch(self._base) or _BY_NUM2WORDS.fullmatch(self._locale):
            self._num2words = code if code in CONVERTER_CLASSES else self._base
        elif not _IN_CLDR.fullmatch(self._base):
            raise LmspnError(
                f"numbers cannot be read in the language {code!r}. "
                "Give a code such as de or pt_BR, or --keep-digits."
            )
        self.whole = lru_cache(maxsize=1 << 14)(self._whole)
        *_, self.group, self.point = [",", *re.findall(r"\D", self._written("", 1234567.5))]
        self.has_ordinal_stops = bool(_IN_CLDR.fullmatch(self._base)) and (
            _format("ordinal", self._locale).format({"n": 3}) == "3."
        )

    def _written(self, skeleton: str, number: float) -> str:
        return _format(f"number,::latin {skeleton}", self._locale).format({"n": number})

    def _said(self, number: float, rules: str = "numbering") -> str:
        if not _IN_CLDR.fullmatch(self._base):
            raise UnsureError
        words = _format(f"spellout,%spellout-{rules}", self._locale).format({"n": number})
        if _DIGITS.search(words):  # past the end of the rules
            raise UnsureError
        return words.replace("\xad", "").translate(_AS_RECOGNISERS_WRITE.get(self._base, {}))

    def _whole(self, digits: str, rules: str = "numbering") -> str:
        """`rules` may also be `numbering-year`, `ordinal` or one of CLDR's inflected ordinals."""
        if self._num2words is None:
            return self._said(int(digits), rules)
        kind = {"numbering": "cardinal", "numbering-year": "year"}.get(rules, rules)
        try:
            return str(num2words(int(digits), lang=self._num2words, to=kind))
        except Exception:  # it lacks large numbers in many languages, each in its own way
            raise UnsureError from None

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

"""Reads the English forms that are more than a number: dates, times, fractions and the like."""

import re
from collections.abc import Callable

from lmspn.text.preparation.number_words import NumberWords, UnsureError

_MONTHS = "January February March April May June July August September October November December"
_NAMES = _MONTHS.split()
_NUMBER_OF = {name[:3].lower(): number for number, name in enumerate(_NAMES, 1)}
_MONTH = rf"(?P<month> {'|'.join(_NAMES)} | (?:{'|'.join(_NUMBER_OF)}|sept) \b \.? ) (?!\w)"
_DAY = r"(?: 3[01] | [12]\d | 0?[1-9] )"
_ENDING = "(?:st|nd|rd|th)"
_DAYS = rf"""(?P<day> {_DAY} ) (?P<ending> {_ENDING} )?
    (?: (?: - | [ ]?\u2013[ ]? | [ ]to[ ] ) (?P<last> {_DAY} ) {_ENDING}? )? \b"""
_YEAR_FOLLOWS = re.compile(r",? ?-?\d{4}\b")
_LEADS_TO_DATE = re.compile(
    r"(?i)\b(on|by|since|until|till|from|before|after|due|dated|\w+day,?) $"
)
_ALSO_A_WORD = re.compile(r"may|MAY|march|MARCH|mar|MAR")
_DENOMINATORS = {"2": "half", "4": "quarter"}


class EnglishForms:
    def __init__(self, words: NumberWords, region: str) -> None:
        self._words, self._region = words, region
        forms: dict[str, Callable[[re.Match[str]], str]] = {
            r"(?: \b(?-i:No)\.[ ]? | (?<!\S)\# ) (?=\d)": lambda _: "number ",
            r"\b (?:1-)? (?:\d{3}[- ])? \d{3}-\d{4} (?<!00) \b": self._telephone,
            r"\b (\d{4}) ([-/.]) (\d\d?) \2 (\d\d?) \b (?![-/.]\d)": self._year_first,
            r"(?<![\w/.-]) (\d\d?) ([-/.]) (\d\d?) \2 (\d{4} | (?<!\.)\d\d) \b": self._year_last,
            rf"""(?P<the> \bthe[ ] )? (?<![\w$€£.,:/]) {_DAYS} (?: [ ]of[ ] | [ -] )
                {_MONTH} (?![ ]\d\d?(?:{_ENDING}|,[ ]\d{{4}}))""": self._named_date,
            rf"""(?<!\bin[ ]) \b {_MONTH} [ ] (?P<the> the[ ] )?
                {_DAYS} (?![,.:]\d|%)""": self._named_date,
            r"\b (\d{3}0 | [1-9]0) '?(?-i:s) \b": self._decade,
            rf"""(?<![\d/.,]) (\d+[ -]+)? (\d\d?) [/\u2044] (\d{{1,4}})
                ({_ENDING}s?\b)? (?![\d/])""": self._part,
            r"(?<![\d:]) (2[0-4]|[01]?\d):([0-5]\d) (?![:\d]) (?=([ ]?[ap]\.?m\b)?)": self._time,
            r"([$€£]) (\d[\d,.]{0,20}) [-\u2013] \1? (?=\d)": lambda m: f"{m[2]} to {m[1]}",
        }
        flags = re.VERBOSE | re.IGNORECASE
        self._forms = [(re.compile(pattern, flags), read) for pattern, read in forms.items()]

    def __call__(self, text: str) -> str:
        for pattern, read in self._forms:
            text = pattern.sub(read, text)
        return text

    def _telephone(self, match: re.Match[str]) -> str:
        return self._words.one_by_one(re.sub(r"\D", "", match[0]))

    def _ordinal(self, digits: str) -> str:
        return self._words.whole(digits, "ordinal")

    def _date(self, day: str, month: str, year: str, is_day_first: bool) -> str:
        if not (1 <= int(month) <= 12 and 1 <= int(day) <= 31):
            raise UnsureError
        name, nth = _NAMES[int(month) - 1], self._ordinal(day)
        year = f"oh {year[1]}" if year[0] == "0" and len(year) == 2 else year
        return f"the {nth} of {name} {year}" if is_day_first else f"{name} {nth} {year}"

    def _year_first(self, match: re.Match[str]) -> str:
        return self._date(match[4], match[3], match[1], False)

    def _year_last(self, match: re.Match[str]) -> str:
        first, _, second, year = match.groups()
        if (
            int(second) > 12
            or int(first) == int(second)
            or (self._region == "US" and int(first) < 13)
        ):
            return self._date(second, first, year, False)
        if int(first) > 12 or self._region in ("AU", "GB", "IE", "IN", "NZ"):
            return self._date(first, second, year, True)
        raise UnsureError

    def _named_date(self, match: re.Match[str]) -> str:
        text, start = match.string, match.start()
        if _ALSO_A_WORD.fullmatch(match["month"]) and not (
            match["ending"]
            or _YEAR_FOLLOWS.match(text, match.end())
            or _LEADS_TO_DATE.search(text, max(start - 12, 0), start)
        ):
            return match[0]  # as in "only 5 may enter"
        name = _NAMES[_NUMBER_OF[match["month"][:3].lower()] - 1]
        days = " to ".join(map(self._ordinal, filter(None, match.group("day", "last"))))
        if match.start("month") < match.start("day"):
            return f"{name} {match['the'] or ''}{days}"
        return f"{match['the'] or 'the '}{days} of {name}"

    def _decade(self, match: re.Match[str]) -> str:
        return re.sub("y$", "ie", self._words.whole(match[1], "numbering-year")) + "s"

    def _part(self, match: re.Match[str]) -> str:
        whole, top, bottom, ending = match.groups()
        if f"{top}/{bottom}" in ("24/7", "9/11", "50/50", "20/20"):
            return f"{whole or ''} {top} {bottom} "
        # Otherwise 3/7 may be a date or a score.
        is_part_of = match.string.startswith(" of ", match.end())
        is_sure = ending or whole or is_part_of or "/" not in match[0]
        if not 0 < int(top) < int(bottom) or not (is_sure or int(bottom) in (2, 3, 4, 8, 16, 32)):
            raise UnsureError
        part = _DENOMINATORS.get(bottom) or self._ordinal(bottom).removeprefix("one ")
        article = "an" if part[0] == "e" else "a"
        words = f"{article} {part}" if int(top) == 1 else f"{self._words.whole(top)} {part}s"
        return f"{whole} and {words} " if whole else f" {words} "

    def _time(self, match: re.Match[str]) -> str:
        hour, minute = self._words.whole(match[1]), self._words.whole(match[2])
        if match[2] == "00":
            return f" {hour} " if match[3] else f" {hour} o'clock "
        return f" {hour} oh {minute} " if match[2][0] == "0" else f" {hour} {minute} "

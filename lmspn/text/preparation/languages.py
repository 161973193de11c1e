"""What CLDR does not know of a language: its ordinals as written, its signs as said, its faults."""

# ruff: noqa: RUF001
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Language:
    """A name is `singular/plural`, and follows its number unless `{}` marks the number's place."""

    # Patterns of a number with its ending, and the CLDR rules that say it. The first to match wins.
    ordinals: Mapping[str, str] = field(default_factory=dict)
    one: str = ""  # before a noun, if it differs from the number
    names: Mapping[str, str] = field(default_factory=dict)  # CLDR's are long: "US dollars"
    of: str = ""  # between millions and their currency
    year: str = "(?!)"  # a pattern of what follows a number that is said as a year
    unsure: str = "(?!)"  # a pattern of numbers whose words depend on the grammar around them
    rules: Mapping[str, str] = field(default_factory=dict)  # CLDR's, to use in place of others
    mends: Mapping[str, str] = field(default_factory=dict)  # patterns of faults in CLDR's words


def _names(words: str) -> dict[str, str]:
    return dict(zip("&$€£¢°", words.split(","), strict=True))


def _genders(masculine: str, feminine: str) -> dict[str, str]:
    return {
        rf"(\d+)(?:{feminine})": "ordinal-feminine",
        rf"(\d+)(?:{masculine})": "ordinal-masculine",
    }


def _after(words: str) -> str:
    return "(?i:" + "|".join(rf"(?<=\b{word} )" for word in words.split()) + ")"


ORDINAL_STOP = "\ue000"  # stands for the stop of `3. Mai`, which ends no sentence
_IBERIAN = _genders(r"\.?º", r"\.?ª")
_SLAVIC_YEAR = r"\d{4} ?(?:г\b|гг\b|год|року|році|рік|р\b|r\b|rok)"
_SLOVENE_UNITS = "ena|dva|tri|štiri|pet|šest|sedem|osem|devet"

LANGUAGES = {
    "en": Language(
        {r"(\d+(?:,\d{3})*)(?i:st|nd|rd|th)": "ordinal"},
        names=_names("and,dollar/dollars,euro/euros,pound/pounds,cent/cents,degree/degrees")
        | {"¥": "yen", "₹": "rupee/rupees", "US$": "dollar/dollars"},
        year="",
        rules={"numbering": "numbering-verbose", "ordinal": "ordinal-verbose"},  # "hundred and one"
        mends={r"(?<=^two thousand) (?=\w{3,5}$)(?!and)": " and "},  # in years too
    ),
    "de": Language(
        {
            _after("am im vom zum zur beim dem den des ab seit bis")
            + rf"(\d+){ORDINAL_STOP}": "ordinal-n",
            _after("der die das") + rf"(\d+){ORDINAL_STOP}": "ordinal",
        },
        "ein",
        _names("und,Dollar,Euro,Pfund,Cent,Grad") | {"%": "Prozent"},
        year="",
    ),
    "es": Language(
        _IBERIAN,
        "un",
        _names("y,dólar/dólares,euro/euros,libra/libras,céntimo/céntimos,grado/grados"),
        of="de",
    ),
    "fr": Language(
        _genders("er|i?ème|e", "[eè]?re"),
        names=_names("et,dollar/dollars,euro/euros,livre/livres,centime/centimes,degré/degrés"),
        of="de",
    ),
    "it": Language(
        _genders("º", "ª"),
        "un",
        _names("e,dollaro/dollari,euro,sterlina/sterline,centesimo/centesimi,grado/gradi")
        | {"%": "per cento"},
        of="di",
    ),
    "nl": Language(
        {r"(\d+)(?:ste|de|e)": "ordinal"},
        names=_names("en,dollar,euro,pond,cent,graad/graden"),
        year="",
    ),
    "pt": Language(
        _IBERIAN,
        names=_names("e,dólar/dólares,euro/euros,libra/libras,centavo/centavos,grau/graus")
        | {"R$": "real/reais", "US$": "dólar/dólares"},
        of="de",
    ),
    "ar": Language(names={"%": "بالمئة"}),
    "ko": Language(names={"%": "퍼센트", "₩": "원"}),
    "ru": Language(
        {
            _after("в о") + r"(\d{4})(?= году)": "ordinal-masculine-prepositional",
            r"(\d{4})(?= году)": "ordinal-masculine-dative",
            r"(\d{4})(?= года)": "ordinal-masculine-genitive",
            r"(\d{4})(?= год\b)": "ordinal-masculine",
        },
        unsure=_SLAVIC_YEAR,
    ),
    "vi": Language(names={"%": "phần trăm", "₫": "đồng"}),
    "zh": Language(names={"%": "百分之{}", "¥": "元"}, year=" ?年", mends={"〇": "零"}),
    "ja": Language(mends={"〇": "零", "・": "点"}),
    "az": Language(
        mends={
            "atmış": "altmış",
            "səqsən": "səksən",
            "bir yüz": "yüz",
            "(^|milyon |milyard )bir min": r"\1min",
        }
    ),
    "be": Language(unsure=_SLAVIC_YEAR, mends={"i": "і", "(?<=ць)дзесят": "дзясят"}),
    "cs": Language(
        mends={
            "^(minus )?jedna tisíc": r"\1tisíc",
            "jedna tisíc": "jeden tisíc",
            "dvě tisíc": "dva tisíc",
            "jeden$": "jedna",
            "ión": "ion",
            "jeden miliarda": "jedna miliarda",
        }
    ),
    "lv": Language(mends={"viens tūkstoši": "viens tūkstotis"}),
    "ro": Language(
        mends={
            "patrusprezece": "paisprezece",
            "șase(?=sprezece|zeci)": "șai",
            "una (?=sută|mie)": "o ",
            "una (?=mii)": "unu ",
            "^unu (?=mili)": "un ",
            r"(zeci|zeci și \w+|sută|sute) (?=mii|mili)": r"\1 de ",
        }
    ),
    "sk": Language(
        mends={
            "jednasto": "sto",
            "^(mínus )?jedna tisíc": r"\1tisíc",
            "jedna tisíc": "jeden tisíc",
            "jeden miliarda": "jedna miliarda",
            "dva miliardy": "dve miliardy",
        }
    ),
    "sl": Language(
        unsure=r"\d(?:[. ]?\d){6}",  # CLDR's millions are Croatian
        mends={
            "dvjesto": "dvesto",
            "šesto": "šeststo",
            "dvije": "dva",
            "tisuć.": "tisoč",
            "dvaset": "dvajset",
            "štrinajst": "štirinajst",
            "asemnajst": "osemnajst",
            rf"(\w+(?:deset|jset)) ({_SLOVENE_UNITS})\b": r"\2in\1",
        },
    ),
    "sr": Language(
        unsure=r"\d(?:[. ]?\d){9}",  # CLDR does not inflect milliards
        mends={
            "(?<=deset) i ": " ",
            "jedna hiljadu": "jedna hiljada",
            r"\b(dve|tri|četiri) hiljada": r"\1 hiljade",
            r"(?<!jedan) milion\b": " miliona",
        },
    ),
    **dict.fromkeys(("da", "nb", "no", "sv"), Language(year="")),
    **dict.fromkeys(("pl", "uk"), Language(unsure=_SLAVIC_YEAR)),
}

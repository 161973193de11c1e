"""Whether two spellings are of the same sounds, so that text alone may put one for the other."""

import re
from collections.abc import Callable

from rapidfuzz.distance import Indel

from lmspn.text.rarity import UNLISTED, Rarity
from lmspn.text.words import UNSPACED, Words
from rescoring.glossary.pronouncing import Phones, is_in_dictionary, pronunciations
from rescoring.glossary.sounds import sounds_of_phrase

_SHORTEST_GUESS = 5  # letters. A shorter unknown word may well be an abbreviation or a code
_FARTHEST_GUESS = 0.25  # of the letters. Two drugs can have the same consonants
_SHORTEST_CHINESE = 3  # characters. Two often match across the boundary of ordinary words

_VOWELS = "aeiou\u00e6\u0251\u0254\u0259\u025b\u026a\u028a\u028c"
_R_VOWEL, _SCHWA, _R = "\u025a", "\u0259", "\u0279"
# Dictionaries differ in how they write weak vowels, and the vowel of "caught".
_SAME = {"\u026a": _SCHWA, "\u028c": _SCHWA, "\u0254": "\u0251"}
# Voicing aside. Names often spell a t as th.
_CONSONANTS = str.maketrans("bd\u0261vz\u0292\u00f0\u03b8\u014b", "ptkfs\u0283ttn", "\u0361jw")
_REPEATED_CONSONANT = re.compile(r"([^V])(?=\1)")


def sound_the_same(heard: Words, entry: Words, rarity: Rarity) -> bool:
    """A known word must sound just the same. An unknown one's vowels can only be guessed."""
    if UNSPACED.search("".join(entry)):
        return rarity.language == "zh" and _have_same_tones(heard, entry)
    if "".join(heard) == "".join(entry):
        return True
    if len(heard) == len(entry) > 1:
        pairs = zip(heard, entry, strict=True)
        return all(sound_the_same((old,), (new,), rarity) for old, new in pairs)
    old, new = sounds_of_phrase(heard), sounds_of_phrase(entry)
    are_known = all(is_known(word, rarity) for word in heard)
    if not are_known and len(old.letters) < _SHORTEST_GUESS:
        return False
    if rarity.language != "en":  # there are only the letters to go by
        return not are_known and old.spoken == new.spoken
    if len(heard) > len(entry) == 1 and not is_in_dictionary(entry[0]):
        # A recogniser breaks a word that it lacks into words that it has.
        return old.broad == new.broad or _share(_skeleton, heard, entry)
    if are_known:
        return _share(_exact, heard, entry)
    distance = Indel.normalized_distance(old.spoken, new.spoken)
    return distance == 0 or (distance <= _FARTHEST_GUESS and _share(_skeleton, heard, entry))


def is_known(word: str, rarity: Rarity) -> bool:
    return rarity[word] < UNLISTED or (rarity.language == "en" and is_in_dictionary(word))


def _share(key: Callable[[Phones], str], heard: Words, entry: Words) -> bool:
    return not set(map(key, pronunciations(heard))).isdisjoint(map(key, pronunciations(entry)))


def _exact(phones: Phones) -> str:
    return "".join(_SAME.get(phone, phone) for phone in phones).replace(_R_VOWEL, _SCHWA + _R)


def _skeleton(phones: Phones) -> str:
    """The consonants, and a V for each syllable."""
    marks = ("V" + _R if x == _R_VOWEL else "V" if x[0] in _VOWELS else x for x in phones)
    return _REPEATED_CONSONANT.sub("", "".join(marks).translate(_CONSONANTS))


def _have_same_tones(heard: Words, entry: Words) -> bool:
    from pypinyin import Style, lazy_pinyin

    old, new = (lazy_pinyin("".join(words), Style.TONE3) for words in (heard, entry))
    return len(entry) >= _SHORTEST_CHINESE and old == new

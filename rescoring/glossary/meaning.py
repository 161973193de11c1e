"""The changes that would alter what was said, however like an entry the words are."""

import re

from rapidfuzz.distance import Prefix

from lmspn.text.words import Words
from rescoring.glossary.sounds import sounds_of_phrase

_DIGITS = re.compile(r"\d+")
_NUMBER = re.compile(
    r"""(?: zero | one | two | three | five | nine | twelve | half
        | first | second | third | fifth | eighth | ninth | twelfth
        | (?: four | six | seven | eight | ten | eleven | hundred | thousand | (?:m|b|tr)illion
            | (?:thir|four|fif|six|seven|eigh|nine)teen ) (?:th)?
        | (?:twen|thir|for|fif|six|seven|eigh|nine) t (?:y|ieth) ) s?
    | x{0,3} (?: ix | iv | v?i{1,3} | v ) | x+""",
    re.VERBOSE,
)
_NEGATION = re.compile(r"no|not|non|nor|never|neither|none|without|anti|cannot|\w+n't")
# Two words that differ only in these are opposites, or at least two things.
_PREFIXES = (
    "a ab ad an ana ante anti cata de di dis down dys em en endo eu ex exo extra hetero homo hyper "
    "hypo il im in infra inter intra ir macro mal micro mis mono multi non over poly post pre pro "
    "re semi sub super supra tri un under uni up"
)
_PAIRS = [("hypo", "hyper"), ("inter", "intra"), ("micro", "macro"), ("endo", "exo")]
_OPPOSITES = [*_PAIRS, *(pair[::-1] for pair in _PAIRS)]  # whatever follows them
_SHORTEST_STEM = 4
_INFLECTION = re.compile("i?e?[sd]|ing|e?rs?|l?y|i?a?ns?")
_INSIDE_A_PATH = re.compile(r"\w[./\\@_&:+=#~]+\w")
_BEFORE_A_PATH = re.compile(r"(?:[/\\@_#$~=&]|(?<![\w-])-+|(?<!\.)\.)$")
_AFTER_A_PATH = re.compile(r"[/\\@_=&+#]|\(\)")
_VOWEL = re.compile("[aeiouy]")


def differing(heard: Words, entry: Words) -> tuple[Words, Words]:
    """Without the words at either end that are already right."""
    for edge, rest in ((0, slice(1, None)), (-1, slice(-1))):
        while heard and entry and heard[edge] == entry[edge]:
            heard, entry = heard[rest], entry[rest]
    return heard, entry


def is_in_a_path(text: str, start: int, end: int, spelling: str) -> bool:
    """Or in an address, a flag or a formula such as P&L. The entry may itself be one."""
    written = text[start:end]
    if _INSIDE_A_PATH.search(written) and written.lower() != spelling.lower():
        return True
    before, after = text[max(start - 3, 0) : start], text[end : end + 2]
    has_lead = bool(_BEFORE_A_PATH.search(before)) and not spelling.startswith(before[-1])
    return has_lead or bool(_AFTER_A_PATH.match(after))


def is_abbreviation(word: str) -> bool:
    """As it is written among words in lower case: SSH, LLMs, ssh."""
    capitals = sum(map(str.isupper, word))
    return word.isascii() and (capitals > max(len(word) / 2, 1) or not _VOWEL.search(word.lower()))


def has_weighty_word(words: Words) -> bool:
    """A number in words, or a negation."""
    return any(_NUMBER.fullmatch(word) or _NEGATION.fullmatch(word) for word in words)


def changes_meaning(heard: Words, entry: Words, language: str | None) -> bool:
    """Of the words that differ. Spaces and hyphens alone change none."""
    if _DIGITS.findall(" ".join(heard)) != _DIGITS.findall(" ".join(entry)):
        return True
    old, new = sounds_of_phrase(heard).letters, sounds_of_phrase(entry).letters
    if old == new:
        return heard[-1].endswith("'s") != entry[-1].endswith("'s")
    if _DIGITS.search(old) or (has_weighty_word(heard) and has_weighty_word(entry)):
        return True
    if any(old.startswith(a) and new.startswith(b) for a, b in _OPPOSITES):
        return True
    stems = _stems(old) | {heard[-1]}
    return not stems.isdisjoint(_stems(new)) or _is_inflected(old, new, language)


def _stems(letters: str) -> set[str]:
    stems = {letters.removeprefix(prefix) for prefix in ("", *_PREFIXES.split())}
    return {stem for stem in stems if len(stem) >= _SHORTEST_STEM}


def _is_inflected(heard: str, entry: str, language: str | None) -> bool:
    stem = Prefix.similarity(heard, entry)
    if stem < min(len(entry), 3):
        return False
    if language != "en":  # only the ending differs
        return stem >= max(len(heard) - 3, len(entry) - 2)
    return stem >= len(entry) - 1 and bool(_INFLECTION.fullmatch(heard, stem))

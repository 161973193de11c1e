"""Takes the rare terms out of prose, such as slides or notes."""

import re
from collections.abc import Iterator, Sequence

from lmspn.text.language import rarity_for
from lmspn.text.rarity import Rarity
from lmspn.text.words import UNSPACED, keys_of, keys_of_all, pieces_of
from rescoring.glossary.lines import head_of, is_rule, without_asides
from rescoring.glossary.meaning import is_in_a_path

# As rarities.
_NAME = 8.0  # a commoner word is no part of a name, whatever its capitals
_RARE_NAME, _RARE_WORD = 12.0, 15.0
_GRAMMAR = 7.0  # a commoner word marks a sentence
_SHORT_SENTENCE, _LONG_SENTENCE = 4, 10  # words: with a full stop, and without
_LONGEST_NAME = 4  # words


def is_prose(line: str) -> bool:
    """Not a phrase, a list of terms, a rule, nor a term and its definition."""
    if line.count(" ") < _SHORT_SENTENCE - 1 or is_rule(line):
        return False
    line = without_asides(line)
    head = head_of(line)
    words = (line if head.count(" ") >= _SHORT_SENTENCE else head).split()
    has_stop = bool(re.search(r"[a-z]{2}[.!?](\s|$)", " ".join(words)))
    if len(words) < (_SHORT_SENTENCE if has_stop else _LONG_SENTENCE):
        return False
    rarity = rarity_for(keys_of_all(words))
    return 5 * sum(word.islower() and rarity[word] < _GRAMMAR for word in words) >= len(words)


def terms_of(lines: Sequence[str]) -> list[str]:
    """Rare words, and runs of capitalised words that hold one."""
    rarity = rarity_for(keys_of_all(word for line in lines for word in line.split()))
    found: dict[tuple[str, ...], str] = {}
    for term in (term for line in lines for term in _terms(line, rarity)):
        if term.islower() or keys_of(term) not in found:  # a capital may only begin a sentence
            found[keys_of(term)] = term
    return list(found.values())


def _terms(line: str, rarity: Rarity) -> Iterator[str]:
    names: list[list[tuple[int, int]]] = []  # runs of words
    for key, start, end in pieces_of(line):
        end -= 2 * key.endswith("'s")
        word, doubt = line[start:end], rarity[key.removesuffix("'s")]
        if (
            len(word) < 2
            or UNSPACED.match(key)
            or word[0].isdigit()
            or is_in_a_path(line, start, end, "")
        ):
            continue
        opens_sentence = not re.search(r"[\w,]\s*$", line[max(start - 3, 0) : start])
        if word.islower():
            if min(doubt, rarity[key.removesuffix("s")]) > _RARE_WORD:
                yield word
        elif doubt > (_RARE_NAME if opens_sentence else _NAME):
            if not names or line[names[-1][-1][1] : start] not in (" ", "-"):
                names.append([])
            names[-1].append((start, end))
    for run in names:
        for part in [run] if len(run) <= _LONGEST_NAME else [[span] for span in run]:
            name = line[part[0][0] : part[-1][1]]
            if max(map(rarity.__getitem__, keys_of(name))) >= _RARE_NAME:
                yield name

"""How English words are said: from gruut's dictionary, or else by its model of spelling."""

import sqlite3
from base64 import b64decode, b64encode
from contextlib import closing
from functools import cache, lru_cache
from itertools import islice, product
from threading import Lock
from typing import Any

from anyascii import anyascii

from lmspn.text.words import Words

Phones = tuple[str, ...]  # in the IPA, with no stress

_WINDOW = 3  # letters on either side, that the model sees
_MOST_VARIANTS = 8  # of a phrase
_UNSTRESSED = str.maketrans("", "", "\u02c8\u02cc")
_TAGGING = Lock()  # a tagger holds the word that it is working on


@cache
def _dictionary() -> dict[str, str]:
    """Each word's pronunciations, with | between them."""
    import gruut_lang_en

    path = gruut_lang_en.get_lang_dir() / "lexicon.db"
    query = "SELECT word, group_concat(phonemes, '|') FROM word_phonemes GROUP BY word"
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        return dict(database.execute(query))


@cache
def _tagger() -> Any:
    import gruut_lang_en
    import pycrfsuite

    tagger = pycrfsuite.Tagger()
    tagger.open(str(gruut_lang_en.get_lang_dir() / "g2p" / "model.crf"))
    return tagger


def is_in_dictionary(word: str) -> bool:
    return word in _dictionary()


def _guessed(word: str) -> str:
    letters = [b64encode(letter.encode()).decode() for letter in word if letter.isalpha()]
    features = []
    for place, letter in enumerate(letters):
        around = range(max(place - _WINDOW, 0), min(place + _WINDOW + 1, len(letters)))
        seen = {f"grapheme{n - place:+}": letters[n] for n in around if n != place}
        edges = {"begin": place == 0, "end": place == len(letters) - 1}
        features.append({"bias": 1.0, "grapheme": letter, **seen, **edges})
    with _TAGGING:
        labels = [b64decode(label).decode() for label in _tagger().tag(features)]
    return " ".join(label.replace("|", " ") for label in labels if label != "_")


@lru_cache(maxsize=1 << 16)
def _variants(word: str) -> list[Phones]:
    word = anyascii(word).lower()
    variants = (_dictionary().get(word) or _guessed(word)).translate(_UNSTRESSED)
    return [tuple(variant.split()) for variant in variants.split("|")]


def pronunciations(words: Words) -> list[Phones]:
    return [sum(parts, ()) for parts in islice(product(*map(_variants, words)), _MOST_VARIANTS)]

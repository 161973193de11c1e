"""The language of each utterance."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from lmspn.text.language import SHORT, rarity_for
from lmspn.text.rarity import Rarity
from lmspn.text.words import keys_of_all
from rescoring.data.recordings import passage_of
from rescoring.data.utterance import Utterance


def rarities_for(utterances: Sequence[Utterance]) -> list[Rarity]:
    """Of each one's language. A short one is taken to be in that of its passage."""
    texts = [keys_of_all(utterance.first_pass()) for utterance in utterances]
    passages: dict[str, list[str]] = defaultdict(list)
    for utterance, words in zip(utterances, texts, strict=True):
        passages[passage_of(utterance)] += words
    of_passage = cache(lambda name: rarity_for(passages[name]))
    return [
        of_passage(passage_of(utterance)) if len(words) < 2 * SHORT else rarity_for(words)
        for utterance, words in zip(utterances, texts, strict=True)
    ]

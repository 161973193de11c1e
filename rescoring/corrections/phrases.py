"""The phrases that a dev set's references share, and their n-gram model.

People pass weights files on, so whatever corrections store is first put to `Phrases.is_private`.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from lmspn.lm import LanguageModel
from lmspn.text.sentences import BEGIN, END, UNKNOWN
from lmspn.text.words import Words

ORDER = 3

_LONGEST = 7  # words of a phrase that may be asked about
_STOCK_WORDS = 2  # a reference this short, such as "thank you", is a phrase like any other
_WORD_DISCOUNT, _DISCOUNT = 0.45, 0.9

# How many references have each phrase. The empty phrase counts all their words and ends.
Ngrams = Mapping[str, float]


class Phrases:
    """A sentence that was said several times is one reference."""

    def __init__(self, references: Iterable[Words]) -> None:
        self.references = set(references)
        self._counts: Counter[Words] = Counter()
        for length in range(1, _LONGEST + 1):
            for reference in self.references:
                words = (BEGIN, *reference, END)
                spans = {words[n : n + length] for n in range(len(words) - length + 1)}
                # A phrase that begins with a private one is private, and need not be counted.
                self._counts.update(s for s in spans if length <= ORDER or self._counts[s[:-1]] > 1)

    def is_private(self, words: Words) -> bool:
        """Whether these words hold a whole reference, or a phrase that only one has."""
        spans = (words[begin:end] for end in range(len(words) + 1) for begin in range(end))
        return any(
            self._counts[span] == 1 or (len(span) > _STOCK_WORDS and span in self.references)
            for span in spans
        )

    def ngrams(self, even_private: bool = False) -> Ngrams:
        short = sorted(phrase for phrase in self._counts if len(phrase) <= ORDER)
        total = sum(self._counts[p] for p in short if len(p) == 1 and p != (BEGIN,))
        kept = (phrase for phrase in short if even_private or not self.is_private(phrase))
        return {"": total} | {" ".join(phrase): self._counts[phrase] for phrase in kept}


def ngram_model(ngrams: Ngrams) -> LanguageModel:
    """Interpolated Kneser-Ney. The mass of the n-grams that were left out goes to shorter ones."""
    from lmspn.ngram.model import NgramModel
    from lmspn.ngram.scratch import scratch_folder

    logprobs, backoffs = kneser_ney(ngrams)
    levels: list[list[str]] = [[] for _ in range(ORDER)]
    for phrase, log10 in logprobs.items():
        backoff = f"\t{backoffs.get(phrase, 0)}" if len(phrase) < ORDER else ""
        levels[len(phrase) - 1].append(f"{log10}\t{' '.join(phrase)}{backoff}\n")
    head = "".join(f"ngram {n}={len(lines)}\n" for n, lines in enumerate(levels, 1))
    body = "".join(f"\n\\{n}-grams:\n{''.join(lines)}" for n, lines in enumerate(levels, 1))
    with scratch_folder() as folder:
        (folder / "model").write_text(f"\\data\\\n{head}{body}\n\\end\\\n", encoding="utf-8")
        return NgramModel(folder / "model", temporary=True)


def kneser_ney(ngrams: Ngrams) -> tuple[dict[Words, float], dict[Words, float]]:
    """log10 of each n-gram's probability, and of each history's back-off."""
    raw = {tuple(key.split()): count for key, count in ngrams.items()}
    # A shorter n-gram counts the longer ones that end in it: one for each that is stored, and
    # one for each sighting that is left over.
    counts, totals = dict(raw), dict(raw)
    for phrase, count in raw.items():
        if len(phrase) > 1:
            counts[phrase[1:]] -= count - 1
            totals[phrase[1:-1]] -= count - 1
    counts = {p: max(n, 1) for p, n in counts.items() if p not in ((), (BEGIN,))}
    stored: dict[Words, float] = defaultdict(float)
    for phrase, count in counts.items():
        stored[phrase[:-1]] += count
    probabilities, left = {}, dict.fromkeys(stored, 1.0)
    for phrase, count in counts.items():
        history, discount = phrase[:-1], _DISCOUNT if phrase[1:] else _WORD_DISCOUNT
        probabilities[phrase] = (count - discount) / max(totals[history], stored[history])
        left[history] -= probabilities[phrase]
    probabilities[UNKNOWN,] = probabilities.get((UNKNOWN,), 0) + left[()]
    for phrase in sorted(counts, key=len):
        if len(phrase) > 1:
            probabilities[phrase] += left[phrase[:-1]] * probabilities[phrase[1:]]
    probabilities[BEGIN,] = 1e-99
    logprobs = {phrase: math.log10(p) for phrase, p in probabilities.items()}
    return logprobs, {history: math.log10(share) for history, share in left.items()}

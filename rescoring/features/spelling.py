"""How a decoder's labels reach the models, and how well the models cover them."""

from collections import Counter
from collections.abc import Mapping
from functools import lru_cache, partial
from itertools import filterfalse

from lmspn.errors import LmspnError
from lmspn.lm import LanguageModel
from lmspn.mixture import Mixture
from lmspn.retokenised import Retokenised
from lmspn.text.matching import WordMatcher
from lmspn.text.sentences import UNSEEN
from lmspn.text.words import UNSPACED, is_silent, spoken

_MIN_TOKENS_TO_REFUSE = 200
_PIECE_MARK = "\u2581"


class Speller:
    """Spells labels in one model's tokens."""

    def __init__(self, model: LanguageModel) -> None:
        self.model, self.matcher = model, WordMatcher(model)
        self.tokens = lru_cache(maxsize=1 << 18)(self._tokens)
        self.is_oov = lru_cache(maxsize=1 << 18)(self._is_oov)
        self.fit = lru_cache(maxsize=1 << 18)(self._fit)

    def _fit(self, label: str) -> tuple[str | None, bool, frozenset[str]]:
        """(the word, whether the model knows its tokens, the rules that spelt them)."""
        if (word := spoken(label)) is None:
            return None, False, frozenset()
        spelling = self.matcher.spell(word)
        return word, all(map(self.model.knows, spelling.tokens)), spelling.rules

    def _tokens(self, label: str) -> tuple[str, ...]:
        if (word := spoken(label)) is not None:
            return self.matcher.spell(word).tokens
        # A filler is no word, but a model that was trained on it does score it.
        return (label,) if not is_silent(label) and self.model.has_seen(label) else ()

    def _is_oov(self, label: str) -> bool:
        """Never seen in training, even if subwords can spell it."""
        return not all(map(self.model.has_seen, self.tokens(label)))

    def case_cost(self, label: str) -> float:
        return self.matcher.case_cost(word) if (word := spoken(label)) else 0.0

    def can_score(self, label: str) -> bool:
        return all(self.model.has_seen(t) or self.model.knows(t) for t in self.tokens(label))


def in_own_conventions(mixture: Mixture) -> Mixture:
    """Lets each model respell a token that was spelt for another."""

    def spell(matcher: WordMatcher, token: str) -> tuple[str, ...]:
        return (token != UNSEEN and matcher.spell(token).tokens) or (token,)

    if len(mixture.models) == 1:
        return mixture
    models = {
        name: Retokenised(m, partial(spell, WordMatcher(m))) for name, m in mixture.models.items()
    }
    return Mixture(models, mixture.shares)


class Coverage:
    """Counts the input's words that one model lacks, and the rules that matched the rest."""

    def __init__(self, name: str, speller: Speller) -> None:
        self.name, self._speller = name, speller
        self.words = 0
        self.unknown: Counter[str] = Counter()
        self.rules: Counter[str] = Counter()
        self._knows_a_word = False

    def add(self, label_counts: Mapping[str, int]) -> None:
        for label, count in label_counts.items():
            word, is_known, rules = self._speller.fit(label)
            if word is None:
                continue
            # A label in a script without spaces is as many words as the model makes of it.
            parts = self._speller.tokens(label) if UNSPACED.search(word) else ()
            self.words += count * (len(parts) or 1)
            if not is_known:
                lacked = filterfalse(self._speller.model.knows, parts) if parts else [word]
                for unknown in lacked:
                    self.unknown[unknown] += count
            elif len(word) > 1:
                self._knows_a_word = True
            for rule in rules:
                self.rules[rule] += count

    @property
    def oov_rate(self) -> float:
        return self.unknown.total() / max(self.words, 1)

    def check(self) -> None:
        """Refuse a model that plainly does not fit the text."""
        if self.oov_rate <= 0.5:
            return
        if self._holds_pieces():
            cause = "It looks like a model of subword pieces; give one of words"
        elif self.words < _MIN_TOKENS_TO_REFUSE:
            return
        elif (
            2 * sum(n for word, n in self.unknown.items() if word.isdigit()) > self.unknown.total()
        ):
            cause = "They look like word ids; give --words words.txt"
        elif any(word.startswith(_PIECE_MARK) or word.endswith("@@") for word in self.unknown):
            cause = "They look like subword pieces; join them into words"
        else:
            cause = "It was probably trained on another language or kind of token"
        examples = ", ".join(word[:30] for word, _ in self.unknown.most_common(5))
        raise LmspnError(
            f"the {self.name} model lacks {self.oov_rate:.0%} of the input's {self.words:,} words "
            f"({examples}). {cause}. --allow-oov goes on regardless."
        )

    def _holds_pieces(self) -> bool:
        has_seen = self._speller.model.has_seen
        if any(
            has_seen(_PIECE_MARK + word.lower()) or has_seen(_PIECE_MARK + word)
            for word in ("THE", *self.unknown)
        ):
            return True
        # NeMo writes piece number n as the character n + 100.
        return not self._knows_a_word and any(has_seen(chr(code)) for code in range(0x100, 0x250))

    def __str__(self) -> str:
        counts = f"{self.unknown.total():,} of {self.words:,} words"
        text = f"{self.name}: OOV rate {self.oov_rate:.2%} ({counts})"
        rules = ", ".join(f"{rule} {count:,}" for rule, count in self.rules.most_common())
        return f"{text}; scored in its own conventions: {rules}" if rules else text

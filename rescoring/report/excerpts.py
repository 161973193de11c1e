"""The parts of a transcript that a report shows: its changes, and where systems differed."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

from lmspn.text.words import UNSPACED
from rescoring.data.results import Change, RescoredLattice
from rescoring.data.timing import atoms, stretches
from rescoring.data.votes import Votes
from rescoring.evaluation.comparer import Comparer

CONTEXT = 12  # words kept on either side of a change

_MAX_CHANGES = 100  # shown of one utterance
_CLOSE_VOTE = 0.6  # a winner's share of the weight


class Token(NamedTuple):
    """A word, or one character of a script without spaces."""

    text: str
    word: int  # the place of the word that it is in
    ends_word: bool
    is_wrong: bool = False


class Stretch(NamedTuple):
    """With no `before`, its tokens are unchanged. With no `after` either, some were left out."""

    after: list[Token] | None = None
    before: list[Token] | None = None
    source: str = ""  # of the change


class Region(NamedTuple):
    lead: str  # the agreed words before it
    chosen: str
    said: dict[str, list[str]]  # the systems that said each text
    is_close: bool


def tokens_of(words: Sequence[str]) -> list[Token]:
    parts = [atoms(word) if UNSPACED.search(word) else (word,) for word in words]
    return [
        Token(text, word, n == len(in_word))
        for word, in_word in enumerate(parts)
        for n, text in enumerate(in_word, 1)
    ]


def judged(comparer: Comparer, reference: list[Token], heard: list[Token]) -> list[list[Token]]:
    """Both, with their errors marked."""
    sides = reference, heard
    places = comparer.wrong(*([token.text for token in side] for side in sides))
    return [
        [token._replace(is_wrong=n in wrong) for n, token in enumerate(side)]
        for side, wrong in zip(sides, places, strict=True)
    ]


def difference(old: list[Token], new: list[Token], changes: Sequence[Change]) -> Iterator[Stretch]:
    """The new text with each change in place, and only some context between them."""
    sources = {
        change.start + n: change.source
        for change in changes
        if change.source != "hypothesis"
        for n in range(len(change.after.split()) or 1)
    }
    found = stretches(*([token.text for token in side] for side in (old, new)))
    for is_same, was, now in islice(found, 2 * _MAX_CHANGES):
        if not is_same:
            # A deletion is known by the word that follows it.
            shown = new[now] or new[now.start : now.start + 1]
            words = [token.word for token in shown] or [new[-1].word + 1 if new else 0]
            yield Stretch(new[now], old[was], next(filter(None, map(sources.get, words)), ""))
        elif len(same := new[now]) <= 3 * CONTEXT:
            yield Stretch(same)
        else:
            yield Stretch(same[:CONTEXT] if now.start or was.start else [])
            yield Stretch()
            yield Stretch(same[-CONTEXT:] if now.stop < len(new) or was.stop < len(old) else [])
    if next(found, None):
        yield Stretch()


def regions(result: RescoredLattice, votes: Votes) -> tuple[list[Region], str]:
    """(each place where the systems differed, the agreed words after the last)."""
    lattice, arcs = result.input, result.origin[result.best_path]
    has_word = lattice.word[arcs] != 0
    spoken, found, used = arcs[has_word], [], 0

    def text(start: int, end: int) -> str:
        return " ".join(lattice.words_on(spoken[start:end]))

    for start, end, said in votes.differences(arcs, has_word):
        is_close = bool(votes.agreement[spoken[start:end]].min(initial=1) < _CLOSE_VOTE)
        rivals = _by_text(said, votes.weights)
        found.append(Region(text(used, start), text(start, end), rivals, is_close))
        used = end
    return found, text(used, len(spoken))


def _by_text(said: Mapping[str, str], weights: Mapping[str, float]) -> dict[str, list[str]]:
    """The text with the most weight comes first."""
    groups: dict[str, list[str]] = {}
    for name, text in said.items():
        groups.setdefault(text, []).append(name)
    return dict(sorted(groups.items(), key=lambda item: -sum(weights[name] for name in item[1])))

"""The groups of public transcripts that are combined: pairs, triples, fives, families and more."""

import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import rescoring

Texts = dict[str, str]

_SIZES = {"pair": [2, 2, 2], "triple": [3, 3, 3], "five": [5, 5], "random": [4, 6]}


class Corpus(NamedTuple):
    folder: str  # that has ref.txt
    systems: str  # the folder of the others, within it
    utterances: int  # that are taken, for some ten thousand words
    families: tuple[str, ...] = ()  # by what their names have
    normaliser: str | None = None


CORPORA = {
    "earnings21": [Corpus("earnings21/norm", ".", 2, ("rev_|kaldi",))],
    "primock57": [Corpus("primock57/norm", ".", 7, ("whisper",))],
    "ami": [Corpus("ami", "sys", 500, ("canary|parakeet",), "whisper")],
    "malay": [Corpus("malay", "sys", 400, ("gemini", "(?i)qwen"))],
    "fleurs": [
        Corpus(f"fleurs/{language}", ".", 200, ("gemini",) if language in ("de", "zh") else ())
        for language in ("de", "en", "es", "ru", "th", "zh")
    ],
}


class Run(NamedTuple):
    corpus: str
    kind: str
    is_best_first: bool
    systems: dict[str, Texts]  # in their order
    references: Texts
    normaliser: str | None

    def errors(self, texts: Texts) -> int:
        return rescoring.wer(self.references, texts, normaliser=self.normaliser).errors


def _texts(path: Path) -> Texts:
    return {u.id: " ".join(u.first_pass()) for u in rescoring.read(path, format="text")}


def _groups(
    ranked: list[str], corpus: Corpus, draw: random.Random, is_small: bool
) -> Iterator[tuple[str, list[str]]]:
    sizes = {"pair": [2], "triple": [3], "five": [5]} if is_small else _SIZES
    for kind, counts in sizes.items():
        for number, count in enumerate(counts):
            # The first of each kind is of the leading systems, as users would choose them.
            is_leading = not number and not is_small and kind != "random"
            yield (
                kind,
                ranked[:count] if is_leading else draw.sample(ranked, min(count, len(ranked))),
            )
    for family in corpus.families:
        members = [name for name in ranked if re.search(family, name)][:4]
        yield "family", [*members, next(name for name in ranked if name not in members)]


def runs_of(data: Path, name: str) -> Iterator[Run]:
    """Each group twice: with its best system first, and with another."""
    for corpus in CORPORA[name]:
        folder, draw = data / corpus.folder, random.Random(corpus.folder)
        if not (folder / "ref.txt").is_file():
            continue
        said = dict(list(_texts(folder / "ref.txt").items())[: corpus.utterances])
        paths = sorted(set((folder / corpus.systems).glob("*.txt")) - set(folder.glob("ref*")))
        heard = {path.stem: _texts(path) for path in paths}
        heard = {system: {id: texts.get(id, "") for id in said} for system, texts in heard.items()}
        errors = {
            system: rescoring.wer(said, texts, normaliser=corpus.normaliser).errors
            for system, texts in heard.items()
        }
        ranked = sorted(heard, key=errors.__getitem__)
        for kind, group in _groups(ranked, corpus, draw, len(CORPORA[name]) > 1):
            best, *others = sorted(group, key=errors.__getitem__)
            draw.shuffle(others)
            for order in ([best, *others], [others[0], best, *others[1:]]):
                systems = {system: heard[system] for system in order}
                yield Run(name, kind, order[0] == best, systems, said, corpus.normaliser)

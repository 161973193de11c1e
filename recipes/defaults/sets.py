"""The public sets of lists on which the defaults are chosen and measured."""

import tarfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import lmspn
from lmspn.text.preparation.preparer import Preparer
from rescoring.evaluation.references import References

# A set's own model is made from the references of another part of it.
_OTHER = {
    "dev": "test",
    "test": "dev",
    "dev_clean": "dev_other",
    "dev_other": "dev_clean",
    "test_clean": "dev_clean",
}


class ListSet(NamedTuple):
    corpus: str
    part: str  # empty if the corpus is not divided
    lists: Path
    references: Path
    text: Path | None = None  # of its domain, if it comes with some

    @property
    def name(self) -> str:
        return f"{self.corpus} {self.part}".strip()

    @property
    def is_test(self) -> bool:
        return self.part.startswith("test")


def unpacked(archive: Path, scratch: Path) -> Path:
    with tarfile.open(archive) as file:
        file.extractall(scratch, filter="data")
    return scratch / archive.name.split(".")[0]


def list_sets(data: Path, scratch: Path) -> Iterator[ListSet]:
    """`data` holds hyporadise/, librispeech/, talks/, ptb-speech/ and transcripts/."""
    for path in sorted(data.glob("hyporadise/*.json.gz")):
        corpus, part, *_ = path.name.split(".")
        yield ListSet(corpus, part, path, path)
    for path in sorted(data.glob("librispeech/*.tar.xz")):
        folder = unpacked(path, scratch)
        yield ListSet("librispeech", folder.name, folder / "logdir", folder / "ref.txt")
    yield ListSet("talks", "", data / "talks/nbest.jsonl", data / "talks/ref.txt")
    folder = unpacked(data / "transcripts/dstc10.tar.xz", scratch)
    yield ListSet("dstc10", "", folder / "nbest.jsonl", folder / "ref.txt", folder / "faq.txt")
    for folder in (data / "ptb-speech/dev", data / "ptb-speech/test"):
        yield ListSet("ptb-speech", folder.name, folder / "nbest.txt.gz", folder / "ref.txt")


def own_model(chosen: ListSet, sets: list[ListSet]) -> lmspn.Mixture | None:
    if chosen.text:
        return lmspn.train_ngram(list(Preparer().read([chosen.text])))
    for other in sets:
        if (other.corpus, other.part) == (chosen.corpus, _OTHER.get(chosen.part)):
            texts = References(other.references)
            return lmspn.train_ngram(
                [" ".join(texts.words(id, [])).lower() for id in texts.transcripts]
            )
    return None

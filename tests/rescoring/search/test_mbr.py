import random

import pytest

import rescoring
from benchmarks.long_utterances import lattice
from rescoring.evaluation.references import References
from rescoring.search import band
from rescoring.search.mbr import timed_words
from tests.helpers import SPEECH, WORDS, needs_data, needs_kaldi, refusal, run, shell, write


def long_list(words, draw):
    """Its paths never meet, and one lacks a stretch longer than the band is wide."""
    texts = [
        [w if draw.random() < 0.8 else "x" for w in words[:80] + words[220:] if draw.random() < 0.9]
        for _ in range(5)
    ]
    # Errors beside the gap could be aligned with either side of it, at the same cost.
    middles = [words[80:220]] * 4 + [words[80:100] + words[200:220]]
    return "".join(
        f"long {-draw.random()} 0 {' '.join(text[:70] + middle + text[70:])}\n"
        for text, middle in zip(texts, middles, strict=True)
    )


@pytest.mark.parametrize("make", [lattice, long_list])
@pytest.mark.parametrize("seed", range(3))
def test_a_band_gives_what_the_whole_table_gives(make, seed, monkeypatch):
    draw = random.Random(seed)
    words = [f"w{n}" for n in draw.sample(range(999), 400)]
    [result] = rescoring.Rescorer(None).rescore(rescoring.read(write("in", make(words, draw))))
    result, references = result.as_lattice(), References({"long": words})

    def answers():
        timed = timed_words(result, False) + timed_words(result, True)
        errors = references.errors("long", references.oracle("long", result.input, []))
        return [word[0] for word in timed], [x for word in timed for x in word[1:]], errors.total

    chosen, numbers, oracle = answers()
    monkeypatch.setattr(band, "EXACT_CELLS", 0)
    assert answers() == (chosen, pytest.approx(numbers, abs=1e-6), oracle)


def test_a_lattice_past_the_limit_is_named(monkeypatch):
    monkeypatch.setattr(band, "EXACT_CELLS", 0)
    monkeypatch.setattr(band, "MAX_CELLS", 10)
    path = write("lat", lattice(WORDS, random.Random(0)))
    assert "long: the utterance is too large" in refusal("rescore", path, "--mbr")


def joined(archive):
    """The lattices of a Kaldi text archive, one after another, as one."""
    rows, start = ["long"], 0
    for entry in archive.strip().split("\n\n"):
        lines = [line.split() for line in entry.splitlines()[1:]]
        end = start + 1 + max(int(line[0]) for line in lines)
        for src, *rest in lines:
            arc = [start + int(rest[0]), *rest[1:]] if len(rest) > 1 else [end, 0, *rest]
            rows.append(" ".join(map(str, [start + int(src), *arc])))
        start = end
    return "\n".join([*rows, str(start), "", ""])


@needs_data
@needs_kaldi
def test_a_band_agrees_with_kaldi(monkeypatch):
    text = shell(f"lattice-copy 'ark:gunzip -c {SPEECH}/dev/lat.1.gz |' ark,t:-")
    path = write("lat", joined("\n\n".join(text.split("\n\n")[:15])))
    monkeypatch.setattr(band, "EXACT_CELLS", 0)
    kaldi = shell("timeout 30 lattice-to-ctm-conf --acoustic-scale=0.1 ark:lat -").splitlines()
    ours = run("rescore", path, "--mbr", "--output-format", "ctm").stdout.splitlines()
    assert len(kaldi) > 200
    assert [row.split()[4] for row in ours] == [row.split()[4] for row in kaldi]
    confidences = [[float(row.split()[5]) for row in ctm] for ctm in (ours, kaldi)]
    assert confidences[0] == pytest.approx(confidences[1], abs=0.02)

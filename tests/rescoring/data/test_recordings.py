"""Every command tells alike which names are one recording's."""

import itertools

import pytest

import rescoring
from lmspn.errors import LmspnError
from rescoring.data.recordings import Names
from tests.helpers import run, write

SPELLINGS = ["talk", "talk.wav", "Talk.MP3", "audio/talk.wav", "C:\\data\\talk.flac"]


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(SPELLINGS, 2)))
def test_error_rates_votes_and_glossaries_pair_the_same_names(first, second):
    one = {first: "we met grafana", first.replace("alk", "ale"): "the end"}
    other = {second: "we met grafana", second.replace("alk", "ale"): "the end"}
    assert rescoring.wer(one, other).errors == 0
    assert [lattice.id for lattice in rescoring.combine(one, other)] == list(one)
    lines = ("".join(f"{id} {text}\n" for id, text in side.items()) for side in (one, other))
    ref, hyp = map(write, ("ref", "hyp"), lines)
    assert "%WER 0.00 [ 0 / 5" in run("rescore", hyp, "--format", "text", "--ref", ref).stderr
    rescorer = rescoring.Rescorer(None, boost={"talk": ["Grafana"]})
    [result] = rescorer.rescore({second: "We met Graphana."})
    assert result.best()[-1] == "Grafana."


def test_files_of_one_name_in_different_folders_stay_apart():
    references = {"ann/1.wav": "a cat", "ann/2.wav": "a dog"}
    measured = rescoring.wer(references, {"bob/1.wav": "no", "ann/2.wav": "a dog"})
    assert (measured.errors, measured.sum.deletions) == (2, 2)
    assert Names({"1": "one"}).paired(["ann/1.wav", "bob/1.wav"]) == {}
    assert Names({"ann/1.wav": "a", "bob/1.wav": "b"}).get("1") is None
    with pytest.raises(LmspnError, match=r"both ann.* and bob.* match"):
        rescoring.wer({"1": "a"}, {"ann/1.wav": "a", "bob/1.wav": "b"})

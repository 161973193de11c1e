"""Model files and weights.json: versions, damage, and safety."""

import json
import os
from pathlib import Path

import pytest
import torch

from lmspn.neural import storage
from tests.helpers import best, hypotheses, refusal, write


class RunsCode:
    def __reduce__(self):
        return os.mkdir, ("ran",)


def with_zeroed_weights(source):
    weights = torch.load(source)["weights"]["window.weight"].numpy().tobytes()[64:128]
    return source.read_bytes().replace(weights, bytes(64))


def edited(source, **changes):
    torch.save(torch.load(source) | changes, "m.pt")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda good: None, "No such file"),
        (lambda good: write("m.pt", good.read_bytes()[:900]), "cut short"),
        (lambda good: write("m.pt", with_zeroed_weights(good)), "checksum"),
        (lambda good: write("m.pt", "text\n"), "not an lmspn model"),
        (lambda good: torch.save({"weight": torch.ones(1)}, "m.pt"), "not an lmspn model"),
        (lambda good: edited(good, config=RunsCode()), "not an lmspn model"),
        (lambda good: edited(good, version=2), "Upgrade lmspn"),
        (lambda good: edited(good, tokens="a\nb"), "do not fit"),
        (lambda good: edited(good, config={"vocabulary_size": 10**10}), "do not fit"),
        (
            lambda good: edited(
                good, weights={k: v * torch.nan for k, v in torch.load(good)["weights"].items()}
            ),
            "NaN",
        ),
    ],
)
def test_bad_model_file_gives_one_message_and_no_output(make, cause, spns):
    make(spns["deep"])
    message = refusal("rescore", write("n.txt", "u -1 -1 a\n"), "--spn", "m.pt", "-o", "out")
    assert "m.pt" in message
    assert cause in message
    assert set(os.listdir()) <= {"m.pt", "n.txt"}


def test_model_format_1_keeps_its_names(spns):
    """Renaming any of these needs a new format version and a migration."""
    output = {
        f"output.{x}"
        for x in ("root_tokens", "root_classes", "class_tokens", "root_bias", "class_bias")
    }
    deep = output | {
        f"{x}.{y}" for x in ("window", "blocks.0", "projection") for y in ("weight", "bias")
    }
    memory = ("gate_and_input.weight", "gate_and_input.bias", "recall.weight")
    recurrent = {"cache.settings", "cache.gate", "blocks.1.weight", "blocks.1.bias"}
    recurrent |= {f"memories.{block}.{name}" for block in (0, 1) for name in memory}
    paper = {"h", "w", "coefficients.0", "coefficients.1", "s", "gains"}
    for name, weights in {"deep": deep, "recurrent": deep | recurrent, "paper": paper}.items():
        content = torch.load(spns[name])
        assert (content.pop("format"), content.pop("version")) == ("lmspn model", 1)
        assert set(content.pop("weights")) == weights
        assert (
            " ".join(content)
            == "architecture config tokens other_words other_counts unknown_count tokenizer"
        )


WEIGHTS_1 = {
    "format": "lmspn weights",
    "version": 1,
    "spn_weight": 0.0,
    "needs_old_lm": False,
    "tuned_on": None,
    "lm_scale": 2.0,
    "word_penalty": 0.5,
    "oov_penalty": 0.0,
    "old_lm_weight": 0.0,
    "keep_first_pass": False,
}


def test_weights_format_1_opens_and_flags_override_it(toy, spns):
    job = [write("n.txt", "u -1 -1 a b\n"), "--kn5", toy, "--spn", spns["deep"]]
    job += ["--weights", write("w.json", json.dumps(WEIGHTS_1))]
    assert hypotheses(*job)[0]["total"] == pytest.approx(-1 + 2 * (-1.38155 - 1), abs=1e-4)
    assert hypotheses(*job, "--lm-scale", 0)[0]["total"] == -1


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 99}, "Upgrade"),
        ({"lm_scale": "x"}, "number"),
        ({"lmscale": 1}, "lmscale"),
        ({"needs_old_lm": True}, "--old-lm"),
    ],
)
def test_bad_weights_are_refused(change, cause, toy):
    weights = write("w.json", json.dumps(WEIGHTS_1 | change))
    assert cause in refusal(
        "rescore", write("n.txt", "u -1 -1 a\n"), "--kn5", toy, "--weights", weights
    )


def test_an_input_is_never_overwritten_and_a_failure_keeps_the_old_output():
    nbest = write("n.txt", "u -1 -1 a\n")
    assert "also an input" in refusal("rescore", nbest, "-o", nbest)
    assert best(nbest) == {"u": "a"}
    refusal("rescore", write("bad.txt", "u -1 -1 a\nv nan -1 a\n"), "-o", write("out", "old"))
    assert Path("out").read_text() == "old"


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_is_the_systems_own_error():
    with pytest.raises(OSError, match="No space"):
        storage.save("/dev/full", "model", 1, {"weights": torch.ones(100_000)})

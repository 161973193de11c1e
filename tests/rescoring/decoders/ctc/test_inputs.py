import json
import os

import numpy as np
import pytest
import sentencepiece

from rescoring.decoders.ctc.label_files import read_labels
from tests.helpers import ROOT, best, refusal, run, shell, write
from tests.rescoring.decoders.ctc.posteriors import DOUBTFUL, LABELS, RIGHT, logits_of, saved

NUMBERED = {label: number for number, label in enumerate(LABELS)}


def test_posteriors_need_no_set_up_and_the_first_pass_is_greedy():
    done = run("rescore", saved(), "--ref", write("ref", f"u {RIGHT}\n"), "--report", "r.html")
    assert done.stdout == f"u {RIGHT}\n"
    assert "first pass  %WER 16.67" in done.stderr and "1 of 1 transcripts changed" in done.stderr


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(dict(sorted(NUMBERED.items()))),
        "\ufeff" + json.dumps(LABELS),
        json.dumps({"eng": NUMBERED}),
        json.dumps({"model": {"vocab": [[label, 0.0] for label in LABELS]}}),
        "\ufeff" + "\r\n".join(LABELS) + "\r\n\r\n",
        "".join(f"{label} {number}\r" for label, number in sorted(NUMBERED.items())) + "  \r",
        "".join(f"{label}\t{-number}\n" for label, number in NUMBERED.items()),
    ],
)
def test_labels_are_read_in_every_common_form(content):
    assert read_labels(write("labels", content)) == tuple(LABELS)


def test_pieces_come_from_a_sentencepiece_model_with_the_blank_as_an_extra_column():
    text = write("text", "the cat sat on the mat\nthe dog ran\n" * 20)
    sentencepiece.SentencePieceTrainer.train(
        input=text, model_prefix="m", vocab_size=22, model_type="bpe", minloglevel=2
    )
    pieces = sentencepiece.SentencePieceProcessor("m.model").encode("the cat ran", out_type=str)
    labels = [*read_labels("m.model"), ""]
    np.save("u.npy", logits_of([[piece] for piece in pieces], labels, blank=-1))
    assert best("u.npy", "--tokens", "m.model") == {"u": "the cat ran"}


@pytest.mark.parametrize(
    "form",
    [
        lambda x: x * 1.0 + 7,
        np.exp,
        lambda x: np.pad(np.exp(x), ((0, 9), (0, 0))),
        lambda x: x.astype(np.float16)[None],
        lambda x: np.where(x < -10, -np.inf, x),
        lambda x: np.pad(x, ((0, 9), (0, 0)), constant_values=-100),
    ],
)
def test_logits_and_probabilities_give_one_result(form):
    np.save(saved(), form(logits_of(DOUBTFUL)))
    assert best("u.npy") == {"u": RIGHT}


def test_ids_are_stems_or_the_arrays_names_and_a_batch_has_its_lengths():
    saved()
    os.mkdir("in")
    first, second = logits_of([*"A|CAT"]), logits_of([*"A|DOG"])
    np.save("in/a b.npy", first)
    np.savez("in/named.npz", x=second, silence=first[:0])
    np.savez("in/batch.npz", logits=np.stack([first, second]), lengths=[10, 2])
    assert run("rescore", "in", "--tokens", "vocab.json").stdout.splitlines() == [
        *("a_b A CAT", "batch-1 A CAT", "batch-2 A", "x A DOG", "silence")
    ]


@pytest.mark.parametrize(
    ("form", "message"),
    [
        (np.transpose, "transposed"),
        (lambda x: x[:, :-3], "has 29 columns, but there are 32 labels"),
        (lambda x: np.pad(x, ((0, 0), (0, 1)), constant_values=-20), "has 33 columns"),
        (lambda x: np.where(x > -1e-3, np.nan, x), "NaN"),
        (lambda x: x[0], "is no CTC output"),
        (lambda x: np.array([{}]), "pickle"),
        (
            lambda x: np.roll(np.repeat(x, [1, 9] * (len(x) // 2), 0), -1, 1),
            "as if it were the blank",
        ),
    ],
)
def test_a_bad_array_is_refused_with_the_cause(form, message):
    np.save(saved(), form(logits_of(DOUBTFUL)))
    assert message in refusal("rescore", "u.npy")


def test_missing_labels_or_times_name_their_option():
    assert "--frame-shift" in refusal("rescore", saved(), "-o", "out.srt")
    os.remove("vocab.json")
    assert "Give --tokens" in refusal("rescore", "u.npy")


def test_every_output_works_on_the_result(kn5, spns):
    job = ("rescore", saved(), "--kn5", kn5, "--spn", spns["recurrent"], "--frame-shift", 0.5)
    rows = [line.split() for line in run(*job, "--output-format", "ctm").stdout.splitlines()]
    assert [(float(row[2]), float(row[3]), row[4]) for row in rows[:2]] == [
        (0.0, 2.5, "THE"),
        (4.0, 2.5, "CAT"),
    ]
    assert 0.5 < float(rows[1][5]) <= float(rows[0][5]) == pytest.approx(1, abs=0.01)
    assert run(*job, "--mbr").stdout == f"u {RIGHT}\n"
    assert "00:00:00,000 -->" in run(*job, "--output-format", "srt").stdout
    for name in ("out.jsonl", "out.slf"):
        run(*job, "-o", name)
        assert best(name) == {"u": RIGHT}
    run("decode", "u.npy", "-o", "lists.jsonl")
    assert best("lists.jsonl", "--kn5", kn5) == {"u": RIGHT}


def test_the_audio_decides_about_a_glossarys_entry():
    saved(steps=[*"ASK|", "CK", *"ORVA|NOW"])
    assert best("u.npy") == {"u": "ASK CORVA NOW"}
    assert best("u.npy", "--boost", write("g", "Korva\n")) == {"u": "ASK KORVA NOW"}
    assert best("u.npy", "--boost", write("g", "Qorva\nCorvah\n")) == {"u": "ASK CORVA NOW"}
    assert best("u.npy", "--boost", write("g", "corva => Ltd\n")) == {"u": "ASK Ltd NOW"}


def test_tuned_weights_apply_to_posteriors(kn5):
    saved()
    steps = [*"THE|", "CM", *"AT|SAT|ON|THE|", "CM", *"AT"]  # which greedy ends in CAT
    np.savez("dev.npz", **{f"u{n}": logits_of(steps + [*"|A"] * (n % 7)) for n in range(40)})
    references = write("ref", "".join(f"u{n} {RIGHT}{' A' * (n % 7)}\n" for n in range(40)))
    run("tune", "dev.npz", "--kn5", kn5, "--ref", references, "-o", "w.json")
    assert best("dev.npz", "--weights", "w.json")["u0"] == RIGHT


def test_an_unspaced_script_comes_out_unspaced():
    labels = ["<blank>", *"我们在中国钟学习"]
    write("tokens.txt", "\n".join(labels))
    np.save("u.npy", logits_of([*"我们在", "钟中", *"国学习"], labels))
    for options in ((), ("--mbr",)):
        assert run("rescore", "u.npy", "--language", "cmn", *options).stdout == "u 我们在中国学习\n"


def test_the_recipe_makes_the_table(kn5):
    os.makedirs("my data/m")
    saved()
    os.rename("vocab.json", "my data/m/vocab.json")
    np.savez("my data/m/books.npz", u=logits_of(DOUBTFUL))
    write("my data/books.ref.txt", f"u {RIGHT}\n")
    table = shell(f"{ROOT}/recipes/ctc/run.sh --data 'my data' --kn5 {kn5} --sets m/books")
    assert "| m/books | 16.67 (1) | 0.00 (0) |  | 0.00 (0) |  |  |" in table

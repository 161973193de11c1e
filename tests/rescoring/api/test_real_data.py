"""Real decoders' output, against Kaldi's and sclite's answers."""

import csv
import gzip
import re
import tarfile
from pathlib import Path

import pytest

from tests.helpers import (
    DATA,
    FORMATS,
    ROOT,
    SPEECH,
    best,
    hypotheses,
    needs_data,
    needs_kaldi,
    needs_sclite,
    refusal,
    run,
    shell,
    transcripts,
    write,
)

pytestmark = needs_data

WORDS = ["--words", SPEECH / "words.txt"]
OLD = ["--old-lm", SPEECH / "first_pass.arpa.gz"]
WEIGHTS = ["--lm-scale", 9, "--word-penalty", 0.5]
SAMPLE = SPEECH / "samples" / "compact.ark"
DECODES = {
    "punjabi": ("exp/mono/decode", "exp/mono/graph/words.txt"),
    "yesno": ("exp/mono0a/decode_test_yesno", "exp/mono0a/graph_tgpr/words.txt"),
}


def decode_folder(name):
    return [FORMATS / f"kaldi_binary_{name}" / part for part in DECODES[name]]


def error_counts(*arguments):
    """Of the first pass, the result and the oracle."""
    return [int(count) for count in re.findall(r"\[ (\d+) /", run("rescore", *arguments).stderr)]


@pytest.mark.parametrize(
    ("path", "golden", "options"),
    [
        ("dev/nbest.txt.gz", "dev/nbest_kn5", []),
        ("test/nbest.txt.gz", "test/nbest_kn5", []),
        ("test/nbest", "test/nbest_kn5", WORDS + OLD),
        ("dev/lat.1.gz", "dev/lattice_kn5", WORDS + OLD),
        ("test/lat.1.gz", "test/lattice_kn5", WORDS + OLD),
        ("test/slf", "test/slf_kn5", []),
    ],
)
def test_kn5_gives_kaldis_paths_and_totals(path, golden, options, ptb_kn5):
    rows = hypotheses(SPEECH / path, "--kn5", ptb_kn5[0], *options, *WEIGHTS, "--nbest", 1)
    with open(SPEECH / "golden" / f"{golden}.tsv") as file:
        expected = {row["utt"]: row for row in csv.DictReader(file, delimiter="\t")}
    assert len(rows) == len(expected)
    for row in rows:
        answer = expected[row["id"]]
        assert -row["total"] / 9 == pytest.approx(float(answer["total_cost"]), abs=1e-3)
        assert row["text"] == answer["words"] or float(answer["margin"]) < 1e-3


@pytest.mark.parametrize(("part", "first", "oracle"), [("dev", 557, 122), ("test", 504, 98)])
def test_lattice_first_pass_and_oracle(part, first, oracle):
    job = [SPEECH / part / "lat.1.gz", *WORDS, "--ref", SPEECH / part / "ref.txt", "--lm-scale", 9]
    assert error_counts(*job)[1:] == [first, oracle]  # the baseline is at the default scale


@pytest.mark.parametrize("name", ["compact.txt", "compact.scp", "lattice.ark.gz", "lattice.txt.gz"])
def test_every_kaldi_encoding_reads_alike(name):
    ours, expected = (
        hypotheses(path, *WORDS, "--nbest", 1) for path in (SAMPLE.with_name(name), SAMPLE)
    )
    assert [row["text"] for row in ours] == [row["text"] for row in expected]
    assert [row["total"] for row in ours] == pytest.approx(
        [row["total"] for row in expected], abs=0.05
    )


@pytest.mark.parametrize("name", DECODES)
def test_real_decode_folders(name):
    folder, words = decode_folder(name)
    stored = write("kaldi.txt", (folder / "scoring_kaldi/penalty_0.0/10.txt").read_text())
    found = best(folder, "--words", words)
    assert found == {
        id: text.replace("!SIL", "").strip() for id, text in transcripts(stored.read_text()).items()
    }
    run(
        "ngram",
        write("t.txt", "\n".join(list(found.values())[::2])),
        "-o",
        "any.arpa",
        "--order",
        3,
    )
    replaced = ["--kn5", "any.arpa", "--old-lm", "any.arpa", "--allow-oov"]
    before, after = (
        [row["lm"] for row in hypotheses(folder, "--words", words, *x, "--nbest", 5)]
        for x in ([], replaced)
    )
    assert after == pytest.approx(before, abs=1e-4)


def test_kaldi_nbest_of_librispeech():
    folder = FORMATS / "kaldi_nbest_librispeech"
    said = run(
        "rescore", folder / "lat.1.nbest.txt.gz", "--ref", folder / "dev_clean.ref.gz"
    ).stderr
    assert re.findall(r"WER (\S+) \[", said)[::2] == ["14.45", "8.11"]


def test_one_lattice_in_two_formats():
    folder = FORMATS / "theanolm"
    [slf], [kaldi] = (
        best(*x).values()
        for x in (
            [folder / "lattice.slf"],
            [folder / "lattice.lat", "--words", folder / "words.txt", "--lm-scale", 30],
        )
    )
    assert slf == kaldi != ""


def test_words_and_ids_of_ami_have_the_same_costs():
    words, ids = (
        hypotheses(FORMATS / "kaldi_text_ami" / name, "--nbest", 1)
        for name in ("1.lat.gz", "1.lat.sym.gz")
    )
    assert [(row["id"], row["total"]) for row in words] == [
        (row["id"], row["total"]) for row in ids
    ]


@pytest.mark.parametrize(
    "name", ["htk_ami", "kaldi_converted_orean", "pocketsphinx", "sphinx3", "sphinx4"]
)
def test_real_slf_has_only_words_and_survives_rewriting(name):
    folder = FORMATS / "slf" / name
    found = best(folder)
    assert len(found) == len(list(folder.iterdir()))
    assert not re.search(r"[!\\+(]|</?s", " ".join(found.values()))
    run("rescore", folder, "--output-format", "slf", "-o", "again.slf")
    assert best("again.slf") == found


def test_broken_nemo_output_is_refused():
    assert ".tsv:1: the score nan" in refusal("rescore", FORMATS / "nemo")


def test_librispeech_first_pass_errors():
    with tarfile.open(DATA / "librispeech" / "dev_other.tar.xz") as archive:
        archive.extractall(filter="data")
    assert error_counts("dev_other", "--ref", "dev_other/ref.txt")[0] == 8541


@needs_kaldi
@pytest.mark.parametrize("format", ["kaldi", "kaldi-text"])
def test_kaldi_reads_our_lattices_and_agrees(format, ptb_kn5):
    job = [SAMPLE, *WORDS, *OLD, "--kn5", ptb_kn5[0]]
    run("rescore", *job, "--output-format", format, "-o", "out")
    shell("lattice-best-path --acoustic-scale=0.1 ark:out ark,t:words ark,t:frames")
    shell(f"lattice-best-path --acoustic-scale=0.1 ark:{SAMPLE} ark:/dev/null ark,t:frames_before")
    assert transcripts(Path("words").read_text()) == best("out")
    assert best("out", *WORDS) == best(*job)
    lengths = [
        [len(line.split()) for line in Path(name).read_text().splitlines()]
        for name in ("frames", "frames_before")
    ]
    assert lengths[0] == lengths[1]


@needs_kaldi
def test_mbr_agrees_with_kaldis():
    lattices = SPEECH / "dev" / "lat.1.gz"
    kaldi = transcripts(
        shell(f"gunzip -c {lattices} | lattice-mbr-decode --acoustic-scale=0.1 ark:- ark,t:-")
    )
    ours = best(lattices, "--mbr")
    assert sum(ours[id] == kaldi[id] for id in kaldi) >= 0.98 * len(kaldi)


@needs_sclite
def test_sclite_accepts_our_ctm():
    paths = sorted((SPEECH / "test" / "slf").iterdir())[:20]
    run("rescore", *paths, "--output-format", "ctm", "-o", "out.ctm")
    texts = sorted(best(*paths).items())
    write("ref.stm", "".join(f"{id} 1 speaker 0 99 {text}\n" for id, text in texts))
    summary = shell("sctk sclite -r ref.stm stm -h out.ctm ctm -o sum stdout")
    assert re.search(r"Sum/Avg *\| +20 +\d+ \|100\.0 +0\.0 +0\.0 +0\.0", summary)


def test_kaldi_script_writes_a_decode_folder(ptb_kn5):
    write("in put/lat.1.gz", gzip.compress(SAMPLE.read_bytes()))
    write("in put/num_jobs", "1\n")
    write("lang/words.txt", WORDS[1].read_bytes())
    write("data/text", "")
    write("local/score.sh", '#!/bin/sh\necho "$@"\n').chmod(0o755)
    write("queue", '#!/bin/bash\nshift 2\n"${@//JOB/1}"\n').chmod(0o755)
    script = ROOT / "recipes/kaldi/lmrescore_spn.sh"
    output = shell(
        f"{script} --cmd ./queue --kn5 {ptb_kn5[0]} --old-lm {OLD[1]} lang data 'in put' out"
    )
    assert output == "--cmd ./queue data lang out\n"
    assert Path("out/num_jobs").read_text() == "1\n"
    assert best("out", *WORDS) == best(SAMPLE, *WORDS, *OLD, "--kn5", ptb_kn5[0])

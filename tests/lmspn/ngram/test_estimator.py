import bz2
import errno
import hashlib
import io
import lzma
import math
import os
import random
import shutil
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import kenlm
import pytest

from lmspn.ngram import estimate as estimator
from lmspn.ngram.model import NgramModel
from tests.helpers import command_line, refusal, run, shell, write

PRUNINGS = [[0], [0, 1], [0, 0, 1], [1, 1, 2], [0, 99999]]


def zipf_text(seed, lines=300):
    draw = random.Random(seed)
    words = [f"w{n}" + "é" * (n % 9) for n in range(draw.choice([3, 40, 400]))]
    weights = [1 / (n + 1) for n in range(len(words))]
    return [" ".join(draw.choices(words, weights, k=draw.randint(1, 9))) for _ in range(lines)]


def estimated(lines, order, **options):
    file = io.BytesIO()
    estimator.estimate(lines, file, order, **options)
    return file.getvalue()


def entries(arpa):
    rows = [line.split("\t") for line in arpa.splitlines() if "\t" in line]
    return {tuple(row[1].split()): (float(row[0]), float((*row, 0)[2])) for row in rows}


def assert_same_model(ours, theirs, tolerance):
    assert ours.keys() == theirs.keys()
    for ngram in ours.keys() - {("<s>",)}:
        assert all(abs(a - b) < tolerance for a, b in zip(ours[ngram], theirs[ngram], strict=True))


def textbook(lines, order, prune, discounts):
    raw, left = Counter(), defaultdict(set)
    for line in lines:
        words = ("<s>", *line.split(), "</s>")
        for end in range(2, len(words) + 1):
            for start in range(max(end - order, 0), end):
                raw[words[start:end]] += 1
                left[words[start + 1 : end]].add(words[start])
    raw["<unk>",] = 0
    counts = {ngram: len(left[ngram]) or count for ngram, count in raw.items()}
    kept = {n for n in raw if raw[n] > prune[min(len(n), len(prune)) - 1]} | {("<unk>",), ("</s>",)}
    total, freed, left_over = Counter(), Counter(), {}
    for ngram, count in counts.items():
        taken = (0, *discounts[len(ngram) - 1])[min(count, 3)] if ngram in kept else count
        total[ngram[:-1]] += count
        freed[ngram[:-1]] += taken
        left_over[ngram] = count - taken
    uniform = 1 / sum(len(ngram) == 1 for ngram in kept)

    def probability(ngram):
        lower = probability(ngram[1:]) if ngram[1:] else uniform
        return (left_over[ngram] + freed[ngram[:-1]] * lower) / total[ngram[:-1]]

    def backoff(ngram):
        return math.log10(freed[ngram] / total[ngram]) if total[ngram] else 0

    return {n: (math.log10(probability(n)), backoff(n)) for n in kept} | {("<s>",): None}


@pytest.mark.parametrize("seed", range(15))
def test_estimate_is_the_textbooks(seed):
    order, prune, lines = 3 + seed % 4, PRUNINGS[seed % 5], zipf_text(seed, 100)
    options = ["--order", order, "--prune", ",".join(map(str, prune))]
    result = run("ngram", write("t.txt", "\n".join(lines)), "-o", "-", "-v", *options)
    said = [line.split()[-3:] for line in result.stderr.splitlines() if "D1=" in line]
    discounts = [[float(cell.split("=")[1]) for cell in row] for row in said]
    assert_same_model(entries(result.stdout), textbook(lines, order, prune, discounts), 2e-5)


@pytest.mark.skipif(not shutil.which("lmplz"), reason="needs KenLM's lmplz")
@pytest.mark.parametrize("prune", PRUNINGS)
def test_estimate_is_lmplzs(prune):
    lines = zipf_text(5, 1000)
    write("t.txt", "\n".join(lines) + "\n")
    thresholds = " ".join(map(str, prune))
    theirs = shell(f"lmplz -o 4 -S 50M --discount_fallback --prune {thresholds} < t.txt")
    assert_same_model(entries(estimated(lines, 4, prune=prune).decode()), entries(theirs), 1e-5)


def test_arpa_is_the_first_releases_to_the_byte(kn5):
    assert hashlib.sha256(kn5.read_bytes()).hexdigest().startswith("d4d8930091236263")


@pytest.mark.parametrize("seed", range(25))
def test_binary_has_the_arpas_scores_states_and_words(seed):
    order, prune = 2 + seed % 5, PRUNINGS[seed // 5]
    lines = [*zipf_text(seed, 1 + seed % 4 * 40), "x<unk> <unk>"][: None if seed % 2 else -1]
    arpa = write("m.arpa", estimated(lines, order, prune=prune))
    binary = write("m.bin", estimated(lines, order, prune=prune, binary=True))
    assert sorted(NgramModel(binary).words()) == sorted(NgramModel(arpa).words())

    def walk(model):
        state, handles = kenlm.State(), {}
        for line in lines + zipf_text(seed + 1, 30):
            model.BeginSentenceWrite(state)
            for word in [*line.split(), "</s>"]:
                found = model.BaseFullScore(state, word, state := kenlm.State())
                yield found.log_prob, found.ngram_length, handles.setdefault(state, len(handles))
            state = kenlm.State()

    assert list(walk(kenlm.Model(str(binary)))) == list(walk(kenlm.Model(str(arpa))))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("memory", [1 << 16, 1 << 20])
def test_spilling_changes_nothing(binary, memory, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", os.getcwd())
    lines = zipf_text(5, 3000)
    assert estimated(lines, 5, binary=binary, memory=memory) == estimated(lines, 5, binary=binary)
    assert not os.listdir()


def test_files_and_folders_are_one_text():
    lines = [line + "\n" for line in zipf_text(1)]
    write("texts/2.bz2", bz2.compress("".join(lines[:100]).encode()))
    write("texts/3.txt", "")
    write("texts/10.xz", lzma.compress("".join(lines[100:200]).rstrip().encode()))
    saved = "".join(f"<s> {line[:-1]}\t</s>\r\n\r\n" for line in lines[200:])
    write("last.txt", "\ufeff" + saved.replace(" w1", "\u00a0w1"))
    whole = run("ngram", write("whole.txt", "".join(lines)), "-o", "-").stdout
    assert run("ngram", "texts", "last.txt", "-o", "-").stdout == whole


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--prune", "1,0"], "less than the one before"),
        (["--prune", "-1"], "such as 0,0,1"),
        (["--prune", "0,0,1", "--order", 2], "the order is 2"),
        (["--prune", 0, 0, 1], "0,0,1"),
        (["--memory", "4"], "with its unit"),
        (["--memory", "1M"], "at least"),
        (["absent.txt"], "absent.txt"),
    ],
)
def test_bad_options_are_explained(options, cause, text):
    assert cause in refusal("ngram", text, "-o", "m.bin", *options)
    assert not os.listdir()


def test_text_must_have_words_and_not_too_many(text, monkeypatch):
    assert "is empty" in refusal("ngram", write("t.txt", "\n<s> </s>\n"), "-o", "m.bin")
    monkeypatch.setattr(estimator, "MAX_TOKENS", 100)
    assert "over 100 tokens" in refusal("ngram", text, "-o", "m.bin")
    assert os.listdir() == ["t.txt"]


def test_long_stages_report_progress(text, monkeypatch):
    monkeypatch.setattr(estimator, "_SECONDS_BETWEEN_REPORTS", 0)
    monkeypatch.setattr(estimator, "_TOKENS_BETWEEN_CHECKS", 100)
    said = run("ngram", text, "-o", "m.bin").stderr
    assert all(stage in said for stage in ("reading: ", "counting: 100%", "writing: 100%"))


@pytest.mark.parametrize("command", ["ngram", "ppl"])
def test_full_temporary_folder_is_named(command, text, kn5):
    Path("full").mkdir()
    before = (
        "import resource, lmspn.building as e; e.MIN_MEMORY = 0; "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    )
    options = {
        "ngram": ["-o", "-", "--memory", "0.1M"],
        "ppl": ["--kn5", write("m.bz2", bz2.compress(kn5.read_bytes()))],
    }
    done = subprocess.run(
        command_line(command, text, *options[command], before=before),
        env=os.environ | {"TMPDIR": "full"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert f"full: {os.strerror(errno.EFBIG)}. Set TMPDIR" in done.stderr
    assert not os.listdir("full")

"""Runs the manual's examples on small files."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

from tests.helpers import ROOT, run, write
from tests.rescoring.formats.test_lattice_formats import POCKETSPHINX, SYMBOLS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXPECTED = {
    "lmspn-generate": r"(?m)\A(the\b.*\n){5}\Z",
    "lmspn-ngram": r"ngram 1=13|mmap lm ",
    "lmspn-ppl": r"perplexity \d\d?\.\d\d",
    "lmspn-rescore": r"(?mi)^\S+ .*\b(a|b|the|cat)\b",
    "lmspn-text": r"the cat sat on the mat",
    "lmspn-train": r"\APK",
    "lmspn-wer": r'%WER (16.67|0.00) \[ [01] / 6|"errors": 0',
}


SESSION = re.compile(r"^```console\n((?:(?!```).)*examples/data.*?)^```", re.DOTALL | re.MULTILINE)
LINK = re.compile(r"\]\((?!http)([^)#]*)#?([^)]*)\)")


def pages_with(pattern):
    return [pytest.param(page, id=page.stem) for page in PAGES if pattern.search(page.read_text())]


def blocks(language):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [
        pytest.param(block, id=f"{page.stem}-{number}")
        for page in PAGES
        for number, block in enumerate(pattern.findall(page.read_text()))
    ]


@pytest.fixture
def files(spns, kn5, toy, text, valid):
    copies = {"model.pt": spns["deep"], "kn5.arpa": kn5, "old.arpa": toy}
    for name, source in (copies | {"train.txt": text, "valid.txt": valid}).items():
        shutil.copy(source, name)
    reference = "u a cat sat on the mat\n"
    nbest = "u -1 -30 a sat sat on the mat\nu -2 -30 a cat sat on the mat\n"
    contents = {
        "nbest.txt": nbest,
        "dev.txt": nbest,
        "ref.txt": reference,
        "dev_ref.txt": reference,
        "words.txt": SYMBOLS,
        "decode/lat.1.gz": "u\n0 1 1 1,2,\n1\n\n",
        "espnet_decode/1best_recog/text": reference,
        "espnet_decode/1best_recog/score": "u tensor(-1.)\n",
        "slf/u.slf": POCKETSPHINX,
        "beams.tsv": "a cat\t-1\n",
        "manifest.json": json.dumps({"audio_filepath": "u.wav", "text": "a cat"}),
        "beams.json": blocks("json")[0].values[0],
    }
    for name, content in contents.items():
        write(name, content)


@pytest.mark.parametrize("block", blocks("sh"))
def test_commands(block, files):
    """The lists begin with "a sat", and any model prefers the reference's "a cat"."""
    for line in block.replace("\\\n", "").splitlines():
        command, *arguments = shlex.split(line, comments=True)
        result = run(command.removeprefix("lmspn-"), *arguments).stdout
        if "-o" in arguments:
            output = Path(arguments[arguments.index("-o") + 1])
            result = output.read_text(errors="replace")
        if command == "lmspn-rescore" and "nbest.txt" in arguments:
            if not {"--kn5", "--weights"} & set(arguments):
                assert re.search("a [cs]at", result)[0] == "a sat"
            elif "--shard" not in arguments:
                assert re.search("a [cs]at", result)[0] == "a cat"
        elif command == "lmspn-tune":
            assert json.loads(result)["lm_scale"] > 0
        else:
            assert re.search(EXPECTED[command], result), line


@pytest.mark.parametrize("page", pages_with(SESSION))
def test_sessions_on_the_examples_print_what_the_page_shows(page):
    """Where stdout and stderr interleave is the terminal's affair, so lines are sorted."""
    shutil.copytree(ROOT / "examples", "examples")
    for block in SESSION.findall(page.read_text()):
        for step in re.split(r"(?m)^\$ ", block.replace("\\\n", ""))[1:]:
            line, *shown = step.splitlines()
            command, *arguments = shlex.split(line)
            if command == "cat":
                printed = "".join(Path(name).read_text() for name in arguments)
            else:
                printed = run(command.removeprefix("lmspn-"), *arguments).output
            lines = [
                line for line in printed.splitlines() if line and not line.startswith("reading")
            ]
            assert sorted(lines) == sorted(x for x in shown if x and not x.startswith("reading"))


@pytest.mark.parametrize("block", blocks("python"))
def test_python(block, files, capsys):
    exec(block, {})
    promised = re.findall(r"print\(.*\)  # (.*)", block)
    assert promised
    assert capsys.readouterr().out.splitlines()[: len(promised)] == promised


@pytest.mark.parametrize("page", pages_with(LINK))
def test_links_lead_somewhere(page):
    for target, anchor in LINK.findall(page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [re.sub("['.]", "", h.lower()).replace(" ", "-") for h in headings]

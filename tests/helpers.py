"""What the tests share: commands, toy models, and random lattices with brute-force answers."""

import json
import math
import random
import shutil
import subprocess
import sys
import zipfile
from importlib import import_module
from pathlib import Path

import pytest
import torch
from click.testing import CliRunner

from lmspn.neural.checkpoint import ARCHITECTURES, save_model
from lmspn.text.vocabulary import Vocabulary

ROOT = Path(__file__).parent.parent
DATA = ROOT.parent / "shared" / "data"
SPEECH, FORMATS = DATA / "ptb-speech", DATA / "formats"
LN10 = math.log(10)

needs_data = pytest.mark.skipif(not SPEECH.is_dir(), reason="needs ../shared/data")
needs_kaldi = pytest.mark.skipif(not shutil.which("lattice-best-path"), reason="needs Kaldi")
needs_sclite = pytest.mark.skipif(not shutil.which("sctk"), reason="needs Debian's sctk")

# log10 of "a b" is -0.6, "b a" -2.8, "a" -1.2, and the empty sentence -1.2.
TOY_ARPA = (
    "\\data\\\nngram 1=5\nngram 2=3\n\n"
    "\\1-grams:\n-2.0\t<unk>\t0\n-99\t<s>\t-0.5\n-0.7\t</s>\n-0.5\ta\t-0.3\n-0.6\tb\t-0.2\n\n"
    "\\2-grams:\n-0.2\t<s> a\n-0.3\ta b\n-0.1\tb </s>\n\n\\end\\\n"
)
WORDS = ["a", "b", "cat", "dog", "sat", "ran", "the", "on", "mat", "home"]
SMALL = {"embedding": 8, "hidden": 16}


def _module(command):
    package = "rescoring" if command in ("rescore", "tune", "wer", "decode") else "lmspn"
    return f"{package}.cli.{command}"


def invoke(command, *arguments):
    main = import_module(_module(command)).main
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def run(command, *arguments):
    result = invoke(command, *arguments)
    assert result.exit_code == 0, result.stderr
    return result


def refusal(command, *arguments):
    """The one message with which a command refuses."""
    result = invoke(command, *arguments)
    assert result.exit_code != 0
    [message] = [line for line in result.stderr.splitlines() if line.startswith("Error: ")]
    return message


def command_line(command, *arguments, before="pass"):
    code = f"{before}; from {_module(command)} import main; main()"
    return [sys.executable, "-c", code, *map(str, arguments)]


def shell(script, **options):
    done = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script], capture_output=True, text=True, **options
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def hypotheses(*arguments):
    output = run("rescore", *arguments, "--output-format", "jsonl").stdout
    return [json.loads(line) for line in output.split("\n")[:-1]]


def transcripts(text):
    return {row[0]: " ".join(row[1:]) for row in map(str.split, text.splitlines())}


def best(*arguments):
    return transcripts(run("rescore", *arguments, "--output-format", "text").stdout)


def perplexities(*arguments):
    return json.loads(run("ppl", *arguments, "--json").stdout)


def sentences(count, seed):
    """Text with some structure to learn."""
    draw = random.Random(seed)
    lines = []
    for _ in range(count):
        animal = draw.choice(["cat", "dog", "<unk>"])
        action = "sat on the mat" if animal == "cat" else "ran home"
        extra = draw.choices(WORDS, k=draw.choice([0, 0, 0, 1, 3]))
        lines.append(" ".join([draw.choice(["a", "the"]), animal, action, *extra]) + "\n")
    return "".join(lines)


def random_model(path, architecture, words=WORDS, **config):
    """Saves an untrained model whose scores depend strongly on the history."""
    torch.manual_seed(0)
    small = {"embedding": 4} if architecture == "paper" else SMALL
    network = ARCHITECTURES[architecture](len(words) + 2, **small | config)
    with torch.no_grad():
        for parameter in network.parameters():
            parameter.add_(0.4 * torch.rand_like(parameter) * torch.randn_like(parameter).sign())
    network.constrain()
    save_model(path, network, Vocabulary(["</s>", "<unk>", *words], unknown_count=1))
    return Path(path)


def random_lattice(seed, words=(*WORDS[:5], "<eps>", "<eps>", "zz")):
    """(Kaldi text, each path as (text, acoustic, graph)), with dead ends and parallel arcs."""
    draw = random.Random(seed)
    nodes = draw.randint(3, 9)
    pairs = [(node, node + 1) for node in range(nodes - 1)]
    pairs += [sorted(draw.sample(range(nodes + 1), 2)) for _ in range(draw.randint(2, 11))]
    arcs = [(*pair, draw.choice(words), draw.uniform(0, 4), draw.uniform(0, 30)) for pair in pairs]
    finals = {nodes - 1: draw.uniform(0, 2), draw.randrange(nodes): draw.uniform(0, 9)}
    names = [0, *draw.sample(range(1, 50), nodes)]
    rows = [f"{names[s]} {names[d]} {word} {g!r},{a!r},\n" for s, d, word, g, a in arcs]
    rows += [f"{names[node]} {cost!r},0,\n" for node, cost in finals.items()]

    def walk(node, said, acoustic, graph):
        if node in finals:
            yield " ".join(w for w in said if w != "<eps>"), -acoustic, -graph - finals[node]
        for src, dst, word, g, a in arcs:
            if src == node:
                yield from walk(dst, [*said, word], acoustic + a, graph + g)

    return f"u{seed}\n{''.join(rows)}\n", list(walk(0, [], 0.0, 0.0))


def workbook(path, rows):
    """The least that counts as an xlsx file."""
    cells = ("".join(f'<c t="inlineStr"><is><t>{x}</t></is></c>' for x in row) for row in rows)
    data = "".join(f"<row>{row}</row>" for row in cells)
    kind = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="r" Type="{}/{}" Target="{}"/></Relationships>'.format
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("_rels/.rels", link(kind, "officeDocument", "xl/workbook.xml"))
        file.writestr("xl/_rels/workbook.xml.rels", link(kind, "worksheet", "worksheets/a.xml"))
        sheets = '<sheets><sheet name="a" r:id="r"/></sheets>'
        file.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kind}">{sheets}</workbook>')
        file.writestr(
            "xl/worksheets/a.xml", f"<worksheet><sheetData>{data}</sheetData></worksheet>"
        )

import gzip
import io
import zipfile
from pathlib import Path

import pytest

from lmspn.text.preparation import documents
from tests.helpers import invoke, run, write

SAID = ["the café opens at noon so we should hurry", "are you ready"]

DOCUMENTS = {
    "txt": "The café opens at noon,\nso we should hurry. Are you ready?",
    "html": """<!DOCTYPE html><html><head><title>Home</title><style>p { margin: 10px }</style>
        </head><body><nav>Menu</nav><script>var x = 1;</script><!-- a note -->
        <h1>The <b>caf</b>&eacute; opens at&nbsp;noon,

        so we should hurry</h1><ul><li>Are you <img src="data:,1">ready</li></ul></body></html>""",
    "md": """---\ndate: 2019\n---\n# The *café* opens at [noon](a/1.md), so we should hurry\n
```py\nx = 1\n```\n\n| Are you ready |\n|---|\n""",
    "rtf": r"""{\rtf1\ansi\ansicpg1252{\fonttbl\f0 Helvetica;}
\f0\fs24 The caf\'e9 opens at noon, so we should hurry\par Are you ready}""",
    "srt": """1\n00:00:01,000 --> 00:00:03,500\n{\\an8}<i>The café opens at noon,</i>\n
2\n00:00:03,600 --> 00:00:05,000\nso we should hurry.\n(door slams)\n
3\n00:00:06,200 --> 00:00:08,000\n- ANN: Are you ready?\n[MUSIC PLAYING]\n""",
    "vtt": """WEBVTT\nKind: captions\n\nNOTE made in 2019\n\nfirst
00:00.100 --> 00:03.090 align:start\n \n<v Ann Lee>The<00:00:00.200><c> café</c><00:00:00.350> opens

00:03.090 --> 00:06.000\nThe café opens\nat noon, so we should hurry.\n\nNOTE more\n\nthird
00:06.000 --> 00:07.000\nat noon, so we should hurry.\nAre you ready?""",
    "ass": """[Script Info]\nScriptType: v4.00+\n\n[Events]
Dialogue: 0,0:00:01.00,0:00:03.00,Default,,0,0,0,,The café opens at noon,\\Nso we should hurry.
Comment: 0,0:00:01.00,0:00:03.00,Default,,0,0,0,,check this
Dialogue: 0,0:00:04.00,0:00:05.00,Default,,0,0,0,,{\\i1}Are you ready?""",
    "jsonl": """{"id": "u1", "text": "The caf\\u00e9 opens at noon,\\nso we should hurry."}
{"id": "u2", "text": "are you ready"}""",
    "json": '[{"n": 1, "text": "The café opens at noon, so we should hurry. Are you ready?"}]',
    "csv": 'id,Text\n1,"The café opens at noon, so we should hurry"\n2,Are you ready\n',
    "tsv": 'path\tsentence\n1.mp3\t"The café opens at noon, so we should hurry\n2\tAre you ready',
    "kaldi": "12-34-0 the café opens at noon so we should hurry\n12-34-1 ARE YOU READY\n",
    "trn": "the café opens at noon so we should hurry (a_1)\nare you ready (a_2)\n",
}


def complaints(*arguments):
    result = invoke("text", *arguments)
    assert result.exit_code == 1
    return result.stderr


def said(*paths):
    return run("text", *paths).stdout.splitlines()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("kind", DOCUMENTS)
def test_only_the_prose_is_read(kind, encoding):
    text = DOCUMENTS[kind] if encoding == "utf-8" else DOCUMENTS[kind].replace("\n", "\r\n")
    assert said(write(f"a.{kind.upper()}", text.encode(encoding))) == SAID


@pytest.mark.parametrize("kind", ["html", "rtf", "srt", "vtt", "ass", "jsonl", "json"])
def test_a_kind_is_told_by_its_start(kind):
    assert said(write("a.txt.gz", gzip.compress(DOCUMENTS[kind].encode()))) == SAID


@pytest.mark.parametrize("start", ["1984 was", "21st was", "5-year was", "1. It was"])
def test_lines_that_start_with_numbers_have_no_ids(start):
    text = f"{start} good.\n{start.replace('1', '2').replace('5', '6')} bad.\n"
    assert all(not line.startswith("was") for line in said(write("a.txt", text)))


def docx(*paragraphs):
    body = "".join(f"<w:p><w:r><w:t>{text}</w:t></w:r></w:p>" for text in paragraphs)
    space = "http://schemas.openxmlformats.org/wordprocessingml/2006/main"
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(
            "word/document.xml",
            f'<w:document xmlns:w="{space}"><w:body>{body}</w:body></w:document>',
        )
    return content.getvalue()


def pdf(*pages):
    pytest.importorskip("matplotlib")
    from matplotlib import rc_context
    from matplotlib.backends.backend_pdf import PdfPages
    from matplotlib.figure import Figure

    with rc_context({"pdf.fonttype": 42}), PdfPages(content := io.BytesIO()) as book:
        for text in pages:
            (page := Figure()).text(0.1, 0.5, text)
            book.savefig(page)
    return content.getvalue()


def test_word_files(monkeypatch):
    pytest.importorskip("mammoth")
    assert said(write("a.docx", docx(*SAID))) == SAID
    monkeypatch.setattr(documents, "MAX_WHOLE_BYTES", 1000)
    assert "unpacks to over" in complaints(write("b.docx", docx("a " * 1000)))


def test_pdf_files_lose_their_page_numbers_and_running_titles():
    pytest.importorskip("pypdfium2")
    pages = (
        "Report 2019\nThe café opens at noon, so we\n1",
        "Report 2019\nshould hur-\nry. Are you ready?\n2",
    )
    assert said(write("a.pdf", pdf(*pages))) == SAID
    assert "scan" in complaints(write("b.pdf", pdf("")))


def test_what_is_no_document_is_named_and_the_rest_is_read():
    others = {
        "Thumbs.db": b"\xd0\xcf\x11\xe0\0\0",
        "a.png": b"\x89PNG\r\n\x1a\n\0\0",
        "cut.pdf": b"%PDF-1.4\n1 0 obj",
        "cut.docx": b"PK\3\4word/",
        "cut.gz": gzip.compress(b"")[:-4],
        "data.json": '{"score": 1}',
        "prices.csv": "day,price\n1,2\n",
        "style.css": "p { margin: 10px }",
        "times": "a 1 0.10 0.20 the\na 1 0.30 0.20 cat\n",
    }
    for name, content in {**others, "z.txt": DOCUMENTS["txt"]}.items():
        write(f"docs/{name}", content)
    message = complaints("docs", "-o", "out.txt")
    assert [name for name in others if name not in message] == []
    assert Path("out.txt").read_text().splitlines() == SAID


def test_a_stray_byte_costs_one_sentence():
    result = run("text", write("a.txt", "Good café. ".encode() * 20 + b"Caf\xe9 day. Good day."))
    assert result.stdout == "good café\n" * 20 + "good day\n"
    assert "damaged" in result.stderr

"""From a pipe, a reader gives each record as soon as it is complete."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import rescoring
from tests.helpers import run, write

pytestmark = pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")

ROW = '{{"id": "{}", "text": "a", "score": -1}}\n'.format
LIST = '{{"id": "{}", "hyps": [["a", -1], ["b", -2]]}}\n'.format
KALDI = "{}\n0 1 7 1,1,\n0 1 8 2,2,\n1\n\n".format
SLF = "VERSION=1.0\nU={}\nN=2 L=1\nI=0\nI=1\nJ=0 S=0 E=1 W=a\n".format


def answers(*pieces):
    """The id that is read after each piece, while the pipe stays open."""
    reader, writer = os.pipe()
    utterances = rescoring.read(f"/dev/fd/{reader}")
    with ThreadPoolExecutor(1) as pool, open(reader), open(writer, "wb", buffering=0) as pipe:
        for piece in pieces:
            pipe.write(piece.encode(errors="surrogateescape") if isinstance(piece, str) else piece)
            utterance = pool.submit(next, utterances).result(timeout=30)
            assert utterance.source.is_live
            yield utterance.id


@pytest.mark.parametrize(
    "pieces",
    [
        [LIST("u1"), LIST("u2")],
        [ROW("u1") * 2 + ROW("u2"), ROW("u3")],
        ['{"id": "u1", "text": "a", "confidence": 0.5}\n', '{\n "id": "u2",\n "text": "a"\n}\n'],
        ['{"audio_filepath": "u1.wav", "pred_text": "a"}\n', LIST("u2")],
        ["u1 -1 -2 a\nu1 -2 -2 b\nu2 -1 -2 a\n", "u3 -1 -2 a\n"],
        ["u1 a b\n", "u2 b\n"],
        ['{"id": "u1", "text": "a"}\n' * 2 + '{"id": "u2", "text": "a"}\n', ROW("u3")],
        ['{\n "id": "u1",\n "text": "a"\n}\n', LIST("u2")],
        [KALDI("u1"), KALDI("u2")],
        [SLF("u1"), SLF("u2")],
    ],
)
def test_each_record_comes_at_once(pieces):
    assert list(answers(*pieces)) == ["u1", "u2"]


def test_binary_lattices_come_at_once():
    def binary(id):
        run("rescore", write("t", KALDI(id)), "--output-format", "kaldi", "-o", "b")
        with open("b", "rb") as file:
            return file.read()

    assert list(answers(binary("u1"), binary("u2"))) == ["u1", "u2"]


@pytest.mark.parametrize(
    "bad",
    [
        "oops\n",
        '{"id": "v", "hyps": [\n',
        '{"id": "v", "hyps": [["a", "x"]]}\n',
        '{"id": "v", "error": "timeout"}\n',
        '{"id": "v", "hyps": ["\\udcff"]}\n',
        "[1, 2\n",
        "null\n",
        LIST("u1"),
    ],
)
def test_a_bad_record_is_skipped(bad, caplog):
    assert list(answers(LIST("u1"), bad + LIST("u2"))) == ["u1", "u2"]
    assert [getattr(record, "skipped", False) for record in caplog.records].count(True) == 1

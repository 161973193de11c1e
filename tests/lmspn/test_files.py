"""Folders, compression and encodings."""

import bz2
import gzip
import io
import lzma
from pathlib import Path

import pytest

from lmspn import LmspnError
from lmspn.files import files_in, numbered_lines, read_lines, write_atomically
from tests.helpers import write


@pytest.mark.parametrize(("suffix", "codec"), [(".gz", gzip), (".bz2", bz2), (".xz", lzma)])
def test_compression(suffix, codec):
    packed = codec.compress(b"a\n") + codec.compress(b"b\n")
    assert list(read_lines(write("joined", packed))) == [(1, "a"), (2, "b")]
    assert list(read_lines(write("empty", codec.compress(b"")))) == []
    for damaged in (packed[:-5], packed[:12] + bytes(9) + packed[21:]):
        with pytest.raises(LmspnError, match="cut or damaged"):
            list(read_lines(write("damaged", damaged)))
    with write_atomically("out" + suffix) as file:
        file.write(b"a\n")
    assert codec.decompress(Path("out" + suffix).read_bytes()) == b"a\n"


def test_folders_are_walked_in_natural_order():
    for name in ("d/10", "d/2/x", "d/1", "d/.hidden", "d/.git/y", "e/.hidden"):
        write(name, "")
    Path("d/2/up").symlink_to("..")
    assert list(map(str, files_in(["-", "d", "f"]))) == ["-", "d/1", "d/2/x", "d/10", "f"]
    with pytest.raises(LmspnError, match="e: the folder has no files"):
        files_in(["e"])


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-16", "José Muñoz"),
        ("utf-16-le", "The ferry leaves."),
        ("cp1252", "José Muñoz isn\u2019t at the café today."),
        ("cp1251", "Паром уходит в девять часов утра."),
        ("shift_jis", "フェリーは九時に出発します。"),
    ],
)
def test_any_common_encoding_is_read(encoding, text):
    assert list(read_lines(write("text", f"{text}\r\n".encode(encoding)))) == [(1, text)]


def test_a_stray_byte_costs_one_character_and_many_are_refused(caplog):
    good = "Паром\n".encode()
    assert list(read_lines(write("text", good + b"caf\xe9\n"))) == [(1, "Паром"), (2, "caf\ufffd")]
    assert "text:2: a damaged" in caplog.text
    with pytest.raises(LmspnError, match=r"text:3004: .* mixed encodings"):
        list(read_lines(write("text", good * 3000 + b"caf\xe9\n" * 9)))


def test_joined_files_lose_their_byte_order_marks():
    assert list(read_lines(write("text", "\ufeffa\r\n\ufeffb\r\n"))) == [(1, "a"), (2, "b")]


def test_a_stream_may_go_on_past_a_bad_line():
    errors = []
    lines = numbered_lines(io.StringIO("a\n\0\nb\n"), "-", on_bad_line=errors.append)
    assert list(lines) == [(1, "a\n"), (3, "b\n")]
    assert [str(error)[:4] for error in errors] == ["-:2:"]

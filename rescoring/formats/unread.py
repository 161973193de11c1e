"""Formats that are not read, each with its way out."""

import re

from lmspn.errors import LmspnError
from lmspn.files import PathLike

_TO_SLF = "Convert it with SRILM's `lattice-tool -write-htk`"
_BINARY = {
    rb"\S+ \x00B": "a binary Kaldi table. Have nbest-to-linear write text, with `ark,t:`",
    rb"\xd6\xfd\xb2\x7e": "a bare FST. Give a decoder's lat.N.gz, or list a lattice in an scp",
    rb"RIFF....WAVE|fLaC\x00|OggS\x00|ID3[\x02-\x04]": "audio. Give lmspn-rescore --format audio",
    rb"\x93NUMPY": "a NumPy array. Give posteriors as a file named .npy, with no --format",
    rb"PK\x03\x04": "a zip archive, spreadsheet or torch file. Unpack it, or save it as text",
    rb"\x80[\x02-\x05]": "a pickle, which could run code. Write it as JSON",
    rb".{257}ustar": "a tar archive. Unpack it, and give the folder",
}
_TEXT = {
    r"^Nodes \d+ \(NODEID": "a Sphinx lattice. Decode with `-outlatfmt htk`",
    r"^name .*\nnodes \d+ ": f"an SRILM PFSG. {_TO_SLF}",
    r"^numaligns \d+\nposterior ": f"an SRILM word mesh. {_TO_SLF}",
    r"^H-(\d+)\t.*\n[DP]-\1\t": (
        "fairseq's output. Write its D- lines as JSON, each score times ln 2 as `avg_logprob`"
    ),
    r'\A(\w+([,;]\w+)+\n)?[^\s,;{[]+([,;])"?-\d[\d.,]*"?\3': "CSV. Save it with tabs instead",
    r"\A\s*(```|//)": "a Markdown fence or a // comment, on the first line. Remove it",
    r"\A\s*(\[Script Info\]|<\?xml|<tt\b|File type = .ooTextFile)": (
        "subtitles or an annotation of a kind that is not read. Export it as SRT or WebVTT"
    ),
    r"(?i)\A\s*(<!doctype|<html|\{\\rtf|%PDF-)": "a document. Save it as plain text",
    r"^\\data\\\s+ngram ": "an ARPA model. Give it with --kn5",
}


def refuse_binary(first_bytes: bytes, path: PathLike) -> None:
    for pattern, message in _BINARY.items():
        if re.match(pattern, first_bytes, re.DOTALL):
            raise LmspnError(f"{path}: this is {message}.")


def refuse_text(head: str, path: PathLike) -> None:
    for pattern, message in _TEXT.items():
        if re.search(pattern, head, re.MULTILINE):
            raise LmspnError(f"{path}: this is {message}.")

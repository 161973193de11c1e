"""What one output file holds, gathered result by result."""

from collections import defaultdict
from itertools import count
from operator import itemgetter
from typing import IO, Any

from rescoring.data.results import Rescored
from rescoring.formats.chosen import chosen_words
from rescoring.formats.verbatim import Layout, Verbatim
from rescoring.formats.writers import WRITERS, Options


class Document:
    """Parts and excerpts wait for the last result, as they are sorted."""

    def __init__(self, format: str, options: Options) -> None:
        self._format, self._writer, self._options = format, WRITERS[format], options
        self._ready: list[bytes] = []
        self._header, self._numbers = "", count(1)
        self._parts: list[Any] = []
        self._excerpts = defaultdict[Layout, list[tuple[int, str]]](list)

    def add(self, result: Rescored) -> None:
        writer, options = self._writer, self._options
        verbatim = result.input.markup
        if isinstance(verbatim, Verbatim) and verbatim.layout.format == self._format:
            self._excerpts[verbatim.layout] += verbatim.rewritten(chosen_words(result, options.mbr))
            return
        if (header := writer.header(result)) != self._header:
            self._header = header
            self._ready.append(header.encode())
        if writer.parts:
            self._parts += writer.parts(result, options)
        if writer.chunk:
            chunk = writer.chunk(result, options)
            self._ready.append(chunk.encode() if isinstance(chunk, str) else chunk)

    def write(self, file: IO[bytes], with_parts: bool) -> None:
        file.write(b"".join(self._ready))
        self._ready.clear()
        if with_parts:
            parts = sorted(self._parts, key=itemgetter(0))
            file.write("".join(self._writer.spell(parts, self._numbers)).encode())
            self._parts.clear()

    def finish(self, file: IO[bytes], is_stream: bool = False) -> None:
        self.write(file, with_parts=True)
        text = ""
        for number, (layout, excerpts) in enumerate(self._excerpts.items()):
            mark = "\ufeff" * (layout.has_mark and not is_stream)
            opening = "\n" * (not text.endswith("\n")) if number else mark + layout.header
            text = opening + "".join(text for _, text in sorted(excerpts))
            file.write(text.replace("\n", layout.line_end).encode())

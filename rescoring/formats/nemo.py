"""NeMo's beams, `text<TAB>score`, and the manifest that says whose they are."""

import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path, PurePath

from lmspn.errors import LmspnError
from lmspn.files import PathLike, read_lines
from rescoring.formats.fields import Lines, clean_id, is_number, parse_score
from rescoring.utterance import FirstPass, NBest, Source

log = logging.getLogger(__name__)


def is_beam_row(line: str) -> bool:
    _, tab, score = line.rstrip().partition("\t")
    return bool(tab) and is_number(score)


def parse_manifest(lines: Lines, name: PathLike) -> list[tuple[str, str | None]]:
    """(id, reference) of each line. An id is the audio file's name, and its offset if any."""
    entries: list[tuple[PurePath, str, str | None]] = []
    for number, line in lines:
        if line.strip():
            try:
                entry = json.loads(line)
                offset = f"-{entry['offset']}" if entry.get("offset") else ""
                audio = PurePath(entry.get("audio_filepath") or str(len(entries) + 1))
                text = entry.get("text")
                entries.append((audio, offset, None if text is None else str(text)))
            except (ValueError, TypeError, AttributeError, RecursionError):
                raise LmspnError(
                    f"{name}:{number}: a manifest has one JSON object a line."
                ) from None
    ids = [audio.stem + offset for audio, offset, _ in entries]
    if len(set(ids)) < len(ids):
        ids = [str(audio) + offset for audio, offset, _ in entries]
    return [(clean_id(id), text) for id, (_, _, text) in zip(ids, entries, strict=True)]


def read_nemo(lines: Lines, name: PathLike, manifest: PathLike | None) -> Iterator[NBest]:
    rows = []
    for number, line in lines:
        if line.strip():
            text, _, score = line.rstrip().rpartition("\t")
            rows.append((text.split(), parse_score(score, f"{name}:{number}"), 0.0))
    if manifest is None:
        raise LmspnError(f"{name}: NeMo's beams have no ids. Give --manifest FILE.")
    ids = [id for id, _ in parse_manifest(read_lines(manifest), manifest)]
    named = re.search(r"width(\d+)", Path(name).name)
    width = int(named[1]) if named else len(rows) // max(len(ids), 1)
    if not rows or len(rows) != width * len(ids):
        raise LmspnError(
            f"{name}: {len(rows)} rows do not make equal beams for the {len(ids)} utterances of "
            f"{manifest}; one short beam shifts all later ones. Pad it, or convert to JSON."
        )
    for index, id in enumerate(ids):
        nbest = NBest.of(id, Source(FirstPass.TOTAL), rows[index * width : (index + 1) * width])
        if nbest.acoustic.argmax():
            log.warning("%s: its first row is not its best; do the beams match the manifest?", id)
        yield nbest

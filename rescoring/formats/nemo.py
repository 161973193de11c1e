"""NeMo's beams, `text<TAB>score`, and the manifest that says whose they are."""

import logging
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from lmspn.errors import LmspnError
from rescoring.data.utterance import FirstPass, NBest, Source
from rescoring.formats.fields import is_number, parse_score
from rescoring.formats.json.lists import read_manifest
from rescoring.formats.reading import File, Format, Placed, Reading, files_of

_TOKEN_SLACK = 1.5  # how far two like texts may differ in tokens to the letter

log = logging.getLogger(__name__)


def _is_beam_row(line: str) -> bool:
    _, tab, score = line.rstrip().partition("\t")
    return bool(tab) and is_number(score)


def _fits(file: File) -> bool:
    """`id<TAB>total` alone fits too, as a list of empty hypotheses; nobody rescores that."""
    if file.reading.manifest:
        return _is_beam_row(file.content[0])
    return not file.reading.expects_text and all(map(_is_beam_row, file.content))


def _read(file: File) -> Iterator[NBest]:
    name, manifest, rows = file.path, file.reading.manifest, []
    for number, line in file.lines:
        if line.strip():
            text, _, score = line.rstrip().rpartition("\t")
            rows.append((text.split(), parse_score(score, f"{name}:{number}"), 0.0))
    if manifest is None:
        raise LmspnError(f"{name}: NeMo's beams have no ids. Give --manifest FILE.")
    ids = read_manifest(manifest, file.reading)
    named = re.search(r"width(\d+)", Path(name).name)
    width = int(named[1]) if named else len(rows) // max(len(ids), 1)
    if not rows or len(rows) != width * len(ids):
        raise LmspnError(
            f"{name}: {len(rows)} rows do not make equal beams for the {len(ids)} utterances of "
            f"{manifest}; one short beam shifts all later ones. Pad it, or convert to JSON."
        )
    for index, (id, place) in enumerate(ids):
        nbest = NBest.of(id, Source(FirstPass.TOTAL), rows[index * width : (index + 1) * width])
        nbest = replace(nbest, place=place)
        if _is_one_beam(nbest):
            yield nbest.as_ranked()
        else:
            log.warning("%s: its first row is not its best; do the beams match the manifest?", id)
            yield nbest


def _is_one_beam(nbest: NBest) -> bool:
    """CTC sorts by score, and a transducer by score over tokens, which the file lacks."""
    if not (best := int(nbest.acoustic.argmax())):
        return True
    texts = nbest.hypotheses[0], nbest.hypotheses[best]
    first, other = map(set, texts)
    slack = _TOKEN_SLACK if 2 * len(first & other) >= min(len(first), len(other)) else 1
    lengths = np.array([[len(words) + 1, len(" ".join(words)) + 1] for words in texts])
    chosen, rival = nbest.acoustic[[0, best], None] / lengths
    return bool((chosen >= slack * rival).any())


def _read_folder(folder: Path, reading: Reading) -> Placed | None:
    files = files_of(folder)
    beams = [path for path in files if ".tsv" in path.suffixes]
    manifests = [path for path in files if {".json", ".jsonl"} & set(path.suffixes)]
    if len(beams) == len(manifests) == 1 and not any(folder.glob("lat.*")):
        return replace(reading, manifest=manifests[0]).files(beams)
    return None


FORMAT = Format("nemo", _read, _fits, read_folder=_read_folder)

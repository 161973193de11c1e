"""ESPnet2's `{n}best_recog` folders."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NoReturn

from lmspn.errors import LmspnError, skip
from lmspn.files import natural_order
from rescoring.data.utterance import FirstPass, NBest, Source
from rescoring.formats.fields import (
    first_file,
    parse_score,
    read_table,
    same_keys,
    skip_missing_jobs,
)
from rescoring.formats.reading import File, Format, Placed, Reading

_TENSOR = re.compile(r"tensor\(\s*([^,)]*).*\)", re.IGNORECASE)
_JOB = re.compile(r"(?:output|keys)\.(\d{1,9})(?:\.scp)?")


def _rank_folders(folder: Path) -> list[list[Path]]:
    """For each decoding job under `folder`, its folders from the first rank to the last."""
    jobs: dict[Path, list[Path]] = {}
    # A job's folder, a logdir, or a decode folder; no deeper, or two test sets would be joined.
    for pattern in ("*best_recog", "output.*/*best_recog", "logdir/output.*/*best_recog"):
        for path in sorted(folder.glob(pattern), key=natural_order):
            jobs.setdefault(path.parent, []).append(path)
        if jobs:
            break
    return list(jobs.values())


def _read_jobs(jobs: list[list[Path]]) -> Iterator[NBest]:
    for ranks in jobs:
        rows: dict[str, list[tuple[list[str], float, float]]] = {}
        for rank in ranks:
            text_path, score_path = first_file(rank, "text"), first_file(rank, "score")
            if not (text_path and score_path):
                raise LmspnError(f"{rank}: `text` or `score` is missing. Decode this job again.")
            texts, scores = read_table(text_path), read_table(score_path)
            same_keys({text_path: texts, score_path: scores})
            for id, (_, text) in texts.items():
                place, score = scores[id]
                value = tensor[1] if (tensor := _TENSOR.fullmatch(score)) else score
                rows.setdefault(id, []).append((text.split(), parse_score(value, place), 0.0))
            if rank == ranks[0]:
                chosen = set(texts) if rank.name == "1best_recog" else set()
        # Without its first rank, a list has lost the recogniser's choice.
        keys = ranks[0].parent.parent / f"keys{ranks[0].parent.suffix}.scp"
        if lacking := {*rows, *(read_table(keys) if keys.is_file() else ())} - chosen:
            skip(
                f"{ranks[0].parent}: 1best_recog lacks {len(lacking)} of the utterances, such as "
                f"{min(lacking)}. Decode this job again."
            )
        for id, hypotheses in rows.items():
            yield NBest.of(id, Source(FirstPass.TOTAL), hypotheses).as_ranked()


def _read_folder(folder: Path, reading: Reading) -> Placed | None:
    if not (jobs := _rank_folders(folder)):
        return None
    reading.announce("format espnet")
    if found := _job_numbers(ranks[0].parent for ranks in jobs if ranks[0].parent != folder):
        logdir = jobs[0][0].parent.parent
        skip_missing_jobs(logdir, "output.{}", found, _job_numbers(logdir.iterdir()))
    return ((folder, nbest) for nbest in _read_jobs(jobs))


def _job_numbers(paths: Iterable[Path]) -> set[int]:
    return {int(match[1]) for path in paths if (match := _JOB.fullmatch(path.name))}


def _refuse_file(file: File) -> NoReturn:
    raise LmspnError(f"{file.path}: give the folder that holds ESPnet's *best_recog folders.")


FORMAT = Format("espnet", _refuse_file, read_folder=_read_folder)

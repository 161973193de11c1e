import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import chain
from typing import Any

import click

from lmspn.cli.common import INPUT, Command
from rescoring.evaluation.listing import commonest, listing
from rescoring.evaluation.measuring import Measurement, measure
from rescoring.evaluation.normalisation import NORMALISERS
from rescoring.evaluation.references import References
from rescoring.evaluation.transcripts import Transcripts, read_without_ids


@click.command(cls=Command, example="lmspn-wer ref.txt before.txt after.txt")
@click.argument("ref", type=INPUT)
@click.argument("paths", metavar="HYP...", type=INPUT, nargs=-1, required=True)
@click.option("--cer", is_flag=True, help="Count characters, without spaces, in place of words.")
@click.option("--case-sensitive", is_flag=True, help="Count a wrong letter case as an error.")
@click.option(
    "--normaliser",
    type=click.Choice(list(NORMALISERS)),
    help="Rewrite English numbers and spellings on both sides, as leaderboards do.",
)
@click.option("--align", is_flag=True, help="Show each error in place, and the commonest ones.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--no-ids", is_flag=True, help="Lines hold only words, and pair up by their order.")
def main(
    ref: str, paths: tuple[str, ...], align: bool, as_json: bool, no_ids: bool, **options: Any
) -> None:
    """The word error rate of each HYP against REF, and whether it differs from the first's.

    A file is `utt-id words` lines, prose, CSV or TSV, trn, STM, CTM, subtitles, or anything else
    that lmspn-rescore reads or writes. Case, punctuation and fillers such as [noise] are ignored.
    """
    given: Sequence[Transcripts] = read_without_ids([ref, *paths]) if no_ids else [ref, *paths]
    references = References(given[0], **options)
    systems = [
        (path, measure(references, system)) for path, system in zip(paths, given[1:], strict=True)
    ]
    if as_json:
        click.echo(json.dumps(_summaries(systems, align)))
    else:
        click.echo("\n".join((_table if len(systems) > 2 else _lines)(systems, align)))


def _interval(score: Measurement) -> str:
    return "[{:.2f}, {:.2f}]".format(*ends) if (ends := score.interval()) else ""


def _lines(systems: list[tuple[str, Measurement]], align: bool) -> Iterator[str]:
    for path, score in systems:
        yield from listing(score.alignments if align else {})
        spread = f" 95% interval {ends}" if (ends := _interval(score)) else ""
        yield f"{score}{spread} {path}"
    if len(systems) == 2:
        yield f"second minus first: {systems[1][1].change_from(systems[0][1])}"


def _table(systems: list[tuple[str, Measurement]], align: bool) -> Iterator[str]:
    rows, first = [["rate", "95% interval", "minus first", "p", "system"]], systems[0][1]
    for path, score in systems:
        if align:
            yield from [f"== {path}", *listing(score.alignments)]
        row = [str(score), _interval(score), "", "", path]
        if score is not first:
            change = score.change_from(first)
            row[2:4] = f"{change.change:+.2f}", f"{change.p_value:.4f}" if change.p_value else ""
        rows.append(row)
    columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
    padded = [[cell.ljust(max(map(len, column))) for cell in column] for column in columns]
    yield from ("  ".join(row).rstrip() for row in zip(*padded, strict=True))


def _summaries(systems: list[tuple[str, Measurement]], align: bool) -> dict[str, Any]:
    first, *rest = (_summary(path, score, align) for path, score in systems)
    changes = [{"comparison": asdict(s.change_from(systems[0][1]))} for _, s in systems[1:]]
    if len(rest) > 1:
        return {"systems": [first, *(a | b for a, b in zip(rest, changes, strict=True))]}
    return first | ({"other": rest[0]} | changes[0] if rest else {})


def _summary(path: str, score: Measurement, align: bool) -> dict[str, Any]:
    errors, interval = score.sum, score.interval()
    summary = {
        "rate": round(score.rate, 2),
        "errors": errors.total,
        "length": errors.words,
        "insertions": errors.insertions,
        "deletions": errors.deletions,
        "substitutions": errors.substitutions,
        "measure": score.name,
        "utterances": len(score.utterances),
        "utterances_with_errors": sum(bool(counted.total) for counted in score.utterances),
        "interval": interval and [round(end, 2) for end in interval],
        "file": path,
    }
    if align:
        found = commonest(chain(*score.alignments.values()))
        counts = {name: [[*pair, count] for pair, count in rows] for name, rows in found.items()}
        summary |= {"alignments": score.alignments, "commonest": counts}
    return summary

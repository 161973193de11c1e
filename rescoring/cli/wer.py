import json
from dataclasses import asdict
from itertools import chain
from typing import Any

import click

from lmspn.cli.common import Command
from rescoring.data.alignment import naming
from rescoring.evaluation.comparer import Pair
from rescoring.evaluation.listing import commonest, listing
from rescoring.evaluation.normalisation import NORMALISERS
from rescoring.evaluation.pairing import pair
from rescoring.evaluation.scores import Comparison, Score
from rescoring.evaluation.transcripts import read_transcripts, read_without_ids
from rescoring.evaluation.wer import References


@click.command(cls=Command)
@click.argument("ref")
@click.argument("hyp")
@click.argument("other", required=False)
@click.option("--cer", is_flag=True, help="Count characters, without spaces, in place of words.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--align", is_flag=True, help="Show each error in place, and the commonest ones.")
@click.option("--no-ids", is_flag=True, help="Lines hold only words, and pair up by their order.")
@click.option(
    "--normaliser",
    type=click.Choice(list(NORMALISERS)),
    help="Rewrite English numbers and spellings on both sides, as leaderboards do.",
)
def main(
    ref: str,
    hyp: str,
    other: str | None,
    cer: bool,
    as_json: bool,
    align: bool,
    no_ids: bool,
    normaliser: str | None,
) -> None:
    """Word error rate of HYP against REF, and a paired test between HYP and OTHER.

    Each file is Kaldi text (`utt-id words`), sclite's trn (`words (utt-id)`), STM or CTM, or a
    recogniser's JSON. Case, punctuation and fillers such as <sil> are ignored.
    """
    paths = [hyp] if other is None else [hyp, other]
    if no_ids:
        texts, *systems = read_without_ids([ref, *paths])
        references = References(ref, cer, texts, normaliser)
    else:
        references = References(ref, cer, None, normaliser)
        systems = [read_transcripts(path, references=False) for path in paths]
    comparer, scores, summaries = references.comparer, [], []
    paired = pair(references, list(zip(paths, systems, strict=True)))
    for path, rows in zip(paths, paired, strict=True):
        score = Score([], references.rate_name)
        for row in rows:
            with naming(f"{path}: {row.id}"):
                score.utterances.append(comparer.errors(*row[1:]))
        alignments = {row.id: comparer.pairs(*row[1:]) for row in rows} if align else {}
        scores.append(score)
        if as_json:
            summaries.append(_summary(path, score, alignments))
            continue
        spread = " 95% interval [{:.2f}, {:.2f}]".format(*i) if (i := score.interval()) else ""
        click.echo("\n".join([*listing(alignments), f"{score}{spread} {path}"]))
    change = None if other is None else Comparison.of(*scores)
    if as_json:
        second = {"other": summaries[1], "comparison": asdict(change)} if change else {}
        click.echo(json.dumps(summaries[0] | second))
    elif change:
        click.echo(f"second minus first: {change}")


def _summary(path: str, score: Score, alignments: dict[str, list[Pair]]) -> dict[str, Any]:
    errors, interval = score.sum, score.interval()
    summary = {
        "rate": round(score.wer, 2),
        "errors": errors.total,
        "length": errors.words,
        "insertions": errors.insertions,
        "deletions": errors.deletions,
        "substitutions": errors.substitutions,
        "measure": score.name,
        "utterances": len(score.utterances),
        "utterances_with_errors": sum(bool(own.total) for own in score.utterances),
        "interval": interval and [round(end, 2) for end in interval],
        "file": path,
    }
    if alignments:
        found = commonest(chain(*alignments.values()))
        counts = {name: [[*pair, count] for pair, count in rows] for name, rows in found.items()}
        summary |= {"alignments": alignments, "commonest": counts}
    return summary

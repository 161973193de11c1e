import logging
from dataclasses import asdict
from typing import Any

import click

from lmspn.cli.common import Command, refuse_overwriting
from lmspn.files import write_atomically
from rescoring.cli.options import Job, job_options
from rescoring.results import RescoredList
from rescoring.tuning import Tuner, candidates
from rescoring.weights import Weights, WeightsFile
from rescoring.wer import References, Score

log = logging.getLogger(__name__)


@click.command(cls=Command)
@job_options
@click.option("--ref", required=True, metavar="FILE", help="The dev set's references.")
@click.option("-o", "--output", default="-", metavar="FILE", help="[default: stdout]")
@click.option("--tune-spn-weight", is_flag=True, help="Tune the SPN's share of the mixture too.")
def main(ref: str, output: str, tune_spn_weight: bool, **job_arguments: Any) -> None:
    """Choose the weights with the lowest WER on a dev set, for lmspn-rescore --weights.

    A weight given as a flag is held fixed.
    """
    job = Job(**job_arguments)
    if tune_spn_weight and not (job.spn and job.kn5 and job.spn_weight is None):
        raise click.UsageError("--tune-spn-weight needs --spn and --kn5, and no --spn-weight.")
    refuse_overwriting(output, *job.files, ref)
    references = References(ref)
    with write_atomically(output) as file:
        rescorer = job.rescorer(WeightsFile(Weights()))
        ids, lists = [], []
        first_pass, oracle = Score([]), Score([])
        for result in job.rescore(rescorer, job.read()):
            if (id := references.find(result.input.id)) is not None:
                ids.append(id)
                lists.append(candidates(result))
                first_pass.utterances.append(references.errors(id, result.first_pass()))
                closest = references.oracle(id, result.input, result.first_pass())
                oracle.utterances.append(references.errors(id, closest))
        references.report_unmatched("the input", "left out")
        if tune_spn_weight and lists[0].tokens is None:  # paths of lattices lack each model's scores
            lists = [r for r in rescorer.rescore(r.input for r in lists) if isinstance(r, RescoredList)]

        errors = [references.edit_distances(id, r.input.hypotheses) for id, r in zip(ids, lists, strict=True)]
        tuner, spn_weight = Tuner(lists, errors), job.spn_weight
        ranking = tuner.search(lists[0].ranking, job.weights)
        if tune_spn_weight:
            spn_weight, ranking = tuner.search_spn_weight(ranking, job.weights)
        chosen = zip(ids, lists, tuner.choices(ranking), strict=True)
        tuned = Score([references.errors(id, r.input.hypotheses[row]) for id, r, row in chosen])
        weights = Weights(**asdict(ranking))
        if tuned.sum.total >= first_pass.sum.total:
            log.warning("no weights beat the first pass on this data, so these leave it alone")
            weights, tuned = Weights(keep_first_pass=True), first_pass
        else:
            log.info("weights: %s%s", ranking, f" spn_weight={spn_weight:g}" if tune_spn_weight else "")
        log.info("first pass  %s", first_pass)
        log.info("rescored    %s (on the tuning data, so optimistic)", tuned)
        log.info("oracle      %s", oracle)
        needs_old_lm = bool(job.old_lm) and not weights.keep_first_pass
        stored = WeightsFile(weights, spn_weight, needs_old_lm, references.fingerprint())
        file.write(stored.to_json().encode())

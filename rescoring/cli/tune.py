from typing import Any

import click

from lmspn.cli.common import Command
from lmspn.files import write_atomically
from rescoring.cli.options import Job, job_options
from rescoring.engine.weights_file import WeightsFile
from rescoring.evaluation.wer import References
from rescoring.tuning.dev_set import DevSet
from rescoring.tuning.tuner import tune_rescorer


@click.command(cls=Command)
@job_options
@click.option("--ref", required=True, metavar="FILE", help="The dev set's references.")
@click.option("-o", "--output", default="-", metavar="FILE", help="[default: stdout]")
@click.option("--tune-spn-weight", is_flag=True, help="Tune the SPN's share of the mixture too.")
@click.option(
    "--corrections", is_flag=True, help="Also learn to correct what no hypothesis has right."
)
def main(
    ref: str, output: str, tune_spn_weight: bool, corrections: bool, **job_arguments: Any
) -> None:
    """Choose the weights with the lowest WER on a dev set, for lmspn-rescore --weights.

    A weight given as a flag is held fixed.
    """
    job = Job(**job_arguments)
    if tune_spn_weight and not (job.spn and job.kn5 and job.spn_weight is None):
        raise click.UsageError("--tune-spn-weight needs --spn and --kn5, and no --spn-weight.")
    references = References(ref, job.cer)
    dev = DevSet(list(job.read(references)), references, job.recording_of, job.carry_context)
    with write_atomically(output) as file:
        stored = tune_rescorer(dev, job.rescorer(WeightsFile()), tune_spn_weight, corrections)
        file.write(stored.to_json().encode())

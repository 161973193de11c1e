from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from lmspn.cli.common import INPUT, MODELS, Command
from lmspn.files import write_atomically
from rescoring.api.tuner import tune_rescorer
from rescoring.cli.options import Job, job_options
from rescoring.rover.fit import learn_combination
from rescoring.tuning.dev_set import DevSet

_EXAMPLE = "lmspn-tune dev.txt --ref dev_ref.txt --spn model.pt --kn5 kn5.arpa -o weights.json"


@click.command(cls=Command, example=_EXAMPLE)
@click.option("--ref", type=INPUT, required=True, help="The dev set's true transcripts.")
@click.option("-o", "--output", default="-", metavar="FILE", help="[default: stdout]")
@click.option(
    "--corrections", is_flag=True, help="Also learn to correct what no hypothesis has right."
)
@job_options
@MODELS.option("--tune-spn-weight", is_flag=True, help="Tune the SPN's share of the mixture too.")
def main(**options: Any) -> None:
    """Choose the weights with the lowest WER on a dev set, for lmspn-rescore --weights.

    A weight given as a flag is held fixed. The file names its models and glossary by relative
    paths, so they can be moved together.
    """
    job = Job(**options, weights=None)
    if job.tune_spn_weight and not (job.spn and job.kn5 and job.spn_weight is None):
        raise click.UsageError("--tune-spn-weight needs --spn and --kn5, and no --spn-weight.")
    assert job.references
    with write_atomically(job.output) as file:
        combination = None
        if job.combine:
            combination = learn_combination(job.paths, job.references, **job.reading)
        utterances = job.started(job.read(combination))
        rescorer = job.rescorer(replace(job.stored, combination=combination))
        dev = DevSet(list(utterances), job.references, job.recording_of, job.carry_context)
        stored = tune_rescorer(dev, rescorer, job.tune_spn_weight, job.corrections)
        if not stored.weights.keep_first_pass:
            stored = replace(stored, files=job.stored.files)
        is_file = job.output != "-" and not Path(job.output).absolute().is_relative_to("/dev")
        file.write(
            stored.to_json(Path(job.output).resolve().parent if is_file else Path()).encode()
        )

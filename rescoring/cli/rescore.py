import logging
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import Any

import click
from tqdm import tqdm

from lmspn.cli.common import Command, Number, refuse_overwriting
from lmspn.files import write_atomically
from rescoring import outputs
from rescoring.cli.options import Job, job_options
from rescoring.results import Rescored
from rescoring.tally import Tally
from rescoring.utterance import FirstPass, Utterance
from rescoring.weights import Weights, WeightsFile
from rescoring.wer import References

log = logging.getLogger(__name__)


def _parse_shard(_: click.Context, __: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("give I/N, with I from 1 to N.")
    return int(match[1]) - 1, int(match[2])


@click.command(cls=Command)
@job_options
@click.option("--weights", metavar="FILE", help="From lmspn-tune. Flags override it.")
@click.option("--ref", metavar="FILE", help="Print first-pass, rescored and oracle WER.")
@click.option("-o", "--output", default="-", metavar="FILE", help="[default: stdout]")
@click.option(
    "--output-format",
    type=click.Choice(outputs.FORMATS),
    help="[default: nbest for lists, text for lattices]",
)
@click.option(
    "--nbest",
    type=click.IntRange(1, 100_000),
    help=f"Hypotheses to write.  [default: all of a list, {outputs.LATTICE_NBEST} of a lattice]",
)
@click.option("--mbr", is_flag=True, help="Choose the words with the fewest expected errors.")
@click.option(
    "--frame-shift",
    type=Number(0, min_open=True),
    default=0.01,
    show_default=True,
    help="Seconds in a frame of a Kaldi alignment; 0.03 for chain models.",
)
@click.option("--shard", default="1/1", metavar="I/N", callback=_parse_shard, help="Do part I of N.")
def main(
    weights: str | None,
    ref: str | None,
    output: str,
    output_format: str | None,
    nbest: int | None,
    mbr: bool,
    frame_shift: float,
    shard: tuple[int, int],
    **job_arguments: Any,
) -> None:
    """Rescore n-best lists or lattices. An INPUT is a file, a folder or -.

    Hypotheses rank by acoustic + lm_scale * (lm - word_penalty * n_words).
    """
    if mbr and output_format not in (None, *outputs.TRANSCRIPT_FORMATS):
        raise click.UsageError("--mbr gives one transcript: use --output-format text, trn or ctm.")
    job = Job(**job_arguments)
    refuse_overwriting(output, *job.files, weights, ref)
    stored = WeightsFile.read(weights) if weights else WeightsFile(Weights())
    tally = Tally(References(ref)) if ref else None
    writer = outputs.Writer(output_format or ("nbest" if nbest else None), mbr, nbest, job.symbols)
    with write_atomically(output) as file:
        rescorer = job.rescorer(stored)
        if rescorer.weights.keep_first_pass:
            log.info("keeping the first pass's choices, as %s says", weights)
        utterances = _shard(job.read(frame_shift), *shard, job.recording_of if job.carry_context else str)
        results = _announced(job.rescore(rescorer, utterances))
        if tally:
            results = _counted(results, tally, mbr)
        file.writelines(writer.chunks(results))
        file.flush()
        if tally:
            tally.report(on_tuning_data=stored.tuned_on == tally.references.fingerprint())


def _shard(
    utterances: Iterable[Utterance], index: int, count: int, key: Callable[[str], str]
) -> Iterator[Utterance]:
    for number, (_, group) in enumerate(groupby(utterances, lambda utterance: key(utterance.id))):
        if number % count == index:
            yield from group


def _announced(results: Iterable[Rescored]) -> Iterator[Rescored]:
    """Says which weights are in force, and shows progress on a terminal."""
    seen = set()
    for result in tqdm(results, unit=" utterances", disable=None, leave=False, delay=2):
        first_pass = result.input.source.first_pass
        if (first_pass, result.ranking) not in seen:
            seen.add((first_pass, result.ranking))
            kept = ", kept whole as the acoustic score" * (first_pass is FirstPass.TOTAL)
            log.info("the input has %s%s; weights: %s", first_pass.value, kept, result.ranking)
        yield result


def _counted(results: Iterable[Rescored], tally: Tally, mbr: bool) -> Iterator[Rescored]:
    for result in results:
        tally.add(result, outputs.chosen_words(result, mbr))
        yield result

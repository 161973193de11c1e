import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

import click
from tqdm import tqdm

from lmspn.cli.common import Command, Number
from lmspn.files import write_atomically
from rescoring.cli.options import Job, job_options
from rescoring.data.results import Rescored
from rescoring.data.utterance import FirstPass, Utterance
from rescoring.engine.context import recording
from rescoring.engine.weights_file import WeightsFile
from rescoring.evaluation.report import Report
from rescoring.evaluation.tally import Tally
from rescoring.evaluation.wer import References
from rescoring.formats import outputs

_RISKY_OOV_RATE = 0.1
_REMARKS = {
    FirstPass.TOTAL: ", kept whole as the acoustic score",
    FirstPass.NO_LM: ", so its first pass is by acoustic scores alone",
}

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
@click.option("--report", metavar="FILE", help="Write an HTML page on what changed, and why.")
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
@click.option(
    "--shard", default="1/1", metavar="I/N", callback=_parse_shard, help="Do part I of N."
)
def main(
    weights: str | None,
    ref: str | None,
    report: str | None,
    output: str,
    output_format: str | None,
    nbest: int | None,
    mbr: bool,
    frame_shift: float,
    shard: tuple[int, int],
    **job_arguments: Any,
) -> None:
    """Rescore n-best lists or lattices. An INPUT is a file, a folder or -.

    Hypotheses rank by acoustic + lm_scale * (lm - word_penalty * n_words), where lm is the
    models' log probability plus each further term times its weight. lmspn-tune finds the weights.
    """
    if mbr and output_format not in (None, *outputs.TRANSCRIPT_FORMATS):
        raise click.UsageError("--mbr gives one transcript: use --output-format text, trn or ctm.")
    if report and mbr:
        raise click.UsageError("--report explains no --mbr result.")
    job, stored = Job(**job_arguments), WeightsFile.of(weights)
    references = References(ref, job.cer) if ref else None
    tally = Tally(references) if references else None
    on_tuning_data = bool(references and stored.tuned_on == references.fingerprint())
    writer = outputs.Writer(output_format or ("nbest" if nbest else None), mbr, nbest, job.symbols)
    unit = partial(recording, job.recording_of) if job.carry_context else attrgetter("id")
    with write_atomically(output) as file, write_atomically(report or os.devnull) as report_file:
        utterances = _shard(job.read(references, frame_shift), *shard, unit)
        rescorer = job.rescorer(stored)
        rescorer.shows_all_terms = output_format == "jsonl"
        rescorer.best_paths = max(rescorer.best_paths, nbest or 0)
        is_untuned = not weights and (rescorer.system.has_model or job.column)
        if is_untuned:
            log.info("the weights are untuned: lmspn-tune finds better ones on a dev set")
        if rescorer.weights.keep_first_pass:
            log.info("keeping the first pass's choices, as %s says", weights)
            if job.boost:
                log.warning("so --boost changes nothing; to use it, leave out --weights")
        for key in set(job.column) - rescorer.weights.terms.keys():
            log.warning("--column %s counts for nothing until it is tuned or has a --weight", key)
        notes = _notes(job, on_tuning_data)
        page = Report(rescorer, tally, notes, job.model_names) if report else None
        results = (
            rescorer.rescore_in_context(utterances, job.recording_of)
            if job.carry_context
            else rescorer.rescore(utterances)
        )
        for result in _announced(results):
            reference_id = tally.add(result, outputs.chosen_words(result, mbr)) if tally else None
            if page:
                page.add(result, reference_id)
            file.write(writer.chunk(result))
        file.write(writer.rest())
        file.flush()
        rescorer.report_coverage()
        rates = [c.oov_rate for c in rescorer.coverage if c.name != "old"]
        if is_untuned and min(rates, default=0) > _RISKY_OOV_RATE:
            log.warning(
                "%.0f%% of the words are unknown, so untuned rescoring may hurt. Tune it, or "
                "train on text that is more like this speech",
                100 * min(rates),
            )
        if tally:
            tally.report_unmatched()
            tally.report(on_tuning_data)
        if page:
            report_file.write(page.html().encode())


def _notes(job: Job, on_tuning_data: bool) -> list[str]:
    notes = {
        "The weights were tuned on this data, so its WER is optimistic.": on_tuning_data,
        "The scores under single words are without the carried context.": job.carry_context,
    }
    return [note for note, applies in notes.items() if applies]


def _shard(
    utterances: Iterable[Utterance], index: int, count: int, key: Callable[[Utterance], str]
) -> Iterator[Utterance]:
    for number, (_, group) in enumerate(groupby(utterances, key)):
        if number % count == index:
            yield from group


def _announced(results: Iterable[Rescored]) -> Iterator[Rescored]:
    """Says which weights are in force, and shows progress on a terminal."""
    seen = set()
    for result in tqdm(results, unit=" utterances", disable=None, leave=False, delay=2):
        first_pass = result.input.source.first_pass
        if (first_pass, result.ranking) not in seen:
            seen.add((first_pass, result.ranking))
            kept = _REMARKS.get(first_pass, "")
            log.info("the input has %s%s; weights: %s", first_pass.value, kept, result.ranking)
        yield result

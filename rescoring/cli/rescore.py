import logging
import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import click
from tqdm import tqdm

from lmspn.cli.common import INPUT, Command, Section
from lmspn.files import write_atomically
from rescoring.api.fingerprints import ungated
from rescoring.api.migrate import old_fingerprint
from rescoring.api.summary import Summary
from rescoring.api.weights_file import WeightsFile
from rescoring.cli.options import INPUTS, WEIGHTS, Job, job_options
from rescoring.data.recordings import passage_of, recording_for_context
from rescoring.data.utterance import Utterance
from rescoring.engine.pooling import IsWanted
from rescoring.evaluation.tally import Tally
from rescoring.formats import outputs
from rescoring.report.page import Report
from rescoring.review import sheet
from rescoring.review.applying import applied
from rescoring.review.rows import Row, rows_of
from rescoring.tuning.dev_set import fingerprint

_EXAMPLE = """\
lmspn-rescore nbest.txt --spn model.pt --kn5 kn5.arpa -o best.txt --output-format text
lmspn-rescore talk.mp3 --boost names.txt -o talk.srt
lmspn-rescore whisper.json parakeet.txt azure.json --combine -o best.txt"""

OUTPUT = Section("Output")

log = logging.getLogger(__name__)


def _parse_shard(_: click.Context, __: click.Parameter, text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("give I/N, with I from 1 to N.")
    return int(match[1]) - 1, int(match[2])


@click.command(cls=Command, example=_EXAMPLE, writes_folders=True)
@OUTPUT.option("-o", "--output", default="-", metavar="FILE", help="[default: stdout]")
@OUTPUT.option(
    "--output-format",
    type=click.Choice(outputs.FORMATS),
    metavar="NAME",
    help=f"One of {', '.join(outputs.FORMATS)}.  [default: by the suffix of -o; else nbest for "
    "lists, its own for prose, subtitles, CTM, STM and tables, and text for the rest]",
)
@OUTPUT.option(
    "--nbest",
    type=click.IntRange(1, 100_000),
    help=f"Hypotheses to write.  [default: all of a list, {outputs.LATTICE_NBEST} of a lattice]",
)
@OUTPUT.option("--mbr", is_flag=True, help="Choose the words with the fewest expected errors.")
@OUTPUT.option("--report", metavar="FILE", help="Write an HTML page on what changed, and why.")
@OUTPUT.option("--changes", metavar="FILE.csv", help="List every change and suggestion, to review.")
@click.option(
    "--apply",
    type=INPUT,
    metavar="FILE.csv",
    help="Make the changes marked yes in a file from --changes, and no others.",
)
@click.option("--ref", type=INPUT, help="True transcripts: print the WER before and after.")
@job_options
@WEIGHTS.option(
    "--weights", type=INPUT, help="From lmspn-tune, with its models. Flags override it."
)
@INPUTS.option(
    "--shard", default="1/1", metavar="I/N", callback=_parse_shard, help="Do part I of N."
)
def main(**options: Any) -> None:
    """Find better transcripts in what a speech recogniser wrote. An INPUT is a file, a folder or -.

    With no --weights and no --lm-scale, the speech itself shows how far to trust the models. With
    either, hypotheses rank by acoustic + lm_scale * (lm - word_penalty * n_words).
    """
    job = Job(**options)
    if job.report and job.mbr:
        raise click.UsageError("--report explains no --mbr result.")
    decisions = sheet.read(job.apply) if job.apply else None
    if job.apply:  # the file has decided, so no model or glossary has a say
        job.stored = replace(WeightsFile.of(None), combination=job.stored.combination)
    if job.shard[1] > 1 and not (job.combine or job.apply or job.segments):  # those need all files
        job.share = slice(job.shard[0], None, job.shard[1])
    stored = job.stored
    references = job.references
    tally = Tally(references) if references else None
    on_tuning_data = references is not None and stored.tuned_on in (
        fingerprint(references),
        old_fingerprint(references),
    )
    writing = outputs.writing(
        job.output,
        job.output_format,
        mbr=job.mbr,
        nbest=job.nbest,
        symbols=job.symbols,
        inputs=job.paths,
    )
    with (
        writing as out,
        write_atomically(job.report or os.devnull) as report_file,
        write_atomically(job.changes or os.devnull) as changes_file,
    ):
        in_context = job.carry_context or stored.in_context
        unit = partial(recording_for_context, job.recording_of) if in_context else passage_of
        utterances = job.read(stored.combination)
        if decisions is not None:
            utterances = iter(applied(utterances, decisions))
        utterances = job.started(out.checked(utterances))
        if out.format in ("kaldi", "kaldi-text"):  # Kaldi's scoring will choose the scale
            stored = replace(ungated(stored), is_automatic=False)
        rescorer = job.rescorer(
            stored,
            shows_all_terms=out.format == "jsonl",
            best_paths=max(outputs.LATTICE_NBEST, job.nbest or 0),
        )
        run = rescorer.run(job.recording_of if in_context else None)
        notes = {
            "The weights were tuned on this data, so its WER is optimistic.": on_tuning_data,
            "The scores under single words are without the carried context.": in_context,
        }
        shown = [note for note, applies in notes.items() if applies]
        page = (
            Report(rescorer.engine.features.mixture, tally, shown, stored.files.names)
            if job.report
            else None
        )
        is_silent = not log.isEnabledFor(logging.INFO) or None  # None: but on a terminal
        results = run.results(
            utterances, job.recording_of if job.segments else None, _in_shard(job, unit)
        )
        results = Summary(rescorer.engine, rescorer.glossaries).of(run, results)
        rows: list[Row] = []
        for result in tqdm(results, unit=" utterances", disable=is_silent, leave=False, delay=2):
            id = tally.add(result, outputs.chosen_words(result, job.mbr)) if tally else None
            if page:
                page.add(result, id)
            if job.changes:
                rows += rows_of(result, outputs.chosen_words(result, job.mbr))
            out.write(result)
        changes_file.write(sheet.written(rows))
        if tally:
            tally.report_unmatched()
            tally.report(on_tuning_data)
        if page:
            report_file.write(page.html(run.coverage.by_model.values()).encode())


def _in_shard(job: Job, unit_of: Callable[[Utterance], str]) -> IsWanted:
    """To be asked of each utterance in turn."""
    (index, count), number, last = job.shard, -1, None

    def is_wanted(utterance: Utterance) -> bool:
        nonlocal number, last
        is_from_audio = utterance.source.format in ("audio", "ctc") and utterance.place.audio
        if job.share.step and is_from_audio:  # no others were decoded
            return True
        if (unit := unit_of(utterance)) != last:
            number, last = number + 1, unit
        return number % count == index

    return is_wanted
